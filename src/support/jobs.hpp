// Bounded parallelism. No thread outlives its work, so an idle host can fork.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

namespace kbuild {

/// Calls `work(index)` for each index below `count`, on the calling thread and up to `threads - 1` more.
/// After a failure no more is started, and the failure with the lowest index is thrown.
void for_each_index(std::size_t count, unsigned threads, const std::function<void(std::size_t)>& work);

/// Runs tasks in the background, in order, on a bounded number of threads.
class TaskQueue : public std::enable_shared_from_this<TaskQueue> {
public:
    /// `task` must not throw.
    void post(unsigned threads, std::function<void()> task);
    /// Counts the tasks that have not begun.
    [[nodiscard]] std::size_t backlog();

private:
    void serve();

    std::mutex mutex_;
    std::deque<std::function<void()>> tasks_;
    unsigned serving_ = 0;
};

} // namespace kbuild
