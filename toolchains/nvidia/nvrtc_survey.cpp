// Finds what NVRTC and nvcc both accept but read differently. nvcc preprocesses with the host compiler, after some
// two hundred of its headers, and parses GNU C++. NVRTC does neither.
// The survey expands no macros. Where it cannot tell whether a branch is taken it reads it, so it errs towards nvcc.
#include "platform/files.hpp"
#include "support/archive.hpp"
#include "toolchains/nvidia/nvrtc.hpp"
#include "toolchains/nvidia/nvrtc_conditions.hpp"
#include "toolchains/nvidia/nvrtc_libraries.hpp"

#include <cereal/types/set.hpp>

namespace kbuild::nvrtc {
namespace {

class Surveyor {
public:
    Surveyor(const std::string& source, const Strings& include_dirs, const Strings& trusted_dirs)
        : include_dirs_(include_dirs), trusted_dirs_(trusted_dirs), libraries_(source, include_dirs) {}

    /// Says whether the state suits this source. It does not if it takes the source's own folder for a library.
    bool resume(std::string_view state) {
        read_bytes_into(state, *this);
        return std::ranges::all_of(
            files_, [&](const File& file) { return libraries_.folder_of(file.real_path) == file.library; });
    }

    template <class Archive> void serialize(Archive& archive) {
        archive(libraries_, files_, seen_, guards_, differing_values_, tested_implicit_macro_, result_.difference,
                result_.wide_header, result_.declares_implicit_names, result_.library_files);
    }

    Survey run(const std::string& source) {
        read(source, true);
        result_.state = to_bytes(*this);
        files_.push_back(source_file_);
        sort_files();
        if (result_.declares_implicit_names && !tested_implicit_macro_.empty()) {
            note(source, "tests " + tested_implicit_macro_);
        }
        return result_;
    }

private:
    struct File {
        std::string path{};
        std::string real_path{};
        std::string library{}; ///< The folder of the library that it lies in, if any.
        bool names_nvrtc = false;
        /// It is a library's, and tests for NVRTC itself. So its authors chose what each compiler is to see.
        bool chooses = false;

        template <class Archive> void serialize(Archive& archive) {
            archive(path, real_path, library, names_nvrtc, chooses);
        }
    };

    [[nodiscard]] bool is_in_nvrtc_library(const File& file) const {
        return libraries_.written_for_nvrtc().contains(file.library);
    }

    void sort_files() {
        const std::string module_folder = real_path(".");
        for (const File& file : files_) {
            if (is_in_nvrtc_library(file)) {
                result_.library_files.push_back(file.real_path);
            } else {
                result_.own_files.push_back(file.real_path);
            }
            // A library inside the module's folder may be the user's own work.
            const bool may_be_own =
                !is_in_nvrtc_library(file) || (module_folder != "/" && below(module_folder, file.real_path));
            result_.tells_compilers_apart = result_.tells_compilers_apart || (file.names_nvrtc && may_be_own);
        }
        result_.libraries.assign(libraries_.written_for_nvrtc().begin(), libraries_.written_for_nvrtc().end());
    }

    void note(const std::string& file, const std::string& difference) {
        if (result_.difference.empty() && !difference.empty()) {
            result_.difference = name_of(file) + " " + difference;
        }
    }

