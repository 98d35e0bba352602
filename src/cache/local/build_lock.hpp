// Of many processes that miss the cache for the same action, one does it and the others wait.
#pragma once

#include "cache/local/cache.hpp"

namespace kbuild {

class BuildLock {
public:
    /// `arrived` is when the caller first looked in the cache.
    BuildLock(Cache& cache, const ActionId& id, const World& world, Time arrived);
    BuildLock(const BuildLock&) = delete;
    BuildLock& operator=(const BuildLock&) = delete;
    ~BuildLock();

    /// Waits for the lock. Gives the entry that another process made meanwhile, or throws the error that it met.
    /// If neither happened, the caller must do the action.
    std::optional<CacheEntry> wait();
    /// Leaves the action's error for those who wait, so that they do not each meet it in turn.
    void report(const Error& error);

private:
    [[nodiscard]] Digest circumstances() const;
    void throw_reported_failure();

    Cache& cache_;
    ActionId id_;
    const World& world_;
    Time arrived_;
    Time started_ = 0;
    FileLock lock_;
    bool removes_file_ = false;
};

} // namespace kbuild
