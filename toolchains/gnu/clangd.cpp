// Commands for clangd and clang-tidy, which reject another compiler's own flags and cannot see into nvcc's.
#include "support/text.hpp"
#include "toolchains/flags/environment.hpp"
#include "toolchains/gnu/gnu.hpp"
#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

/// Spells the build's own flags, with the environment's flags where a compile has them.
Strings clangd_code_flags(const Settings& settings, Language language) {
    Usage usage = settings.usage;
    Strings raw = gnu_environment_flags(settings, language);
    append(raw, usage.flags["gnu"]);
    append(raw, gnu_environment_folders(settings, language));
    usage.flags["gnu"] = std::move(raw);

    Strings flags{gnu_standard_flag(settings, language)};
    append(flags, make_clang()->spell(usage, settings.target).compile);
    return flags;
}

Strings clangd_for_host(const Tool& tool, const Settings& settings) {
    Strings words{tool.program};
    append(words, tool.arguments);
    if (tool.compiler->traits().dialect == "msvc") {
        append(words, tool.compiler->code_flags(tool, settings, tool.language));
        append(words, {"/c", "--"});
        return words;
    }
    words.push_back("-x" + gnu_language_name(tool.language));
    if (!tool.cpu.empty() && tool.arch == "x86_64") {
        words.push_back("-march=" + tool.cpu);
    }
    append(words, clangd_code_flags(settings, tool.language));
    words.emplace_back("-c");
    return words;
}

Strings clangd_for_cuda(const Tool& tool, const Settings& settings) {
    Strings words{"clang++", "-xcuda", "--cuda-path=" + tool.root, "--no-cuda-version-check"};
    append(words, clangd_code_flags(settings, tool.language));
    words.emplace_back("-c");
    return words;
}

/// Neither the C++ standard nor the host compiler's flags reach OpenCL C. Clang takes OpenCL's own build options.
Strings clangd_for_opencl(const Tool& tool, const Settings& settings) {
    const Usage& usage = settings.usage;
    const Usage common{
        .include_dirs = usage.include_dirs, .system_include_dirs = usage.system_include_dirs, .defines = usage.defines};
    Strings words{"clang", "-xcl"};
    append(words, make_clang()->spell(common, settings.target).compile);
    if (const auto own = usage.flags.find(tool.compiler->traits().dialect); own != usage.flags.end()) {
        append(words, own->second);
    }
    words.emplace_back("-c");
    return words;
}

} // namespace

std::optional<Strings> editor_arguments(const Tool& tool, const Settings& settings, const std::string& source) {
    Strings words;
    switch (tool.language) {
    case Language::c:
    case Language::cxx:
        words = clangd_for_host(tool, settings);
        break;
    case Language::cuda:
        words = clangd_for_cuda(tool, settings);
        break;
    case Language::opencl:
        words = clangd_for_opencl(tool, settings);
        break;
    default:
        return std::nullopt;
    }
    words.push_back(source);
    return words;
}

} // namespace kbuild
