#pragma once

#include "build/builder.hpp"
#include "resolve/device_selection.hpp"
#include "resolve/settings_reader.hpp"

namespace kbuild {

/// The parts that finding compilers and Libraries takes. A candidate is proved by using it, so one of them builds.
struct Resolver {
    const SettingsReader& settings;
    const Registry& registry;
    const DeviceSelection& devices;
    const Builder& builder;
    bool for_bundle = false; ///< A Library may then prefer a provider that needs less of the machine that loads it.
};

} // namespace kbuild
