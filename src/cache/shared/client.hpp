// The cache that machines share, on Redis or Valkey. A fault of the server's costs one note, and no error.
#pragma once

#include "cache/local/cache.hpp"
#include "config/shared_settings.hpp"

#include <atomic>

namespace kbuild {

/// What a Session has learnt of its server.
struct ServerHealth {
    std::atomic<Time> shunned_until = 0;
    std::atomic<bool> warned = false;
};

/// One request's connection. After a `fetch` that found nothing, it may hold the lease that others wait on.
class SharedCacheClient {
public:
    virtual ~SharedCacheClient() = default;

    /// Gives an entry that is genuine and whose evidence holds in `world`, with its file now in the local cache.
    /// It waits for another machine that is building the same.
    virtual std::optional<CacheEntry> fetch(const ActionId& request, const World& world, bool may_build) = 0;
    /// Stores what was made after a `fetch` that found nothing. It need not have a file.
    virtual void offer(const CachedValue& result, Evidence evidence) = 0;
};

/// Gives null while the server is not worth trying.
std::unique_ptr<SharedCacheClient> connect_shared_cache(const SharedSettings& settings, Cache& cache,
                                                        ServerHealth& health);

/// Says why the server cannot keep an entry and give it back, if that is so.
std::string shared_problem(const SharedSettings& settings, const Cache& cache);

/// Gives the Session's one note about the server.
inline void warn_of_server(const SharedSettings& settings, const Cache& cache, ServerHealth& health,
                           const std::string& problem) {
    if (!health.warned.exchange(true)) {
        cache.options().events.note("the shared cache at " + settings.label() + " " + problem);
    }
}

} // namespace kbuild
