// How GCC and Clang spell settings.
#include "toolchains/flags/environment.hpp"
#include "toolchains/gnu/gnu.hpp"
#include "toolchains/gnu/link.hpp"

namespace kbuild {

Strings GnuCompiler::cpu_flags(const Target& target) {
    if (target.cpu.empty()) {
        return {};
    }
    const bool names_core = target.arch == "aarch64" && !target.cpu.starts_with("armv");
    return {(names_core ? "-mcpu=" : "-march=") + target.cpu};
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
        // C takes the GNU dialect, without which POSIX and M_PI are hidden. C++ compilers define _GNU_SOURCE anyway.
        const std::string& c = settings.c_standard;
        flags.push_back("-std=" + (language == Language::c ? "gnu" + c.substr(1) : settings.standard));
    }
    flags.emplace_back(settings.optimize == Optimize::speed  ? "-O3"
                       : settings.optimize == Optimize::size ? "-Os"
                                                             : "-O0");
    append(flags, settings.debug ? Strings{"-g"} : Strings{});
    append(flags, settings.fast_math ? Strings{"-ffast-math"} : Strings{});
    append(flags, settings.target.os == "windows" ? Strings{} : Strings{"-fPIC"});
    append(flags, settings.target.os == "linux" ? Strings{"-fno-semantic-interposition"} : Strings{});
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
    append(flags, settings.exact_math ? Strings{"-fno-fast-math"} : Strings{});
    return flags;
}

} // namespace kbuild
