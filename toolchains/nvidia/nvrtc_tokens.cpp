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

} // namespace

std::vector<Strings> tokens_by_line(std::string_view text) {
    const std::string joined = replace_all(replace_all(std::string(text), "\\\r\n", ""), "\\\n", "");
    std::vector<Strings> lines;
    bool starts_line = true;
    for (std::size_t at = 0; at < joined.size();) {
        const std::string_view rest = std::string_view(joined).substr(at);
        if (rest.starts_with("//")) {
            at = std::min(joined.find('\n', at), joined.size());
        } else if (rest.starts_with("/*")) {
            at = after(joined, at + 2, "*/");
        } else if (has(std::string_view(" \t\r\n\f\v"), rest.front())) {
            starts_line = starts_line || rest.front() == '\n';
            ++at;
        } else {
            if (std::exchange(starts_line, false)) {
                lines.emplace_back();
            }
            const std::size_t end = end_of_token(joined, at);
            lines.back().push_back(joined.substr(at, end - at));
            at = end;
        }
    }
    return lines;
}

} // namespace kbuild::nvrtc
