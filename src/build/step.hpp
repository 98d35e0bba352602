// One step of a compiler: its key, its run, and the error if it fails.
#pragma once

#include "build/observed_run.hpp"
#include "build/plan.hpp"

namespace kbuild {

/// Gives the step for a work folder.
using MakeStep = std::function<Step(const std::string& work)>;

/// Stands for the work folder in a step that is only looked at.
inline constexpr const char* any_work_folder = "/work-folder";
/// Gives a key that covers the tool and all that such a step says.
Key key_of(const Tool& tool, Step step, const std::string& root);

/// Gives the step that does `job` in this work folder.
Step compile_step(const Tool& tool, const Settings& settings, CompileJob job, const std::string& work);
/// An output that names the module's folder does not serve a copy of that folder.
void tie_to_folder_if_named(std::string_view output, Observer& observer);

/// An error cuts a line of a tool's output to this width.
inline constexpr std::size_t quoted_line_width = 160;
/// An error cuts text that it quotes within a sentence to this width.
inline constexpr std::size_t quoted_phrase_width = 100;

/// Runs a step in a work folder that lasts as long as this object.
class StepRun {
public:
    StepRun(const Builder& builder, const Tool& tool, MakeStep make);

    [[nodiscard]] const Output& output() const { return observed.output(); }
    [[nodiscard]] bool succeeded() const { return output().succeeded() && stamp_of(step.output).size > 0; }
    /// Gives what the tool printed for the user, without the path of the work folder.
    [[nodiscard]] std::string warnings() const { return replace_all(report.text, work_.path() + "/", ""); }
    /// Moves the output into the cache. An output that names the module's folder is tied to it.
    Blob publish(Observer& observer) const;
    /// Gives the first error with its source line. With `keep_log`, writes a log that can replay the step, or
    /// the step `replay` that it is a part of.
    [[nodiscard]] ErrorDetails failure(const std::string& action, bool keep_log, const MakeStep& replay = {}) const;

private:
    [[nodiscard]] std::string write_log(const MakeStep& make) const;
    [[nodiscard]] bool is_users(const Location& place) const;
    [[nodiscard]] Location shown(Location place) const;
    [[nodiscard]] ErrorDetails cause_of_failure() const;

    const Builder& builder_;
    MakeStep make_;
    Store store_;
    Work work_;

public:
    const Tool& tool;
    const Step step;
    const ObservedRun observed;
    const Report report;
};

} // namespace kbuild
