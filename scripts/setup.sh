# shellcheck shell=bash
# Sourced by the other scripts: installs what is missing, and builds. Everything it says goes to standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
conda_prefix=$root/build-conda
missing_apt=()
missing_conda=()

use_conda_prefix() {
    export PATH=$conda_prefix/bin:$PATH BOOST_ROOT=$conda_prefix
    export CPPFLAGS="-isystem $conda_prefix/include ${CPPFLAGS:-}"
    export LDFLAGS="-L$conda_prefix/lib -Wl,-rpath,$conda_prefix/lib ${LDFLAGS:-}"
}
[ ! -d "$conda_prefix" ] || use_conda_prefix

quietly() { "$@" >/dev/null 2>&1; }
have() { quietly command -v "$1"; }

# compiles TEXT: whether the preprocessor accepts it.
compiles() {
    # shellcheck disable=SC2086 # Both hold several words.
    printf '%b\n' "$1" | ${CXX:-c++} ${CPPFLAGS:-} -std=c++20 -x c++ -E - >/dev/null 2>&1
}
have_header() { compiles "#if !__has_include(<$1>)\n#error\n#endif"; }

have_boost() {
    compiles '#include <boost/version.hpp>\n#if BOOST_VERSION < 108000\n#error\n#endif' &&
        { [ -d "$conda_prefix/include/boost" ] || [ -n "${BOOST_ROOT:-}" ] ||
            [ -e "$(${CXX:-c++} -print-file-name=libboost_program_options.a)" ] ||
            [ -e "$(${CXX:-c++} -print-file-name=libboost_program_options.so)" ]; }
}

# want APT_PACKAGES CONDA_PACKAGES TEST...: notes the packages if the test fails.
want() {
    local apt conda
    read -ra apt <<<"$1"
    read -ra conda <<<"$2"
    shift 2
    "$@" || {
        missing_apt+=("${apt[@]}")
        missing_conda+=("${conda[@]}")
    }
}

# Debian 12's default Boost is too old, but it packages 1.81 beside it.
boost_packages() {
    local version
    version=$(apt-cache show --no-all-versions libboost-dev 2>/dev/null | sed -n 's/^Version: //p')
    if dpkg --compare-versions "${version:-0}" ge 1.80; then
        echo libboost-dev libboost-program-options-dev
    else
        echo libboost1.81-dev libboost-program-options1.81-dev
    fi
}

install_with_apt() {
    local sudo=() packages
    have apt-get || return 1
    if [ "$(id -u)" != 0 ]; then
        have sudo && { sudo -n true 2>/dev/null || [ -t 0 ]; } || return 1
        sudo=(sudo)
    fi
    "${sudo[@]}" apt-get update -qq || return 1
    read -ra packages <<<"${missing_apt[*]/#BOOST/$(boost_packages)}"
    echo "Installing with apt: ${packages[*]}"
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends --no-remove "${packages[@]}" >/dev/null
}

install_with_conda() {
    local tool action=create
    tool=$(command -v micromamba mamba conda | head -n 1) || true
    [ -n "$tool" ] || return 1
    [ ! -d "$conda_prefix" ] || action=install
    echo "Installing from conda-forge into $conda_prefix: ${missing_conda[*]}"
    "$tool" "$action" -y -q -p "$conda_prefix" --override-channels -c conda-forge "${missing_conda[@]}" && use_conda_prefix
}

install_missing() {
    [ ${#missing_apt[@]} != 0 ] || return 0
    install_with_apt >&2 || install_with_conda >&2 || {
        echo "Install these first (Debian's names): ${missing_apt[*]/#BOOST/libboost-program-options-dev (1.80 or later)}" >&2
        exit 1
    }
    missing_apt=()
    missing_conda=()
}

want_build_tools() {
    want g++ cxx-compiler compiles '#include <span>'
    want meson meson have meson
    want ninja-build ninja have ninja
    want pkg-config pkg-config have pkg-config
    want BOOST libboost-devel have_boost
    want libtomlplusplus-dev tomlplusplus have_header toml++/toml.h
    want libxxhash-dev xxhash have_header xxhash.h
    want libcereal-dev cereal have_header cereal/cereal.hpp
    want nlohmann-json3-dev nlohmann_json have_header nlohmann/json.hpp
    want libhiredis-dev libhiredis have_header hiredis/hiredis.h
    want libsodium-dev libsodium have_header sodium.h
}

# For the tests of clusters. They start their own servers, on loopback.
want_servers() {
    want redis-server redis-server have redis-server
    want distcc distcc have distccd
    want procps procps-ng have pkill
}

# configure FOLDER OPTION...
configure() {
    local folder=$root/$1 log
    shift
    if [ -e "$folder/build.ninja" ]; then
        [ $# = 0 ] || meson configure "$folder" "$@" >&2
    else
        log=$(meson setup "$folder" "$root" "$@" 2>&1) || {
            echo "$log" >&2
            exit 1
        }
    fi
}

# build FOLDER TARGET...: silent when there is nothing to do.
build() {
    local folder=$root/$1
    shift
    if ! ninja -C "$folder" -n "$@" | grep -q 'no work to do'; then
        ninja -C "$folder" -j "$(nproc)" "$@" >&2
    fi
}
