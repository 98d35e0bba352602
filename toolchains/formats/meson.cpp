// A profile as a Meson machine file.
#include "toolchains/formats/exported_profile.hpp"
#include "toolchains/formats/portable.hpp"

namespace kbuild {
namespace {

[[noreturn]] void refuse_for_meson(const std::string& word) {
    throw Error(Fault::usage, "a Meson machine file cannot hold " + in_quotes(word),
                "write it without a line break, and with no single quote at its end or just before a backslash");
}

/// A machine file has no escapes. Only the long form of a string holds a quote, and only the short one a backslash.
std::string meson_string(const std::string& given) {
    std::string word = given;
    if (given.ends_with('\'')) {
        word = with_trailing_space(given).value_or(given);
    }
    if (word.ends_with('\'') || contains(word, "'\\") || contains(word, "'''") || contains(word, "\n")) {
        refuse_for_meson(given);
    }
    Strings pieces;
    for (std::size_t at = 0; at < word.size();) {
        const bool quoted = word[at] == '\'';
        const std::size_t end = std::min(word.find(quoted ? '\\' : '\'', at), word.size());
        const std::string marks = quoted ? "'''" : "'";
        pieces.push_back(marks + word.substr(at, end - at) + marks);
        at = end;
    }
    if (pieces.empty()) {
        return "''";
    }
    return join(pieces, " + ");
}

std::string meson_list(Strings words) {
    std::ranges::transform(words, words.begin(), meson_string);
    return "[" + join(words, ", ") + "]";
}

std::string meson_entry(const std::string& key, const Strings& words) {
    if (words.empty()) {
        return "";
    }
    return key + " = " + meson_list(words) + "\n";
}

std::string host_machine(const Target& target) {
    return "\n[host_machine]\nsystem = '" + (target.os == "macos" ? "darwin" : target.os) + "'\ncpu_family = '" +
           target.arch + "'\ncpu = '" + target.arch + "'\nendian = 'little'\n";
}

} // namespace

std::string meson_file(const ExportedProfile& profile) {
    std::string binaries;
    std::string options;
    for (const auto& [language, exported] : profile.languages) {
        const std::string& name = exported.meson_name;
        binaries += meson_entry(name, exported.command);
        options += meson_entry(name + "_args", exported.flags) + meson_entry(name + "_link_args", exported.link_flags);
    }
    Strings packages;
    for (const std::string& root : profile.roots) {
        append(packages, {root + "/lib/pkgconfig", root + "/lib64/pkgconfig"});
    }
    options += meson_entry("cmake_prefix_path", profile.roots) + meson_entry("pkg_config_path", packages);
    if (profile.gpu_compiler && !profile.gpu_compiler->host.empty()) {
        options += "cuda_ccbindir = " + meson_string(profile.gpu_compiler->host.front().program) + "\n";
    }
    std::string properties;
    for (const auto& [name, flags] : profile.libraries) {
        properties += "kbuild_" + name + "_cflags = " + meson_list(flags.compile) + "\n";
        properties += "kbuild_" + name + "_libs = " + meson_list(flags.link) + "\n";
    }
    const std::string option = profile.crosses() ? "--cross-file" : "--native-file";
    std::string text = "# Written by `kbuild profile export`. Use it with meson setup " + option + " FILE.\n";
    text += "[binaries]\n" + binaries + "\n[built-in options]\n" + options + "\n[properties]\n" + properties;
    if (profile.crosses()) {
        text += host_machine(profile.target);
    }
    return text;
}

} // namespace kbuild
