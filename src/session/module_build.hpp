// One attempt to get a request's module: from the tiers if any has it, and otherwise from the compilers.
#pragma once

#include "cache/bundle/tier.hpp"
#include "cache/local/tier.hpp"
#include "cache/shared/tier.hpp"
#include "session/request_scope.hpp"

namespace kbuild {

class ModuleBuild {
public:
    ModuleBuild(SessionState& state, const Request& request, const BuildGoal& goal, const Cancel& cancel,
                const UnloadableFiles& unloadable);

    BuiltModule obtain();
    /// Says whether another process has evicted a file that this attempt was given, which would explain a failure.
    bool lost_a_file() { return has_lost_a_file_; }

private:
    BuiltModule find_or_compile();
    BuiltModule compile(Observer& observer);
    BuildOutput run(const Plan& plan, BuiltModule& module, Observer& observer);
    Strings why_not_cached();
    Strings all_reasons(const BuiltModule& module) const;
    ErrorDetails explained(ErrorDetails error);

    const Request& request_;
    const BuildGoal& goal_;
    RequestScope scope_;
    RequestFields fields_;
    std::size_t sources_read_; ///< How many sources had no digest that their stamps could vouch for.
    ActionId id_;
    LocalTier local_;
    BundleTier bundles_;
    ConcurrentBuildTier concurrent_build_;
    SharedTier shared_;
    Strings reasons_;
    bool has_lost_a_file_ = false;
};

} // namespace kbuild
