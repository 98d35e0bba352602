// What a cl or a clang-cl is, and the environment that it needs.
#include "toolchains/msvc/msvc.hpp"

namespace kbuild {
namespace {

constexpr const char* english_locale = "1033";

constexpr const char* probe_source = R"(#ifdef _MSC_VER
kbuild_msvc _MSC_FULL_VER
#endif
#ifdef __clang__
kbuild_clang __clang_major__ __clang_minor__ __clang_patchlevel__
#endif
#if defined(_M_ARM64)
kbuild_arch aarch64
#elif defined(_M_X64)
kbuild_arch x86_64
#endif
#ifdef __has_include
#if !__has_include(<stdio.h>)
kbuild_lacks 1
#endif
#endif
)";

/// A developer prompt for this very toolset is taken as it is. Paths come in variables, which have no code page.
/// PATH starts afresh, so that what is kept does not depend on who asked first. `cmd /u` writes UTF-16.
constexpr const char* capture_script = R"(@echo off
if "%VCToolsVersion% %VSCMD_ARG_TGT_ARCH%"=="%KBUILD_TOOLSET% %KBUILD_TARGET%" goto ask
set VSCMD_VER=
set VSINSTALLDIR=
set VCINSTALLDIR=
set VCToolsInstallDir=
set VCToolsVersion=
set VSCMD_SKIP_SENDTELEMETRY=1
set "VSCMD_START_DIR=%CD%"
set "PATH=%SystemRoot%\System32;%SystemRoot%;%SystemRoot%\System32\WindowsPowerShell\v1.0"
call "%KBUILD_VCVARS%" %KBUILD_ARCH% -vcvars_ver=%KBUILD_TOOLSET% 1>&2
cmd /d /u /c set >variables
:ask
"%KBUILD_CL%" /nologo /EP /Tcprobe.c
)";

/// What the path of a cl says of it. The path is STUDIO/VC/Tools/MSVC/VERSION/bin/HostHOST/TARGET/cl.exe.
struct Toolset {
    std::string vcvars;
    std::string version;
    std::string host;
    std::string target;
};

/// Gives vcvarsall's name for the architecture that a folder is named after.
std::string vcvars_arch(const std::string& folder) {
    if (upper(folder) == "X64") {
        return "x64";
    }
    if (upper(folder) == "ARM64") {
        return "arm64";
    }
    return "x86";
}

std::optional<Toolset> toolset_of(const std::string& program) {
    constexpr std::string_view toolsets = "/VC/TOOLS/MSVC/";
    constexpr std::string_view host_prefix = "HOST";
    const std::string path = with_slashes(program);
    const std::size_t at = upper(path).rfind(toolsets);
    if (at == std::string::npos) {
        return std::nullopt;
    }
    const Strings parts = split(path.substr(at + toolsets.size()), "/");
    if (parts.size() != 5 || !upper(parts[2]).starts_with(host_prefix) || upper(parts[4]) != "CL.EXE") {
        return std::nullopt;
    }
    return Toolset{.vcvars = path.substr(0, at) + "/VC/Auxiliary/Build/vcvarsall.bat",
                   .version = parts[0],
                   .host = vcvars_arch(parts[2].substr(host_prefix.size())),
                   .target = vcvars_arch(parts[3])};
}

/// Gives a step that runs vcvarsall, saves the variables that it set, and then runs the probe.
Step capture_step(const Tool& candidate, const Toolset& toolset, const std::string& work) {
    const auto native = [](const std::string& path) { return replace_all(path, "/", "\\"); };
    std::string arch = toolset.host;
    if (toolset.target != toolset.host) {
        arch += "_" + toolset.target;
    }
    const Environment environment{{"VSLANG", english_locale},
                                  {"KBUILD_CL", native(candidate.program)},
                                  {"KBUILD_VCVARS", native(toolset.vcvars)},
                                  {"KBUILD_TOOLSET", toolset.version},
                                  {"KBUILD_TARGET", toolset.target},
                                  {"KBUILD_ARCH", arch}};
    const std::string script = work + "/probe.bat";
    return {.command = {.argv = {script}, .folder = work, .environment = environment},
            .files = {{script, replace_all(capture_script, "\n", "\r\n")}},
            .side_outputs = {work + "/variables"}};
}

std::string from_utf16(const std::string& bytes) {
    std::u16string text;
    for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
        const auto low = static_cast<unsigned char>(bytes[at]);
        const auto high = static_cast<unsigned char>(bytes[at + 1]);
        text += static_cast<char16_t>(high << 8U | low);
    }
    const std::u8string converted = std::filesystem::path(text).u8string();
    return {converted.begin(), converted.end()};
}

/// Keeps three of the variables. The others may hold secrets.
void keep_captured(const Output& output, Tool& tool) {
    for (const auto& [path, bytes] : output.files) {
        for (const std::string& line : lines_of(from_utf16(bytes))) {
            const std::string name = upper(line.substr(0, line.find('=')));
            if (has(Strings{"INCLUDE", "LIB", "PATH"}, name) && name.size() < line.size()) {
                tool.facts["$" + name] = line.substr(name.size() + 1);
            }
        }
    }
}

