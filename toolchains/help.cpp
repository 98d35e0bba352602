// Help whose examples name a compiler or a Library.
#include "toolchains/toolchains.hpp"

namespace kbuild {

std::string help_for_toolchain_table() { return R"(write, say, like = "clang" and program = "icpx")"; }

std::string help_for_library_name() {
    return R"(write a name such as "blas" or "cuda >= 12.4"; a profile says where its files are)";
}

} // namespace kbuild
