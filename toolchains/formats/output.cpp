#include "toolchains/formats/output.hpp"

#include "toolchains/formats/gnu_options.hpp"

#include <unordered_set>

namespace kbuild {
namespace {

/// Reads the names of one make rule, a character or an escape at a time.
class MakeRuleReader {
public:
    explicit MakeRuleReader(std::string_view prerequisites) : rest_(prerequisites) {}

    Strings read() && {
        while (!rest_.empty() && !rest_.starts_with('\n')) {
            if (rest_.starts_with('\\')) {
                read_backslashes();
            } else {
                read_character();
            }
        }
        end_path();
        return std::move(paths_);
    }

private:
    void read_character() {
        const char c = rest_.front();
        if (c == '$' && rest_.starts_with("$$")) {
            rest_.remove_prefix(1);
        }
        rest_.remove_prefix(1);
        if (c == ' ' || c == '\t' || c == '\r') {
            end_path();
        } else {
            path_ += c;
        }
    }

    /// What a run of backslashes means depends on the character after it.
    void read_backslashes() {
        const std::size_t count = std::min(rest_.find_first_not_of('\\'), rest_.size());
        rest_.remove_prefix(count);
        if (rest_.empty() || rest_.starts_with('\n') || rest_.starts_with('\r')) {
            // The rule goes on in the next line.
            end_path();
            rest_ = text_after(rest_, "\n").value_or("");
        } else if (rest_.starts_with(' ') || rest_.starts_with('\t')) {
            // Before a blank, backslashes are doubled, and an odd one escapes the blank.
            path_.append(count / 2, '\\');
            if (count % 2 == 1) {
                path_ += rest_.front();
                rest_.remove_prefix(1);
            }
        } else if (rest_.starts_with('#')) {
            path_.append(count - 1, '\\');
        } else {
            path_.append(count, '\\');
        }
    }

    void end_path() {
        if (!path_.empty()) {
            paths_.push_back(std::exchange(path_, {}));
        }
    }

    std::string_view rest_;
    std::string path_;
    Strings paths_;
};

} // namespace

Strings parse_make_dependencies(std::string_view text) {
    return MakeRuleReader(text_after(text, ": ").value_or("")).read();
}

Strings parse_nvcc_dependencies(std::string_view text) {
    constexpr std::string_view continuation = " \\";
    Strings paths;
    for (const std::string& line : lines_of(text_after(text, " : ").value_or(""))) {
        std::string_view path = line;
        if (path.ends_with(continuation)) {
            path.remove_suffix(continuation.size());
        }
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
            const std::string_view quoted = *text_after(line, "\"");
            unordered.emplace_back(quoted.substr(0, quoted.size() - 1));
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
    constexpr std::string_view directive = "#define ";
    std::map<std::string, std::string> macros;
    for (const std::string& line : lines_of(text)) {
        if (line.starts_with(directive)) {
            const std::string_view definition = std::string_view(line).substr(directive.size());
            const std::string name(definition.substr(0, definition.find(' ')));
            macros[name] = trim(definition.substr(name.size()));
        }
    }
    return macros;
}

std::string first_complaint(std::string_view text) {
    constexpr std::size_t width = 200;
    for (const Diagnostic& diagnostic : parse_diagnostics(text)) {
        if (diagnostic.error) {
            return shorten(diagnostic.message, width);
        }
    }
    const Strings lines = lines_of(text);
    if (lines.empty()) {
        return "it failed and said nothing";
    }
    return shorten(trim(lines.back()), width);
}

std::string gnu_response_file(const Strings& words) {
    std::string text;
    for (const std::string& word : words) {
        text += in_quotes(replace_all(replace_all(word, "\\", "\\\\"), "\"", "\\\"")) + "\n";
    }
    return text;
}

Strings spill_include_flags(const Strings& flags, const std::string& work, Step& step) {
    // -Wp would split the file's path at a comma.
    if (join(flags, " ").size() < long_command_bytes || contains(work, ",")) {
        return flags;
    }
    Strings kept;
    Strings spilled;
    for (const Option& option : split_options(flags)) {
        const bool moves = operand_of(option, "-I") || operand_of(option, "-isystem") || operand_of(option, "-D") ||
                           operand_of(option, "-U");
        if (moves) {
            append(spilled, option);
        } else {
            append(kept, option);
        }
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
                   "each word is an item of its own, or in a variable that `kbuild profile show` lists";
        }
    }
    return "";
}

} // namespace kbuild
