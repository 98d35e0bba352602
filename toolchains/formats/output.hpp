// Reading what compilers and linkers print.
#pragma once

#include "support/text.hpp"

#include <kbuild/compiler.hpp>

namespace kbuild {

/// Errors and warnings in the forms `file:1:2: error:` (GNU), `file(1,2): error C1:` (MSVC, NVIDIA) and linkers'.
std::vector<Diagnostic> parse_diagnostics(std::string_view text);

/// The prerequisites of the one rule in a dependency file, as GCC and Clang escape them.
Strings parse_make_dependencies(std::string_view text);
/// The same from nvcc, which writes one to a line and escapes only spaces.
Strings parse_nvcc_dependencies(std::string_view text);

/// Moves the lists that a GNU preprocessor prints under -v into the report, and returns the other lines.
std::string take_search_lists(std::string_view text, Report& report);

/// Object-like macros, from the output of -dM.
std::map<std::string, std::string> parse_macros(std::string_view text);

/// The flags of one dialect.
inline Strings raw_flags(const DialectFlags& flags, const std::string& dialect) {
    const auto found = flags.find(dialect);
    if (found == flags.end()) {
        return {};
    }
    return found->second;
}
inline bool any_starts_with(const Strings& words, std::string_view prefix) {
    return std::ranges::any_of(words, [&](const std::string& word) { return word.starts_with(prefix); });
}
/// Spells a path so that no tool can take it for an option.
inline std::string as_operand(const std::string& path) {
    if (path.empty() || is_absolute(path) || is_word_letter(path.front()) || path.starts_with('.')) {
        return path;
    }
    return "./" + path;
}
/// Says that a program belongs to the family, and why it cannot be used.
inline Recognition rejected(std::string reason, std::string help) {
    return {.mine = true, .rejection = std::move(reason), .help = std::move(help)};
}
/// The line of `text` that best says why a probe failed.
std::string first_complaint(std::string_view text);

/// What to do if `text` says that a tool does not know an option. Empty if it does not say so.
std::string help_for_flags(std::string_view text);

/// Flags of this many bytes go into a response file. It is far under every system's limit on a command line.
inline constexpr std::size_t long_command_bytes = 30000;
/// A response file as GCC and Clang read it.
std::string gnu_response_file(const Strings& words);
/// GCC copies its options into one environment variable, which holds 128 KB even if they came in a response file.
/// So where `flags` are very long, this moves include folders and macros to a file that only the preprocessor reads.
Strings spill_include_flags(const Strings& flags, const std::string& work, Step& step);

} // namespace kbuild
