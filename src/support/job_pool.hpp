#pragma once

#include "support/cancellation.hpp"
#include "support/jobs.hpp"

#include <chrono>
#include <list>

namespace kbuild {

/// Limits the compilers that a Session runs at once, by their number and by the memory that they are expected to use.
/// One may always run, so nothing deadlocks as long as the holder of a slot does not wait for another slot.
class JobPool {
public:
    /// Gives a number of bytes.
    using Memory = std::function<std::uint64_t()>;

    /// Both functions read the system's files, so they are not called before they are needed.
    JobPool(std::function<unsigned()> find_limit, Memory find_free_memory)
        : find_limit_(std::move(find_limit)), find_free_memory_(std::move(find_free_memory)) {}

    [[nodiscard]] unsigned limit() const {
        std::call_once(limit_found_, [&] { limit_ = find_limit_(); });
        return limit_;
    }

    /// Waits for a slot, and holds it until the result is destroyed. `need` is asked again during the wait, since
    /// the jobs that end meanwhile may improve the estimate.
    [[nodiscard]] std::shared_ptr<void> take_slot(const Cancellation& cancellation, const Memory& need) const;
    /// Says whether no job is waiting, and a large compile could start now.
    [[nodiscard]] bool has_idle_slot() const;

    /// What a compile is taken to need if nothing is known about it.
    static constexpr std::uint64_t large_job = 2ULL << 30U;

private:
    struct Job {
        std::uint64_t bytes = 0;
        bool is_running = false;
    };

    void measure_memory() const;
    [[nodiscard]] bool fits(std::uint64_t bytes) const;
    [[nodiscard]] bool may_start(const Job& job) const;

    std::function<unsigned()> find_limit_;
    Memory find_free_memory_;
    mutable std::once_flag limit_found_;
    mutable unsigned limit_ = 1;

    mutable std::mutex mutex_; ///< Guards all that follows.
    mutable std::condition_variable changed_;
    mutable std::list<Job> jobs_; ///< Those that run and those that wait, in the order of their arrival.
    mutable unsigned running_ = 0;
    mutable std::uint64_t reserved_ = 0; ///< What the running jobs are expected to use.
    mutable std::uint64_t budget_ = 0;   ///< The most that has been free since no job ran.
    mutable std::uint64_t free_ = 0;
    mutable std::optional<std::chrono::steady_clock::time_point> measured_at_;
};

} // namespace kbuild
