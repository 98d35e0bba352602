// How GCC and Clang spell settings.
#include "toolchains/flags/environment.hpp"
#include "toolchains/gnu/gnu.hpp"
#include "toolchains/gnu/link.hpp"

namespace kbuild {
namespace {

const char* gnu_optimize_flag(Optimize optimize) {
    if (optimize == Optimize::speed) {
        return "-O3";
    }
    if (optimize == Optimize::size) {
        return "-Os";
    }
    return "-O0";
}

} // namespace

std::string gnu_standard_flag(const Settings& settings, Language language) {
    if (language != Language::c) {
        return "-std=" + settings.standard;
    }
    // "c11" becomes "gnu11", without which POSIX and M_PI are hidden. C++ compilers define _GNU_SOURCE anyway.
    return "-std=gnu" + settings.c_standard.substr(1);
}

Strings GnuCompiler::cpu_flags(const Target& target) {
    if (target.cpu.empty()) {
        return {};
    }
    return {gnu_cpu_flag(target)};
}

LibraryFlags GnuCompiler::spell(const Usage& usage, const Target& target) const {
    LibraryFlags flags;
    for (const std::string& folder : usage.include_dirs) {
        flags.compile.push_back("-I" + as_operand(folder));
    }
    for (const std::string& folder : usage.system_include_dirs) {
        append(flags.compile, {"-isystem", as_operand(folder)});
    }
    for (const auto& [name, value] : usage.defines) {
        flags.compile.push_back("-D" + name + "=" + value);
    }
    append(flags.compile, raw_flags(usage.flags, "gnu"));
    flags.link = gnu_library_flags(usage, target);
    return flags;
}

Strings GnuCompiler::code_flags(const Tool& tool, const Settings& settings, Language language) const {
    Strings flags = gnu_environment_flags(settings, language);
    append(flags, own_flags(tool, language));
    if (language != Language::cuda) {
        flags.push_back(gnu_standard_flag(settings, language));
    }
    flags.emplace_back(gnu_optimize_flag(settings.optimize));
    if (settings.debug) {
        flags.emplace_back("-g");
    }
    if (settings.fast_math) {
        flags.emplace_back("-ffast-math");
    }
    if (settings.target.os != "windows") {
        flags.emplace_back("-fPIC");
    }
    if (settings.target.os == "linux") {
        flags.emplace_back("-fno-semantic-interposition");
    }
    append(flags, cpu_flags(settings.target));
    for (const std::string& feature : settings.target.missing_features) {
        if (contains(tool.facts.at("features"), " " + feature + " ")) {
            flags.push_back("-mno-" + feature);
        }
    }
    // This prints the include path, which is evidence where the compiler cannot be observed.
    append(flags, {"-Wp,-v", "-fdiagnostics-color=never"});
    append(flags, spell(settings.usage, settings.target).compile);
    append(flags, gnu_environment_folders(settings, language));
    if (settings.exact_math) {
        flags.emplace_back("-fno-fast-math"); // It comes last, so that it overrules any raw flag.
    }
    return flags;
}

} // namespace kbuild
