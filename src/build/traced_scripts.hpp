// The environment variables of a Trace, and what else its scripts may go by, as evidence.
//
// Most programs ask for each variable by name, which the tracer sees. Shells and other interpreters copy the whole
// environment as they start, so for them kbuild goes by what their scripts can name.
#pragma once

#include "build/input_recorder.hpp"
#include "build/trace.hpp"
#include "platform/host.hpp"

namespace kbuild {

/// Says whether a variable differs between terminals, or between the ranks of one job. An observed step does not get
/// these, so that a wrapper which may read anything does not make each of them compile for itself.
bool is_withheld_variable(const std::string& name);

/// `fixed` are the variables that the step's command sets, which are in its key.
void record_variables_and_scripts(const Trace& trace, const StepSite& site, const Environment& fixed,
                                  Observer& observer);

} // namespace kbuild
