// A precompiled header differs from its text in three ways, and a survey of the preprocessed text looks for each:
//
// - It loses the state that a pragma leaves behind.
// - The source's own includes are read again after it, and a header with no guard then acts twice.
// - It was made from another main file, and may know the module's own headers by other names.
#include "toolchains/gnu/prefix.hpp"

#include "toolchains/toolchains.hpp"

#include <unordered_map>

namespace kbuild {
namespace {

constexpr std::string_view end_of_include = "kbuild_end_of_include";

/// Follows pragmas, to tell whether the text so far has left any of them in force.
class PragmaState {
public:
    void see(std::string_view pragma, bool in_system_header) {
        Strings words = split(pragma, " \t(),");
        if (!words.empty() && (words.front() == "GCC" || words.front() == "clang")) {
            words.erase(words.begin());
        }
        words.resize(std::max<std::size_t>(words.size(), 2));
        const std::string& name = words[0];
        const std::string& action = words[1];
        if (name == "push_options") {
            ++depths_["options"];
        } else if (name == "pop_options") {
            --depths_["options"];
        } else if (name == "target" || name == "optimize") {
            change("options");
        } else if (name == "pack" || name == "visibility" || name == "diagnostic" || name == "attribute" ||
                   name == "warning") {
            see_stacked(name, action, in_system_header);
        } else if (!leaves_no_state(name, action)) {
            is_lost_ = true;
        }
    }

    [[nodiscard]] bool is_clean() const {
        return !is_lost_ && std::ranges::all_of(depths_, [](const auto& entry) { return entry.second == 0; });
    }

private:
    /// These apply to the statement that follows, or are kept by the preprocessor, whose state is saved whole.
    static bool leaves_no_state(const std::string& name, const std::string& action) {
        if (name == "omp") {
            return !has(Strings{"declare", "requires", "begin", "end", "threadprivate", "assumes"}, action);
        }
        return has(Strings{"once", "system_header", "poison", "unroll", "nounroll", "ivdep", "novector", "loop",
                           "region", "endregion", "mark"},
                   name);
    }

    void see_stacked(const std::string& name, const std::string& action, bool in_system_header) {
        if (action == "push") {
            ++depths_[name];
            return;
        }
        if (action == "pop") {
            --depths_[name];
            return;
        }
        // GCC forgets even a popped one, and then misses warnings in templates that are instantiated later.
        if (name == "diagnostic" && action != "ignored" && !in_system_header) {
            is_lost_ = true;
        }
        change(name);
    }

    /// A change is undone by the pop that follows, so only one outside any push is lost.
    void change(const std::string& stack) { is_lost_ = is_lost_ || depths_[stack] <= 0; }

    std::map<std::string, int> depths_;
    bool is_lost_ = false;
};

/// Says whether a line may keep an initialiser from the warning that clang_initializers.hpp goes by.
bool may_hide_initializer(std::string_view line) {
    if (line.starts_with("#pragma ")) {
        return contains(line, "-Wglobal-constructors") || contains(line, "-Weverything");
    }
    return !line.starts_with('#') &&
           (contains(line, "((constructor") || contains(line, "::constructor]") || contains(line, "__constructor__"));
}

class Survey {
public:
    Survey(std::size_t lines, const PrecompilerTraits& traits) : lines_(lines), traits_(traits) {}

    void see(std::string_view line) {
        hides_initializer_ = hides_initializer_ || (traits_.reorders_initializers && may_hide_initializer(line));
        if (line == end_of_include) {
            ++include_;
            if (include_ <= lines_ && pragmas_.is_clean() && !has_other_names() && !hides_initializer_) {
                clean_lines_ = include_;
            }
        } else if (line.starts_with("# ") && line.size() > 2 && is_digit(line[2])) {
            see_file(line);
        } else if (line.starts_with("#define ") || line.starts_with("#undef ")) {
            see_macro(line);
        } else if (include_ >= lines_) {
            see_repeated_text(line);
        } else if (line.starts_with("#pragma ")) {
            if (!traits_.keeps_diagnostic_pragmas || !contains(line, " diagnostic ")) {
                pragmas_.see(*text_after(line, "#pragma "), in_system_header_);
            }
        } else {
            see_text(line);
        }
    }