/// Gives the folders in a variable, as vcvarsall set it or else as the environment has it.
Strings folders_in(const Tool& tool, const std::string& name, const std::string& ambient) {
    if (const auto captured = tool.facts.find("$" + name); captured != tool.facts.end()) {
        return split(with_slashes(captured->second), ";");
    }
    return split(with_slashes(line_after(ambient, name + "=").value_or("")), ";");
}

/// clang-cl finds Visual Studio by itself, and -### shows what it found: a compile, then a link.
void read_clang_plan(const std::string& text, Tool& tool, Recognition& result) {
    tool.include_dirs.clear();
    for (const std::string& line : lines_of(text)) {
        if (!line.starts_with(" \"")) {
            continue;
        }
        const Strings words = split_words(line).value_or(Strings{});
        for (std::size_t at = 1; at < words.size(); ++at) {
            if (words[at - 1] == "-internal-isystem") {
                tool.include_dirs.push_back(with_slashes(words[at]));
            }
            if (words[at].starts_with("-libpath:")) {
                tool.lib_dirs.push_back(with_slashes(std::string(*text_after(words[at], ":"))));
            }
        }
        if (has(words, "-cc1")) {
            result.parts.push_back({.name = with_slashes(words.front()), .role = Part::Role::driver});
        } else if (!words.empty()) {
            tool.facts["linker"] = program_file(with_slashes(words.front()));
        }
    }
}

} // namespace

Environment msvc_environment(const Tool& tool) {
    Environment environment{{"VSLANG", english_locale}, {"CCACHE_DISABLE", "1"}};
    for (const auto& [name, value] : tool.facts) {
        if (name.starts_with('$')) {
            environment[name.substr(1)] = value;
        }
    }
    return environment;
}

std::vector<Step> probe_msvc(const Tool& candidate, const std::string& work) {
    const Step variables{.command = {.argv = {worker_program, "msvc", "variables", "INCLUDE", "LIB"}, .folder = work}};
    if (const std::optional<Toolset> toolset = toolset_of(candidate.program)) {
        Step capture = capture_step(candidate, *toolset, work);
        capture.files[work + "/probe.c"] = probe_source;
        return {capture, variables};
    }
    Step preprocess = msvc_step(candidate, {"/EP", "/Tcprobe.c"}, work, work);
    preprocess.files[work + "/probe.c"] = probe_source;
    Step plan = msvc_step(candidate, {"-###", "/LD", "-fuse-ld=lld", "/Tcplan.c"}, work, work);
    plan.files[work + "/plan.c"] = "";
    return {preprocess, variables, plan};
}

Recognition recognise_msvc(Tool& candidate, const std::vector<Output>& outputs) {
    const std::string& text = outputs.front().out;
    const std::optional<Toolset> toolset = toolset_of(candidate.program);
    // _MSC_FULL_VER is 194134120 for version 19.41.34120.
    const std::string full = line_after(text, "kbuild_msvc ").value_or("");
    if (full.size() < 5) {
        if (toolset) {
            return rejected(first_complaint(outputs.front().err), "repair that Visual Studio");
        }
        return {};
    }
    candidate.version = full.substr(0, 2) + "." + full.substr(2, 2) + "." + full.substr(4);
    candidate.os = "windows";
    candidate.arch = line_after(text, "kbuild_arch ").value_or("");
    if (candidate.arch.empty()) {
        return rejected("it builds 32-bit code", "use the x64 Native Tools prompt, or no developer prompt at all");
    }
    if (line_after(text, "kbuild_lacks ")) {
        const std::string problem = "it cannot find the standard header <stdio.h>";
        if (toolset) {
            return rejected(problem, "install a Windows SDK with the Visual Studio Installer");
        }
        return rejected(
            problem, "install Visual Studio's C++ tools and a Windows SDK, or list their folders in INCLUDE and LIB");
    }
    keep_captured(outputs.front(), candidate);
    candidate.include_dirs = folders_in(candidate, "INCLUDE", outputs[1].out);

    Recognition result{.mine = true};
    const std::string folder = parent_of(candidate.program);
    if (const auto clang = line_after(text, "kbuild_clang ")) {
        candidate.facts["clang"] = join(split(*clang, " "), ".");
        candidate.version = candidate.facts["clang"] + " (clang-cl)";
        read_clang_plan(outputs.back().err, candidate, result);
        if (!is_absolute(candidate.facts["linker"])) {
            return rejected("it has no lld-link", "install lld");
        }
    } else if (compare_versions(candidate.version, "19.28") < 0) {
        return rejected("it is version " + candidate.version + ", and 19.28 is needed",
                        "install Visual Studio 2019 version 16.8 or later");
    } else {
        candidate.facts["linker"] = path_in(folder, "link" + suffix_of(candidate.program));
        result.parts = {{"c1.dll", {folder}}, {"c1xx.dll", {folder}}, {"c2.dll", {folder}}};
    }
    append(candidate.lib_dirs, folders_in(candidate, "LIB", outputs[1].out));
    result.parts.push_back({candidate.facts["linker"]});
    if (toolset) {
        result.parts.push_back({toolset->vcvars});
    }
    // The newest Windows SDK is the one that gets used, so another that comes or goes calls for a new look.
    for (const std::string& include : candidate.include_dirs) {
        if (name_of(include) == "ucrt") {
            result.parts.push_back(
                {.name = "*", .folders = {parent_of(parent_of(include))}, .role = Part::Role::listing});
        }
    }
    return result;
}

} // namespace kbuild
