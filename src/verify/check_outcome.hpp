// What one or more of a check's processes found.
#pragma once

#include "support/text.hpp"

#include <kbuild/verify.hpp>

namespace kbuild {

struct CheckOutcome {
    std::size_t cases = 0;
    std::size_t parts = 0; ///< How many the process reached, whether or not it ran them.
    std::size_t failures = 0;
    std::string reason{}; ///< This and `failed_case` are those of the first failure.
    std::string failed_case{};
    double error = 0;
    bool compared_values = false;
    bool found_device_busy = false;
    Strings compilers{};
    std::vector<Timing> timings{};

    [[nodiscard]] Status status() const {
        if (failures > 0) {
            return Status::failed;
        }
        return compared_values ? Status::passed : Status::skipped;
    }

    void fail(const std::string& why, const std::string& in_case = {}) {
        if (failures++ == 0) {
            reason = why;
            failed_case = in_case;
        }
    }

    /// Adds what another process of the same check found. Its cases count as the later ones.
    void add(const CheckOutcome& later) {
        if (failures == 0) {
            reason = later.reason;
            failed_case = later.failed_case;
        }
        cases += later.cases;
        failures += later.failures;
        error = std::max(error, later.error);
        compared_values = compared_values || later.compared_values;
        append_new(compilers, later.compilers);
        timings.insert(timings.end(), later.timings.begin(), later.timings.end());
    }
};

} // namespace kbuild
