// How the survey follows preprocessor conditions without expanding macros.
#pragma once

#include <string>

namespace kbuild::nvrtc {

/// What a preprocessor condition comes to under the two compilers.
enum class Truth {
    no,
    yes,
    unknown, ///< It is the same under both.
    differs,
};

inline Truth negated(Truth truth) {
    if (truth == Truth::yes) {
        return Truth::no;
    }
    if (truth == Truth::no) {
        return Truth::yes;
    }
    return truth;
}

inline Truth either(Truth left, Truth right) {
    for (const Truth strongest : {Truth::yes, Truth::differs, Truth::unknown}) {
        if (left == strongest || right == strongest) {
            return strongest;
        }
    }
    return Truth::no;
}

/// One #if with its later branches.
struct Conditional {
    bool skipped = false;     ///< The present branch is certainly not compiled.
    bool settled = false;     ///< The later branches are certainly not compiled.
    bool chosen = false;      ///< A library takes it, or one around it, in a different way for each compiler.
    std::string difference{}; ///< It counts once a branch is found to hold anything.
};

} // namespace kbuild::nvrtc