    [[nodiscard]] std::size_t precompilable_lines() const {
        if (clean_lines_ < lines_) {
            return clean_lines_;
        }
        std::size_t count = first_to_act_twice_;
        for (const auto& [name, macro] : macros_) {
            if (macro.repeated_by && macro.now != macro.after_one_reading) {
                count = std::min(count, *macro.repeated_by);
            }
        }
        return std::min(count, lines_);
    }

private:
    struct Macro {
        std::string_view now{};
        std::string_view after_one_reading{};
        std::optional<std::size_t> repeated_by{}; ///< The first include that touched it on the second reading.
    };

    /// Reads a line marker, such as `# 12 "file" 1 3`. Its flag 1 enters a file, and 3 marks a system header.
    void see_file(std::string_view line) {
        const std::size_t open = line.find('"');
        const std::size_t close = line.rfind('"');
        if (open == close) {
            return;
        }
        const std::string_view flags = line.substr(close + 1);
        const bool comes_from_flags = file_.starts_with("<command") || file_ == "<built-in>";
        file_ = line.substr(open + 1, close - open - 1);
        in_system_header_ = contains(flags, "3");
        if (file_.starts_with('<')) {
            return;
        }
        // A forced include would come after the precompiled header, and twice.
        if (comes_from_flags && flags.starts_with(" 1") && !file_.ends_with("/stdc-predef.h")) {
            shows_other_name_ = true;
        }
        if (file_.starts_with(traits_.own_prefix) || (traits_.makes_names_absolute && !is_absolute(file_))) {
            has_renamed_header_ = true;
        }
    }

    void see_macro(std::string_view line) {
        const std::string_view rest = line.substr(line.find(' ') + 1);
        Macro& macro = macros_[rest.substr(0, rest.find_first_of(" ("))];
        if (include_ >= lines_ && !macro.repeated_by) {
            macro.repeated_by = include_ - lines_;
            macro.after_one_reading = macro.now;
        }
        macro.now = line.starts_with("#define ") ? line : "";
    }

    void see_text(std::string_view line) {
        // The first is a directive such as #ident, and the others come from __BASE_FILE__ and __FILE__.
        if (line.starts_with('#') || contains(line, prefix_file_name) || contains(line, traits_.own_prefix)) {
            shows_other_name_ = true;
        }
        // These give the name of a file when they are compiled. A lambda's name holds its file.
        if (contains(line, "__builtin_FILE") || contains(line, "__builtin_source_location") ||
            (traits_.makes_names_absolute && contains(line, "__PRETTY_FUNCTION__") &&
             !contains(line, "__extension__"))) {
            asks_for_names_ = true;
        }
    }

    /// The language lets <assert.h> be included again, and it may then declare its functions again.
    void see_repeated_text(std::string_view line) {
        if (!line.ends_with(" system_header") && !(in_system_header_ && file_.ends_with("/assert.h"))) {
            first_to_act_twice_ = std::min(first_to_act_twice_, include_ - lines_);
        }
    }

    [[nodiscard]] bool has_other_names() const {
        return shows_other_name_ || (has_renamed_header_ && (asks_for_names_ || traits_.names_are_mapped));
    }

    const std::size_t lines_;
    const PrecompilerTraits& traits_;
    std::size_t include_ = 0; ///< Which one is being read. The second reading goes on from `lines_`.
    std::string_view file_;
    bool in_system_header_ = false;

    PragmaState pragmas_;
    std::unordered_map<std::string_view, Macro> macros_;
    bool has_renamed_header_ = false;
    bool hides_initializer_ = false;
    bool asks_for_names_ = false;
    bool shows_other_name_ = false;
    std::size_t clean_lines_ = 0;
    std::size_t first_to_act_twice_ = std::string_view::npos;
};

} // namespace

std::string prefix_survey_text(const Strings& include_lines) {
    std::string once;
    for (const std::string& line : include_lines) {
        once.append(line).append("\n").append(end_of_include).append("\n");
    }
    return once + once;
}

std::size_t count_precompilable_lines(std::string_view preprocessed, const PrecompilerTraits& traits) {
    std::vector<std::string_view> lines;
    while (!preprocessed.empty()) {
        const std::size_t end = std::min(preprocessed.find('\n'), preprocessed.size());
        if (const std::string_view line = trim(preprocessed.substr(0, end)); !line.empty()) {
            lines.push_back(line);
        }
        preprocessed.remove_prefix(std::min(end + 1, preprocessed.size()));
    }
    Survey survey(static_cast<std::size_t>(std::ranges::count(lines, end_of_include)) / 2, traits);
    for (const std::string_view line : lines) {
        survey.see(line);
    }
    return survey.precompilable_lines();
}

} // namespace kbuild
