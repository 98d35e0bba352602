// A precompiled header differs from its text in three ways, and a survey of the preprocessed text looks for each:
//
// - It loses the state that a pragma leaves behind.
// - The source's own includes are read again after it, and a header with no guard then acts twice.
// - It was made from another main file, and may know the module's own headers by other names.
#include "toolchains/gnu/prefix.hpp"

#include "support/digest.hpp"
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
            // GCC's pop does not undo all that a change of the level did.
            is_lost_ = is_lost_ || (name == "optimize" && !action.starts_with("\"-f") && !action.starts_with("\"no-"));
        } else if (name == "diagnostic") {
            see_diagnostic(pragma, action, in_system_header);
        } else if (name == "pack" || name == "visibility" || name == "attribute" || name == "warning") {
            see_stacked(name, action);
        } else if (!leaves_no_state(name, action)) {
            is_lost_ = true;
        }
    }

    [[nodiscard]] bool is_clean() const {
        return !is_lost_ && std::ranges::all_of(depths_, [](const auto& entry) { return entry.second == 0; });
    }

    /// Gives the text that turns the same warnings off again.
    [[nodiscard]] std::string diagnostics_in_force() const {
        if (diagnostics_.empty()) {
            return "";
        }
        return "#pragma GCC system_header\n#pragma " + join(diagnostics_, "\n#pragma ") + "\n";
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

    void see_diagnostic(std::string_view pragma, const std::string& action, bool in_system_header) {
        if (action == "pop") {
            diagnostics_.resize(diagnostic_pushes_.empty() ? 0 : diagnostic_pushes_.back());
            diagnostic_pushes_.resize(std::max<std::size_t>(diagnostic_pushes_.size(), 1) - 1);
            return;
        }
        if (action == "push") {
            diagnostic_pushes_.push_back(diagnostics_.size());
        } else if (action != "ignored" && !in_system_header) {
            // GCC forgets even a popped one, and then misses warnings in templates that are instantiated later.
            is_lost_ = true;
        }
        diagnostics_.emplace_back(pragma);
    }

    void see_stacked(const std::string& name, const std::string& action) {
        if (action == "push") {
            ++depths_[name];
        } else if (action == "pop") {
            --depths_[name];
        } else {
            change(name);
        }
    }

    /// A change is undone by the pop that follows, so only one outside any push is lost.
    void change(const std::string& stack) { is_lost_ = is_lost_ || depths_[stack] <= 0; }

    std::map<std::string, int> depths_;
    bool is_lost_ = false;
    Strings diagnostics_;                        ///< Those that no pop has undone.
    std::vector<std::size_t> diagnostic_pushes_; ///< Where each push stands among them.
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
        if (include_ < lines_ && !file_.starts_with("<command")) {
            text_.add(line);
            text_.add("\n");
            bytes_ += line.size();
        }
        if (line == end_of_include) {
            end_include();
        } else if (const std::optional<LineMarker> marker = parse_line_marker(line)) {
            see_file(*marker);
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

    void conclude(Report& report) const {
        if (clean_lines_ < lines_) {
            report.precompilable_lines = clean_lines_;
            report.obstacle = obstacle_;
            return;
        }
        std::size_t count = first_to_act_twice_;
        for (const auto& [name, macro] : macros_) {
            if (macro.repeated_by && macro.now != macro.after_one_reading) {
                count = std::min(count, *macro.repeated_by);
            }
        }
        if (count < lines_) {
            report.precompilable_lines = count;
            report.obstacle = "would act again when the source includes it";
            return;
        }
        report.precompilable_lines = count_worth_sharing(bytes_after_include_);
        report.text_digest = text_.digest().hex();
        report.lost_pragmas = pragmas_.diagnostics_in_force();
    }

private:
    struct Macro {
        std::string_view now{};
        std::string_view after_one_reading{};
        std::optional<std::size_t> repeated_by{}; ///< The first include that touched it on the second reading.
    };

    void end_include() {
        if (++include_ > lines_) {
            return;
        }
        bytes_after_include_.push_back(bytes_);
        const std::string obstacle = present_obstacle();
        if (obstacle.empty()) {
            clean_lines_ = include_;
        } else if (clean_lines_ + 1 == include_) {
            obstacle_ = obstacle;
        }
    }

    [[nodiscard]] std::string present_obstacle() const {
        if (!pragmas_.is_clean()) {
            return "has a pragma that precompiling would lose, or a precompiled header of its own";
        }
        if (shows_other_name_ || (has_renamed_header_ && (asks_for_names_ || traits_.names_are_mapped))) {
            return "follows a forced include, has an #ident, or uses a file name that precompiling would change";
        }
        if (may_have_unused_field_) {
            return "has a class whose unused fields Clang would then not warn of; make it a system header";
        }
        if (hides_initializer_) {
            return "may have a constructor, which Clang might then run in another order";
        }
        return "";
    }

    void see_file(const LineMarker& marker) {
        if (marker.file.empty()) {
            return;
        }
        const bool comes_from_flags = file_.starts_with("<command") || file_ == "<built-in>";
        file_ = marker.file;
        in_system_header_ = marker.is_system_header();
        if (file_.starts_with('<')) {
            return;
        }
        // A forced include would come after the precompiled header, and twice.
        if (comes_from_flags && marker.enters_file() && !file_.ends_with("/stdc-predef.h")) {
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
        if (traits_.misses_unused_fields && !in_system_header_ &&
            (contains(line, "class") || contains(line, "private"))) {
            may_have_unused_field_ = true;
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

    const std::size_t lines_;
    const PrecompilerTraits& traits_;
    std::size_t include_ = 0; ///< Which one is being read. The second reading goes on from `lines_`.
    std::string_view file_;
    bool in_system_header_ = false;

    PragmaState pragmas_;
    std::unordered_map<std::string_view, Macro> macros_;
    bool has_renamed_header_ = false;
    bool hides_initializer_ = false;
    bool may_have_unused_field_ = false;
    bool asks_for_names_ = false;
    bool shows_other_name_ = false;
    std::size_t clean_lines_ = 0;
    std::string obstacle_; ///< What is wrong with the include after those.
    Hasher text_;          ///< It takes the first reading, without the macros that the flags define.
    std::size_t bytes_ = 0;
    std::vector<std::size_t> bytes_after_include_;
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

std::optional<LineMarker> parse_line_marker(std::string_view line) {
    if (line.size() < 3 || !line.starts_with("# ") || !is_digit(line[2])) {
        return std::nullopt;
    }
    LineMarker marker{.line = leading_number(line.substr(2))};
    const std::size_t open = line.find('"');
    const std::size_t close = line.rfind('"');
    if (open != close) {
        marker.file = line.substr(open + 1, close - open - 1);
        marker.flags = line.substr(close + 1);
    }
    return marker;
}

std::size_t count_worth_sharing(const std::vector<std::size_t>& bytes_after_include) {
    constexpr std::size_t very_large = 4'000'000;
    if (bytes_after_include.empty() || bytes_after_include.back() < very_large) {
        return bytes_after_include.size();
    }
    const auto last = std::ranges::lower_bound(bytes_after_include, bytes_after_include.back() / 8 * 7);
    return static_cast<std::size_t>(last - bytes_after_include.begin()) + 1;
}

void read_prefix_survey(std::string_view preprocessed, const PrecompilerTraits& traits, Report& report) {
    std::vector<std::string_view> lines;
    while (!preprocessed.empty()) {
        if (const std::string_view line = trim(take_line(preprocessed)); !line.empty()) {
            lines.push_back(line);
        }
    }
    Survey survey(static_cast<std::size_t>(std::ranges::count(lines, end_of_include)) / 2, traits);
    for (const std::string_view line : lines) {
        survey.see(line);
    }
    survey.conclude(report);
}

} // namespace kbuild
