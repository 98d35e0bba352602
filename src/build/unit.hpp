// Compiling one source.
#pragma once

#include "build/step.hpp"

namespace kbuild {

/// For each of a plan's tools, the variables that reach it.
using Environments = std::map<Language, Environment>;
Environments environments_of(const Plan& plan, Observer& observer);

struct SourceCompile;

class UnitCompiler {
public:
    UnitCompiler(const Builder& builder, const Plan& plan, std::size_t index, std::size_t waiting,
                 const Environments& environments);

    /// Takes the object from the cache, or else compiles it. `evidence` receives all that the object depends on.
    BuildOutput build(Evidence& evidence) const;
    /// Gives an output that holds a failure if the compiler declines the job.
    [[nodiscard]] BuildOutput refusal(const Step& step) const;
    /// Gives the step that a clean build runs.
    [[nodiscard]] MakeStep maker() const;

    const Builder& builder;
    const Plan& plan;
    const std::size_t waiting; ///< How many of the plan's units have not been started, with this one.
    const Unit& unit;
    const Tool& tool;
    /// Its `work` is left to be filled in, and so is its `folder` if the source lies in the work folder.
    CompileJob job;

    [[nodiscard]] Step step_for(CompileJob filled, const std::string& work) const;

private:
    /// Gives `unit`, and those that the same step compiles with it.
    [[nodiscard]] std::span<const Unit> units() const;
    [[nodiscard]] bool uses_launcher() const { return !plan.launcher.empty() && tool.compiler->traits().launchable; }
    /// `run` failed. This throws its error, unless another compiler may succeed.
    CachedValue failure_of(const StepRun& run, const std::string& action, Observer& observer) const;
    [[nodiscard]] SourceCompile as_source_compile(Observer& observer) const;
    CachedValue compile(Observer& observer) const;
};

} // namespace kbuild
