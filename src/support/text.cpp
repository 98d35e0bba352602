#include "support/text.hpp"

#include <kbuild/compiler.hpp>

#include <charconv>
#include <numeric>
#include <unordered_set>

namespace kbuild {

Strings split(std::string_view text, std::string_view separators) {
    Strings pieces;
    for (std::size_t first = 0; first < text.size();) {
        const std::size_t last = std::min(text.find_first_of(separators, first), text.size());
        if (last > first) {
            pieces.emplace_back(text.substr(first, last - first));
        }
        first = last + 1;
    }
    return pieces;
}

Strings lines_of(std::string_view text) { return split(text, "\r\n"); }

std::string join(const Strings& pieces, std::string_view separator) {
    std::string text;
    std::string_view before_next;
    for (const std::string& piece : pieces) {
        text.append(before_next).append(piece);
        before_next = separator;
    }
    return text;
}

std::string_view trim(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
    std::string result;
    std::size_t done = 0;
    for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, done)) {
        result.append(text, done, at - done).append(to);
        done = at + from.size();
    }
    return text.replace(0, done, result);
}

std::optional<std::string_view> text_after(std::string_view text, std::string_view marker) {
    const std::size_t at = text.find(marker);
    if (at == std::string_view::npos) {
        return std::nullopt;
    }
    return text.substr(at + marker.size());
}

std::string_view text_before(std::string_view text, std::string_view marker) {
    return text.substr(0, text.find(marker));
}

std::optional<std::string> line_after(std::string_view text, std::string_view prefix) {
    for (std::size_t at = text.find(prefix); at != std::string_view::npos; at = text.find(prefix, at + 1)) {
        if (at == 0 || text[at - 1] == '\n') {
            const std::string_view rest = text.substr(at + prefix.size());
            return std::string(trim(rest.substr(0, rest.find('\n'))));
        }
    }
    return std::nullopt;
}

std::string shorten(std::string_view text, std::size_t width) {
    if (text.size() <= width) {
        return std::string(text);
    }
    // In UTF-8, each byte of a character but its first starts with the bits 10.
    const auto continues_character = [](unsigned char byte) { return (byte & 0xC0U) == 0x80U; };
    while (width > 0 && continues_character(text[width])) {
        --width;
    }
    return std::string(text.substr(0, width)) + "...";
}

std::string in_quotes(std::string_view text) { return std::string(1, '"').append(text).append(1, '"'); }

std::string upper(std::string_view text) {
    std::string result(text);
    for (char& c : result) {
        if (c >= 'a' && c <= 'z') {
            c = static_cast<char>(c - 'a' + 'A');
        }
    }
    return result;
}

bool is_plain(std::string_view text, std::string_view others) {
    return std::ranges::all_of(text, [&](char c) { return is_word_letter(c) || has(others, c); });
}

long long leading_number(std::string_view text) {
    long long value = 0;
    std::from_chars(text.data(), text.data() + text.size(), value);
    return value;
}

void append_new(Strings& to, const Strings& more) {
    // For a few items, searching the list is quicker than building an index of it.
    constexpr std::size_t few = 8;
    if (more.size() < few) {
        for (const std::string& item : more) {
            if (!has(to, item)) {
                to.push_back(item);
            }
        }
        return;
    }
    std::unordered_set<std::string> known(to.begin(), to.end());
    for (const std::string& item : more) {
        if (known.insert(item).second) {
            to.push_back(item);
        }
    }
}

namespace {

/// Says whether a backslash escapes the character after it. `quote` is the quote that is open, or 0.
bool is_escapable(char next, char quote) {
    if (quote == '\'') {
        return false;
    }
    if (quote == '"') {
        return has(std::string_view("\"\\$`"), next);
    }
    // A backslash before a letter or a digit stays, so that Windows paths survive.
    return !is_word_letter(next);
}

} // namespace

std::optional<Strings> split_words(std::string_view text) {
    Strings words;
    bool in_word = false;
    char quote = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char c = text[at];
        if (quote == 0 && has(std::string_view(" \t\r\n"), c)) {
            in_word = false;
            continue;
        }
        if (!in_word) {
            words.emplace_back();
            in_word = true;
        }
        if (c == '\\' && at + 1 < text.size() && is_escapable(text[at + 1], quote)) {
            ++at;
            words.back() += text[at];
        } else if (c == quote) {
            quote = 0;
        } else if (quote == 0 && (c == '"' || c == '\'')) {
            quote = c;
        } else {
            words.back() += c;
        }
    }
    if (quote != 0) {
        return std::nullopt;
    }
    return words;
}

std::string to_shell(const Strings& words) {
    Strings quoted;
    for (const std::string& word : words) {
        if (!word.empty() && is_plain(word, "./-+=,:@%")) {
            quoted.push_back(word);
        } else {
            quoted.push_back("'" + replace_all(word, "'", "'\\''") + "'");
        }
    }
    return join(quoted, " ");
}

std::string to_shell(const Command& command) {
    std::string text;
    if (!command.folder.empty()) {
        text = "cd " + to_shell(Strings{command.folder}) + " && ";
    }
    for (const auto& [name, value] : command.environment) {
        text += name + "=" + to_shell(Strings{value}) + " ";
    }
    return text + to_shell(command.argv);
}

