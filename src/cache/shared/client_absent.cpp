// For a build without hiredis and libsodium.
#include "cache/shared/client.hpp"

namespace kbuild {

std::string shared_problem(const SharedSettings& /*settings*/, const Cache& /*cache*/) {
    return "this kbuild was built without hiredis and libsodium";
}

std::unique_ptr<SharedCacheClient> connect_shared_cache(const SharedSettings& settings, Cache& cache,
                                                        ServerHealth& health) {
    warn_of_server(settings, cache, health, "is not used: " + shared_problem(settings, cache));
    return nullptr;
}

} // namespace kbuild
