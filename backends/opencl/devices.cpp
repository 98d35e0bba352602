#include "backends/opencl/devices.hpp"

#include "platform/dynamic_library.hpp"
#include "platform/host.hpp"
#include "support/text.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>

namespace kbuild::opencl {
namespace {

// From CL/cl.h.
constexpr Driver::Bits gpu_type = 1U << 2U;
constexpr Driver::Bits any_type = 0xFFFFFFFF;

/// Drivers pad their names with blanks.
std::string single_spaced(const std::string& text) { return join(split(text, " \t\r\n"), " "); }

/// PoCL's "pthread-haswell-Intel(R) Core(TM) i7 CPU @ 2.60GHz" becomes "Intel Core i7 (PoCL)".
std::string short_name(std::string name, const std::string& platform) {
    for (const char* mark : {"(R)", "(TM)", "(tm)"}) {
        name = replace_all(name, mark, "");
    }
    name = name.substr(0, std::min(name.find(" CPU @ "), name.find(" @ ")));
    if (platform != "Portable Computing Language") {
        return name;
    }
    const std::size_t maker = name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-");
    if (maker != std::string::npos && maker > 0 && name[maker - 1] == '-') {
        name.erase(0, maker);
    }
    return name + " (PoCL)";
}

std::string pci_address(const Driver& driver, void* handle) {
    if (!contains(ask_text(driver.device_info, handle, Info::device_extensions), "cl_khr_pci_bus_info")) {
        return "";
    }
    std::array<unsigned, 4> parts{};
    if (driver.device_info(handle, Info::device_pci_address, sizeof parts, parts.data(), nullptr) != success) {
        return "";
    }
    std::array<char, 40> text{};
    std::snprintf(text.data(), text.size(), "%04X:%02X:%02X.%X", parts[0], parts[1], parts[2], parts[3]);
    return text.data();
}

/// This variable lists drivers. Khronos's loader splits it in place, which leaves only the first in the environment.
constexpr const char* driver_list_variable = "OCL_ICD_FILENAMES";

/// The loader reads its variables in the first call. This undoes what it does to them, since they are the host's.
std::vector<void*> list_platforms(const Driver& driver) {
    char* variable = std::getenv(driver_list_variable);
    const std::string before = variable == nullptr ? "" : variable;
    unsigned count = 0;
    std::vector<void*> platforms;
    if (driver.get_platforms(0, nullptr, &count) == success && count > 0) {
        platforms.resize(count);
        driver.get_platforms(count, platforms.data(), nullptr);
    }
    if (variable != nullptr && before != variable) {
        before.copy(variable, before.size());
    }
    return platforms;
}

/// Gives the file of a platform's driver, if a loader opened it. Such a platform starts with a table of functions.
std::string driver_file_of(const Driver& driver, void* platform) try {
    if (!contains(ask_text(driver.platform_info, platform, Info::platform_extensions), "cl_khr_icd")) {
        return "";
    }
    constexpr std::size_t platform_info_slot = 1;
    void* const* functions = *static_cast<void* const* const*>(platform);
    return library_of(functions[platform_info_slot]);
} catch (const Error&) {
    return "";
}

/// The host may have called the loader before kbuild did, and so have lost most of the list. The worker gets it again.
Environment environment_for(const Driver& driver, const std::vector<void*>& platforms) {
    if (std::getenv(driver_list_variable) == nullptr) {
        return {};
    }
    Strings files;
    for (void* platform : platforms) {
        append_new(files, {driver_file_of(driver, platform)});
    }
    std::erase(files, "");
    return {{driver_list_variable, join(files, std::string(1, host::list_separator()))}};
}

} // namespace

DeviceList::DeviceList() {
    try {
        driver_.emplace();
    } catch (const Error& error) {
        devices_.absence = error.message();
        devices_.help = error.help();
        return;
    }
    const std::vector<void*> platforms = list_platforms(*driver_);
    for (void* platform : platforms) {
        add_platform(platform);
    }
    const Environment environment = environment_for(*driver_, platforms);
    for (Device& device : devices_.list) {
        device.environment = environment;
    }
    if (!devices_.list.empty()) {
        return;
    }
    if (platforms.empty()) {
        devices_.absence = "the OpenCL loader finds no platform";
        devices_.help = "install an OpenCL driver, such as PoCL, or set OCL_ICD_VENDORS to the folder of its .icd file";
    } else {
        devices_.absence = "no OpenCL platform has a working device";
        devices_.help = "check that the device's driver is loaded, and that the container or job was given the device";
    }
}

void DeviceList::add_platform(void* platform) {
    unsigned count = 0;
    if (driver().get_devices(platform, any_type, 0, nullptr, &count) != success || count == 0) {
        return;
    }
    std::vector<void*> handles(count);
    if (driver().get_devices(platform, any_type, count, handles.data(), nullptr) != success) {
        return;
    }
    for (void* handle : handles) {
        try {
            add_device(platform, handle);
        } catch (const Error&) {
            continue; // A device that cannot describe itself must not hide the others.
        }
    }
}

void DeviceList::add_device(void* platform, void* handle) {
    const Driver& cl = driver();
    if (ask<unsigned>(cl.device_info, handle, Info::device_is_available) == 0) {
        return;
    }
    const std::string platform_name = single_spaced(ask_text(cl.platform_info, platform, Info::platform_name));
    const std::string name = single_spaced(ask_text(cl.device_info, handle, Info::device_name));
    Device device{.backend = "opencl", .index = static_cast<int>(handles_.size())};
    device.name = short_name(name, platform_name);
    device.driver = single_spaced(ask_text(cl.device_info, handle, Info::device_driver_version));
    device.arch = name + " on " + platform_name + " " + device.driver;
    device.driver_release = device.driver + " " + ask_text(cl.platform_info, platform, Info::platform_version);
    device.address = pci_address(cl, handle);
    device.memory_bytes = ask<std::uint64_t>(cl.device_info, handle, Info::device_memory_bytes);
    if (!first_gpu_ && (ask<Driver::Bits>(cl.device_info, handle, Info::device_type) & gpu_type) != 0) {
        first_gpu_ = handles_.size();
    }
    devices_.list.push_back(std::move(device));
    handles_.push_back(handle);
}

void DeviceList::demand_a_device() const {
    if (devices_.list.empty()) {
        throw Error(Fault::failure, "there is no OpenCL device to use: " + devices_.absence, devices_.help);
    }
}

void* DeviceList::handle_of(const Device& device) const {
    demand_a_device();
    return handles_.at(static_cast<std::size_t>(device.index));
}

const Driver& DeviceList::driver() const {
    if (!driver_) {
        throw Error(Fault::failure, devices_.absence, devices_.help);
    }
    return *driver_;
}

const Device& DeviceList::preferred() const {
    demand_a_device();
    return devices_.list[first_gpu_.value_or(0)];
}

const Device& DeviceList::device_of(void* handle) const {
    demand_a_device();
    while (handle != nullptr) {
        if (const auto found = std::ranges::find(handles_, handle); found != handles_.end()) {
            return devices_.list[static_cast<std::size_t>(found - handles_.begin())];
        }
        handle = ask<void*>(driver().device_info, handle, Info::device_parent);
    }
    throw Error(Fault::failure, "the queue's device is not among those that the OpenCL loader lists",
                "make the queue through the system's OpenCL loader");
}

const Device& DeviceList::device_with(const std::string& arch) const {
    demand_a_device();
    const auto found = std::ranges::find(devices_.list, arch, &Device::arch);
    if (found == devices_.list.end()) {
        throw Error(Fault::failure, "the OpenCL loader does not list the device " + in_quotes(arch));
    }
    return *found;
}

} // namespace kbuild::opencl
