// All that a compile or a link that succeeded depended on.
#pragma once

#include "build/step.hpp"

namespace kbuild {

enum class StepKind { compile, link };

/// Records the step's evidence, and returns the files that it opened. The step's key holds the content of `keyed`.
Strings record_step_inputs(const StepRun& run, StepKind kind, const Settings& settings, const Strings& keyed,
                           Observer& observer);

/// Does so for a compile.
Strings record_compile(const StepRun& run, const Settings& settings, Observer& observer);

/// Gives the first of the user's own flags for a step that may name a file, or may do anything else that a dependency
/// list does not show. It is empty if there is none.
std::string flag_of_unknown_effect(const StepRun& run, StepKind kind, const Settings& settings);

} // namespace kbuild
