# shellcheck shell=bash
# What the scripts share: installing whatever is missing, and building.
#
# Sourcing this moves to the project's root. System packages come from apt; everything else goes
# under .cache/, which can be deleted at any time.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit 2
CACHE=$PWD/.cache
VENV=$CACHE/venv
DRIVER=$CACHE/driver

# "COMMAND:PACKAGE" is satisfied by that command, wherever it came from.
PRODUCT_PACKAGES=(cc:gcc libc6-dev cmake:cmake ninja:ninja-build libsqlite3-dev libyajl-dev
    uthash-dev libxxhash-dev libiberty-dev libdw-dev libelf-dev zlib1g-dev libzstd-dev liblz4-dev
    libutf8proc-dev libncurses-dev libunwind-dev)
EQUIPMENT_PACKAGES=(c++:g++ libcmocka-dev)

# The recorder is written against the 12.8 headers. The simulator stands in for runtime 13 only.
LEAST_CUDA_FOR_PRODUCT=12080
LEAST_CUDA_FOR_SIMULATOR=13000

say() {
    printf '==> %s\n' "$*" >&2
}

fail() {
    printf '%s: %s\n' "${0##*/}" "$1" >&2
    shift
    (($# == 0)) || printf '    %s\n' "$@" >&2
    exit 2
}

have() {
    command -v "$1" >/dev/null
}

# Prints the comment that opens the running script.
show_help() {
    sed -n '2,/^[^#]/s/^# \?//p' "scripts/${0##*/}"
}

is_installed() {
    if [[ $1 == *:* ]]; then
        have "${1%%:*}"
    else
        dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
    fi
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif [[ -t 0 ]]; then
        have sudo && sudo "$@"
    else
        have sudo && sudo -n "$@"
    fi
}

apt_install() {
    # One unreachable source must not stop the others from being used.
    as_root apt-get update -qq >&2 || true
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=120 \
        -o Dpkg::Use-Pty=0 "$@" >&2
}

need_packages() {
    local package missing=()
    for package; do
        is_installed "$package" || missing+=("${package#*:}")
    done
    ((${#missing[@]})) || return 0
    if ! have apt-get; then
        say "This system has no apt. If a step fails, install its form of: ${missing[*]}"
        return 0
    fi
    say "Installing ${missing[*]}"
    apt_install "${missing[@]}" ||
        fail "could not install these packages. Run this as root, then try again:" \
            "apt-get update && apt-get install ${missing[*]}"
}

need_venv() {
    "$VENV/bin/python" -m pip --version &>/dev/null && return
    python3 -c 'import ensurepip' 2>/dev/null || need_packages python3 python3-venv
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
        fail "Python 3.10 or newer must be python3 on the PATH"
    python3 -m venv --clear "$VENV"
}

pip_install() {
    need_venv
    say "pip install $*"
    "$VENV/bin/python" -m pip install --quiet --disable-pip-version-check "$@" >&2
}

need_python_tools() {
    need_venv
    cmp -s tests/requirements.txt "$VENV/requirements.txt" && return
    pip_install -r tests/requirements.txt ||
        fail "could not install tests/requirements.txt from PyPI; pip gives the cause above"
    cp tests/requirements.txt "$VENV/requirements.txt"
}

# need_wheels FOLDER REQUIREMENT...: installs Python packages into a folder of their own, whole or
# not at all.
need_wheels() {
    local folder=$1
    shift
    [[ -d $folder ]] && return
    rm -rf "$folder.partial"
    pip_install --target "$folder.partial" "$@" && mv "$folder.partial" "$folder"
}

# need_conda_packages FOLDER PACKAGE...: fails quietly where there is no conda client.
need_conda_packages() {
    local folder=$1 client
    shift
    [[ -e $folder/.complete ]] && return
    for client in micromamba mamba conda; do
        have "$client" || continue
        say "Installing $* from conda-forge"
        rm -rf "$folder"
        "$client" create --yes --quiet --prefix "$folder" --override-channels -c conda-forge \
            "$@" >&2 && touch "$folder/.complete"
        return
    done
    return 1
}

# Releases of clang-format lay code out differently, and those of clang-tidy add checks.
# Sets CLANG_FORMAT and CLANG_TIDY.
need_clang_tools() {
    export CLANG_FORMAT=clang-format-14 CLANG_TIDY=clang-tidy-14
    have $CLANG_FORMAT && have $CLANG_TIDY && return
    local wheels=$CACHE/clang
    if [[ ! -d $wheels ]] && have apt-get; then
        say "Installing $CLANG_FORMAT and $CLANG_TIDY: by apt, or if that fails from PyPI"
        apt_install $CLANG_FORMAT $CLANG_TIDY && return
    fi
    need_wheels "$wheels" clang-format==14.0.6 clang-tidy==14.0.6 ||
        fail "could not install clang-format-14 and clang-tidy-14; put both on the PATH"
    CLANG_FORMAT=$wheels/clang_format/data/bin/clang-format
    CLANG_TIDY=$wheels/clang_tidy/data/bin/clang-tidy
}

# NVIDIA's own libcuda.so.1, which answers look-ups without a GPU.
need_real_driver() {
    need_conda_packages "$DRIVER" cuda-compat=13.2 ||
        say "No copy of NVIDIA's driver, so its tests will be skipped. To run them, put" \
            "micromamba, mamba or conda on the PATH, with access to conda-forge."
}

# toolkit_suits FOLDER LEAST_VERSION [nvcc]
toolkit_suits() {
    local version
    [[ -e $1/include/cuda.h && -e $1/include/cudaProfiler.h && -d $1/include/nvtx3 ]] || return
    [[ -z ${3-} || -x $1/bin/nvcc ]] || return
    version=$(awk '$1 == "#define" && $2 == "CUDA_VERSION" { print $3 }' "$1/include/cuda.h")
    ((${version:-0} >= $2))
}

# NVIDIA publishes the compiler and headers as wheels, which need no root and no driver.
install_toolkit() {
    local parts=nvcc,crt,nvvm,cudart,cccl,nvtx,cupti,profiler library
    need_wheels "$CACHE/cuda" "cuda-toolkit[$parts]==13.0.*" || return
    # The wheels leave out the names that nvcc and the linker look for.
    ln -sfn lib "$1/lib64"
    for library in libcudart libcupti; do
        ln -sf $library.so.13 "$1/lib/$library.so"
    done
}

# need_toolkit LEAST_VERSION [nvcc]: sets CUDA_HOME, and puts its nvcc on the PATH.
need_toolkit() {
    local folder own=$CACHE/cuda/nvidia/cu13 beside_nvcc=
    have nvcc && beside_nvcc=$(realpath "$(dirname "$(realpath "$(command -v nvcc)")")/..")
    for folder in "${CUDA_HOME-}" "${CUDA_PATH-}" "$beside_nvcc" /usr/local/cuda /usr/local/cuda-* \
        /usr "$own" ""; do
        [[ $folder ]] && toolkit_suits "$folder" "$@" && break
    done
    if [[ -z $folder ]]; then
        local wanted="CUDA Toolkit $(($1 / 1000)).$(($1 % 1000 / 10)) or newer"
        say "Found no $wanted. Fetching NVIDIA's 13.0 compiler and headers into .cache/cuda"
        install_toolkit "$own" ||
            fail "no $wanted. Install one, and set CUDA_HOME to its folder:" \
                "https://developer.nvidia.com/cuda-downloads"
        folder=$own
    fi
    export CUDA_HOME=$folder PATH=$folder/bin:$PATH
}

need_product() {
    need_packages "${PRODUCT_PACKAGES[@]}"
    need_toolkit $LEAST_CUDA_FOR_PRODUCT
}

# All that the product, the simulator and the examples are built from.
need_equipment() {
    need_packages "${PRODUCT_PACKAGES[@]}" "${EQUIPMENT_PACKAGES[@]}"
    need_toolkit $LEAST_CUDA_FOR_SIMULATOR nvcc
}

# configure FOLDER [CMAKE_ARGUMENT...]
configure() {
    local folder=$1 options=(-DCUDA_INCLUDE_DIR="$CUDA_HOME/include" -UNVCC)
    shift
    # A folder that was first configured by hand keeps its generator.
    [[ -e $folder/CMakeCache.txt ]] || options+=(-G Ninja)
    mkdir -p "$folder"
    flock "$folder" cmake -S . -B "$folder" --log-level=NOTICE --no-warn-unused-cli \
        "${options[@]}" "$@" >/dev/null
}

# compile FOLDER [TARGET...]. Scripts that run at the same time take turns.
compile() {
    local folder=$1
    shift
    flock "$folder" cmake --build "$folder" --parallel "$(nproc)" --target "${@:-all}" >&2
}
