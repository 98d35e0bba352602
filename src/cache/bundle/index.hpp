// The bundles that a request can draw on: unpacked ones, and the files that `cache.read_only` names.
#pragma once

#include "cache/local/cache.hpp"

namespace kbuild {

class BundleIndex {
public:
    explicit BundleIndex(Cache& cache) : cache_(cache) {}

    /// Gives the folder of each bundle, the newest first.
    const Strings& folders();
    /// Unpacks the bundle files again, over copies that were damaged. Returns false if there are no such files.
    bool repair();
    /// Says whether any bundle holds a module of this name.
    bool holds(const std::string& name);

private:
    void list_folders(bool unpack_again);
    std::string unpack(const std::string& file, bool again);

    Cache& cache_;
    std::optional<Strings> folders_;
};

} // namespace kbuild
