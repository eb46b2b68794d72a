# shellcheck shell=bash
# Sourced by the project's scripts. `prepare_build` checks the tools, chooses a libtorch, and exports
# what cargo needs to build against it.

SCRIPTS=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
# shellcheck source=scripts/find-libtorch.sh
. "$SCRIPTS/find-libtorch.sh"

readonly OLDEST_TORCH=2.9.0
# The release that tch is generated for. A newer one is used if it is there, but not downloaded.
readonly NEWEST_TORCH=2.15.0
# Later wheels on PyPI are built for CUDA 13, which needs driver 580 and compute capability 7.5.
readonly NEWEST_CUDA_12_TORCH=2.10.0

# Whether the versions given are in rising order. An empty one comes first.
in_order() { printf '%s\n' "$@" | sort --version-sort --check=quiet; }

newest_wheel_for_this_driver() {
    local driver capability
    while IFS=', ' read -r driver capability; do
        [[ $driver$capability =~ ^[0-9.]+$ ]] || continue
        if ! in_order 580 "$driver" || ! in_order 7.5 "$capability"; then
            echo "$NEWEST_CUDA_12_TORCH"
            return
        fi
    done < <(nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null)
    echo "$NEWEST_TORCH"
}

# Prints the folder of the newest downloaded libtorch from version $1 to $2, if there is one.
downloaded_libtorch() {
    local folder
    for folder in "$CACHE"/torch-*[0-9]/torch; do
        if in_order "$1" "$(libtorch_version "$folder")" "$2"; then echo "$folder"; fi
    done | sort --version-sort | tail -n 1
}

# Prints what the wheel in folder $1 needs of NVIDIA's. Triton, cuSOLVER and the Python packages are
# never loaded. One header that CUDA graphs are compiled with is in a package of its own.
nvidia_requirements() {
    local requirements
    requirements=$(sed -En '/^Requires-Dist: nvidia-(cusolver|nvtx)/d; s/,(cusolver|nvtx)//g
        s/^Requires-Dist: ((nvidia-|cuda-toolkit).*)/\1/p' "$1"/torch-*.dist-info/METADATA)
    echo "$requirements"
    case $requirements in
        *-cu13*) echo 'nvidia-cuda-crt==13.*' ;;
        *-cu12*) echo 'nvidia-cuda-nvcc-cu12' ;;
    esac
}

# Installs the newest wheel from version $1 to $2 that this Python can use. It goes into a scratch
# folder that is then renamed, so that an interruption leaves nothing half done.
download_libtorch() (
    local wanted="torch>=$1,<=$2" scratch="$CACHE/torch.partial" pip=(python3 -m pip) target
    command -v python3 >/dev/null ||
        fail "libtorch comes through Python's pip. Install python3, or set LIBTORCH to libtorch $OLDEST_TORCH or later."
    mkdir -p "$CACHE" || fail "cannot create $CACHE. Set SPARRING_CACHE to a folder you can write to."
    exec 9>"$CACHE/lock"
    flock 9
    [ -z "$(downloaded_libtorch "$1" "$2")" ] || return 0
    say "installing libtorch ($wanted, from PyTorch's own wheel, 4 to 6 GB on disk) into $CACHE"
    rm -rf "$scratch"
    mkdir -p "$scratch/tmp"
    if ! "${pip[@]}" --version >/dev/null 2>&1; then
        python3 -m venv "$scratch/venv" >&2 ||
            fail "Python has no pip. Install it (Debian, Ubuntu: apt install python3-pip)."
        pip=("$scratch/venv/bin/pip")
    fi
    pip_install() {
        TMPDIR="$scratch/tmp" "${pip[@]}" install --quiet --no-compile --disable-pip-version-check \
            --target "$scratch/site" "$@" >&2 ||
            fail "pip could not install $wanted. It needs Python 3.10 or later, the network and free space."
    }
    pip_install --no-deps "$wanted"
    nvidia_requirements "$scratch/site" >"$scratch/requirements.txt"
    pip_install --requirement "$scratch/requirements.txt"
    # These are for compiling GPU code.
    find "$scratch/site" \( -name '*.a' -o -name '*.bc' -o -name ptxas -o -name 'libnvvm.so' \) -delete
    target="$CACHE/torch-$(libtorch_version "$scratch/site/torch")"
    rm -rf "$target"
    mv "$scratch/site" "$target"
    rm -rf "$scratch"
)

