// Creates and owns the parts that one request works with.
#pragma once

#include "model/request_fields.hpp"
#include "resolve/resolver.hpp"
#include "session/state.hpp"

namespace kbuild {

/// Only src/session and the folders above it make one. The folders below get just the parts that they need.
class RequestScope {
public:
    /// For work on no module in particular. Relative paths start at `root`.
    explicit RequestScope(SessionState& state, std::string root = "/", Kind kind = Kind::shared, BuildGoal goal = {},
                          Cancel cancel = {});
    RequestScope(SessionState& state, const Request& request, BuildGoal goal = {}, Cancel cancel = {})
        : RequestScope(state, request.root, request.spec.kind, std::move(goal), std::move(cancel)) {}
    RequestScope(const RequestScope&) = delete;
    RequestScope& operator=(const RequestScope&) = delete;

    /// Gives `cache.max_size` in bytes.
    [[nodiscard]] std::uint64_t cache_limit() const;
    /// Evicts what the cache holds beyond its limit, but not the file or the log folder `spared`.
    void trim_cache(const std::string& spared);
    /// Does so after a build that failed. The log that the error names stays.
    void trim_cache_after(const Error& error);

    const Cancellation cancellation;
    const SettingsReader settings;
    const DeviceSelection devices;
    Cache cache;
    World world;
    ProcessRunner processes;
    StepCounter steps;
    Background background;
    const Builder builder;
    Resolver resolver;
};

} // namespace kbuild
