// One row of a verification: one module, on one device, with one set of compilers.
#pragma once

#include "cache/evidence.hpp"
#include "session/state.hpp"
#include "verify/protocol.hpp"

namespace kbuild {

struct Trial {
    std::string suite{}; ///< A bundled module's name, or else:
    const Spec* spec = nullptr;
    bool is_probe = false; ///< The Spec is a back end's probe, which has a check built in.
    /// When nothing is run, only its back end is known.
    Device device{.backend = host_backend};
    Verdict verdict{}; ///< Its labels and settings are filled in beforehand.
};

/// A module and its check, built and ready for the process that will run them.
struct PreparedCheck {
    CheckJob job;
    Strings program{};      ///< The words that start that process.
    std::string obstacle{}; ///< Why there are none.
    std::string compiler{};
};
PreparedCheck prepare_check(SessionState& state, const Trial& trial, const VerifyOptions& options);

/// Runs the check, and fills in the rest of the verdict. A given observer learns what it loaded and read.
void judge(const Session& session, const PreparedCheck& check, const VerifyOptions& options, Verdict& verdict,
           Observer* inputs = nullptr);

/// Does both, or under `compile_only` just builds. Any fault but bad usage or a cancellation becomes a failed verdict.
Verdict run_trial(const Session& session, const Trial& trial, const VerifyOptions& options);

} // namespace kbuild
