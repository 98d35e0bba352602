// Finding out what a GCC or a Clang is, from one run of its preprocessor under -v.
#include "platform/windows_text.hpp"
#include "toolchains/gnu/gnu.hpp"

namespace kbuild {
namespace {

using PredefinedMacros = std::map<std::string, std::string>;

std::string target_os_of(const PredefinedMacros& macros) {
    if (macros.contains("_WIN32")) {
        return "windows";
    }
    if (macros.contains("__APPLE__")) {
        return "macos";
    }
    return "linux";
}

std::string target_arch_of(const PredefinedMacros& macros) {
    if (macros.contains("__x86_64__")) {
        return "x86_64";
    }
    if (macros.contains("__aarch64__")) {
        return "aarch64";
    }
    return "other";
}

/// Gives the instruction sets that the compiler turns on, each with a space on both sides.
std::string enabled_features(const PredefinedMacros& macros, const std::string& arch) {
    std::string features = " ";
    for (const host::CpuFeature& feature : host::cpu_features(arch)) {
        if (macros.contains(feature.macro)) {
            features += feature.name + " ";
        }
    }
    return features;
}

/// Notes every option that reached the compiler proper: those that a wrapper added, and what "native" stands for.
void note_backend_options(const std::string& verbose, Tool& candidate) {
    for (const std::string& line : lines_of(verbose)) {
        if (line.starts_with("COLLECT_GCC_OPTIONS=") || contains(line, " -cc1 -triple")) {
            Strings words = split_words(line).value_or(Strings{line});
            std::erase_if(words, [](const std::string& word) { return contains(word, "compilation-dir"); });
            candidate.facts["options"] = join(words, " ");
        }
    }
}

/// Gives the command of the compiler proper, which -v shows indented.
std::string backend_command(const std::string& verbose) {
    for (const std::string& line : lines_of(verbose)) {
        if (line.starts_with(' ') && contains(line, " -E ")) {
            return line;
        }
    }
    return "";
}

std::string program_of(std::string_view command) {
    // GCC quotes a path only under -###, but its first option is always -E.
    const std::string_view head = trim(text_before(command, " -E "));
    if (head.starts_with('"')) {
        return split_words(head).value_or(Strings{""}).front();
    }
    return std::string(head);
}

Strings listed_folders(const std::string& verbose, std::string_view label) {
    return split(line_after(verbose, label).value_or(""), std::string(1, host::list_separator()));
}

/// Gives the folder of the GCC whose libraries Clang uses.
std::optional<std::string> selected_gcc(const std::string& verbose) {
    return line_after(verbose, "Selected GCC installation: ");
}

Strings library_folders(const std::string& verbose) {
    Strings folders = listed_folders(verbose, "LIBRARY_PATH=");
    if (const std::optional<std::string> gcc = selected_gcc(verbose)) {
        append(folders, {*gcc, *gcc + "/../../.."});
    }
    return folders;
}

/// Gives the files whose change makes this another compiler.
std::vector<Part> gnu_parts(const Tool& candidate, const std::string& verbose) {
    const std::string backend = program_of(backend_command(verbose));
    Strings tools = listed_folders(verbose, "COMPILER_PATH=");
    if (const auto installed = line_after(verbose, "InstalledDir: ")) {
        append(tools, {*installed, parent_of(backend)});
    }
    std::vector<Part> parts{
        {.name = candidate.facts.at("driver"), .role = Part::Role::driver},
        {.name = backend},
        {.name = "libstdc++.so.6", .folders = candidate.lib_dirs, .role = Part::Role::runtime},
        {.name = program_file("as"), .folders = tools, .role = Part::Role::program},
        {.name = program_file("ld"), .folders = tools, .role = Part::Role::program},
        {.name = program_file("collect2"), .folders = tools},
        {.name = "specs", .folders = tools},
    };
    if (const auto file = line_after(verbose, "Configuration file: ")) {
        parts.push_back({.name = *file});
    }
    // A newer GCC that is installed later brings Clang another C++ library.
    if (const std::optional<std::string> gcc = selected_gcc(verbose)) {
        parts.push_back({.name = "*", .folders = {parent_of(*gcc)}, .role = Part::Role::listing});
    }
    return parts;
}

Recognition diagnose_failed_probe(const std::string& family, const std::string& verbose) {
    Recognition result{.mine = contains(verbose, family + " version"), .rejection = first_complaint(verbose)};
    if (contains(verbose, "cc1") && contains(verbose, "cannot execute")) {
        result.help = "install the rest of that compiler: for C++, the g++ package";
    }
    return result;
}

Recognition diagnose_missing_header(const std::string& header) {
    const std::string problem = "it cannot find the standard header <" + header + ">";
    if (header == "cstddef") {
        return rejected(problem, "install the C++ library's headers: libstdc++-dev, or libc++-dev");
    }
    return rejected(problem, "install the C library's headers: libc6-dev, or glibc-devel");
}

} // namespace

std::vector<Step> GnuCompiler::probe(const Tool& candidate, const Target& target, const std::string& work) const {
    Strings flags = cpu_flags(target);
    append(flags, {"-E", "-dM", "-v", "-x", gnu_language_name(candidate.language), "probe"});
    Step step = gnu_step(candidate, flags, work, work);
    step.files[work + "/probe"] =
        "#if defined(__cplusplus) && !__has_include(<cstddef>)\n#define KBUILD_LACKS cstddef\n"
        "#elif !__has_include(<stdio.h>)\n#define KBUILD_LACKS stdio.h\n#endif\n";
    return {step};
}

Recognition GnuCompiler::recognise(Tool& candidate, const std::vector<Output>& outputs) const {
    const Output& output = outputs.front();
    const std::string& verbose = output.err;
    if (!output.succeeded()) {
        return diagnose_failed_probe(traits_.name, verbose);
    }
    const Macros macros = parse_macros(output.out);
    candidate.version = version_of(macros);
    if (candidate.version.empty() || macros.contains("__NVCC__")) {
        return {};
    }
    if (macros.contains("KBUILD_LACKS")) {
        return diagnose_missing_header(macros.at("KBUILD_LACKS"));
    }
    candidate.os = target_os_of(macros);
    candidate.arch = target_arch_of(macros);
    Report lists;
    take_search_lists(verbose, lists);
    candidate.include_dirs = lists.search_dirs;
    candidate.lib_dirs = library_folders(verbose);
    candidate.facts["driver"] = driver_of(verbose);
    candidate.facts["macros"] = output.out;
    candidate.facts["features"] = enabled_features(macros, candidate.arch);
    candidate.facts["machine"] = line_after(verbose, "Target: ").value_or("");
    candidate.facts["native"] = join(native_flags(split(backend_command(verbose), " ")), " ");
    note_backend_options(verbose, candidate);
    return {.mine = true, .parts = gnu_parts(candidate, verbose)};
}

} // namespace kbuild
