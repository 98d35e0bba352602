#include "resolve/device_selection.hpp"

#include "support/archive.hpp"
#include "toolchains/toolchains.hpp"

namespace kbuild {

std::vector<Device> distinct_devices(const Backend& backend) {
    std::vector<Device> distinct;
    for (const Device& device : backend.devices().list) {
        if (std::ranges::count(distinct, device.arch, &Device::arch) == 0) {
            distinct.push_back(device);
        }
    }
    return distinct;
}

std::string why_no_such_device(const Backend& backend) {
    const Devices& devices = backend.devices();
    if (devices.list.empty()) {
        return devices.absence;
    }
    const std::string noun = backend.traits().owns_gpu_settings ? "GPU" : "device";
    return "there is no such " + noun + ": the last is " + devices.list.back().id();
}

Device numbered_device(const Backend& backend, int index, const Location& where) {
    for (const Device& device : backend.devices().list) {
        if (device.index == index) {
            return device;
        }
    }
    const Device wanted{.backend = backend.traits().name, .index = index};
    throw Error(Fault::failure, wanted.id() + " cannot be used: " + why_no_such_device(backend),
                "`kbuild doctor` lists the devices", where);
}

std::optional<Device> DeviceSelection::named_by_setting(const Backend& backend) const {
    const TomlValue* setting = settings_.profile.user().find("target.device");
    if (setting == nullptr) {
        return std::nullopt;
    }
    const DeviceName name = registry_.parse_device(setting->text, setting->where);
    if (name.backend != &backend || !name.index) {
        return std::nullopt;
    }
    return numbered_device(backend, *name.index, setting->where);
}

Device DeviceSelection::chosen(const Backend& backend) const {
    if (goal_.device && goal_.device->backend == backend.traits().name) {
        return *goal_.device;
    }
    if (std::optional<Device> named = named_by_setting(backend)) {
        return std::move(*named);
    }
    return backend.device_of(nullptr);
}

std::vector<Device> DeviceSelection::selected(const Backend& backend) const {
    // A shared module may run on any GPU of the machine, and so may a GPU's device module that is only built.
    const bool serves_one = goal_.to_load || goal_.device || !backend.traits().owns_gpu_settings;
    if (kind_ == Kind::device && (serves_one || named_by_setting(backend))) {
        return {chosen(backend)};
    }
    return distinct_devices(backend);
}

std::string DeviceSelection::fingerprint(const std::string& backend) const {
    std::string text;
    for (const Device& device : selected(registry_.backend(backend))) {
        text += to_bytes(device.arch, device.driver, device.environment);
    }
    return text;
}

TargetRequest DeviceSelection::targets(const Backend& backend, Observer& observer) const {
    TargetRequest request;
    if (backend.traits().owns_gpu_settings) {
        const TomlValue setting = settings_.demanded("target.gpus", observer).value_or(TomlValue{});
        Strings words{setting.text};
        for (const TomlValue& item : setting.items) {
            words.push_back(item.text);
        }
        request.listed = parse_gpu_targets(words, setting.where);
        request.listed_at = setting.where;
    }
    // A build for listed targets never opens the driver.
    if (goal_.to_load || goal_.device || request.listed.empty()) {
        observer.value({Fact::Topic::devices, backend.traits().name});
        request.devices = selected(backend);
    }
    return request;
}

TargetRequest DeviceSelection::required_targets(const Backend& backend, Observer& observer) const {
    TargetRequest request = targets(backend, observer);
    if (request.devices.empty() && request.listed.empty()) {
        throw Error({.message = "there is no GPU here to build for",
                     .help = help_for_gpu_targets(),
                     .notes = {"because: " + backend.devices().absence}});
    }
    return request;
}

} // namespace kbuild
