#pragma once

#include <chrono>
#include <functional>
#include <future>

namespace kbuild {

/// Runs a task beside the caller's own work. Destroying it tells the task that this work has ended, and waits for it.
/// The task is optional: it does not run if no thread can be had, and what it throws is dropped.
class SideTask {
public:
    /// Waits for up to that long, and says whether the caller's work has ended.
    using EndsWithin = std::function<bool(std::chrono::microseconds)>;

    explicit SideTask(std::function<void(const EndsWithin&)> task)
        : running_(std::async(std::launch::async | std::launch::deferred,
                              [task = std::move(task), end = ending_.get_future()] {
                                  task([&](auto time) { return end.wait_for(time) != std::future_status::timeout; });
                              })) {}
    SideTask(const SideTask&) = delete;
    SideTask& operator=(const SideTask&) = delete;
    ~SideTask() { ending_.set_value(); }

private:
    std::promise<void> ending_;
    std::future<void> running_;
};

} // namespace kbuild
