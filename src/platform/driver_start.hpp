#pragma once

#include "platform/dynamic_library.hpp"
#include "platform/trace_format.hpp"

namespace kbuild {

/// Runs `start`, which opens a device's driver in a traced task, and gives its result.
/// A driver may make links to its device files, run a setuid helper or greet a local daemon. The tracer cannot follow
/// these, but no source has been read yet, so here they are no gaps. What the driver reads is still recorded.
template <class Start> auto start_driver(Start start) {
    auto* tell_tracer = reinterpret_cast<void (*)(bool)>(global_symbol(driver_start_function));
    if (tell_tracer == nullptr) {
        return start();
    }
    struct Ending {
        void (*tell)(bool);
        ~Ending() { tell(true); }
    };
    tell_tracer(false);
    const Ending ending{tell_tracer};
    return start();
}

} // namespace kbuild
