// The back ends and compilers that come with kbuild.
#include "backends/cpu/cpu.hpp"
#include "backends/cuda/cuda.hpp"
#include "backends/opencl/opencl.hpp"
#include "model/registry.hpp"
#include "toolchains/toolchains.hpp"

namespace kbuild {

std::vector<std::shared_ptr<const Backend>> bundled_backends() {
    return {make_cpu_backend(), make_cuda_backend(), make_opencl_backend()};
}

const std::vector<std::shared_ptr<const Compiler>>& bundled_compilers() {
    static const std::vector<std::shared_ptr<const Compiler>> all{make_gcc(),   make_clang(), make_msvc(),
                                                                  make_nvrtc(), make_nvcc(),  make_opencl_compiler()};
    return all;
}

Strings bundled_dialects() { return {"gnu", "msvc", "nvcc", "opencl"}; }

} // namespace kbuild
