#pragma once

#include <kbuild/session.hpp>

namespace kbuild {

/// A request stops when its own Cancel or its Session's asks it to.
struct Cancellation {
    Cancel of_request;
    Cancel of_session;
    std::optional<Cancel> of_step{}; ///< Stops one step, whose result is no longer needed.

    [[nodiscard]] bool is_requested() const {
        return of_request.requested() || of_session.requested() || (of_step && of_step->requested());
    }
    void throw_if_requested() const {
        if (is_requested()) {
            throw Error(Fault::cancelled, "cancelled");
        }
    }
};

} // namespace kbuild
