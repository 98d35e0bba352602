// Starts the programs of one request, with the Session's environment and within its limit of jobs.
#pragma once

#include "cache/local/cache.hpp"
#include "platform/host.hpp"
#include "platform/process.hpp"
#include "support/job_pool.hpp"

namespace kbuild {

/// The name of the worker's task that runs a check.
inline constexpr const char* check_task = "check";

/// The threads of a request may share it.
class ProcessRunner {
public:
    /// Has the last word on a command's whole environment.
    using AdjustEnvironment = std::function<void(Environment&)>;

    ProcessRunner(Cache& cache, const Variables& variables, const JobPool& jobs, const Events& events,
                  const Cancellation& cancellation)
        : cache_(cache), variables_(variables), jobs_(jobs), events_(events), cancellation_(cancellation) {}
    /// Makes a runner like `other` whose programs are stopped by this `cancellation`.
    ProcessRunner(const ProcessRunner& other, const Cancellation& cancellation)
        : ProcessRunner(other.cache_, other.variables_, other.jobs_, other.events_, cancellation) {}

    [[nodiscard]] const Cancellation& cancellation() const { return cancellation_; }

    /// Writes the step's files, runs it in a job slot, and gathers its side outputs. A `limit` of 0 means none.
    Output run(const Step& step, const std::string& work, Time limit = 0, const AdjustEnvironment& adjust = {});
    /// Runs a command outside the pool of jobs. `argv[0]` may be `worker_program`.
    Output run(Command command, Supervision supervision, const AdjustEnvironment& adjust = {});

    /// Puts the worker's path in place of `worker_program`. Returns false if the command runs something else.
    bool find_worker(Command& command);
    /// Gives the path of the library that observes tools.
    const std::string& tracer();

private:
    const std::string& worker();
    [[nodiscard]] Environment environment_for(const Command& command) const;
    Output run_through_worker(const Command& command, Supervision supervision);

    Cache& cache_;
    const Variables& variables_;
    const JobPool& jobs_;
    const Events& events_;
    const Cancellation& cancellation_;
    std::once_flag worker_ready_;
    std::string worker_;
    std::once_flag tracer_ready_;
    std::string tracer_;
};

/// Writes a step's files and links.
void lay_out(const Step& step);
/// Gives the Store for the work folders of `compiler`.
Store store_for(Cache& cache, const Compiler& compiler);

} // namespace kbuild
