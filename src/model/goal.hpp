#pragma once

#include <kbuild/device.hpp>

#include <optional>

namespace kbuild {

/// What a module is built for.
struct BuildGoal {
    /// This process will load it. Otherwise it is built for the profile's targets, which may be other machines.
    bool to_load = false;
    /// For a device module. By default the settings choose, or else the back end does.
    std::optional<Device> device{};
};

} // namespace kbuild
