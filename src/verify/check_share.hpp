// Deals out a check's cases among the processes that run it. Each process goes through the whole check, and skips
// the cases that are not in its share.
#pragma once

#include <cstdint>

namespace kbuild {

struct CheckShare {
    enum class Cases {
        all,
        opening, ///< Those before the first `Context::part`, and so all of a check that has no parts.
        part,    ///< Those of one part.
        closing, ///< Those after the first part that are in no part.
    };

    Cases cases = Cases::all;
    std::uint32_t part = 0; ///< Parts are numbered from 0, in the order in which the check reaches them.

    template <class Archive> void serialize(Archive& archive) { archive(cases, part); }
};

/// Follows a process through its check, and says what it should run.
class ShareFilter {
public:
    explicit ShareFilter(CheckShare share) : share_(share) {}

    /// Returns false if the part is not in the share. `end_part` is then not called.
    bool begin_part() {
        const bool is_own = share_.cases == CheckShare::Cases::part && share_.part == parts_reached_;
        ++parts_reached_;
        is_in_part_ = is_own || share_.cases == CheckShare::Cases::all;
        return is_in_part_;
    }
    void end_part() { is_in_part_ = false; }

    /// Says whether a case that begins now is in the share.
    [[nodiscard]] bool admits_case() const {
        switch (share_.cases) {
        case CheckShare::Cases::opening:
            return parts_reached_ == 0;
        case CheckShare::Cases::part:
            return is_in_part_;
        case CheckShare::Cases::closing:
            return parts_reached_ > 0;
        case CheckShare::Cases::all:
            break;
        }
        return true;
    }

private:
    CheckShare share_;
    std::uint32_t parts_reached_ = 0;
    bool is_in_part_ = false;
};

} // namespace kbuild
