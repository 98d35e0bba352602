// Microsoft's cl, and clang-cl.
#include "toolchains/msvc/msvc.hpp"

#include "platform/pe.hpp"
#include "toolchains/flags/cpu.hpp"
#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

std::string standard_flag(const std::string& standard) {
    // cl has no mode older than C++14 or C11, and no name yet for the newest.
    if (has(Strings{"c++14", "c++17", "c++20", "c11", "c17"}, standard)) {
        return "/std:" + standard;
    }
    if (standard == "c++11") {
        return "/std:c++14";
    }
    if (standard == "c99") {
        return "/std:c11";
    }
    if (standard == "c23") {
        return "/std:clatest";
    }
    return "/std:c++latest";
}

const char* msvc_optimize_flag(Optimize optimize) {
    if (optimize == Optimize::speed) {
        return "/O2";
    }
    if (optimize == Optimize::size) {
        return "/O1";
    }
    return "/Od";
}

/// Gives the flags that differ between cl and clang-cl. Both are told to refuse an option that they do not know.
Strings msvc_driver_flags(const Tool& tool) {
    if (is_clang_cl(tool)) {
        return {"-Werror=unknown-argument", "-Qunused-arguments", "-fno-color-diagnostics", "/Brepro"};
    }
    Strings flags{"/Zc:preprocessor", "/diagnostics:column"};
    if (compare_versions(tool.version, "19.30") >= 0) {
        flags.emplace_back("/options:strict");
    }
    return flags;
}

/// Gives nothing if cl has no name for that processor.
std::optional<Strings> cpu_flags(const Tool& tool, const Target& target) {
    const bool native = target.cpu == "native";
    if (target.cpu.empty() || (native && target.arch != host::arch())) {
        return Strings{};
    }
    if (is_clang_cl(tool)) {
        Strings flags{"/clang:" + gnu_cpu_flag(target)};
        for (const std::string& feature : target.missing_features) {
            flags.push_back("/clang:-mno-" + feature);
        }
        return flags;
    }
    const auto offers = [&](const char* feature, const char* level) {
        if (native) {
            return target.arch == "x86_64" && !has(target.missing_features, feature);
        }
        return target.cpu == level;
    };
    if (offers("avx512f", "x86-64-v4")) {
        return Strings{"/arch:AVX512"};
    }
    if (offers("avx2", "x86-64-v3")) {
        return Strings{"/arch:AVX2"};
    }
    if (has(Strings{"native", "x86-64", "x86-64-v2"}, target.cpu)) {
        return Strings{};
    }
    return std::nullopt;
}

/// Off Windows, a path such as /opt/x.obj would be read as an option.
std::string as_input(const std::string& path) {
    if (path.starts_with('/') && !path.starts_with("//")) {
        return "/." + path;
    }
    return path;
}

/// Gives the file that the linker is to look for, from an item of `Usage::libs`.
std::string msvc_library_file(std::string library) {
    if (library.starts_with(':')) {
        library.erase(0, 1);
    }
    if (is_absolute(library) || library.ends_with(".lib")) {
        return library;
    }
    return library + ".lib";
}

Step import_library_step(const Tool& tool, const Target& target, const LinkJob& job) {
    const std::string output = job.work + "/import.lib";
    const char* machine = target.arch == "aarch64" ? "/machine:arm64" : "/machine:x64";
    const Strings argv{tool.facts.at("linker"),       "/lib",  "/nologo",
                       "/def:" + job.objects.front(), machine, "/out:" + output};
    return {.command = {.argv = argv, .folder = job.work, .environment = msvc_environment(tool)}, .output = output};
}

class Msvc final : public Compiler {
public:
    const Traits& traits() const override { return traits_; }

    std::vector<Step> probe(const Tool& candidate, const Target& /*target*/, const std::string& work) const override {
        return probe_msvc(candidate, work);
    }

    Recognition recognise(Tool& candidate, const std::vector<Output>& outputs) const override {
        return recognise_msvc(candidate, outputs);
    }

    LibraryFlags spell(const Usage& usage, const Target& /*target*/) const override {
        LibraryFlags flags;
        for (const Strings* folders : {&usage.include_dirs, &usage.system_include_dirs}) {
            for (const std::string& folder : *folders) {
                flags.compile.push_back("/I" + folder);
            }
        }
        for (const auto& [name, value] : usage.defines) {
            flags.compile.push_back("/D" + name + "=" + value);
        }
        append(flags.compile, raw_flags(usage.flags, "msvc"));
        for (const std::string& folder : usage.lib_dirs) {
            flags.link.push_back("/LIBPATH:" + folder);
        }
        for (const std::string& library : usage.libs) {
            flags.link.push_back(msvc_library_file(library));
        }
        append(flags.link, raw_flags(usage.link_flags, "msvc"));
        return flags;
    }

