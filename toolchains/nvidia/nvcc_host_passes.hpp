// nvcc's last pass has the host compiler compile the host's code together with the finished device code. These passes
// do the same in two steps, so that the slow one neither waits for the device code nor depends on it: the host's code
// is compiled to assembly, and the device code is put in as that is assembled.
#pragma once

#include "toolchains/passes.hpp"

namespace kbuild {

/// The files of nvcc's last pass, by the names that the passes know them by.
struct HostPassFiles {
    std::string preprocessed{};
    std::string main{};
    std::string stub{};
    std::string embedding{};       ///< It holds the device code.
    std::string empty_embedding{}; ///< It was made in the same way from no device code.
    std::string assembly{};
};

/// Gives the compile, without its files. It gives nothing if the command has a flag that may make its result depend on
/// line numbers, or on its being one step. `settings` are the host compiler's.
std::optional<HostCompile> host_compile_for(const Tool& host, const Settings& settings, const CompileJob& job,
                                            const Command& command);
/// Adds the files. Their names in the work folder start with `stem`.
HostCompile with_host_files(HostCompile compile, const HostPassFiles& names, const PassInputs& inputs,
                            const std::string& stem);
/// Gives the assembly with the device code in it. It gives nothing if the files are not as expected.
std::optional<std::string> whole_assembly(const HostPassFiles& names, const PassInputs& inputs);

} // namespace kbuild
