// Stands in for a CUDA toolkit that is older than the GPU.
#pragma once

#include "common/sandbox.hpp"

namespace kbuild::test {

/// Gives the sandbox a toolkit with no nvcc, whose NVRTC is the real one but admits only to `archs`, such as "75, 80".
inline void use_older_nvrtc(Sandbox& box, const std::string& archs) {
    box.write("older.c", "static const int archs[] = {" + archs + R"(};
        int nvrtcGetNumSupportedArchs(int* count) { *count = sizeof archs / sizeof *archs; return 0; }
        int nvrtcGetSupportedArchs(int* to) { __builtin_memcpy(to, archs, sizeof archs); return 0; })");
    box.shell("T=$(echo " + toolkit() + R"(/targets/*); real=$(echo $T/lib/libnvrtc.so.??)
        mkdir -p older/lib; ln -s $T/include older/; ln -s $T/lib/libnvrtc-builtins.so.* older/lib/
        gcc -shared -fPIC older.c -o older/lib/${real##*/} -Wl,--no-as-needed,--disable-new-dtags,-rpath,$T/lib $real)");
    box.environment["CUDA_HOME"] = box.path("older");
}

} // namespace kbuild::test
