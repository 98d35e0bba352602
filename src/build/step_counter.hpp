#pragma once

#include "platform/files.hpp"
#include "support/events.hpp"

#include <atomic>

namespace kbuild {

/// Keeps track of the compiles and links that one request runs for its module. Probes do not count.
class StepCounter {
public:
    StepCounter(const Events& events, bool may_compile) : events_(events), may_compile_(may_compile) {}

    /// These announce and count a step. They throw if compiling is turned off.
    void begin_compile(const std::string& action) { count({.text = action, .is_compile = true}); }
    void begin(const std::string& action) { count({.text = action}); }

    [[nodiscard]] bool may_compile() const { return may_compile_; }
    [[nodiscard]] bool any_ran() const { return has_begun_; }
    [[nodiscard]] Time request_start() const { return request_start_; }

private:
    void count(const Event& step) {
        if (!may_compile_) {
            throw Error(Fault::failure, "it needs " + step.text);
        }
        events_.tell(step);
        has_begun_ = true;
    }

    const Events& events_;
    bool may_compile_;
    std::atomic<bool> has_begun_ = false;
    Time request_start_ = now();
};

} // namespace kbuild
