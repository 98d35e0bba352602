#include "verify/device_turn.hpp"

#include "platform/host.hpp"

namespace kbuild {

DeviceTurn::DeviceTurn(Cache& cache, const Device& device) {
    if (!device.is_exclusive) {
        return;
    }
    // Processes may number the same device differently, but they agree on its address.
    const Digest id = Key("turn on a device").add(host::name()).add(device.address).digest();
    // NOLINTNEXTLINE(modernize-make-unique): a FileLock cannot be moved
    lock_.reset(new FileLock(cache.writable().lock(id)));
    if (!lock_->try_lock()) {
        cache.options().events.progress("waiting for " + device.id() + ", which serves one process at a time");
    }
    while (!lock_->try_lock()) {
        cache.pause(10 * millisecond);
    }
}

} // namespace kbuild
