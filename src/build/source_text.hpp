// The little that kbuild reads of a source's own text.
#pragma once

#include "support/text.hpp"

#include <functional>
#include <set>

namespace kbuild {

struct Include {
    std::string name;
    bool quoted = false;

    auto operator<=>(const Include&) const = default;
};

/// An `#include`, or else a `#define` of one line.
struct Directive {
    std::optional<Include> include{};
    std::string definition{};
};

/// The directives that come before anything else but comments, and a header's guard.
struct LeadingLines {
    std::vector<Directive> directives{};
    std::string guard{};  ///< The macro that a header tests and defines in its first two lines, if any.
    bool are_all = false; ///< The text has nothing else.
};
enum class TextRole { source, header };
LeadingLines leading_lines(std::string_view text, TextRole role);

/// What a text may make a compiler look for. Comments and skipped groups count too, so it is never too little.
struct Mentions {
    std::set<Include> headers{};
    bool computes_a_query = false; ///< The operand of a `__has_include` is not written out.
    bool feeds_assembler = false;  ///< It has the assembler read a file, which no dependency list shows.
};
void add_mentions(std::string_view text, Mentions& mentions);

/// Calls `see` for each run of letters and digits that is not in a comment. Those in literals count.
void each_word(std::string_view text, const std::function<void(std::string_view)>& see);

/// Removes each backslash that ends a line, with that line's end.
std::string spliced(std::string_view text);

} // namespace kbuild
