# shellcheck shell=bash
# Lays out, under $cross, what the wine and qemu routes need. Each function does nothing the second time.
: "${cross:?}" "${root:?}" "${jobs:?}"
mingw=x86_64-w64-mingw32
launcher=$(command -v ccache || echo env)

# The header-only libraries, away from the build machine's C library.
prepare_headers() {
    mkdir -p "$cross/prefix/include" "$cross/prefix/lib"
    for name in boost cereal doctest nlohmann toml++ xxhash.h; do
        ln -sfn "/usr/include/$name" "$cross/prefix/include/$name"
    done
}

# Debian has no Boost for MinGW, so the one compiled part comes from its source package.
prepare_program_options() (
    [ -f "$cross/prefix/lib/libboost_program_options.a" ] && exit
    mkdir -p "$cross/boost/sources" "$cross/boost/lists/partial"
    cd "$cross/boost" || exit
    for list in /etc/apt/sources.list /etc/apt/sources.list.d/{debian,ubuntu}.sources; do
        [ ! -f "$list" ] || sed 's/^Types: deb$/Types: deb-src/; s/^deb /deb-src /' "$list" >"sources/${list##*/}"
    done
    apt=(apt-get -qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$PWD/sources"
        -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD")
    owner=$(dpkg-query -S /usr/include/boost/version.hpp)
    "${apt[@]}" update
    "${apt[@]}" source --download-only "$(dpkg-query -W -f '${source:Package}' "${owner%%: *}")"
    tar -xf boost*.orig.tar.* --wildcards '*/libs/program_options/src/*'
    for source in */libs/program_options/src/*.cpp; do
        "$launcher" $mingw-g++-posix -w -c -isystem "$cross/prefix/include" "$source"
    done
    $mingw-ar rcs "$cross/prefix/lib/libboost_program_options.a" ./*.o
    rm -rf "$cross/boost"
)

# cross_build FOLDER COMPILER SYSTEM CPU OPTION TARGET...
cross_build() {
    local folder=$cross/$1 archiver=${2%-g++*}-ar linking=
    if [ "$3" = windows ]; then
        # GNU's take minutes over the many sections of unoptimised COFF objects.
        mkdir -p "$cross/lld"
        ln -sf "$(command -v ld.lld-19)" "$cross/lld/ld.lld"
        archiver=llvm-ar-19 linking="'-B$cross/lld', '-fuse-ld=lld'"
    fi
    if [ ! -f "$folder/build.ninja" ]; then
        cat >"$folder.ini" <<END
[binaries]
cpp = ['$launcher', '$2']
ar = '$archiver'
strip = '${2%-g++*}-strip'
[properties]
boost_root = '$cross/prefix'
needs_exe_wrapper = true
[built-in options]
cpp_args = ['-isystem', '$cross/prefix/include']
cpp_link_args = [$linking]
[host_machine]
system = '$3'
cpu_family = '$4'
cpu = '$4'
endian = 'little'
END
        meson setup "$folder" "$root" --cross-file "$folder.ini" -Doptimization=0 -Dwerror=true "$5" >&2
    fi
    ninja -C "$folder" -j "$jobs" "${@:6}" >&2
}

# Headers and import libraries for clang-cl, made from Wine's. There is no C++ library.
prepare_sdk() (
    [ "$cross/sdk/lib/msvcrt.lib" -nt "$root/tests/end_to_end/cross/crt_start.c" ] && exit
    mkdir -p "$cross/sdk/lib"
    cd "$cross/sdk/lib" || exit
    ln -sfn /usr/include/wine/wine/msvcrt ../crt
    ln -sfn /usr/include/wine/wine/windows ../windows
    for name in kernel32 ucrtbase; do
        gendef - "/usr/lib/x86_64-linux-gnu/wine/x86_64-windows/$name.dll" 2>/dev/null |
            sed 's/ *=.*//; /^atexit/d' >"$name.def"
        llvm-dlltool-19 -m i386:x86-64 -d "$name.def" -l "$name.lib"
    done
    printf 'LIBRARY ntdll.dll\nEXPORTS\n__chkstk\n' >ntdll.def
    llvm-dlltool-19 -m i386:x86-64 -d ntdll.def -l ntdll.lib
    clang-cl-19 /c /O2 /GS- /Zl /Fostart.obj "/Tc$root/tests/end_to_end/cross/crt_start.c"
    lld-link-19 /lib /llvmlibempty /out:oldnames.lib
    lld-link-19 /lib /llvmlibempty /out:uuid.lib
    lld-link-19 /lib start.obj ucrtbase.lib kernel32.lib ntdll.lib /out:msvcrt.lib
)

# Real Windows packages: OpenBLAS as a bare DLL, pthreads-win32, and a GCC that runs under wine.
prepare_packages() {
    local create=(micromamba create -y -q --platform win-64 -c conda-forge)
    [ -d "$cross/conda" ] || "${create[@]}" -p "$cross/conda" --no-deps libopenblas pthreads-win32 vc14_runtime
    [ -d "$cross/gcc" ] || "${create[@]}" -p "$cross/gcc" m2w64-gcc
}

write_profiles() {
    cat >"$cross/wine.toml" <<END
extends = "windows"

[compiler]
cxx = ["clang-cl-19", "/imsvc", "$cross/sdk/crt", "/imsvc", "$cross/sdk/windows", "/D_UCRT"]

[link_flags]
msvc = ["/LIBPATH:$cross/sdk/lib"]

[target]
runner = "wine"
worker = "windows/kbuild-worker.exe"
END
    cat >"$cross/qemu.toml" <<'END'
[compiler]
cxx = "aarch64-linux-gnu-g++"

[target]
runner = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
worker = "aarch64/kbuild-worker"
END
}
