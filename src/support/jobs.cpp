#include "support/jobs.hpp"

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace kbuild {

void for_each_index(std::size_t count, unsigned threads, const std::function<void(std::size_t)>& work) {
    std::atomic<std::size_t> next = 0;
    std::vector<std::exception_ptr> failures(count);
    const auto serve = [&] {
        for (std::size_t index = next++; index < count; index = next++) {
            try {
                work(index);
            } catch (...) {
                failures[index] = std::current_exception();
                next = count;
            }
        }
    };
    std::vector<std::thread> helpers;
    while (helpers.size() + 1 < std::min<std::size_t>(threads, count)) {
        try {
            helpers.emplace_back(serve);
        } catch (const std::system_error&) {
            break; // At the system's limit of threads, those that exist do the work.
        }
    }
    serve();
    std::ranges::for_each(helpers, &std::thread::join);
    for (const std::exception_ptr& failure : failures) {
        if (failure) {
            std::rethrow_exception(failure);
        }
    }
}

void TaskQueue::post(unsigned threads, std::function<void()> task) {
    const std::lock_guard guard(mutex_);
    if (serving_ < threads) {
        std::thread([self = shared_from_this()] { self->serve(); }).detach();
        ++serving_;
    }
    tasks_.push_back(std::move(task));
}

std::size_t TaskQueue::backlog() {
    const std::lock_guard guard(mutex_);
    return tasks_.size();
}

void TaskQueue::serve() {
    for (;;) {
        std::function<void()> task;
        {
            const std::lock_guard guard(mutex_);
            if (tasks_.empty()) {
                --serving_;
                return;
            }
            task = std::move(tasks_.front());
            tasks_.pop_front();
        }
        task();
    }
}

} // namespace kbuild
