# shellcheck shell=bash
# Sourced by ./run and ./install, which choose between the light build and the one with libtorch.
# The light build must work with any system's tools, and with the bash 3.2 of macOS.

# shellcheck source=scripts/libtorch.sh
. "$(dirname "${BASH_SOURCE[0]}")/libtorch.sh"

# Prints path $1 from the root, whether it exists or not.
absolute() {
    case $1 in
        /*) echo "$1" ;;
        *) echo "$PWD/$1" ;;
    esac
}

# A card counts even if its driver is missing or broken, so that the program can say what is wrong.
has_nvidia_gpu() {
    [ "$(uname)" = Linux ] || return 1
    command -v nvidia-smi >/dev/null || [ -e /proc/driver/nvidia ] ||
        grep -qs 0x10de /sys/bus/pci/devices/*/vendor
}

# Sets `program` to the binary that is to be `sparring` here, and `selection` to cargo's arguments for it.
# shellcheck disable=SC2034 # The scripts that source this use them.
choose_build() {
    need_rust_and_c
    if [ -n "${LIBTORCH:-}${SPARRING_TORCH:-}" ] || has_nvidia_gpu; then
        prepare_build
        program=sparring-libtorch
        # This selection is that of ./check, so the two share what they compile.
        selection=(--workspace --features sparring/libtorch)
    else
        program=sparring
        selection=(--package sparring)
    fi
    selection+=(--release --locked --bin "$program" --bin sparring-engine)
}
