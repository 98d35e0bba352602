#include "toolchains/formats/output.hpp"

#include "toolchains/formats/gnu_options.hpp"

#include <unordered_set>

namespace kbuild {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// "file:1:2", "file:1", "file(1,2)" or "file(1)". Anything else is no place.
std::optional<Location> parse_place(std::string_view text) {
    text = trim(text);
    std::vector<unsigned> numbers;
    if (const std::size_t open = text.rfind('('); text.ends_with(')') && open != npos && is_digit(text[open + 1])) {
        for (const std::string& number : split(text.substr(open + 1), ",)")) {
            numbers.push_back(static_cast<unsigned>(leading_number(number)));
        }
        text = text.substr(0, open);
    } else {
        for (std::size_t colon = text.rfind(':'); numbers.size() < 2 && colon != npos && colon + 1 < text.size() &&
                                                  std::ranges::all_of(text.substr(colon + 1), is_digit);
             colon = text.rfind(':')) {
            numbers.insert(numbers.begin(), static_cast<unsigned>(leading_number(text.substr(colon + 1))));
            text = text.substr(0, colon);
        }
    }
    if (numbers.empty()) {
        return std::nullopt;
    }
    return Location{std::string(text), numbers[0], numbers.size() > 1 ? numbers[1] : 0};
}

struct Severity {
    std::size_t at = npos;
    std::size_t message = npos;
    std::string_view word;
};

Severity find_severity(std::string_view line) {
    Severity best;
    for (const std::string_view word : {"fatal error", "catastrophic error", "internal compiler error", "error",
                                        "Error", "fatal", "warning", "Warning", "note", "remark"}) {
        for (std::size_t at = line.find(word); at != npos && at < best.at; at = line.find(word, at + 1)) {
            // The word follows a place or a program's name, and a colon follows it, perhaps after a code.
            const std::string_view before = line.substr(0, at);
            const std::size_t colon = line.find(": ", at + word.size());
            const bool after_place = before.ends_with(": ") || before.ends_with("; ") ||
                                     (before.ends_with(' ') && is_plain(trim(before), "+") && !before.starts_with(' '));
            if (after_place && colon != npos && colon - at - word.size() < 12 &&
                !is_word_letter(line[at + word.size()])) {
                best = {at, colon + 2, word};
            }
        }
    }
    return best;
}

std::optional<Location> parse_context(std::string_view line) {
    const std::string_view text = trim(line);
    for (const std::string_view opening : {"In file included from ", "from "}) {
        if (text.starts_with(opening)) {
            return parse_place(text.substr(opening.size(), text.size() - opening.size() - 1));
        }
    }
    if (const std::size_t at = text.find(":   required "); at != npos) {
        return parse_place(text.substr(0, at));
    }
    // NVIDIA's front end: "instantiation of ... at line 3 of file".
    const std::size_t at = text.rfind(" at line ");
    if (const std::size_t of = at == npos ? npos : text.find(" of ", at); of != npos) {
        return Location{std::string(text.substr(of + 4)), static_cast<unsigned>(leading_number(text.substr(at + 9)))};
    }
    return std::nullopt;
}

std::optional<Diagnostic> parse_linker_error(std::string_view line) {
    for (const std::string_view phrase : {"undefined reference to", "multiple definition of", "cannot find -l",
                                          "cannot find /", "relocation R_", "file format not recognized"}) {
        if (const std::size_t at = line.find(phrase); at != npos) {
            const bool names_file = phrase.starts_with("rel") || phrase.starts_with("file");
            const std::size_t start = !names_file ? at : contains(line, "ld: ") ? line.find("ld: ") + 4 : 0;
            return Diagnostic{true, {}, std::string(line.substr(start))};
        }
    }
    return std::nullopt;
}

} // namespace

std::vector<Diagnostic> parse_diagnostics(std::string_view text) {
    std::vector<Diagnostic> diagnostics;
    std::vector<Location> leading;
    for (const std::string& line : lines_of(text)) {
        const std::size_t bar = line.find(" | ");
        if (bar != npos && line.find_first_not_of(" 0123456789") > bar) {
            continue; // A quoted source line.
        }
        const Severity severity = find_severity(line);
        const std::optional<Location> place = severity.at == npos || severity.at < 2
                                                  ? std::nullopt
                                                  : parse_place(std::string_view(line).substr(0, severity.at - 2));
        if (severity.word == "note" || severity.word == "remark") {
            if (place && !diagnostics.empty()) {
                diagnostics.back().context.push_back(*place);
            }
        } else if (severity.at != npos && (place || !line.starts_with(' '))) {
            // A driver's own summary says nothing new.
            if (!contains(line, "returned 1 exit status") && !contains(line, "linker command failed")) {
                // An instantiation says more than an includer, and both come outermost last.
                std::ranges::reverse(leading);
                diagnostics.push_back({!upper(severity.word).starts_with('W'), place.value_or(Location{}),
                                       std::string(trim(std::string_view(line).substr(severity.message))),
                                       std::move(leading)});
            }
            leading.clear();
        } else if (const std::optional<Location> context = parse_context(line)) {
            (contains(line, " at line ") && !diagnostics.empty() ? diagnostics.back().context : leading)
                .push_back(*context);
        } else if (std::optional<Diagnostic> error = parse_linker_error(line)) {
            diagnostics.push_back(std::move(*error));
        }
    }
    // Clang puts the includers before the error and the instantiations after it.
    for (Diagnostic& one : diagnostics) {
        std::stable_partition(one.context.begin(), one.context.end(),
                              [](const Location& place) { return place.column > 0; });
    }
    return diagnostics;
}

