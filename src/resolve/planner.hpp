// From a Request to a Plan: choosing its compilers and resolving its Libraries.
#pragma once

#include "model/request.hpp"
#include "resolve/libraries.hpp"
#include "resolve/toolkit.hpp"

namespace kbuild {

struct Planned {
    Plan plan;
    std::map<std::string, std::string> exclusive_symbols{};
};

/// The suite's kernels are kbuild's own. They are checked and timed as they are written, whatever the user's flags.
bool is_of_suite(const Request& request);
/// The Libraries that a module names, and the runtime that `cuda`, which may be null, needs.
std::vector<Wanted> libraries_of(const Request& request, const Compiler* cuda);
Planned make_plan(Context& context, const Request& request, const CudaChoice& cuda, Observer& observer);

/// Gives `attempt` a plan for each CUDA compiler in turn, or the one plan of a module with no CUDA source,
/// until one builds. `gpus` is asked only if there is such a source.
BuildOutput try_plans(Context& context, const Request& request, const std::function<GpuNeeds()>& gpus,
                      Observer& observer, const std::function<BuildOutput(const Planned&)>& attempt);

} // namespace kbuild
