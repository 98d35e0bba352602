// Runs a check, in the process that was started for it. This is the other side of <kbuild/harness.hpp>.
#pragma once

#include "verify/protocol.hpp"

#include <kbuild/backend.hpp>
#include <kbuild/harness.hpp>

namespace kbuild {

/// Gives the median seconds of one call of some work.
using Timer = std::function<double(const std::function<void()>&)>;

/// What needs the kernel suite's checks. Only the worker holds those.
class SuiteRunner {
public:
    virtual ~SuiteRunner() = default;

    /// Runs the check, or the timings, of the bundled module that the job names.
    virtual void run(const CheckJob& job, const check::Harness& harness, const Session& session) = 0;
    /// Gives the least time in which the device could move these bytes and do these flops, or 0 if that is not known.
    virtual double limit_seconds(const Session& session, const Device& device, TestDevice& memory, const Timer& timer,
                                 const Timing& work) = 0;
};

/// Runs the CheckJob in that file, and reports on standard output. `suite` may be null.
void run_check(const std::string& job_file, const std::vector<std::shared_ptr<const Backend>>& added_backends,
               SuiteRunner* suite);

} // namespace kbuild
