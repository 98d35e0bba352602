#include "build/source_text.hpp"

namespace kbuild {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// Before C++17, a slash after these stands for a backslash.
constexpr std::string_view trigraph_start = "??";

void skip(std::string_view& text, std::string_view letters) {
    text.remove_prefix(std::min(text.find_first_not_of(letters), text.size()));
}

bool take(std::string_view& text, std::string_view start) {
    if (!text.starts_with(start)) {
        return false;
    }
    text.remove_prefix(start.size());
    return true;
}

/// Gives the length of the comment that `text` starts with. It gives 0 if there is none, and also if a backslash may
/// make the comment end elsewhere than it seems to.
std::size_t comment_length(std::string_view text) {
    if (text.starts_with("//")) {
        const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
        return trim(line).ends_with('\\') || contains(line, trigraph_start) ? 0 : line.size();
    }
    if (!text.starts_with("/*")) {
        return 0;
    }
    const std::size_t close = text.find("*/", 2);
    if (close == npos || contains(text.substr(0, close + 2), "*\\") || contains(text.substr(0, close + 2), "*?")) {
        return 0;
    }
    return close + 2;
}

void skip_blanks_and_comments(std::string_view& text, std::string_view blanks) {
    for (;;) {
        skip(text, blanks);
        const std::size_t length = comment_length(text);
        if (length == 0) {
            return;
        }
        text.remove_prefix(length);
    }
}

/// Removes the `<name>` or `"name"` that `text` starts with.
std::optional<Include> take_header_name(std::string_view& text) {
    const bool quoted = text.starts_with('"');
    if (!quoted && !text.starts_with('<')) {
        return std::nullopt;
    }
    constexpr std::size_t longest_name = 4096;
    const std::size_t end = text.substr(0, longest_name).find_first_of(quoted ? "\"\r\n" : ">\r\n", 1);
    if (end == npos || end == 1 || text[end] == '\r' || text[end] == '\n') {
        return std::nullopt;
    }
    Include header{std::string(text.substr(1, end - 1)), quoted};
    text.remove_prefix(end + 1);
    return header;
}

bool is_at_end_of_line(std::string_view& text) {
    skip_blanks_and_comments(text, " \t");
    return text.empty() || text.starts_with('\n') || text.starts_with('\r');
}

std::string_view take_word(std::string_view& text) {
    skip(text, " \t");
    const auto length = static_cast<std::size_t>(std::ranges::find_if_not(text, is_word_letter) - text.begin());
    const std::string_view word = text.substr(0, length);
    text.remove_prefix(length);
    return word;
}

/// Removes the "#" and the name of the directive that comes next. The name is empty if something else does.
std::string_view take_directive_name(std::string_view& text) {
    skip_blanks_and_comments(text, " \t\r\n");
    if (!take(text, "#")) {
        return "";
    }
    return take_word(text);
}

/// If the next line is this directive with at most one word, this removes it and gives the word.
std::optional<std::string_view> take_short_directive(std::string_view& text, std::string_view name) {
    std::string_view rest = text;
    if (take_directive_name(rest) != name) {
        return std::nullopt;
    }
    const std::string_view word = take_word(rest);
    if (!is_at_end_of_line(rest)) {
        return std::nullopt;
    }
    text = rest;
    return word;
}

void skip_pragma_once(std::string_view& text) {
    if (std::string_view rest = text; take_short_directive(rest, "pragma") == "once") {
        text = rest;
    }
}

std::string take_guard(std::string_view& text) {
    std::string_view rest = text;
    const std::optional<std::string_view> tested = take_short_directive(rest, "ifndef");
    if (!tested || take_short_directive(rest, "define") != tested) {
        return "";
    }
    text = rest;
    return std::string(*tested);
}

std::optional<Directive> take_directive(std::string_view& text) {
    std::string_view rest = text;
    const std::string_view name = take_directive_name(rest);
    Directive directive;
    if (name == "include") {
        skip(rest, " \t");
        directive.include = take_header_name(rest);
        if (!directive.include || !is_at_end_of_line(rest)) {
            return std::nullopt;
        }
    } else {
        const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
        // Each of these may carry a definition on to the next line.
        if (name != "define" || contains(line, "\\") || contains(line, "/*") || contains(line, "R\"") ||
            contains(line, trigraph_start)) {
            return std::nullopt;
        }
        directive.definition = "#define" + std::string(line);
        rest.remove_prefix(line.size());
    }
    text = rest;
    return directive;
}

/// `before` and `after` are the text on either side of the word "include" or "embed".
void add_mention(std::string_view before, std::string_view after, Mentions& mentions) {
    take(after, "_next");
    take(after, "__");
    skip_blanks_and_comments(after, " \t");
    if (before.ends_with('.')) {
        mentions.feeds_assembler = mentions.feeds_assembler || after.starts_with("\\\"");
        return;
    }
    const bool is_query = before.ends_with("__has_") && !before.ends_with("define __has_");
    const bool has_operand = is_query && take(after, "(");
    skip_blanks_and_comments(after, " \t");
    if (std::optional<Include> header = take_header_name(after)) {
        mentions.headers.insert(std::move(*header));
    } else if (has_operand && !after.starts_with(')')) {
        mentions.computes_a_query = true;
    }
}

} // namespace

std::string spliced(std::string_view text) {
    std::string result;
    std::size_t first = 0;
    for (std::size_t slash = text.find('\\'); slash != npos; slash = text.find('\\', slash + 1)) {
        const std::size_t next = text.find_first_not_of(" \t\r", slash + 1);
        if (next != npos && text[next] == '\n') {
            result.append(text.substr(first, slash - first));
            first = next + 1;
        }
    }
    return result.append(text.substr(first));
}

LeadingLines leading_lines(std::string_view text, TextRole role) {
    LeadingLines lines;
    take(text, byte_order_mark);
    if (role == TextRole::header) {
        skip_pragma_once(text);
        lines.guard = take_guard(text);
        skip_pragma_once(text);
    }
    while (std::optional<Directive> directive = take_directive(text)) {
        lines.directives.push_back(std::move(*directive));
    }
    const bool is_closed = lines.guard.empty() || take_short_directive(text, "endif") == "";
    skip_blanks_and_comments(text, " \t\r\n");
    lines.are_all = is_closed && text.empty();
    return lines;
}

void each_word(std::string_view text, const std::function<void(std::string_view)>& see) {
    // After a quote on the same line, what looks like a comment may be part of a literal.
    bool may_be_literal = false;
    while (!text.empty()) {
        const char letter = text.front();
        if (is_word_letter(letter)) {
            see(take_word(text));
            continue;
        }
        may_be_literal = letter != '\n' && (may_be_literal || letter == '"' || letter == '\'');
        const std::size_t comment = letter == '/' && !may_be_literal ? comment_length(text) : 0;
        text.remove_prefix(std::max<std::size_t>(comment, 1));
    }
}

void add_mentions(std::string_view text, Mentions& mentions) {
    const std::string whole = spliced(text);
    const std::string_view view = whole;
    for (const std::string_view word : {"include", "import", "embed"}) {
        for (std::size_t at = view.find(word); at != npos; at = view.find(word, at + 1)) {
            add_mention(view.substr(0, at), view.substr(at + word.size()), mentions);
        }
    }
    mentions.feeds_assembler = mentions.feeds_assembler || contains(view, ".incbin");
}

} // namespace kbuild
