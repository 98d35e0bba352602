#include "backends/cuda/driver.hpp"

#include "platform/files.hpp"
#include "platform/host.hpp"
#include "toolchains/toolchains.hpp"

#include <array>

namespace kbuild {
namespace {

// From cuda.h.
constexpr int interface_version = 12000;
enum DriverStatus {
    stub_library = 34,
    no_device = 100,
    invalid_context = 201,
    no_binary = 209,
    newer_ptx = 222,
    driver_mismatch = 803,
    compat_mismatch = 804
};
enum Attribute { multiprocessors = 16, major_version = 75, minor_version = 76, most_shared_bytes = 97 };

} // namespace

std::string cuda_driver_release() {
    if (host::os() != "windows") {
        return try_read("/proc/driver/nvidia/version").value_or("");
    }
    const Stamp stamp = stamp_of(Variables().get("SystemRoot") + "/System32/" + cuda_driver_name());
    return std::to_string(stamp.size) + " " + std::to_string(stamp.modified);
}

Driver::Driver() : library_(cuda_driver_name()) {
    gpus_.absence = start();
    if (!gpus_.absence.empty()) {
        gpus_.devices.clear();
    }
}

std::string Driver::start() {
    if (!library_) {
        return "no NVIDIA driver: " + cuda_driver_name() + " cannot be opened";
    }
    // The driver leaves threads running in its code.
    DynamicLibrary(cuda_driver_name()).keep();
    auto* initialise = library_.function<int(unsigned)>("cuInit");
    auto* get_version = library_.function<int(int*)>("cuDriverGetVersion");
    const std::string path = library_of(reinterpret_cast<void*>(initialise));
    int version = 0;
    if (initialise == nullptr || get_version == nullptr) {
        return cuda_driver_name() + " is not the NVIDIA driver";
    }
    if (get_version(&version) == 0 && version > 0) {
        gpus_.driver = std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
    }
    switch (const int status = initialise(0)) {
    case 0:
        break;
    case stub_library:
        return path + " is the toolkit's stub, not a driver: take its folder out of LD_LIBRARY_PATH";
    case no_device:
        return "the driver sees no GPU: check CUDA_VISIBLE_DEVICES, and that the container or job was given one";
    case driver_mismatch:
    case compat_mismatch:
        return path +
               " does not match the kernel's NVIDIA driver: reboot after a driver update, or use the host's copy";
    default:
        return "the driver did not start: " + describe(status);
    }
    find_ = library_.function<int(const char*, void**, int, std::uint64_t, int*)>("cuGetProcAddress_v2");
    if (find_ == nullptr || version < interface_version) {
        return "the driver serves CUDA " + gpus_.driver + ", and kbuild needs 12.0: install driver 525 or later";
    }
    try {
        int count = 0;
        call("cuDeviceGetCount", &count);
        for (int index = 0; index < count; ++index) {
            const auto attribute = [&](Attribute which) {
                int value = 0;
                call("cuDeviceGetAttribute", &value, static_cast<int>(which), index);
                return value;
            };
            std::array<char, 256> name{};
            call("cuDeviceGetName", name.data(), static_cast<int>(name.size()), index);
            const int capability = attribute(major_version) * 10 + attribute(minor_version);
            Gpu gpu{index,
                    name.data(),
                    "sm_" + std::to_string(capability),
                    capability,
                    attribute(multiprocessors),
                    attribute(most_shared_bytes)};
            call("cuDeviceTotalMem", &gpu.memory_bytes, index);
            gpus_.devices.push_back(std::move(gpu));
        }
        return count > 0 ? "" : "the driver sees no GPU";
    } catch (const Error& error) {
        return error.message();
    }
}

void* Driver::address(const char* name) const {
    const std::lock_guard guard(mutex_);
    if (const auto known = addresses_.find(name); known != addresses_.end()) {
        return known->second;
    }
    // The library's bare names are its oldest interfaces.
    void* found = nullptr;
    if (find_ == nullptr || find_(name, &found, interface_version, 0, nullptr) != 0 || found == nullptr) {
        throw Error(Fault::failure,
                    find_ == nullptr ? gpus_.absence : std::string("the CUDA driver has no function ") + name);
    }
    return addresses_[name] = found;
}

const Gpu& Driver::current_gpu() const {
    if (gpus_.devices.empty()) {
        throw Error(Fault::failure, "there is no GPU to use: " + gpus_.absence);
    }
    int index = 0;
    return gpus_.devices.at(attempt("cuCtxGetDevice", &index) == 0 ? static_cast<std::size_t>(index) : 0);
}

const Gpu& Driver::gpu_of(void* stream) const {
    void* context = nullptr;
    void* current = nullptr;
    // If the stream has no context, the caller's own use of it reports that.
    if (stream == nullptr || gpus_.devices.empty() || attempt("cuStreamGetCtx", stream, &context) != 0) {
        return current_gpu();
    }
    call("cuCtxGetCurrent", &current);
    if (context == current) {
        return current_gpu();
    }
    // Before CUDA 12.8, only the current context can be asked for its device.
    call("cuCtxPushCurrent", context);
    const Gpu& gpu = current_gpu();
    call("cuCtxPopCurrent", &context);
    return gpu;
}

std::string Driver::describe(int status) const {
    Strings parts;
    for (const char* function : {"cuGetErrorName", "cuGetErrorString"}) {
        const char* text = nullptr;
        if (auto* get = library_.function<int(int, const char**)>(function);
            get != nullptr && get(status, &text) == 0 && text != nullptr) {
            parts.emplace_back(text);
        }
    }
    return parts.empty() ? "error " + std::to_string(status) : join(parts, ": ");
}

void Driver::fail(const std::string& action, int status) const {
    std::string help;
    if (status == invalid_context) {
        help = "make a CUDA context current on this thread first, as cudaSetDevice does";
    } else if (status == newer_ptx) {
        help = "the toolkit is newer than the driver: update the driver, or build a cubin for this GPU";
    } else if (status == no_binary) {
        help = "the module was built for another GPU: load it again with this GPU's context current";
    }
    throw Error(Fault::failure, action + " failed: " + describe(status), help);
}

} // namespace kbuild