Strings parse_make_dependencies(std::string_view text) {
    const std::size_t colon = text.find(": ");
    Strings paths{""};
    for (std::size_t at = colon == npos ? text.size() : colon + 1; at < text.size() && text[at] != '\n'; ++at) {
        const std::size_t end = std::min(text.find_first_not_of('\\', at), text.size());
        const std::size_t slashes = end - at;
        const char next = end < text.size() ? text[end] : '\n';
        bool separates = false;
        if (slashes > 0 && (next == ' ' || next == '\t')) {
            // Before a blank, backslashes are doubled, and an odd one escapes the blank.
            paths.back().append(slashes / 2, '\\').append(slashes % 2, next);
            separates = slashes % 2 == 0;
            at = end;
        } else if (slashes > 0 && (next == '\n' || next == '\r')) {
            separates = true;
            at = std::min(text.find('\n', end), text.size());
        } else if (slashes > 0) {
            paths.back().append(slashes - (next == '#' ? 1 : 0), '\\');
            at = end - 1;
        } else if (next == ' ' || next == '\t' || next == '\r') {
            separates = true;
        } else {
            paths.back() += next;
            at += text.substr(at).starts_with("$$") ? 1 : 0;
        }
        if (separates && !paths.back().empty()) {
            paths.emplace_back();
        }
    }
    std::erase(paths, "");
    return paths;
}

Strings parse_nvcc_dependencies(std::string_view text) {
    const std::size_t colon = text.find(" : ");
    Strings paths;
    for (const std::string& line : lines_of(colon == npos ? "" : text.substr(colon + 3))) {
        std::string_view path = line;
        path.remove_suffix(path.ends_with(" \\") ? 2 : 0);
        path.remove_prefix(std::min(path.find_first_not_of(' '), path.size()));
        paths.push_back(replace_all(std::string(path), "\\ ", " "));
    }
    std::erase(paths, "");
    return paths;
}

std::string take_search_lists(std::string_view text, Report& report) {
    std::string rest;
    Strings ordered;
    Strings unordered;
    Strings* list = nullptr;
    for (const std::string& line : lines_of(text)) {
        if (line.starts_with("ignoring nonexistent directory \"") ||
            line.starts_with("ignoring duplicate directory \"")) {
            const std::size_t open = line.find('"');
            unordered.push_back(line.substr(open + 1, line.size() - open - 2));
        } else if (line.ends_with("search starts here:")) {
            list = line.starts_with("#include <") ? &ordered : &unordered;
        } else if (line == "End of search list.") {
            list = nullptr;
        } else if (list != nullptr && line.starts_with(' ')) {
            list->push_back(replace_all(line.substr(1), " (framework directory)", ""));
        } else if (!line.starts_with("  as it is a non-system directory") && !line.starts_with("clang -cc1 version")) {
            rest += line + "\n";
        }
    }
    append_new(report.search_dirs, ordered);
    append_new(report.unordered_dirs, unordered);
    const std::unordered_set<std::string> searched(report.search_dirs.begin(), report.search_dirs.end());
    std::erase_if(report.unordered_dirs, [&](const std::string& folder) { return searched.contains(folder); });
    return rest;
}

std::map<std::string, std::string> parse_macros(std::string_view text) {
    std::map<std::string, std::string> macros;
    for (const std::string& line : lines_of(text)) {
        if (line.starts_with("#define ")) {
            const std::size_t gap = std::min(line.find(' ', 8), line.size());
            macros[line.substr(8, gap - 8)] = trim(std::string_view(line).substr(gap));
        }
    }
    return macros;
}

std::string first_complaint(std::string_view text) {
    for (const Diagnostic& diagnostic : parse_diagnostics(text)) {
        if (diagnostic.error) {
            return shorten(diagnostic.message, 200);
        }
    }
    const Strings lines = lines_of(text);
    return lines.empty() ? "it failed and said nothing" : shorten(trim(lines.back()), 200);
}

std::string gnu_response_file(const Strings& words) {
    std::string text;
    for (const std::string& word : words) {
        text += in_quotes(replace_all(replace_all(word, "\\", "\\\\"), "\"", "\\\"")) + "\n";
    }
    return text;
}

Strings spill_include_flags(const Strings& flags, const std::string& work, Step& step) {
    if (join(flags, " ").size() < 30000 || contains(work, ",")) {
        return flags;
    }
    Strings kept;
    Strings spilled;
    for (const Option& option : split_options(flags)) {
        const bool moves = operand_of(option, "-I") || operand_of(option, "-isystem") || operand_of(option, "-D") ||
                           operand_of(option, "-U");
        append(moves ? spilled : kept, option);
    }
    if (spilled.empty()) {
        return flags;
    }
    // It comes first, since the preprocessor gets the driver's own -D before any other -Wp.
    step.files[work + "/preprocessor-arguments"] = gnu_response_file(spilled);
    kept.insert(kept.begin(), "-Wp,@" + work + "/preprocessor-arguments");
    return kept;
}

std::string help_for_flags(std::string_view text) {
    for (const char* phrase : {"unrecognized command-line option", "unrecognized option", "unknown argument",
                               "Unknown option", "unknown option", "unknown command line option"}) {
        if (contains(text, phrase)) {
            return "correct or remove it in `flags` or `link_flags` of the module, the profile or a Library, where "
                   "each "
                   "word is an item of its own, or in a variable that `kbuild profile show` lists";
        }
    }
    return "";
}

} // namespace kbuild