namespace {

std::size_t edit_distance(std::string_view left, std::string_view right) {
    std::vector<std::size_t> row(right.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : left) {
        std::size_t diagonal = row[0]++;
        for (std::size_t at = 1; at < row.size(); ++at) {
            const std::size_t replaced = diagonal + (letter == right[at - 1] ? 0 : 1);
            diagonal = std::exchange(row[at], std::min({row[at] + 1, row[at - 1] + 1, replaced}));
        }
    }
    return row.back();
}

} // namespace

std::optional<std::string> nearest(std::string_view word, const Strings& choices) {
    std::size_t best = std::max<std::size_t>(2, word.size() / 3) + 1;
    std::string closest;
    for (const std::string& choice : choices) {
        const std::size_t distance = edit_distance(upper(word.substr(0, 200)), upper(choice));
        // Of two that are as near, the one that starts with the word is the likelier: "gpus" for "gpu", not "cpu".
        const bool wins_tie =
            distance == best && !closest.empty() && choice.starts_with(word) && !closest.starts_with(word);
        if (distance < best || wins_tie) {
            best = distance;
            closest = choice;
        }
    }
    if (closest.empty()) {
        return std::nullopt;
    }
    return closest;
}

std::string did_you_mean(const std::string& choice) { return "did you mean " + in_quotes(choice) + "?"; }

std::string suggest(std::string_view word, const Strings& choices) {
    if (const std::optional<std::string> likely = nearest(word, choices)) {
        return did_you_mean(*likely);
    }
    return choices.empty() ? "" : "the choices are " + shorten(join(choices, ", "), 400);
}

int compare_versions(std::string_view left, std::string_view right) {
    // A number stays text, since it may fit no integer. Without leading zeros, the longer one is the greater.
    const auto take = [](std::string_view& text) {
        text.remove_prefix(std::min(text.find_first_of("0123456789"), text.size()));
        text.remove_prefix(std::min(text.find_first_not_of('0'), text.size()));
        const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
        text.remove_prefix(digits.size());
        return std::pair(digits.size(), digits);
    };
    while (!left.empty() || !right.empty()) {
        const auto first = take(left);
        const auto second = take(right);
        if (first < second) {
            return -1;
        }
        if (second < first) {
            return 1;
        }
    }
    return 0;
}

bool is_absolute(std::string_view path) {
    return path.starts_with('/') || path.starts_with("\\\\") ||
           (path.size() > 2 && path[1] == ':' && (path[2] == '/' || path[2] == '\\'));
}

bool is_tidy_relative(std::string_view path) {
    constexpr std::size_t longest_name = 200;
    const Strings parts = split(path, "/\\");
    return !parts.empty() && !is_absolute(path) && !path.ends_with('/') && !has(path, '\0') &&
           std::ranges::all_of(parts, [](const std::string& part) {
               return part != ".." && part != "." && part.size() <= longest_name;
           });
}

namespace {

// On Windows "/" also stands above all the drives, so that any two paths have a folder in common.
#ifdef _WIN32
constexpr bool windows_paths = true;
#else
constexpr bool windows_paths = false;
#endif
constexpr std::string_view slashes = windows_paths ? "/\\" : "/";

bool ends_in_separator(std::string_view path) { return !path.empty() && has(slashes, path.back()); }

bool has_drive(std::string_view path) { return windows_paths && path.size() >= 2 && path[1] == ':'; }

bool same_path(std::string_view left, std::string_view right) {
    if (windows_paths) {
        return replace_all(upper(left), "\\", "/") == replace_all(upper(right), "\\", "/");
    }
    return left == right;
}

} // namespace

std::string path_in(std::string_view folder, std::string_view name) {
    if (folder.empty() || is_absolute(name)) {
        return std::string(name);
    }
    std::string path(folder);
    if (!ends_in_separator(folder) && !name.empty()) {
        path += '/';
    }
    path += name;
    return path;
}

std::string parent_of(std::string_view path) {
    constexpr std::size_t drive_root_size = std::string_view("C:/").size();
    if (has_drive(path) && path.size() <= drive_root_size) {
        return "/";
    }
    const std::size_t slash = path.find_last_of(slashes);
    if (slash == std::string_view::npos) {
        return "";
    }
    // A root keeps its slash.
    const std::size_t root_size = has_drive(path) ? drive_root_size : 1;
    return std::string(path.substr(0, std::max(slash, root_size)));
}

std::string name_of(std::string_view path) { return std::string(path.substr(path.find_last_of(slashes) + 1)); }

std::string suffix_of(std::string_view path) {
    const std::string name = name_of(path);
    return name.substr(std::min(name.rfind('.'), name.size()));
}

std::optional<std::string> below(std::string_view folder, std::string_view path) {
    if (folder == "/" && has_drive(path)) {
        return std::string(path);
    }
    while (ends_in_separator(folder)) {
        folder.remove_suffix(1);
    }
    if (path.size() <= folder.size() || !has(slashes, path[folder.size()]) ||
        !same_path(folder, path.substr(0, folder.size()))) {
        return std::nullopt;
    }
    return std::string(path.substr(std::min(path.find_first_not_of(slashes, folder.size()), path.size())));
}

} // namespace kbuild
