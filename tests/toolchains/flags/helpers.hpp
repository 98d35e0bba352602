// What the tests of the host compilers' flags and of nvcc's share.
#pragma once

#include "common/sandbox.hpp"

namespace kbuild::test {

inline std::string build_error(const Sandbox& box, const Spec& spec) {
    return error_of([&] { static_cast<void>(box.session().build(spec)); });
}

/// What `value()` of a shared library gives in a process of its own.
inline std::string value_in(const Sandbox& box, const std::string& library) {
    box.write("call.c", "#include <dlfcn.h>\n#include <stdio.h>\nint main(int n, char** words) {\n"
                        "void* module = dlopen(words[1], RTLD_NOW);\nif (!module) return puts(dlerror()), 1;\n"
                        "printf(\"%d\", ((int (*)(void))dlsym(module, \"value\"))()); }\n");
    return box.shell("(test -x call || gcc call.c -ldl -o call) && ./call " + library);
}

} // namespace kbuild::test
