// From a Request to a Plan: choosing its compilers and resolving its Libraries.
#pragma once

#include "model/request.hpp"
#include "resolve/device_compiler.hpp"
#include "resolve/libraries.hpp"

namespace kbuild {

/// The suite's kernels are kbuild's own. They are checked and timed as they are written, whatever the user's flags.
bool is_of_suite(const Request& request);
/// Gives the Libraries that a module names, and the runtime that its device compiler needs. That may be null.
std::vector<LibraryRequest> libraries_of(const Request& request, const Compiler* device_compiler);
/// Says what the Libraries of a plan are resolved for.
LibraryUser library_user_of(const Request& request, const Plan& plan);

/// `device` is empty for a module with no device code.
Plan make_plan(const Resolver& resolver, const Request& request, const DeviceChoice& device, Observer& observer);

enum class Targets {
    required, ///< Device code is for the devices that are present, or for the listed targets.
    none,     ///< Nothing will be compiled, so it need not be for any device.
};
using RunPlan = std::function<BuildOutput(const Plan&)>;
/// Gives `run` a plan for each device compiler in turn, until one builds the module. A module with no device code has
/// one plan. Throws the most useful error if none builds.
BuildOutput try_plans(const Resolver& resolver, const Request& request, Targets targets, Observer& observer,
                      const RunPlan& run);

} // namespace kbuild
