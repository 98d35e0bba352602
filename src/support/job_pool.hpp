#pragma once

#include "support/cancellation.hpp"
#include "support/jobs.hpp"

namespace kbuild {

/// Limits how many compilers a Session runs at once.
class JobPool {
public:
    /// Finding the limit reads the system's files, so it waits until the limit is needed.
    explicit JobPool(std::function<unsigned()> find_limit) : find_limit_(std::move(find_limit)) {}

    [[nodiscard]] unsigned limit() const {
        std::call_once(limit_found_, [&] { limit_ = find_limit_(); });
        return limit_;
    }

    /// Waits for a free slot, and holds it until the result is destroyed.
    [[nodiscard]] std::shared_ptr<void> take_slot(const Cancellation& cancellation) const {
        return slots_.take(limit(), [&] { cancellation.throw_if_requested(); });
    }

private:
    std::function<unsigned()> find_limit_;
    mutable std::once_flag limit_found_;
    mutable unsigned limit_ = 1;
    mutable Slots slots_;
};

} // namespace kbuild
