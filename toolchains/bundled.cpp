#include "toolchains/toolchains.hpp"

namespace kbuild {

const std::vector<std::shared_ptr<const Compiler>>& bundled_compilers() {
    static const std::vector<std::shared_ptr<const Compiler>> all{make_gcc(), make_clang(), make_msvc(), make_nvrtc(),
                                                                  make_nvcc()};
    return all;
}

} // namespace kbuild
