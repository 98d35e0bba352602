// A module with everything resolved: which tool builds each source, and with what settings.
#pragma once

#include "build/builder.hpp"
#include "model/request.hpp"

namespace kbuild {

struct Plan {
    std::string name{};
    Kind kind = Kind::shared;
    Settings settings{};
    std::vector<Unit> units{};
    std::map<Language, Tool> tools{};
    Language linker = Language::cxx; ///< The language whose tool links a shared module.
    LinkProduct product = LinkProduct::shared_module;
    Strings kernels{};
    bool precompile = false;
    Strings worth_precompiling{};              ///< See `Spec::precompile`.
    bool runs_passes = false;                  ///< See toolchains/passes.hpp.
    Strings launcher{};                        ///< `compiler.launcher`, with its program found.
    bool probing = false;                      ///< Its steps are detection: they are not announced, and leave no log.
    std::optional<Language> device_language{}; ///< The language of its device code, if it has any.
    bool is_last_resort = false;               ///< See `CompileJob::is_last_resort`.
    std::string handover_witness{};            ///< See `CompileJob::handover_witness`.
    std::map<std::string, std::string> exclusive_symbols{}; ///< Those of its Libraries. See `ResolvedLibrary`.

    /// Gives the compiler of its device code, or null.
    [[nodiscard]] const Tool* device_tool() const { return device_language ? &tools.at(*device_language) : nullptr; }
    /// Gives the compiler that the module is said to be built by.
    [[nodiscard]] const Tool& main_tool() const { return tools.at(device_language.value_or(linker)); }
};

/// What a compile or a link gave.
struct BuildOutput {
    Blob blob{};
    std::string warnings{};
    std::vector<KernelEntry> kernels{};
    bool needs_cxx_library = true;
    Strings reasons{}; ///< Why steps had to run.

    /// Set instead of `blob` when another compiler may succeed. See `Report`.
    std::string handover{};
    bool handover_repeats_error = false;
    std::string handover_witness{};
    std::optional<ErrorDetails> failure{};

    template <class Archive> void serialize(Archive& archive) {
        archive(warnings, kernels, needs_cxx_library, handover, handover_repeats_error, handover_witness, failure);
    }
};

/// Compiles what the cache lacks, and links.
BuildOutput run_plan(const Builder& builder, const Plan& plan, Observer& observer);
/// Gives the commands that a clean build would run, unless the compiler declines.
BuildOutput plan_commands(const Builder& builder, const Plan& plan, std::vector<Command>& commands);

/// Gives the folders that a variable such as PATH lists. They are made absolute, since steps run in another folder.
Strings folders_in_variable(const std::string& name, Observer& observer);
/// Gives the values of the variables that reach `tool`, with their folders made absolute.
Environment environment_of(const Tool& tool, Observer& observer);

} // namespace kbuild
