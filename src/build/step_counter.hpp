#pragma once

#include "platform/files.hpp"
#include "support/events.hpp"

#include <atomic>

namespace kbuild {

/// Keeps track of the compiles and links that one request runs for its module. Probes do not count.
class StepCounter {
public:
    StepCounter(const Events& events, bool may_compile) : events_(events), may_compile_(may_compile) {}

    /// Announces and counts a step. Throws if compiling is turned off.
    void begin(const std::string& action) {
        if (!may_compile_) {
            throw Error(Fault::failure, "it needs " + action);
        }
        events_.progress(action);
        has_begun_ = true;
    }

    [[nodiscard]] bool may_compile() const { return may_compile_; }
    [[nodiscard]] bool any_ran() const { return has_begun_; }
    [[nodiscard]] Time request_start() const { return request_start_; }

private:
    const Events& events_;
    bool may_compile_;
    std::atomic<bool> has_begun_ = false;
    Time request_start_ = now();
};

} // namespace kbuild
