// The Backend for OpenCL devices.
#include "backends/opencl/code.hpp"
#include "backends/opencl/opencl.hpp"
#include "backends/opencl/test_device.hpp"

#include <mutex>

namespace kbuild::opencl {
namespace {

constexpr const char* probe_text = "kernel void count(global uint* x) { x[get_global_id(0)] = get_global_id(0); }\n";

class OpenclBackend final : public Backend {
public:
    [[nodiscard]] const BackendTraits& traits() const override { return traits_; }

    [[nodiscard]] const Devices& devices() const override { return list()->devices(); }

    [[nodiscard]] const Device& device_of(void* stream) const override {
        if (stream == nullptr) {
            return list()->preferred();
        }
        return list()->device_of(ask<void*>(list()->driver().queue_info, stream, Info::queue_device));
    }

    [[nodiscard]] std::shared_ptr<const LoadedCode> load(const Artifact& artifact) const override {
        return load_code(list(), artifact);
    }

    [[nodiscard]] std::unique_ptr<TestDevice> open(const Device& device) const override {
        return open_test_device(list(), device);
    }

private:
    [[nodiscard]] const std::shared_ptr<const DeviceList>& list() const {
        std::call_once(listed_, [this] { list_ = std::make_shared<DeviceList>(); });
        return list_;
    }

    BackendTraits traits_{
        .name = "opencl",
        .title = "OpenCL",
        .languages = {{.language = Language::opencl, .name = "opencl", .title = "OpenCL", .suffixes = {".cl"}}},
        .program = worker_program,
        .driver_title = "OpenCL",
        .probe = Source::text("probe.cl", probe_text),
        .check_program = {worker_program}};
    mutable std::once_flag listed_;
    mutable std::shared_ptr<const DeviceList> list_;
};

} // namespace
} // namespace kbuild::opencl

std::shared_ptr<const kbuild::Backend> kbuild::make_opencl_backend() {
    return std::make_shared<opencl::OpenclBackend>();
}
