// Whether GCC or Clang can precompile a source's first includes without changing what the source means.
#pragma once

#include "support/text.hpp"

#include <kbuild/compiler.hpp>

namespace kbuild {

/// What a compiler does to the headers that it precompiles.
struct PrecompilerTraits {
    std::string own_prefix{}; ///< A header beside the source has this before the name that a plain compile gives.
    bool makes_names_absolute = false;
    bool keeps_diagnostic_pragmas = false;
    bool reorders_initializers = false;
    bool misses_unused_fields = false; ///< It would warn of a private field in a header, but not in a precompiled one.
    bool names_are_mapped = false;     ///< The user's flags rewrite the names of files.
};

/// Reads the output of `-E -dD` on a `prefix_survey_text`, and says how many of its lines can be precompiled.
/// If that is fewer than all, those must be surveyed again by themselves.
void read_prefix_survey(std::string_view preprocessed, const PrecompilerTraits& traits, Report& report);

/// Takes the bytes of text up to the end of each include, and says how many includes to precompile. A few small ones
/// after a very large one are left out, so that sources which differ only in those share a header.
std::size_t count_worth_sharing(const std::vector<std::size_t>& bytes_after_include);

/// A line of preprocessed text such as `# 12 "file" 1 3`.
struct LineMarker {
    long long line = 0;
    std::string_view file{}; ///< It is empty if the marker gives only the line.
    std::string_view flags{};

    [[nodiscard]] bool enters_file() const { return flags.starts_with(" 1"); }
    [[nodiscard]] bool is_system_header() const { return contains(flags, "3"); }
};
std::optional<LineMarker> parse_line_marker(std::string_view line);

} // namespace kbuild
