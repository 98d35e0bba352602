#include "toolchains/gnu/clangd.hpp"

#include "support/text.hpp"
#include "toolchains/gnu/gnu.hpp"
#include "toolchains/toolchains.hpp"

namespace kbuild {

Strings clangd_arguments(const Tool& tool, const Settings& settings, const std::string& source) {
    Strings words{tool.program};
    append(words, tool.arguments);
    if (tool.compiler->traits().dialect == "msvc") {
        append(words, tool.compiler->code_flags(tool, settings, tool.language));
        append(words, {"/c", "--", source});
        return words;
    }
    if (tool.language == Language::cuda) {
        words = {"clang++", "-xcuda", "--cuda-path=" + tool.root, "--no-cuda-version-check"};
    } else {
        words.emplace_back(tool.language == Language::c ? "-xc" : "-xc++");
        if (!tool.cpu.empty() && tool.arch == "x86_64") {
            words.push_back("-march=" + tool.cpu);
        }
    }
    words.push_back(gnu_standard_flag(settings, tool.language));
    append(words, make_clang()->spell(settings.usage, settings.target).compile);
    append(words, {"-c", source});
    return words;
}

} // namespace kbuild
