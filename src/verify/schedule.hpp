// Decides which trials, and which parts of their checks, run at the same time.
#pragma once

#include "verify/trial.hpp"

namespace kbuild {

/// Gives a verdict for each trial, in their order.
std::vector<Verdict> run_trials(const Session& session, const std::vector<Trial>& trials, const VerifyOptions& options);

} // namespace kbuild