    Strings code_flags(const Tool& tool, const Settings& settings, Language language) const override {
        // /permissive- is what makes `or` and `and` keywords. M_PI and min(a, b) behave as they do elsewhere.
        Strings flags{crt_flag(settings), "/permissive-", "/utf-8", "/bigobj"};
        const EnvironmentFlags::Compile& environment = settings.usage.environment.of(language);
        append(flags, environment.flags);
        for (const std::string name : {"_USE_MATH_DEFINES", "NOMINMAX", "_CRT_SECURE_NO_WARNINGS"}) {
            if (!settings.usage.defines.contains(name)) {
                flags.push_back("/D" + name + "=");
            }
        }
        if (language != Language::c) {
            // With the usual /EHsc, an exception that leaves an extern "C" function would end the program.
            append(flags, {"/EHs", "/Zc:__cplusplus"});
        }
        append(flags, msvc_driver_flags(tool));
        if (language != Language::cuda) {
            flags.push_back(standard_flag(language == Language::c ? settings.c_standard : settings.standard));
        }
        flags.emplace_back(msvc_optimize_flag(settings.optimize));
        if (settings.debug) {
            flags.emplace_back("/Z7");
        }
        if (settings.fast_math) {
            flags.emplace_back("/fp:fast");
        }
        append(flags, cpu_flags(tool, settings.target).value_or(Strings{}));
        append(flags, spell(settings.usage, settings.target).compile);
        append(flags, spell({.include_dirs = environment.include_dirs}, settings.target).compile);
        if (settings.exact_math) {
            flags.emplace_back("/fp:precise"); // It comes last, so that it overrules any raw flag.
        }
        return flags;
    }

    Step compile(const Tool& tool, const Settings& settings, const CompileJob& job) const override {
        const std::string output = job.work + "/output.obj";
        Strings flags = code_flags(tool, settings, job.language);
        // /showIncludes is not used, since its words are translated.
        std::string dependencies;
        if (is_clang_cl(tool)) {
            dependencies = job.work + "/output.d";
            append(flags, {"/clang:-MD", "/clang:-MF" + dependencies, "/clang:-MToutput", "-Xclang", "-v"});
        } else {
            dependencies = job.work + "/output.json";
            append(flags, {"/sourceDependencies", dependencies});
        }
        // /Tc and /Tp keep a path that starts with a slash from being read as an option.
        const char* source_option = job.language == Language::c ? "/Tc" : "/Tp";
        append(flags, {"/c", "/Fo" + output, source_option + job.source});
        Step step = msvc_step(tool, flags, job.folder, job.work);
        step.output = output;
        step.side_outputs = {dependencies};
        if (!cpu_flags(tool, settings.target)) {
            step.declined = "cl knows no processor " + in_quotes(settings.target.cpu) +
                            "; set target.cpu to native, x86-64, x86-64-v2, x86-64-v3 or x86-64-v4";
        }
        return step;
    }

    /// A job that holds a .def file alone asks for the import library of the DLL that it describes.
    Step link(const Tool& tool, const Settings& settings, const LinkJob& job) const override {
        if (job.objects.size() == 1 && job.objects.front().ends_with(".def")) {
            return import_library_step(tool, settings.target, job);
        }
        const std::string output = job.work + "/module.dll";
        const std::string list = job.work + "/objects";
        std::map<std::string, std::string> files{{list, join(job.objects, "\n")}};
        Strings flags{"/LD", crt_flag(settings), "/Fe" + output,
                      as_input(add_run_path(settings.usage.runtime_dirs, settings.target, job.work, files))};
        if (is_clang_cl(tool)) {
            append(flags, {"-fuse-ld=lld", "-Qunused-arguments", "/link", "/VERBOSE", "/Brepro"});
        } else {
            append(flags, {"/link", "/VERBOSE:LIB"});
        }
        append(flags, settings.usage.environment.link_flags);
        append(flags, {"/INCREMENTAL:NO", "/MANIFEST:NO", "/DEF:" + list + ".def"});
        if (settings.debug) {
            flags.emplace_back("/DEBUG");
        }
        append(flags, job.objects);
        append(flags, spell(settings.usage, settings.target).link);
        append(flags, spell({.lib_dirs = settings.usage.environment.lib_dirs}, settings.target).link);

        // The linker cannot export plain extern "C" functions unasked, so the worker lists them first.
        Step step = msvc_step(tool, flags, job.folder, job.work);
        step.command.argv.insert(step.command.argv.begin(), {worker_program, "msvc", "link", list});
        step.files.merge(files);
        step.output = output;
        return step;
    }

    Report read(const Tool& tool, const Step& step, const Output& output) const override {
        const bool is_link = step.side_outputs.empty();
        if (is_link) {
            return read_msvc_link(tool, step, output);
        }
        return read_msvc_compile(tool, step, output);
    }

private:
    Traits traits_{.name = "msvc",
                   .dialect = "msvc",
                   .languages = {Language::c, Language::cxx},
                   .variables = {"CL", "_CL_", "INCLUDE", "EXTERNAL_INCLUDE", "LIB", "LINK", "_LINK_", "VCToolsVersion",
                                 "VCToolsInstallDir", "CCC_OVERRIDE_OPTIONS"},
                   .link_separator = "/link"};
};

} // namespace

Step msvc_step(const Tool& tool, const Strings& flags, const std::string& folder, const std::string& work) {
    Step step{.command = {.argv = {tool.program}, .folder = folder, .environment = msvc_environment(tool)}};
    append(step.command.argv, tool.arguments);
    step.command.argv.emplace_back("/nologo");
    // A wrapper that is a batch file takes only 8191 characters.
    constexpr std::size_t long_batch_command = 7000;
    if (join(flags, " ").size() < long_batch_command) {
        append(step.command.argv, flags);
    } else {
        step.files[work + "/arguments"] = msvc_response_file(flags);
        step.command.argv.push_back("@" + work + "/arguments");
    }
    return step;
}

std::string add_run_path(const Strings& folders, const Target& target, const std::string& work,
                         std::map<std::string, std::string>& files) {
    std::string path = work + "/run-path.obj";
    files.emplace(path, pe::run_path_object(folders, target.arch));
    return path;
}

std::shared_ptr<const Compiler> make_msvc() { return std::make_shared<Msvc>(); }

} // namespace kbuild
