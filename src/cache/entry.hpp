// What the cache holds for one action.
#pragma once

#include "cache/evidence.hpp"

namespace kbuild {

/// A file in a Store.
struct Blob {
    std::string path{};
    Digest digest{};
};

/// What an action gave: some bytes, a file, or both.
struct CachedValue {
    std::string payload{};
    Blob blob{};
};

struct CacheEntry : CachedValue {
    Evidence evidence{};
    Strings changes{}; ///< After a miss, this says what differs from the nearest record.
    Stamp blob_stamp{};
    bool blob_settled = false; ///< The stamp alone can vouch for the blob's content.
};

} // namespace kbuild
