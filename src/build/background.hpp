// Work that may outlast the request which starts it, and even the program. It runs in a worker of its own, at a low
// priority. Each job holds the lock of a file in the cache, its ticket, and stops when that file is removed.
#pragma once

#include "build/process_runner.hpp"

#include <future>

namespace kbuild {

/// The name of the worker's task that makes precompiled headers: `precompile FILE`.
inline constexpr const char* precompile_task = "precompile";

/// Returns once the jobs that run in this cache have ended.
void wait_for_background_jobs(Cache& cache);
/// Stops them, and returns once they have ended.
void stop_background_jobs(const Store& store);
/// Counts the jobs that run in the cache which holds this ticket, besides its own.
std::size_t count_other_jobs(const std::string& ticket);

/// Stops the jobs of a Session when the request that started one is cancelled. It lets them go when it is destroyed.
class BackgroundWatch {
public:
    BackgroundWatch() = default;
    BackgroundWatch(const BackgroundWatch&) = delete;
    BackgroundWatch& operator=(const BackgroundWatch&) = delete;
    ~BackgroundWatch();

    void watch(const std::string& ticket, const Cancellation& cancellation);

private:
    std::mutex mutex_;
    Cancel closing_;
    std::vector<std::future<void>> watchers_;
};

/// Starts the background jobs of one request. Its threads may share it.
class Background {
public:
    /// `describe_job` puts an order into the file for the worker. It is given the path of the job's ticket.
    using DescribeJob = std::function<std::string(const std::string& ticket, const std::string& order)>;

    Background(Cache& cache, ProcessRunner& processes, BackgroundWatch& watch, TaskQueue& requests,
               DescribeJob describe_job)
        : cache_(cache), processes_(processes), watch_(watch), requests_(requests),
          describe_job_(std::move(describe_job)) {}
    Background(const Background&) = delete;
    Background& operator=(const Background&) = delete;
    /// Starts the jobs that were put off. If the request was cancelled, it stops those that run instead.
    ~Background();

    /// Says whether the worker can use this tool after the program has ended.
    [[nodiscard]] static bool can_run(const Tool& tool);
    /// Counts the Session's requests that have not begun. While there are many, no core will be idle.
    [[nodiscard]] std::size_t requests_waiting() const { return requests_.backlog(); }
    /// A job that cannot be started is dropped, since the build does not need it.
    void start(const std::string& order) noexcept;
    void start_after_request(const std::string& order);

    /// No more jobs than this run in one cache at a time. Any other is dropped.
    static constexpr std::size_t most_jobs = 3;

private:
    Cache& cache_;
    ProcessRunner& processes_;
    BackgroundWatch& watch_;
    TaskQueue& requests_;
    DescribeJob describe_job_;

    std::mutex mutex_;
    Strings tickets_;
    Strings put_off_;
};

} // namespace kbuild
