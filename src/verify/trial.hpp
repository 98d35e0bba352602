// One row of a verification: one module, on one device, with one set of compilers.
#pragma once

#include "session/state.hpp"
#include "verify/protocol.hpp"

namespace kbuild {

struct Trial {
    std::string suite{}; ///< A bundled module's name, or else:
    const Spec* spec = nullptr;
    std::optional<Gpu> gpu{};
    Verdict verdict{}; ///< Its labels and settings are filled in beforehand.
};

/// Builds the module and its check, for the worker to load.
struct PreparedCheck {
    CheckJob job;
    std::string compiler{};
};
PreparedCheck prepare(const Session& session, const Trial& trial, const VerifyOptions& options);
/// Runs the worker, and fills in the rest of the verdict. A given observer learns which libraries it loaded.
void judge(const Session& session, const CheckJob& job, const VerifyOptions& options, Verdict& verdict,
           Observer* libraries = nullptr);
/// Does both, or under `compile_only` just builds. Any fault but bad usage or a cancellation becomes a failed verdict.
Verdict run_trial(const Session& session, const Trial& trial, const VerifyOptions& options);

} // namespace kbuild
