#include "build/step_counter.hpp"

namespace kbuild {

std::vector<StepTime> StepCounter::times() const {
    const std::lock_guard guard(mutex_);
    std::vector<StepTime> times = times_;
    std::ranges::stable_sort(times, {}, &StepTime::start);
    return times;
}

TimedStep::TimedStep(StepCounter& counter, Role role, std::string action)
    : counter_(counter), role_(role), action_(std::move(action)) {
    if (role == Role::probe) {
        return;
    }
    if (!counter.may_compile_) {
        throw Error(Fault::failure, "it needs " + action_);
    }
    counter.events_.tell({.text = action_, .is_compile = role == Role::compile, .is_step = true});
    counter.has_begun_ = true;
}

TimedStep::~TimedStep() {
    if (role_ == Role::probe) {
        return;
    }
    const auto in_seconds = [](Time time) { return static_cast<double>(time) / second; };
    try {
        counter_.events_.tell(Event::Type::step_ended, action_);
        const std::lock_guard guard(counter_.mutex_);
        counter_.times_.push_back({.action = action_,
                                   .start = in_seconds(start_ - counter_.request_start_),
                                   .seconds = in_seconds(now() - start_),
                                   .note = note});
    } catch (...) { // NOLINT(bugprone-empty-catch): the step may be ending because of an exception
    }
}

} // namespace kbuild