    void read(const std::string& file, bool is_source) {
        if (!seen_.insert(file).second) {
            return;
        }
        File current{.path = file, .real_path = real_path(file)};
        if (current.real_path != file && !seen_.insert(current.real_path).second) {
            return;
        }
        std::string text = try_read(file).value_or("");
        if (is_wide(text)) {
            result_.wide_header = file;
            return;
        }
        if (text.find('\0') != std::string::npos) {
            note(file, "holds a NUL byte");
        }
        if (text.starts_with(byte_order_mark)) {
            text.erase(0, byte_order_mark.size());
            if (!is_source) {
                note(file, "starts with a byte order mark");
            }
        }
        std::optional<std::vector<Strings>> lines = skim_directives(text, matters_in_code);
        if (!lines) {
            lines = tokens_by_line(text);
        }
        current.library = libraries_.folder_of(current.real_path);
        current.names_nvrtc = std::ranges::any_of(*lines, [](const Strings& line) { return has(line, nvrtc_macro); });
        current.chooses = !current.library.empty() && std::ranges::any_of(*lines, tests_for_nvrtc);
        if (current.chooses) {
            libraries_.mark_written_for_nvrtc(current.library);
        }
        if (is_source) {
            source_file_ = current;
        } else {
            files_.push_back(current);
        }
        read_lines(current, *lines);
        if (!is_in_nvrtc_library(current)) {
            note_chosen_numbers(file, text);
        }
    }

    void note_chosen_numbers(const std::string& file, const std::string& text) {
        for (const std::string& name : libraries_.chosen_numbers()) {
            const auto uses_it = [&](const Strings& line) { return has(line, name); };
            if (contains(text, name) && std::ranges::any_of(tokens_by_line(text), uses_it)) {
                note(file, "uses " + name + ", which a library sets for each compiler");
            }
        }
    }

    void read_lines(const File& file, const std::vector<Strings>& lines) {
        std::vector<Conditional> open;
        Strings code;
        for (std::size_t index = 0; index < lines.size(); ++index) {
            const Tokens line = lines[index];
            const bool is_directive = line.size() > 1 && line[0] == "#";
            if (index + 1 < lines.size() && is_guard(line, lines[index + 1])) {
                guards_.insert(line[2]);
            }
            if ((is_directive && follow_conditional(file, line[1], line.subspan(2), open)) ||
                is_diagnostic_pragma(line)) {
                continue;
            }
            if (is_directive && !open.empty() && open.back().chosen) {
                read_choice(file, line[1], line.subspan(2), open.back().skipped);
            }
            if (!open.empty() && open.back().skipped) {
                continue;
            }
            for (const Conditional& conditional : open) {
                note(file.path, conditional.difference);
            }
            if (is_directive) {
                read_directive(file, line[1], line.subspan(2));
            } else {
                append(code, lines[index]);
            }
        }
        read_code(file.path, code);
    }

    /// Notes what a library's directive gives only one of the compilers, which the user's code must then not test.
    void read_choice(const File& file, const std::string& directive, Tokens operands, bool is_skipped) {
        if (operands.empty()) {
            return;
        }
        if (directive == "define" || directive == "undef") {
            libraries_.add_chosen_macro(operands);
        } else if (directive == "include" && is_skipped) {
            libraries_.add_withheld_header(locate(file.path, operands));
        }
    }

    static bool is_guard(Tokens line, const Strings& next) {
        return line.size() == 3 && line[0] == "#" && line[1] == "ifndef" &&
               (next == Strings{"#", "define", line[2]} || next == Strings{"#", "define", line[2], "1"});
    }

    /// Returns whether the directive is part of a conditional.
    bool follow_conditional(const File& file, const std::string& directive, Tokens operands,
                            std::vector<Conditional>& open) {
        if (directive.starts_with("if")) {
            open.push_back(
                {.settled = !open.empty() && open.back().skipped, .chosen = !open.empty() && open.back().chosen});
        } else if (open.empty() || !is_listed(directive, "elif* else endif")) {
            return false;
        }
        if (directive == "endif") {
            open.pop_back();
            return true;
        }
        Truth truth = Truth::yes;
        if (open.back().settled) {
            truth = Truth::no;
        } else if (directive.ends_with("ndef")) {
            truth = negated(is_defined(std::string(token_at(operands, 0))));
        } else if (directive.ends_with("def")) {
            truth = is_defined(std::string(token_at(operands, 0)));
        } else if (directive != "else") {
            truth = evaluate(file.path, operands);
        }
        Conditional& conditional = open.back();
        if (is_in_nvrtc_library(file)) {
            const auto is_chosen = [&](const std::string& word) {
                return word == nvrtc_macro || libraries_.is_chosen_macro(word) || libraries_.is_withheld_macro(word);
            };
            conditional.chosen =
                conditional.chosen || truth == Truth::differs || std::ranges::any_of(operands, is_chosen);
        } else if (!conditional.settled && names_library_choice(operands)) {
            truth = Truth::differs;
        }
        if (truth == Truth::differs && !file.chooses) {
            conditional.difference = "tests " + differing_name_;
        }
        conditional.skipped = truth == Truth::no;
        conditional.settled = conditional.settled || truth == Truth::yes;
        return true;
    }

