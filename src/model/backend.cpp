// What a back end does where it does not say otherwise.
#include "support/text.hpp"

#include <kbuild/backend.hpp>

#include <chrono>

namespace kbuild {
namespace {

[[noreturn]] void refuse_unsupported(const std::string& what) {
    throw Error(Fault::usage, "this module's back end does not offer " + what);
}

} // namespace

KernelResources LoadedKernel::resources(void* /*stream*/) const { refuse_unsupported("a kernel's resources"); }

int LoadedKernel::resident_blocks(unsigned /*threads*/, unsigned /*shared_bytes*/) const {
    refuse_unsupported("the number of resident blocks");
}

void* LoadedKernel::raw(void* /*stream*/) const { refuse_unsupported("a kernel's raw handle"); }

void* LoadedCode::symbol(const std::string& /*name*/) const { return nullptr; }

std::unique_ptr<const LoadedKernel> LoadedCode::kernel(const KernelEntry& /*entry*/,
                                                       const std::string& /*name*/) const {
    refuse_unsupported("kernels");
}

DeviceVariable LoadedCode::variable(const std::string& /*name*/) const { refuse_unsupported("device variables"); }

void* TestDevice::stream() const { return nullptr; }

void TestDevice::launch(const Kernel& kernel, const Launch& shape, std::span<const Argument> arguments) {
    kernel.launch_with(shape, arguments);
}

void TestDevice::finish() {}

double TestDevice::seconds_of(const std::function<void()>& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    finish();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

const Device& Backend::device_of(void* /*stream*/) const {
    const Devices& found = devices();
    if (found.list.empty()) {
        throw Error(Fault::failure, "there is no " + traits().title + " device to use: " + found.absence, found.help);
    }
    return found.list.front();
}

TargetChoice Backend::choose_targets(const Tool& /*tool*/, const TargetRequest& request) const {
    TargetChoice choice;
    if (!request.devices.empty()) {
        choice.targets.push_back({request.devices.front().arch});
    }
    return choice;
}

std::string Backend::incompatibility(const std::vector<GpuTarget>& targets, const std::string& /*compiler_version*/,
                                     const TargetRequest& request) const {
    const Strings offered = names_of(targets);
    for (const Device& device : request.devices) {
        if (std::ranges::count(targets, device.arch, &GpuTarget::arch) == 0) {
            return "it is for " + join(offered, ", ") + ", and " + device.id() + " is " + device.arch;
        }
    }
    return "";
}

Strings Backend::names_of(const std::vector<GpuTarget>& targets) const {
    Strings names;
    for (const GpuTarget& target : targets) {
        names.push_back(target.arch);
    }
    return names;
}

} // namespace kbuild
