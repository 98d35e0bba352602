// Which trials a verification consists of.
#pragma once

#include "verify/machine.hpp"
#include "verify/trial.hpp"

namespace kbuild {

/// A module to verify.
struct Subject {
    std::string name;
    std::string input;
    std::optional<Spec> spec{}; ///< Nothing for a bundled module.
};

/// The trials point into `subjects`. One whose verdict has a reason is settled already, and must not be run.
std::vector<Trial> list_trials(SessionState& state, const std::vector<Subject>& subjects, const VerifyOptions& options);

} // namespace kbuild
