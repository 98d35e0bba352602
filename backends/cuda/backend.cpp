// What CUDA is called in settings, and which devices there are.
#include "backends/cuda/cuda.hpp"
#include "support/embedded.hpp"

#include <array>

namespace kbuild {
namespace {

std::string pci_address(const Driver& driver, int index) try {
    std::array<char, 32> address{};
    driver.call("cuDeviceGetPCIBusId", address.data(), static_cast<int>(address.size()), index);
    return address.data();
} catch (const Error&) {
    return "";
}

bool is_in_exclusive_mode(const Driver& driver, int index) {
    // From cuda.h.
    constexpr int compute_mode = 20;
    constexpr int exclusive_process = 3;
    int mode = 0;
    return driver.attempt("cuDeviceGetAttribute", &mode, compute_mode, index) == 0 && mode == exclusive_process;
}

Devices list_devices(const Driver& driver) {
    const Gpus& gpus = driver.gpus();
    Devices devices{.absence = gpus.absence};
    const std::string release = gpus.devices.empty() ? "" : cuda_driver_release();
    for (const Gpu& gpu : gpus.devices) {
        devices.list.push_back({.backend = "cuda",
                                .index = gpu.index,
                                .name = gpu.name,
                                .arch = gpu.arch,
                                .driver = gpus.driver,
                                .driver_release = release,
                                .address = pci_address(driver, gpu.index),
                                .memory_bytes = gpu.memory_bytes,
                                .is_exclusive = is_in_exclusive_mode(driver, gpu.index)});
    }
    return devices;
}

} // namespace

const BackendTraits& CudaBackend::traits() const {
    static const BackendTraits traits{
        .name = "cuda",
        .title = "CUDA",
        .languages = {{.language = Language::cuda,
                       .name = "cuda",
                       .title = "CUDA",
                       .suffixes = {".cu"},
                       .has_host_code = true,
                       .flags_variable = "CXXFLAGS",
                       .cmake_name = "CUDA",
                       .meson_name = "cuda"}},
        // The last is for CUDA 12's wheels, which keep each part in a folder of its own.
        .toolkit_markers = {"include/cuda.h", "include/cuda_runtime.h", "targets/", "cuda_runtime/"},
        .setting_variables = {{"compiler.cuda", "CUDACXX"},
                              {"compiler.cuda_host", "CUDAHOSTCXX"},
                              {"compiler.cuda_root", "CUDA_HOME"},
                              {"compiler.cuda_root", "CUDA_PATH"},
                              {"target.gpus", "CUDAARCHS"},
                              {"target.gpus", "TORCH_CUDA_ARCH_LIST"}},
        .owns_gpu_settings = true,
        .driver_title = "NVIDIA",
        .probe = Source::text("probe.cu", std::string(*embedded_file("backends/cuda/probe.cu"))),
        .check_program = {worker_program}};
    return traits;
}

const std::shared_ptr<const Driver>& CudaBackend::driver() const {
    std::call_once(driver_opened_, [&] { driver_ = std::make_shared<const Driver>(); });
    return driver_;
}

const Devices& CudaBackend::devices() const {
    std::call_once(devices_listed_, [&] { devices_ = list_devices(*driver()); });
    return devices_;
}

const Device& CudaBackend::device_of(void* stream) const {
    return devices().list.at(static_cast<std::size_t>(driver()->gpu_of(stream).index));
}

std::shared_ptr<const Backend> make_cuda_backend() { return std::make_shared<CudaBackend>(); }

} // namespace kbuild
