// One row of a verification: one module, on one device, with one set of compilers.
#pragma once

#include "cache/evidence.hpp"
#include "session/state.hpp"
#include "verify/check_outcome.hpp"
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

/// A trial whose check may be shared among processes. Any fault but bad usage or a cancellation becomes a failed
/// verdict.
class TrialRun {
public:
    /// Builds the module and its check, and runs either `all` the cases or the `opening` ones. A check that cannot be
    /// shared is run whole. Under `compile_only` this just builds.
    TrialRun(const Session& session, const Trial& trial, const VerifyOptions& options, CheckShare::Cases first);

    /// Gives the number of parts that are left for `run_part`.
    [[nodiscard]] std::size_t parts() const { return parts_.size(); }
    /// Different parts may be run at the same time.
    void run_part(std::size_t number);
    /// Runs the closing cases, if there were parts. The verdict does not depend on the order in which those ran.
    Verdict finish();

private:
    struct ShareResult {
        CheckOutcome outcome{};
        Time duration = 0;
    };

    void start(const Trial& trial, CheckShare::Cases first);
    [[nodiscard]] ShareResult run_later_share(CheckShare share) const;

    Session session_;
    const VerifyOptions& options_;
    Verdict verdict_;
    PreparedCheck check_;
    std::optional<CheckOutcome> first_outcome_; ///< It is empty if no process ran.
    Time first_duration_ = 0;
    std::vector<ShareResult> parts_;
};

/// Does a whole trial, with its check in one process.
Verdict run_trial(const Session& session, const Trial& trial, const VerifyOptions& options);

} // namespace kbuild
