// Starts the programs of one request, with the Session's environment and within its limit of jobs.
#pragma once

#include "build/job_history.hpp"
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
        : cache_(other.cache_), variables_(other.variables_), jobs_(other.jobs_), events_(other.events_),
          cancellation_(cancellation), helpers_(other.helpers_), history_(other.history_), job_(other.job_) {}
    /// Makes a runner like `other` whose steps belong to `job`. They are admitted by what `history` expects of them,
    /// and noted in it. Steps that belong to no job are taken to be small.
    ProcessRunner(const ProcessRunner& other, std::shared_ptr<JobHistory> history, std::string job)
        : ProcessRunner(other, other.cancellation_) {
        history_ = std::move(history);
        job_ = std::move(job);
    }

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
    /// The paths of the worker and the tracer, which are written out once for all copies of a runner.
    struct Helpers {
        std::once_flag worker_ready;
        std::string worker;
        std::once_flag tracer_ready;
        std::string tracer;
    };

    const std::string& worker();
    Output run_in_slot(Command command, Time limit, const AdjustEnvironment& adjust);
    [[nodiscard]] Environment environment_for(const Command& command) const;
    Output run_through_worker(const Command& command, Supervision supervision);

    Cache& cache_;
    const Variables& variables_;
    const JobPool& jobs_;
    const Events& events_;
    const Cancellation& cancellation_;
    std::shared_ptr<Helpers> helpers_ = std::make_shared<Helpers>();
    std::shared_ptr<JobHistory> history_;
    std::string job_;
};

/// Writes a step's files and links.
void lay_out(const Step& step);
/// Gives the Store for the work folders of `compiler`.
Store store_for(Cache& cache, const Compiler& compiler);

} // namespace kbuild
