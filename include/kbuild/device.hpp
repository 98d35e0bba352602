// The devices that code runs on. See <kbuild/backend.hpp> to add a kind of device.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace kbuild {

/// The name of the back end that runs shared modules.
inline constexpr const char* host_backend = "cpu";

struct Device {
    std::string backend{}; ///< Such as "cpu", "cuda" or "opencl".
    int index = 0;         ///< Its place among that back end's devices.
    std::string name{};
    /// What its code must be built for, such as "sm_90". Devices with the same `arch` and `driver` run the same code.
    std::string arch{};
    std::string driver{};         ///< The version that decides which code the driver accepts, such as "13.0".
    std::string driver_release{}; ///< Any text that changes whenever the driver does.
    std::string address{};        ///< Its PCI address, if known. Unlike `index`, it is the same in every process.
    std::size_t memory_bytes = 0;
    bool is_exclusive = false; ///< It serves one process at a time.
    /// Variables that the processes which kbuild starts need, in order to see it.
    std::map<std::string, std::string> environment{};

    /// The name that `verify --device` takes, such as "cpu" or "cuda:0".
    [[nodiscard]] std::string id() const {
        if (backend == host_backend) {
            return backend;
        }
        return backend + ":" + std::to_string(index);
    }
};

struct Devices {
    std::vector<Device> list{};
    std::string absence{}; ///< Why the list is empty.
    std::string help{};    ///< What to do about that.
};

} // namespace kbuild
