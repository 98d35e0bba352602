// A driver such as nvcc runs several programs for one source. This lets kbuild run them itself: side by side, and each
// with its own cache record. As everywhere, the Compiler gives only data, and starts nothing.
#pragma once

#include <kbuild/compiler.hpp>

#include <variant>

namespace kbuild {

/// Files by name. The names are those that the passes of one source know each other's results by.
using PassFiles = std::map<std::string, std::string>;
using PassInputs = std::map<std::string, std::string_view>;

/// Runs one program.
struct PassCommand {
    /// Gives the step for a work folder. A program with no folder in its name is sought on the step's PATH.
    std::function<Step(const std::string& work)> make{};
    std::map<std::string, std::string> results{}; ///< For each result, the file in the work folder that holds it.
    bool is_worth_caching = false;
};

/// Has the driver's host compiler compile generated text. Its output is the pass's one result.
struct HostCompile {
    Settings settings{};
    CompileJob job{}; ///< Its source is the name of one of `files`.
    Strings first_flags_without_macros{};
    PassFiles files{};
    std::string identity{};       ///< Stands for `files` in the cache. It leaves out what the compiler skips.
    std::string loose_identity{}; ///< It also leaves out what only a diagnostic would show. It may be empty.

    /// The start of the source, which comes from libraries' headers and so may be precompiled. It may be empty.
    std::string front{};
    PassFiles files_after_front{}; ///< These take the place of `files` once `front` is precompiled.
    /// Turns the output for those into the output for `files`. It gives nothing if it cannot.
    std::function<std::optional<std::string>(std::string)> restore{};
};

/// The pass has met something that it does not understand, so the driver must run whole.
struct NotUnderstood {};

/// `PassFiles` are results for which nothing has to run.
using PassWork = std::variant<PassCommand, HostCompile, PassFiles, NotUnderstood>;

struct Pass {
    std::string action{}; ///< Such as "assembling k.cu for sm_90".
    Strings needs{};      ///< Results of earlier passes.
    Strings gives{};
    std::function<PassWork(const PassInputs&)> work{};
    /// The driver runs it too, so its failure is the source's. If any other pass fails, the driver runs whole.
    bool is_drivers_own = true;
    /// If this pass has to run anything, the one before it was in vain, and what that printed is dropped.
    bool repeats_previous = false;
};

struct Passes {
    std::vector<Pass> passes{}; ///< In the driver's order. There are none if the driver must run whole.
    std::string output{};       ///< The result that the driver would have written.
    Strings side_outputs{};     ///< The results that `Compiler::read` wants to see.
    std::string warnings{};     ///< What the driver itself said.
};

/// A Compiler may implement this too.
class PassDriver {
public:
    virtual ~PassDriver() = default;

    /// Reads what the step for `CompileJob::lists_passes` printed. `job` is the one that the passes are to do.
    [[nodiscard]] virtual Passes passes(const Tool& tool, const Settings& settings, const CompileJob& job,
                                        const Step& listing, const Output& output) const = 0;
};

} // namespace kbuild
