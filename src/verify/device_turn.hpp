// Some devices serve one process at a time, so workers take turns on them.
#pragma once

#include "cache/local/cache.hpp"

#include <kbuild/device.hpp>

namespace kbuild {

class DeviceTurn {
public:
    /// Waits until no other worker that uses this cache has the device. Returns at once for one that can be shared.
    DeviceTurn(Cache& cache, const Device& device);

private:
    std::unique_ptr<FileLock> lock_;
};

} // namespace kbuild
