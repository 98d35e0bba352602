#include "toolchains/nvidia/nvrtc_differences.hpp"

namespace kbuild::nvrtc {
namespace {

/// `arguments` starts after the "(" of a call of pow.
bool has_double_literal_exponent(Tokens arguments) {
    const std::size_t close = find_outside_parentheses(arguments, ")");
    if (close < 3 || close == arguments.size()) {
        return false;
    }
    const std::string& last = arguments[close - 1];
    const bool stands_alone = arguments[close - 2] == "," || arguments[close - 2] == "-";
    return stands_alone && contains(last, ".") && (is_digit(last.back()) || last.back() == '.');
}

bool has_unicode_escape(std::string_view literal) {
    for (std::size_t at = literal.find('\\'); at < literal.size() - 1; at = literal.find('\\', at + 2)) {
        if (literal[at + 1] == 'u' || literal[at + 1] == 'U') {
            return true;
        }
    }
    return false;
}

/// NVRTC reads a source as bytes, and has no encoding for a character beyond ASCII.
bool needs_encoding(std::string_view token) {
    if (token.back() != '"' && token.back() != '\'') {
        return false;
    }
    const bool has_prefix = is_word_letter(token.front()) && token.front() != 'R';
    const bool beyond_ascii = std::ranges::any_of(token, [](unsigned char letter) { return letter > 127; });
    return (has_prefix && beyond_ascii) || has_unicode_escape(token);
}

} // namespace

bool is_listed(std::string_view word, std::string_view list) {
    while (!list.empty()) {
        const std::string_view entry = list.substr(0, list.find(' '));
        if (word == entry || (entry.ends_with('*') && word.starts_with(entry.substr(0, entry.size() - 1)))) {
            return true;
        }
        list.remove_prefix(std::min(list.size(), entry.size() + 1));
    }
    return false;
}

bool is_reserved(std::string_view name) {
    return name.size() > 1 && name[0] == '_' && (name[1] == '_' || (name[1] >= 'A' && name[1] <= 'Z'));
}

std::string_view token_at(Tokens tokens, std::size_t index) {
    if (index >= tokens.size()) {
        return {};
    }
    return tokens[index];
}

std::size_t find_outside_parentheses(Tokens tokens, std::string_view wanted) {
    int depth = 0;
    for (std::size_t at = 0; at < tokens.size(); ++at) {
        if (depth == 0 && (tokens[at] == wanted || tokens[at] == ")")) {
            return at;
        }
        if (tokens[at] == "(") {
            ++depth;
        } else if (tokens[at] == ")") {
            --depth;
        }
    }
    return tokens.size();
}

bool pastes_comma_to_only_argument(Tokens definition) {
    const std::string text = join(Strings(definition.begin() + 1, definition.end()), "");
    return text.starts_with("(...)") && contains(text, ",##__VA_ARGS__");
}

bool may_start_difference(std::string_view token, std::string_view next) {
    switch (token.front()) {
    case '_':
        return token == "__COUNTER__" || token == "_Pragma" || token == "__attribute__";
    case '}':
        return next == "__attribute__" || next == "__align__";
    default:
        return token == "pow" || token == "gnu" || token == "no_unique_address" ||
               token.starts_with("underlying_type") || needs_encoding(token);
    }
}

std::string difference_at(Tokens code) {
    const std::string& word = code.front();
    const std::string_view next = token_at(code, 1);
    if (!may_start_difference(word, next)) {
        return "";
    }
    if (word == "__COUNTER__" || word == "no_unique_address" || word.starts_with("underlying_type")) {
        return "uses " + word;
    }
    if (word == "_Pragma" && contains(token_at(code, 2), "_macro")) {
        return "has a pragma that NVRTC ignores";
    }
    const bool is_gnu_attribute =
        (word == "gnu" && next == "::") || (word == "}" && (next == "__attribute__" || next == "__align__")) ||
        (word == "__attribute__" && (!is_listed(token_at(code, 3), attributes_alike) || token_at(code, 4) == ","));
    if (is_gnu_attribute) {
        return "has a GNU attribute that NVRTC may ignore";
    }
    if (word == "pow" && next == "(" && !has_double_literal_exponent(code.subspan(2))) {
        return "calls pow, for which NVRTC may select another overload";
    }
    if (needs_encoding(word)) {
        return "has a Unicode literal";
    }
    return "";
}

bool names_this_compile(std::string_view word) {
    return word == "__BASE_FILE__" || word == "__DATE__" || word == "__TIME__";
}

bool is_implicit_name(std::string_view word) {
    if (word.front() >= 'A' && word.front() <= 'Z') {
        return is_listed(word, implicit_macros);
    }
    return word == "offsetof" || (word.starts_with("int") && is_listed(word, implicit_types));
}

bool matters_in_code(std::string_view token, std::string_view next) {
    const bool may_be_declared = next == "=" || next == ";" || next == ",";
    return may_start_difference(token, next) || names_this_compile(token) || token == nvrtc_macro ||
           (may_be_declared && is_implicit_name(token));
}

bool tests_for_nvrtc(const Strings& line) {
    return line.front() == "#" && is_listed(token_at(line, 1), "if* elif*") && has(line, nvrtc_macro);
}

bool is_diagnostic_pragma(Tokens line) {
    return line.size() > 3 && line[0] == "#" && line[1] == "pragma" && is_listed(line[2], "GCC clang") &&
           line[3] == "diagnostic";
}

} // namespace kbuild::nvrtc
