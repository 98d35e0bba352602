// Whether GCC or Clang can precompile a source's first includes without changing what the source means.
#pragma once

#include "support/text.hpp"

namespace kbuild {

/// What a compiler does to the headers that it precompiles.
struct PrecompilerTraits {
    std::string own_prefix{}; ///< A header beside the source has this before the name that a plain compile gives.
    bool makes_names_absolute = false;
    bool keeps_diagnostic_pragmas = false;
    bool reorders_initializers = false;
    bool names_are_mapped = false; ///< The user's flags rewrite the names of files.
};

/// Reads the output of `-E -dD` on a `prefix_survey_text`, and says how many of its lines can be precompiled.
/// If that is fewer than all, those must be surveyed again by themselves.
std::size_t count_precompilable_lines(std::string_view preprocessed, const PrecompilerTraits& traits);

} // namespace kbuild
