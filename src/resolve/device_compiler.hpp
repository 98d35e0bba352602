// Choosing the compiler of a back end's language, and what it builds for.
#pragma once

#include "resolve/toolkit.hpp"

namespace kbuild {

struct DeviceChoice : ToolChoice {
    std::vector<GpuTarget> targets{};
};

/// Gives the families to try for a module of this kind, in order. `compiler.device` may narrow them to one.
std::vector<const Compiler*> device_families(const Resolver& resolver, const Backend& backend, Kind kind,
                                             Observer& observer);

/// Gives the first compiler of the family that works, has a host compiler if it needs one, and serves the targets.
DeviceChoice choose_device_compiler(const Resolver& resolver, const Backend& backend, const Compiler& family,
                                    const TargetRequest& targets, Observer& observer);

ErrorDetails no_device_compiler(const Resolver& resolver, const Backend& backend, const std::vector<Rejection>& tried,
                                const Location& origin, Observer& observer);

} // namespace kbuild
