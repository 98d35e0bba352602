// Strings, and paths held as strings.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kbuild {

using Strings = std::vector<std::string>;

/// Some programs write these bytes at the start of a file in UTF-8.
inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// Empty pieces are dropped.
Strings split(std::string_view text, std::string_view separators);
Strings lines_of(std::string_view text);
/// Removes the first line from `text`, and gives it without its newline.
inline std::string_view take_line(std::string_view& text) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    return line;
}
std::string join(const Strings& pieces, std::string_view separator);
std::string_view trim(std::string_view text);
std::string replace_all(std::string text, std::string_view from, std::string_view to);
/// Gives what follows the first `marker`, or nothing if there is none.
std::optional<std::string_view> text_after(std::string_view text, std::string_view marker);
/// Gives what comes before the first `marker`, or the whole text if there is none.
std::string_view text_before(std::string_view text, std::string_view marker);
/// The rest of the first line that starts with `prefix`.
std::optional<std::string> line_after(std::string_view text, std::string_view prefix);
/// At most about `width` bytes, cut between characters.
std::string shorten(std::string_view text, std::size_t width);
std::string in_quotes(std::string_view text);
std::string upper(std::string_view text);

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_word_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c);
}
/// Whether it holds only letters, digits, "_" and `others`.
bool is_plain(std::string_view text, std::string_view others);
/// The number that `text` starts with, or 0.
long long leading_number(std::string_view text);

template <class Range, class T> bool has(const Range& range, const T& value) {
    return std::find(range.begin(), range.end(), value) != range.end();
}
inline void append(Strings& to, const Strings& more) { to.insert(to.end(), more.begin(), more.end()); }
void append_new(Strings& to, const Strings& more);

/// Splits as a POSIX shell does, expanding nothing. Nothing if a quote is left open.
std::optional<Strings> split_words(std::string_view text);
/// Gives the choice that `word` is likely a misspelling of, if there is one.
std::optional<std::string> nearest(std::string_view word, const Strings& choices);
std::string did_you_mean(const std::string& choice);
/// `did you mean "x"?` for a close choice, or else the list of choices.
std::string suggest(std::string_view word, const Strings& choices);
/// Orders runs of digits by value, so "9.2" comes before "12.0". Trailing ".0" makes no difference.
int compare_versions(std::string_view left, std::string_view right);

bool is_absolute(std::string_view path);
/// Whether it stays inside any folder that it is put under, and is short enough to.
bool is_tidy_relative(std::string_view path);
/// `name` if it is absolute, or else `name` under `folder`.
std::string path_in(std::string_view folder, std::string_view name);
std::string parent_of(std::string_view path);
std::string name_of(std::string_view path);
/// With its dot.
std::string suffix_of(std::string_view path);
/// The part of `path` below `folder`, comparing text alone.
std::optional<std::string> below(std::string_view folder, std::string_view path);

} // namespace kbuild
