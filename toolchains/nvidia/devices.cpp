// What src/ and the CUDA back end must know of NVIDIA's driver and GPUs.
#include "platform/host.hpp"
#include "toolchains/toolchains.hpp"

namespace kbuild {

std::string cuda_driver_name() { return host::os() == "windows" ? "nvcuda.dll" : "libcuda.so.1"; }

std::string backend_of_driver(std::string_view library) { return library == cuda_driver_name() ? "cuda" : ""; }

std::string help_for_gpu_targets() { return "name the architectures in target.gpus, as with --set target.gpus=sm_90"; }

std::string help_for_busy_gpu() {
    return "the GPU is in use, and its compute mode (EXCLUSIVE_PROCESS or PROHIBITED) admits no other process: "
           "run the check before any program, this one included, makes a CUDA context on it";
}

Strings settings_for_any_gpu(const Tool& tool) {
    if (tool.gpu_archs.empty()) {
        return {};
    }
    return {"target.gpus=sm_" + tool.gpu_archs.back()};
}

long long newest_machine_code(const std::vector<GpuTarget>& targets) {
    long long newest = 0;
    for (const GpuTarget& target : targets) {
        if (target.cubin && !target.ptx) {
            newest = std::max(newest, leading_number(target.arch));
        }
    }
    return newest;
}

} // namespace kbuild
