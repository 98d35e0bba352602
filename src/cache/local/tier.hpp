// The two tiers of the local cache: what it holds, and what another process is about to put there.
#pragma once

#include "cache/local/build_lock.hpp"
#include "cache/tier.hpp"

namespace kbuild {

/// The cache folder, and the read-only ones.
class LocalTier final : public Tier {
public:
    LocalTier(Cache& cache, World& world, const Request& request, const ActionId& id)
        : cache_(cache), world_(world), request_(request), id_(id) {}

    std::optional<BuiltModule> find() override;
    void offer(const BuiltModule& module) override;

    /// After `find` gave nothing, this says what differs from the nearest record, if there is one.
    [[nodiscard]] const Strings& changes() const { return changes_; }

private:
    Cache& cache_;
    World& world_;
    const Request& request_;
    ActionId id_;
    Strings changes_;
};

/// Waits for any other process that is building the module. If `find` gives nothing, this request is the one that
/// builds, and the others wait until `offer` or `report`.
class ConcurrentBuildTier final : public Tier {
public:
    ConcurrentBuildTier(Cache& cache, const World& world, const Request& request, const ActionId& id)
        : cache_(cache), world_(world), request_(request), id_(id) {}

    std::optional<BuiltModule> find() override;
    void offer(const BuiltModule& module) override;
    /// Passes on the error of this request's build.
    void report(const Error& error);

private:
    Cache& cache_;
    const World& world_;
    const Request& request_;
    ActionId id_;
    Time arrived_ = now();
    std::optional<BuildLock> lock_;
};

} // namespace kbuild