    bool names_library_choice(Tokens expression) {
        return std::ranges::any_of(expression, [&](const std::string& word) {
            const bool is_name = is_word_letter(word.front()) && !is_digit(word.front()) && word != "defined";
            if (is_name && (libraries_.is_chosen_macro(word) || libraries_.is_withheld_macro(word))) {
                differing_name_ = word + ", which a library sets for each compiler";
                return true;
            }
            return false;
        });
    }

    Truth is_defined(const std::string& name) {
        if (is_listed(name, always_defined)) {
            return Truth::yes;
        }
        if (is_listed(name, never_defined)) {
            return Truth::no;
        }
        if (is_listed(name, implicit_macros)) {
            tested_implicit_macro_ = name;
            return Truth::unknown;
        }
        const bool is_compilers = is_reserved(name) && !is_listed(name, reserved_but_alike) && !guards_.contains(name);
        if (is_compilers || is_listed(name, library_macros)) {
            differing_name_ = name;
            return Truth::differs;
        }
        return Truth::unknown;
    }

    bool has_differing_value(Tokens expression) {
        return std::ranges::any_of(expression, [&](const std::string& word) {
            if (differing_values_.contains(word)) {
                differing_name_ = word;
                return true;
            }
            return is_defined(word) == Truth::differs;
        });
    }

    Truth evaluate(const std::string& file, Tokens condition) {
        // Each operator is a level of recursion.
        constexpr std::size_t most_tokens = 2000;
        if (condition.size() > most_tokens) {
            differing_name_ = "a condition that is too long to follow";
            return Truth::differs;
        }
        if (const std::size_t at = find_outside_parentheses(condition, "||"); at < condition.size()) {
            const Truth left = evaluate(file, condition.first(at));
            return either(left, evaluate(file, condition.subspan(at + 1)));
        }
        if (const std::size_t at = find_outside_parentheses(condition, "&&"); at < condition.size()) {
            const Truth left = evaluate(file, condition.first(at));
            return negated(either(negated(left), negated(evaluate(file, condition.subspan(at + 1)))));
        }
        const std::string_view first = token_at(condition, 0);
        if (first == "!") {
            return negated(evaluate(file, condition.subspan(1)));
        }
        if (first == "(" && find_outside_parentheses(condition.subspan(1), ")") + 2 == condition.size()) {
            return evaluate(file, condition.subspan(1, condition.size() - 2));
        }
        // The name is in the middle of both `defined X` and `defined ( X )`.
        if (first == "defined" && (condition.size() == 2 || condition.size() == 4)) {
            return is_defined(condition[condition.size() / 2]);
        }
        if (first == "0" && condition.size() == 1) {
            return Truth::no;
        }
        // A header that NVRTC does not find may be one of the host compiler's.
        if (first == "__has_include" && condition.size() > 3 &&
            !locate(file, condition.subspan(2, condition.size() - 3)).empty()) {
            return Truth::unknown;
        }
        if (has_differing_value(condition)) {
            return Truth::differs;
        }
        return Truth::unknown;
    }

