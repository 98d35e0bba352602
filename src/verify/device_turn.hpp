// A GPU in EXCLUSIVE_PROCESS mode serves one process at a time, so workers take turns on it.
#pragma once

#include "session/state.hpp"

namespace kbuild {

class GpuTurn {
public:
    /// Waits until no other worker that uses this cache has that GPU. Returns at once for a GPU that can be shared.
    GpuTurn(const Session& session, Context& context, int gpu);

private:
    std::unique_ptr<FileLock> lock_;
};

} // namespace kbuild
