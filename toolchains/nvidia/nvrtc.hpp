// What NVRTC's Compiler, in the library, shares with its task in the worker.
#pragma once

#include "support/text.hpp"

#include <map>

namespace kbuild::nvrtc {

// These are options of the task, which does not pass them on to NVRTC.
/// Names a folder of headers that were written for NVRTC, and so need no survey.
inline constexpr std::string_view trusted_option = "--kbuild-trusted=";
/// Tells the task to build even a source that nvcc might read differently.
inline constexpr std::string_view last_resort_option = "--kbuild-last-resort";

// These are files in the task's work folder. See nvrtc_witness.hpp.
/// Holds the cause of an earlier failure on its first line, and then its witness.
inline constexpr const char* earlier_failure_file = "/earlier_failure";
/// The task writes the witness of a failed compile here.
inline constexpr const char* witness_file = "/witness";

/// NVRTC's messages about host code hold these words.
inline constexpr std::string_view host_code_phrase = "not allowed in JIT mode";

/// The task's exit status when it leaves the source to nvcc. It prints only the reason.
inline constexpr int status_left_to_nvcc = 3;
/// The task's exit status when no compiler can read the source.
inline constexpr int status_unreadable = 4;

/// After a failed compile, the task prints this and then `Survey::difference`, if there is one.
inline constexpr const char* difference_label = "a likely cause: ";

/// NVRTC's log without the lines which say that it made or used a precompiled header.
inline std::string without_precompiling_notes(std::string_view log) {
    std::string text;
    for (const std::string& line : lines_of(log)) {
        if (!contains(line, "ing precompiled header file \"")) {
            text += line + "\n";
        }
    }
    return text;
}

/// The headers that kbuild gives NVRTC: name and text.
std::map<std::string, std::string> supplied_headers();

/// Whether a file's text is in UTF-16 or UTF-32.
inline bool is_wide(std::string_view text) {
    return text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
           (text.size() > 3 && ((text[0] == 0 && text[2] == 0) || (text[1] == 0 && text[3] == 0)));
}

struct Survey {
    std::string difference{};             ///< Why nvcc might give the source another meaning. Empty if it would not.
    std::string wide_header{};            ///< A header in UTF-16 or UTF-32 that it may include.
    bool declares_implicit_names = false; ///< It has its own `int64_t` or `M_PI`, for example.
    bool depends_on_compile = false;      ///< It names the main source or the time, which no precompiled header can.
    /// The user's code tests __CUDACC_RTC__, so its meaning may depend on which compiler builds it.
    bool tells_compilers_apart = false;

    Strings libraries{};     ///< The real paths of the header libraries that were written for NVRTC.
    Strings library_files{}; ///< The headers that it may include from them and from the trusted folders.
    Strings own_files{};     ///< The real paths of the source and of its other headers.

    std::string state{}; ///< What was learnt, in the form that `prefix_state` takes.
};

/// Reads a source and its headers, except the trusted ones, for what NVRTC and nvcc both accept but read differently.
/// `prefix_state` comes from the survey of a file of the source's first includes, whose headers are then not read
/// again.
Survey survey(const std::string& source, const Strings& include_dirs, const Strings& trusted_dirs,
              std::string_view prefix_state = {});

/// A precompiled header carries the state of its survey after its end, where NVRTC does not look.
void attach_survey_state(const std::string& precompiled, const std::string& state);
/// Gives an empty text if the file has none.
std::string attached_survey_state(const std::string& precompiled);

/// The preprocessing tokens of each line that has any. Comments are dropped, and continued lines are joined.
std::vector<Strings> tokens_by_line(std::string_view text);

/// Says whether a token of code matters, given the one after it.
using TokenTest = bool (*)(std::string_view token, std::string_view next);
/// A much quicker `tokens_by_line` for a text in which no token of code matters. It gives the directives, with the line
/// ";" for each stretch of code. It gives nothing if a token does matter.
std::optional<std::vector<Strings>> skim_directives(std::string_view text, TokenTest matters);

} // namespace kbuild::nvrtc
