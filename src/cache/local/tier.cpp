#include "cache/local/tier.hpp"

namespace kbuild {

std::optional<BuiltModule> LocalTier::find() {
    if (std::optional<CacheEntry> entry = cache_.find(id_, world_, &changes_)) {
        return module_in(std::move(*entry), request_, BuiltModule::Origin::local_cache);
    }
    // From here on many records will be checked, and most of them name the same headers.
    world_.stamps = std::make_shared<World::Stamps>();
    return std::nullopt;
}

void LocalTier::offer(const BuiltModule& module) {
    // A bundle's module has no evidence, and is matched to the machine afresh each time.
    if (module.origin == BuiltModule::Origin::shared_cache || module.origin == BuiltModule::Origin::compilers) {
        cache_.keep(id_, world_, {cached_value_of(module), module.evidence});
    }
}

std::optional<BuiltModule> ConcurrentBuildTier::find() {
    lock_.emplace(cache_, id_, world_, arrived_);
    std::optional<CacheEntry> entry = lock_->wait();
    if (!entry) {
        return std::nullopt;
    }
    lock_.reset();
    return module_in(std::move(*entry), request_, BuiltModule::Origin::local_cache);
}

void ConcurrentBuildTier::offer(const BuiltModule& /*module*/) { lock_.reset(); }

void ConcurrentBuildTier::report(const Error& error) {
    if (lock_) {
        lock_->report(error);
        lock_.reset();
    }
}

} // namespace kbuild
