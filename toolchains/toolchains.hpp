// What src/ may know of toolchains/, besides `bundled_compilers`.
#pragma once

#include <kbuild/compiler.hpp>

namespace kbuild {

/// Sorts GNU- or MSVC-style flags, as pkg-config or an old configuration file gives them, into fields.
/// `for_link` says where a flag belongs that is not recognised.
Usage sort_flags(const Strings& words, bool for_link);

/// Adds the libraries, raw flags and raw link flags of `more` after those of `usage`.
void merge_flags(Usage& usage, const Usage& more);

struct LinkedLibrary {
    std::string name{};         ///< In the form of `Usage::libs`.
    bool in_libs = false;       ///< It is one of `Usage::libs`, and not a raw flag.
    bool archives_only = false; ///< A flag before it rules out its shared form.
};
/// The libraries that `usage` links, in order.
std::vector<LinkedLibrary> linked_libraries(const Usage& usage);

/// Gives the libraries that LDFLAGS links, in order.
std::vector<LinkedLibrary> linked_by_environment(const EnvironmentFlags& environment);
/// Sorts the raw flags that `usage` has for the host's linker into fields.
Usage sort_host_link_flags(const Usage& usage);
/// Removes those flags, and keeps the link flags of other dialects.
void drop_host_link_flags(Usage& usage);
/// Says whether flags that are written as one text name a library.
bool names_a_library(const std::string& flags);

/// Gives the dialect that a Library's conditions are held against where there is no host compiler.
std::string default_dialect();
/// Says whether the tool's linker takes a DLL only through an import library.
bool needs_import_library(const Tool& tool);
/// One file may be two compilers, depending on the name that it is started by. Gives a word that tells them apart.
std::string driver_mode_of(const std::string& program_name);
/// Gives the command that makes clangd and clang-tidy read `source` as `tool` does, or nothing if they do not know its
/// language.
std::optional<Strings> editor_arguments(const Tool& tool, const Settings& settings, const std::string& source);

/// These give the help for a bad [toolchain.NAME] table and for a bad name of a Library, each with an example.
std::string help_for_toolchain_table();
std::string help_for_library_name();

using PlacePath = std::function<std::string(const std::string&)>;
/// What becomes of the paths in the environment's flags.
struct PathPlaces {
    PlacePath folder;
    PlacePath file; ///< For a file that the tool would search for, if it is not in the working folder.
};
/// These read the environment's flags for `tool`. They drop what kbuild's own settings decide.
EnvironmentFlags::Compile read_compile_flags(const Tool& tool, const Strings& words, const PathPlaces& places);
void read_link_flags(const Tool& tool, const Strings& words, const PathPlaces& places, EnvironmentFlags& flags);
/// For a probe, whose source is not written to anyone's choice of warnings.
void drop_warnings_as_errors(EnvironmentFlags& flags);

/// GPU architectures in any of their usual spellings: "sm_90", "compute_90", "9.0+PTX", "90-real", "Hopper".
/// Throws at `where` for an unknown one. "native" gives none, and "all" and "all-major" stay as they are.
std::vector<GpuTarget> parse_gpu_targets(const Strings& words, const Location& where);
/// Gives the newest architecture for which the targets hold machine code alone, or 0. Bundles are ranked by it.
long long newest_machine_code(const std::vector<GpuTarget>& targets);
/// Gives the settings under which `tool` can build a device module on a machine with no GPU.
Strings settings_for_any_gpu(const Tool& tool);
std::string help_for_gpu_targets();
std::string help_for_busy_gpu();
std::string cuda_driver_name();
/// Gives the back end whose devices a tool asks about if it opens this library. It is empty for any other library.
std::string backend_of_driver(std::string_view library);

/// The flags that the module, its Libraries, the profile and the environment give `tool` for a compile or a link.
Strings users_flags(const Tool& tool, const Settings& settings, bool for_link);
/// Gives the folders that these flags add to a search for headers or libraries.
Strings folders_in_flags(const Strings& words);
/// Gives the first flag, of these or of the variables that tools take flags from, that may name an input which a
/// dependency list leaves out. It is empty if there is none.
std::string first_unknown_flag(DialectFlags flags, const Environment& environment);
/// Says whether some of these options may have a compiler ask which processor it runs on.
bool names_this_processor(std::string_view options);
/// Says whether a program of the CUDA toolkit reads the clock whatever its input is.
bool reads_clock_unasked(const std::string& program);

/// The symbol versions that an ELF module needs from the library `name`, and that this copy of it lacks.
Strings missing_versions(std::string_view module, std::string_view name, std::string_view library);
/// What to do about a loader's message, or about a missing symbol version. It is empty if that is not known.
std::string help_for_loading(std::string_view problem);

/// The name of the file that holds the includes of a precompiled header, or of its survey.
inline constexpr const char* prefix_file_name = "kbuild-prefix.h";
/// In that file, a header beside the source is named by this and its path in the module's folder.
inline std::string own_header_prefix(const std::string& folder) { return folder + "/./"; }
/// Says whether a macro that these two words precede is one that a pragma has the compiler warn of.
inline bool marks_macro(std::string_view first, std::string_view second) {
    return first == "clang" && (second == "deprecated" || second == "final" || second == "restrict_expansion");
}
/// The source of a `Product::prefix_survey`.
std::string prefix_survey_text(const Strings& include_lines);
/// The source of a `Product::initializer_survey`.
std::string initializer_survey_text(const Strings& include_lines);

/// The worker's `nvrtc` task. Only the worker links it.
int run_nvrtc(const Strings& argv);

std::shared_ptr<const Compiler> make_gcc();
std::shared_ptr<const Compiler> make_clang();
std::shared_ptr<const Compiler> make_msvc();
std::shared_ptr<const Compiler> make_nvrtc();
std::shared_ptr<const Compiler> make_nvcc();

} // namespace kbuild
