// Splits C++ text into preprocessing tokens, for the survey of a source.
#include "toolchains/nvidia/nvrtc.hpp"

namespace kbuild::nvrtc {
namespace {

/// The position after the next `closer`, or the end of the text.
std::size_t after(std::string_view text, std::size_t from, std::string_view closer) {
    const std::size_t at = text.find(closer, from);
    if (at == std::string_view::npos) {
        return text.size();
    }
    return at + closer.size();
}

/// A literal that is left open ends with its line.
std::size_t end_of_literal(std::string_view text, std::size_t quote) {
    for (std::size_t at = quote + 1; at < text.size(); ++at) {
        if (text[at] == text[quote]) {
            return at + 1;
        }
        if (text[at] == '\n') {
            return at;
        }
        if (text[at] == '\\') {
            ++at;
        }
    }
    return text.size();
}

std::size_t end_of_number(std::string_view text, std::size_t first) {
    std::size_t at = first + 1;
    while (at < text.size()) {
        const bool is_exponent_sign = (text[at] == '+' || text[at] == '-') && contains("eEpP", text.substr(at - 1, 1));
        if (!is_word_letter(text[at]) && text[at] != '.' && text[at] != '\'' && !is_exponent_sign) {
            break;
        }
        ++at;
    }
    return at;
}

/// A word, or a literal with its prefix.
std::size_t end_of_word(std::string_view text, std::size_t first) {
    std::size_t at = first;
    while (at < text.size() && is_word_letter(text[at])) {
        ++at;
    }
    if (at == text.size() || (text[at] != '"' && text[at] != '\'')) {
        return at;
    }
    const std::string_view prefix = text.substr(first, at - first);
    if (has(Strings{"R", "LR", "uR", "UR", "u8R"}, prefix)) {
        const std::string delimiter(text.substr(at + 1, text.find('(', at) - at - 1));
        return after(text, at, ")" + delimiter + "\"");
    }
    if (has(Strings{"L", "u", "U", "u8"}, prefix)) {
        return end_of_literal(text, at);
    }
    return at;
}

std::size_t end_of_token(std::string_view text, std::size_t first) {
    const std::string_view pair = text.substr(first, 2);
    if (is_digit(pair.front()) || (pair.front() == '.' && is_digit(pair.back()))) {
        return end_of_number(text, first);
    }
    if (is_word_letter(pair.front())) {
        return end_of_word(text, first);
    }
    if (pair.front() == '"' || pair.front() == '\'') {
        return end_of_literal(text, first);
    }
    if (pair == "&&" || pair == "||" || pair == "==" || pair == "::") {
        return first + 2;
    }
    return first + 1;
}

std::string with_lines_joined(std::string_view text) {
    std::string joined;
    joined.reserve(text.size());
    std::size_t copied = 0;
    for (std::size_t at = text.find('\\'); at != std::string_view::npos; at = text.find('\\', at + 1)) {
        const std::string_view rest = text.substr(at + 1);
        if (rest.starts_with('\n') || rest.starts_with("\r\n")) {
            joined.append(text.substr(copied, at - copied));
            copied = text.find('\n', at) + 1;
        }
    }
    return joined.append(text.substr(copied));
}

/// Calls `visit` with each token and with whether it starts a line, for as long as that returns true.
template <class Visit> bool each_token(std::string_view text, const Visit& visit) {
    bool starts_line = true;
    for (std::size_t at = 0; at < text.size();) {
        const char letter = text[at];
        if (letter == ' ' || (letter >= '\t' && letter <= '\r')) {
            starts_line = starts_line || letter == '\n';
            ++at;
        } else if (letter == '/' && text.substr(at).starts_with("//")) {
            at = std::min(text.find('\n', at), text.size());
        } else if (letter == '/' && text.substr(at).starts_with("/*")) {
            at = after(text, at + 2, "*/");
        } else {
            const std::size_t end = end_of_token(text, at);
            if (!visit(text.substr(at, end - at), std::exchange(starts_line, false))) {
                return false;
            }
            at = end;
        }
    }
    return true;
}

} // namespace

std::vector<Strings> tokens_by_line(std::string_view text) {
    std::vector<Strings> lines;
    each_token(with_lines_joined(text), [&](std::string_view token, bool starts_line) {
        if (starts_line) {
            lines.emplace_back();
        }
        lines.back().emplace_back(token);
        return true;
    });
    return lines;
}

std::optional<std::vector<Strings>> skim_directives(std::string_view text, TokenTest matters) {
    const std::string joined = with_lines_joined(text);
    std::vector<Strings> lines;
    bool in_directive = false;
    std::string_view last_code;
    const bool is_whole = each_token(joined, [&](std::string_view token, bool starts_line) {
        if (starts_line && token == "#") {
            in_directive = true;
            lines.emplace_back();
        } else if (starts_line && (std::exchange(in_directive, false) || lines.empty())) {
            lines.push_back({";"});
        }
        if (in_directive) {
            lines.back().emplace_back(token);
            return true;
        }
        const std::string_view previous = std::exchange(last_code, token);
        return previous.empty() || !matters(previous, token);
    });
    if (!is_whole || (!last_code.empty() && matters(last_code, ""))) {
        return std::nullopt;
    }
    return lines;
}

} // namespace kbuild::nvrtc
