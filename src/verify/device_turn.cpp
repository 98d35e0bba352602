#include "verify/device_turn.hpp"

#include "backends/cuda/driver.hpp"

#include <kbuild/interop.hpp>

namespace kbuild {
namespace {

bool is_exclusive(const Driver& driver, int gpu) {
    // From cuda.h.
    constexpr int compute_mode = 20;
    constexpr int exclusive_process = 3;
    int mode = 0;
    return driver.attempt("cuDeviceGetAttribute", &mode, compute_mode, gpu) == 0 && mode == exclusive_process;
}

} // namespace

GpuTurn::GpuTurn(const Session& session, Context& context, int gpu) {
    if (gpu < 0 || !is_exclusive(*session.state()->driver(), gpu)) {
        return;
    }
    // Processes may number the same GPU differently, but they agree on its address.
    const Digest id = Key("turn on a GPU").add(host::name()).add(gpu_address(session, gpu)).digest();
    // NOLINTNEXTLINE(modernize-make-unique): a FileLock cannot be moved
    lock_.reset(new FileLock(context.cache.writable().lock(id)));
    if (!lock_->try_lock()) {
        context.workshop.tell(Event::Type::progress,
                              "waiting for cuda:" + std::to_string(gpu) + ", which is in EXCLUSIVE_PROCESS mode");
    }
    while (!lock_->try_lock()) {
        context.cache.pause(10 * millisecond);
    }
}

} // namespace kbuild
