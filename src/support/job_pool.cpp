#include "support/job_pool.hpp"

#include <algorithm>

namespace kbuild {

void JobPool::measure_memory() const {
    constexpr std::chrono::milliseconds measuring_period(200);
    const auto moment = std::chrono::steady_clock::now();
    if (measured_at_ && moment - *measured_at_ < measuring_period) {
        return;
    }
    measured_at_ = moment;
    free_ = find_free_memory_();
    // What the running jobs have taken is no longer free, but it is still part of their budget.
    if (running_ == 0 || free_ > budget_) {
        budget_ = free_;
    }
}

/// The budget covers jobs that have yet to grow. What is free now covers other programs, and estimates that were low.
bool JobPool::fits(std::uint64_t bytes) const {
    return running_ == 0 || (reserved_ + bytes <= budget_ && bytes <= free_);
}

/// A job passes one that is waiting for memory only if that one can still start once the jobs before it have ended.
bool JobPool::may_start(const Job& job) const {
    if (running_ >= limit() || !fits(job.bytes)) {
        return false;
    }
    std::uint64_t reserved_by_later = reserved_;
    for (auto earlier = jobs_.begin(); &*earlier != &job; ++earlier) {
        if (earlier->is_running) {
            reserved_by_later -= earlier->bytes;
        } else if (fits(earlier->bytes) || reserved_by_later + earlier->bytes + job.bytes > budget_) {
            return false;
        }
    }
    return true;
}

std::shared_ptr<void> JobPool::take_slot(const Cancellation& cancellation, const Memory& need) const {
    constexpr std::chrono::milliseconds polling_period(20);
    static_cast<void>(limit()); // This may throw, which it must not do once the job is listed.
    std::unique_lock lock(mutex_);
    const auto job = jobs_.emplace(jobs_.end());
    try {
        while (true) {
            cancellation.throw_if_requested();
            job->bytes = need();
            measure_memory();
            if (may_start(*job)) {
                break;
            }
            changed_.wait_for(lock, polling_period);
        }
    } catch (...) {
        jobs_.erase(job);
        changed_.notify_all();
        throw;
    }
    job->is_running = true;
    ++running_;
    reserved_ += job->bytes;
    changed_.notify_all();
    lock.unlock();
    return {&*job, [this, job](void*) {
                const std::lock_guard guard(mutex_);
                --running_;
                reserved_ -= job->bytes;
                jobs_.erase(job);
                changed_.notify_all();
            }};
}

bool JobPool::has_idle_slot() const {
    const unsigned most = limit();
    const std::lock_guard guard(mutex_);
    if (running_ >= most || jobs_.size() > running_) {
        return false;
    }
    measure_memory();
    return fits(large_job);
}

} // namespace kbuild