# Sets LIBTORCH, unless the user has: to Python's own PyTorch, or else to a download. SPARRING_TORCH
# asks for a download, by version or as `newest`.
find_libtorch() {
    local oldest=$OLDEST_TORCH newest=${SPARRING_TORCH:-newest} found
    if [ -n "${LIBTORCH:-}" ]; then
        found=$(libtorch_version "$LIBTORCH")
        in_order "$OLDEST_TORCH" "$found" ||
            fail "LIBTORCH=$LIBTORCH holds ${found:+libtorch }${found:-no libtorch}, and $OLDEST_TORCH or later is needed." \
                "Point it at one, or unset it to have one installed."
        LIBTORCH=$(cd "$LIBTORCH" && pwd)
        return
    fi
    if [ -z "${SPARRING_TORCH:-}" ]; then
        LIBTORCH=$(python_torch)
        if in_order "$OLDEST_TORCH" "$(libtorch_version "$LIBTORCH")"; then return; fi
    fi
    [[ ! $newest =~ ^[0-9]+\.[0-9]+$ ]] || newest+=.0
    if [ "$newest" = newest ]; then
        newest=$(newest_wheel_for_this_driver)
    elif [[ $newest =~ ^[0-9]+\.[0-9]+\.[0-9]+$ ]] && in_order "$OLDEST_TORCH" "$newest"; then
        oldest=$newest
    else
        fail "SPARRING_TORCH is 'newest' or a version from $OLDEST_TORCH up, not '$SPARRING_TORCH'."
    fi
    LIBTORCH=$(downloaded_libtorch "$oldest" "$newest")
    if [ -z "$LIBTORCH" ]; then
        download_libtorch "$oldest" "$newest" || exit 1
        LIBTORCH=$(downloaded_libtorch "$oldest" "$newest")
    fi
}

# Fails unless the command $1 is there. It compiles the language $2, is Debian's package $3, and is named by $4.
need_compiler() {
    command -v "${1%% *}" >/dev/null ||
        fail "the $2 compiler '$1' is missing. Install one (Debian, Ubuntu: apt install $3), or set $4."
}

need_rust_and_c() {
    command -v cargo >/dev/null || fail "cargo is missing. Install Rust from https://rustup.rs."
    need_compiler "${CC:-cc}" C gcc CC
}

prepare_build() {
    need_rust_and_c
    need_compiler "${CXX:-c++}" C++ g++ CXX
    find_libtorch
    export LIBTORCH LIBTORCH_BYPASS_VERSION_CHECK=1
    unset LIBTORCH_USE_PYTORCH
    # The flags name the library's build, so that cargo builds again when it is upgraded in place.
    local build flags
    build=$(libtorch_version "$LIBTORCH")-$(stat --dereference --format %s "$LIBTORCH/lib/libtorch.so")
    flags="-include missing_operators.h -DSPARRING_LIBTORCH=$build"
    [[ ${CXXFLAGS:-} = *"$flags"* ]] || export CXXFLAGS="${CXXFLAGS:+$CXXFLAGS }$flags"
    # CXXFLAGS is split at spaces, so it cannot hold a path. A second call must change neither
    # variable, or cargo would build everything in C and C++ again.
    local headers="$SCRIPTS/../model/include"
    [[ ${CPLUS_INCLUDE_PATH:-} = *"$headers"* ]] ||
        export CPLUS_INCLUDE_PATH="$headers${CPLUS_INCLUDE_PATH:+:$CPLUS_INCLUDE_PATH}"
}
