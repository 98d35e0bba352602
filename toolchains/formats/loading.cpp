// What the messages of systems' loaders mean.
#include "support/text.hpp"
#include "toolchains/formats/sanitizers.hpp"
#include "toolchains/toolchains.hpp"

namespace kbuild {

std::string help_for_loading(std::string_view problem) {
    if (contains(problem, "GLIBCXX_") || contains(problem, "CXXABI_")) {
        return "the loading process holds an older libstdc++ than the compiler's: update that copy (in conda, "
               "libstdcxx-ng), use an older compiler, or add \"-static-libstdc++\" to link_flags.gnu";
    }
    if (contains(problem, "cannot open shared object")) {
        return "add the folder that holds that file to the lib_dirs of the Library that needs it";
    }
    if (contains(problem, "executable stack")) {
        return "this system loads no library that asks for an executable stack, or that does not say: add "
               "\"-Wl,-z,noexecstack\" to link_flags.gnu, or link with a linker that has that option";
    }
    for (const std::string sanitizer : {"asan", "hwasan", "msan", "tsan", "ubsan", "sanitizer"}) {
        if (contains(problem, "undefined symbol: __" + sanitizer + "_")) {
            return help_for_preloading("<the sanitizer's shared runtime>");
        }
    }
    if (contains(problem, "undefined symbol")) {
        return "add the Library that has it to `libraries`";
    }
    return "";
}

} // namespace kbuild
