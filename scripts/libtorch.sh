# shellcheck shell=bash
# Sourced by the project's scripts. `prepare_build` checks the tools and exports LIBTORCH.

readonly TORCH_VERSION=2.15.0 # the one release that tch 0.27 is built for
readonly CACHE="${SPARRING_CACHE:-${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/sparring}"

say() { printf 'sparring: %s\n' "$*" >&2; }
fail() { say "$*"; exit 1; }

# Prints the version of the libtorch in folder $1, or nothing if there is none.
libtorch_version() {
    local header
    [ -e "$1/lib/libtorch_cpu.so" ] || return 0
    for header in "$1"/include/torch/{headeronly,csrc/api/include/torch}/version.h; do
        [ -r "$header" ] || continue
        awk '/^#define TORCH_VERSION_(MAJOR|MINOR|PATCH) / { printf "%s%s", dot, $3; dot = "." }' \
            "$header" | grep . && return 0
    done
    return 0
}

# Prints the folder of Python's own PyTorch, without the seconds that importing it takes.
python_torch() {
    python3 -c 'import importlib.util as u; print(u.find_spec("torch").submodule_search_locations[0])' \
        2>/dev/null || true
}

# Installs into a scratch folder and renames it, so that an interruption leaves nothing half done.
install_libtorch() (
    local target=$1 scratch=$1.partial pip=(python3 -m pip)
    command -v python3 >/dev/null ||
        fail "libtorch comes through Python's pip. Install python3, or set LIBTORCH to libtorch $TORCH_VERSION."
    mkdir -p "$CACHE" || fail "cannot create $CACHE. Set SPARRING_CACHE to a folder you can write to."
    exec 9>"$CACHE/lock"
    flock 9
    [ "$(libtorch_version "$target/torch")" = "$TORCH_VERSION" ] && return
    say "installing libtorch $TORCH_VERSION (PyTorch's own wheel, 5.4 GB on disk) into $target"
    rm -rf "$scratch" "$target"
    mkdir -p "$scratch/tmp"
    if ! "${pip[@]}" --version >/dev/null 2>&1; then
        python3 -m venv "$scratch/venv" >&2 ||
            fail "Python has no pip. Install it (Debian, Ubuntu: apt install python3-pip)."
        pip=("$scratch/venv/bin/pip")
    fi
    TMPDIR="$scratch/tmp" "${pip[@]}" install --quiet --no-compile --disable-pip-version-check \
        --target "$scratch/site" "torch==$TORCH_VERSION" >&2 ||
        fail "pip could not install torch==$TORCH_VERSION. Check the network and free space, then run again."
    mv "$scratch/site" "$target"
    rm -rf "$scratch"
)

find_libtorch() {
    local cached="$CACHE/torch-$TORCH_VERSION" found
    if [ -n "${LIBTORCH:-}" ]; then
        found=$(libtorch_version "$LIBTORCH")
        [ "$found" = "$TORCH_VERSION" ] ||
            fail "LIBTORCH=$LIBTORCH holds ${found:+libtorch }${found:-no libtorch}, and $TORCH_VERSION is needed." \
                "Point it at libtorch $TORCH_VERSION, or unset it to have that installed."
        LIBTORCH=$(cd "$LIBTORCH" && pwd)
    elif [ "$(libtorch_version "$cached/torch")" = "$TORCH_VERSION" ]; then
        LIBTORCH="$cached/torch"
    else
        LIBTORCH=$(python_torch)
        if [ "$(libtorch_version "$LIBTORCH")" != "$TORCH_VERSION" ]; then
            install_libtorch "$cached" || exit 1
            LIBTORCH="$cached/torch"
        fi
    fi
    export LIBTORCH
    unset LIBTORCH_USE_PYTORCH
}

prepare_build() {
    command -v cargo >/dev/null || fail "cargo is missing. Install Rust from https://rustup.rs."
    local compiler=${CXX:-c++}
    command -v "${compiler%% *}" >/dev/null ||
        fail "the C++ compiler '$compiler' is missing. Install one (Debian, Ubuntu: apt install g++), or set CXX."
    find_libtorch
}
