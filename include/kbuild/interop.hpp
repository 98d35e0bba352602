// Working with other tools: editors, build systems, older configuration files and job launchers.
#pragma once

#include <kbuild/compiler.hpp>

namespace kbuild {

/// An entry of compile_commands.json.
struct EditorCommand {
    std::string file{};
    Command command{};
};

/// One for each source on disk, and for the check. They are spelled for Clang-based tools, whatever builds the module.
/// A source in a language that Clang does not know is left out.
KBUILD_API std::vector<EditorCommand> editor_commands(const Session& session, const Spec& spec);

enum class BuildSystem { cmake, meson };

/// The compilers, flags and Libraries in force, as a CMake toolchain file or a Meson machine file.
KBUILD_API std::string export_profile(const Session& session, BuildSystem system);

struct ImportedProfile {
    std::string text{};
    Strings notes{}; ///< What was left out, and why.
};

/// `Session::describe_machine`, with the settings of a .theanorc, a .pytensorrc or a NumPy site.cfg.
/// Each is tried, and one that does not work on this machine is written as a comment.
KBUILD_API ImportedProfile import_profile(const Session& session, const std::filesystem::path& file);
/// The first such file in the places where those tools look. Empty if there is none.
KBUILD_API std::filesystem::path find_importable(const Session& session);

/// This process's place in a job that mpirun or srun started.
struct Rank {
    std::string host{};
    long long index = -1; ///< -1 outside such a job.
    long long count = 0;  ///< 0 where the launcher does not say.
};
KBUILD_API Rank this_rank();

/// Such as "580.65.06, CUDA 13.0". Empty where there is no driver.
KBUILD_API std::string describe_driver(const Session& session);
/// A GPU's PCI address, which unlike its index is the same for every process on the host. Empty if it is not known.
KBUILD_API std::string gpu_address(const Session& session, int index);

} // namespace kbuild
