// The OpenCL devices of this machine.
#pragma once

#include "backends/opencl/driver.hpp"

#include <kbuild/device.hpp>

#include <optional>

namespace kbuild::opencl {

/// The devices of all platforms, with the driver that serves them.
class DeviceList {
public:
    /// A machine without a loader or without a device is no fault: see `Devices::absence`.
    DeviceList();

    [[nodiscard]] const Devices& devices() const { return devices_; }
    /// Gives the cl_device_id of one of the devices.
    [[nodiscard]] void* handle_of(const Device& device) const;

    /// Throws if there is no loader. The functions after it throw if there is no such device.
    [[nodiscard]] const Driver& driver() const;
    /// Gives the first GPU, or else the first device.
    [[nodiscard]] const Device& preferred() const;
    /// Gives the device that a cl_device_id names, or that it is a sub-device of.
    [[nodiscard]] const Device& device_of(void* handle) const;
    /// Gives the first device that has this `Device::arch`.
    [[nodiscard]] const Device& device_with(const std::string& arch) const;

private:
    void add_platform(void* platform);
    void add_device(void* platform, void* handle);
    void demand_a_device() const;

    std::optional<Driver> driver_;
    Devices devices_;
    std::vector<void*> handles_;
    std::optional<std::size_t> first_gpu_;
};

} // namespace kbuild::opencl
