#pragma once

#include "platform/files.hpp"
#include "support/events.hpp"

#include <atomic>

namespace kbuild {

/// Keeps track of the compiles and links that one request runs for its module. Probes do not count.
class StepCounter {
public:
    StepCounter(const Events& events, bool may_compile) : events_(events), may_compile_(may_compile) {}

    [[nodiscard]] bool may_compile() const { return may_compile_; }
    [[nodiscard]] bool any_ran() const { return has_begun_; }
    [[nodiscard]] Time request_start() const { return request_start_; }
    /// Gives the steps that have ended, in the order in which they began.
    [[nodiscard]] std::vector<StepTime> times() const;

private:
    friend class TimedStep;

    const Events& events_;
    bool may_compile_;
    std::atomic<bool> has_begun_ = false;
    Time request_start_ = now();
    mutable std::mutex mutex_;
    std::vector<StepTime> times_;
};

/// Announces a step, and counts and times it until this object is destroyed.
class TimedStep {
public:
    enum class Role {
        compile,
        other, ///< A link, or a pass within a compile.
        probe, ///< It is neither announced nor counted.
    };

    /// Throws if compiling is turned off.
    TimedStep(StepCounter& counter, Role role, std::string action);
    TimedStep(const TimedStep&) = delete;
    TimedStep& operator=(const TimedStep&) = delete;
    ~TimedStep();

    std::string note; ///< See `StepTime::note`.

private:
    StepCounter& counter_;
    Role role_;
    std::string action_;
    Time start_ = now();
};

} // namespace kbuild