    /// The file that nvcc takes for a name in quotes or angle brackets. Empty if it is in no folder that NVRTC has.
    [[nodiscard]] std::string locate(const std::string& includer, Tokens operand) const {
        const std::string spelling = join(Strings(operand.begin(), operand.end()), "");
        if (spelling.size() < 3) {
            return "";
        }
        const std::string name = spelling.substr(1, spelling.size() - 2);
        if (std::string beside = path_in(parent_of(includer), name);
            spelling.starts_with('"') && stamp_of(beside).is_file()) {
            return beside;
        }
        for (const std::string& folder : include_dirs_) {
            if (std::string path = path_in(folder, name); stamp_of(path).is_file()) {
                return path;
            }
        }
        return "";
    }

    void read_include(const std::string& file, Tokens operand) {
        if (operand.front() != "<" && !operand.front().starts_with('"')) {
            const std::vector<Strings> expansions = libraries_.expansions_of(operand);
            if (expansions.empty()) {
                note(file, "includes a header that a macro names");
            }
            for (const Strings& expansion : expansions) {
                read_include(file, expansion);
            }
            return;
        }
        const std::string header = locate(file, operand);
        const auto holds_header = [&](const std::string& folder) { return below(folder, header).has_value(); };
        if (std::ranges::any_of(trusted_dirs_, holds_header)) {
            append_new(result_.library_files, {header});
        } else if (!header.empty()) {
            read(header, false);
        }
    }

    void read_directive(const File& current, const std::string& directive, Tokens operands) {
        const std::string& file = current.path;
        if (operands.empty()) {
            return;
        }
        if (directive == "include") {
            read_include(file, operands);
        } else if (directive == "pragma" && !is_listed(operands.front(), pragmas_alike)) {
            note(file, "has #pragma " + operands.front() + ", which NVRTC ignores");
        } else if (directive == "include_next") {
            note(file, "uses #include_next");
        } else if ((directive == "define" || directive == "undef") && operands.front() == "NDEBUG") {
            // Under nvcc the toolkit's headers include <assert.h> again, which then sees the change.
            note(file, "changes NDEBUG");
        } else if (directive == "define") {
            if (has_differing_value(operands.subspan(1))) {
                differing_values_.insert(operands.front());
            }
            if (is_in_nvrtc_library(current)) {
                libraries_.pass_on_choice(operands);
            } else if (names_library_choice(operands.subspan(1))) {
                differing_values_.insert(operands.front());
            }
            libraries_.add_definition(operands, !current.library.empty());
            if (pastes_comma_to_only_argument(operands)) {
                note(file, "has a macro whose comma NVRTC drops and nvcc keeps");
            }
            read_code(file, operands.subspan(1));
        }
    }

    void read_code(const std::string& file, Tokens code) {
        bool in_typedef = false;
        for (std::size_t at = 0; at < code.size(); ++at) {
            const std::string& word = code[at];
            const std::string_view next = token_at(code, at + 1);
            note(file, difference_at(code.subspan(at)));
            if (names_this_compile(word)) {
                result_.depends_on_compile = true;
            }
            in_typedef = word == "typedef" || (in_typedef && word != ";");
            const bool is_declared = next == "=" || (in_typedef && (next == ";" || next == ","));
            if (is_declared && is_implicit_name(word)) {
                result_.declares_implicit_names = true;
            }
        }
    }

    const Strings& include_dirs_;
    const Strings& trusted_dirs_;
    HeaderLibraries libraries_;
    Survey result_;
    File source_file_;
    std::vector<File> files_;
    std::set<std::string> seen_;
    std::set<std::string> guards_;
    std::set<std::string> differing_values_; ///< The source's macros whose values come from the compiler's.
    std::string differing_name_;             ///< The last macro that was found to differ.
    std::string tested_implicit_macro_;
};

} // namespace

Survey survey(const std::string& source, const Strings& include_dirs, const Strings& trusted_dirs,
              std::string_view prefix_state) {
    if (Surveyor resumed(source, include_dirs, trusted_dirs); !prefix_state.empty() && resumed.resume(prefix_state)) {
        return resumed.run(source);
    }
    return Surveyor(source, include_dirs, trusted_dirs).run(source);
}

} // namespace kbuild::nvrtc
