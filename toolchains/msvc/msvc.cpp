// Microsoft's cl, and clang-cl.
#include "toolchains/msvc/msvc.hpp"

#include "platform/pe.hpp"
#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

std::string standard_flag(const std::string& standard) {
    // cl has no mode older than C++14 or C11, and no name yet for the newest.
    if (has(Strings{"c++14", "c++17", "c++20", "c11", "c17"}, standard)) {
        return "/std:" + standard;
    }
    return standard == "c++11" ? "/std:c++14"
           : standard == "c99" ? "/std:c11"
           : standard == "c23" ? "/std:clatest"
                               : "/std:c++latest";
}

/// Nothing if cl has no name for that processor.
std::optional<Strings> cpu_flags(const Tool& tool, const Target& target) {
    const bool native = target.cpu == "native";
    if (target.cpu.empty() || (native && target.arch != host::arch())) {
        return Strings{};
    }
    if (is_clang_cl(tool)) {
        const bool names_core = target.arch == "aarch64" && !target.cpu.starts_with("armv");
        Strings flags{(names_core ? "/clang:-mcpu=" : "/clang:-march=") + target.cpu};
        for (const std::string& feature : target.missing_features) {
            flags.push_back("/clang:-mno-" + feature);
        }
        return flags;
    }
    const auto offers = [&](const char* feature, const char* level) {
        return native ? target.arch == "x86_64" && !has(target.missing_features, feature) : target.cpu == level;
    };
    if (offers("avx512f", "x86-64-v4") || offers("avx2", "x86-64-v3")) {
        return Strings{offers("avx512f", "x86-64-v4") ? "/arch:AVX512" : "/arch:AVX2"};
    }
    return has(Strings{"native", "x86-64", "x86-64-v2"}, target.cpu) ? std::optional(Strings{}) : std::nullopt;
}

/// Off Windows, a path such as /opt/x.obj would be read as an option.
std::string as_input(const std::string& path) { return path.starts_with('/') && path[1] != '/' ? "/." + path : path; }

Step import_library_step(const Tool& tool, const Target& target, const LinkJob& job) {
    const std::string output = job.work + "/import.lib";
    return {.command = {{tool.facts.at("linker"), "/lib", "/nologo", "/def:" + job.objects.front(),
                         target.arch == "aarch64" ? "/machine:arm64" : "/machine:x64", "/out:" + output},
                        job.work,
                        msvc_environment(tool)},
            .output = output};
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
        for (const std::string& given : usage.libs) {
            const std::string library = given.substr(given.starts_with(':') ? 1 : 0);
            flags.link.push_back(is_absolute(library) || library.ends_with(".lib") ? library : library + ".lib");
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
            append(flags, settings.usage.defines.contains(name) ? Strings{} : Strings{"/D" + name + "="});
        }
        // /EHs, since with /EHsc an exception that leaves an extern "C" function ends the program.
        append(flags, language == Language::c ? Strings{} : Strings{"/EHs", "/Zc:__cplusplus"});
        if (is_clang_cl(tool)) {
            append(flags, {"-Werror=unknown-argument", "-Qunused-arguments", "-fno-color-diagnostics", "/Brepro"});
        } else {
            append(flags, {"/Zc:preprocessor", "/diagnostics:column"});
            append(flags, compare_versions(tool.version, "19.30") >= 0 ? Strings{"/options:strict"} : Strings{});
        }
        if (language != Language::cuda) {
            flags.push_back(standard_flag(language == Language::c ? settings.c_standard : settings.standard));
        }
        flags.emplace_back(settings.optimize == Optimize::speed  ? "/O2"
                           : settings.optimize == Optimize::size ? "/O1"
                                                                 : "/Od");
        append(flags, settings.debug ? Strings{"/Z7"} : Strings{});
        append(flags, settings.fast_math ? Strings{"/fp:fast"} : Strings{});
        append(flags, cpu_flags(tool, settings.target).value_or(Strings{}));
        append(flags, spell(settings.usage, settings.target).compile);
        append(flags, spell({.include_dirs = environment.include_dirs}, settings.target).compile);
        append(flags, settings.exact_math ? Strings{"/fp:precise"} : Strings{});
        return flags;
    }

    Step compile(const Tool& tool, const Settings& settings, const CompileJob& job) const override {
        const std::string output = job.work + "/output.obj";
        const std::string dependencies = job.work + (is_clang_cl(tool) ? "/output.d" : "/output.json");
        Strings flags = code_flags(tool, settings, job.language);
        // Neither list is translated, as /showIncludes is.
        append(flags, is_clang_cl(tool)
                          ? Strings{"/clang:-MD", "/clang:-MF" + dependencies, "/clang:-MToutput", "-Xclang", "-v"}
                          : Strings{"/sourceDependencies", dependencies});
        // /Tc and /Tp keep a path that starts with a slash from being read as an option.
        append(flags, {"/c", "/Fo" + output, (job.language == Language::c ? "/Tc" : "/Tp") + job.source});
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
        append(flags, is_clang_cl(tool) ? Strings{"-fuse-ld=lld", "-Qunused-arguments", "/link", "/VERBOSE", "/Brepro"}
                                        : Strings{"/link", "/VERBOSE:LIB"});
        append(flags, settings.usage.environment.link_flags);
        append(flags, {"/INCREMENTAL:NO", "/MANIFEST:NO", "/DEF:" + list + ".def"});
        append(flags, settings.debug ? Strings{"/DEBUG"} : Strings{});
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
        return step.side_outputs.empty() ? read_msvc_link(tool, step, output) : read_msvc_compile(tool, step, output);
    }

private:
    Traits traits_{.name = "msvc",
                   .dialect = "msvc",
                   .languages = {Language::c, Language::cxx},
                   .variables = {"CL", "_CL_", "INCLUDE", "EXTERNAL_INCLUDE", "LIB", "LINK", "_LINK_", "VCToolsVersion",
                                 "VCToolsInstallDir", "CCC_OVERRIDE_OPTIONS"}};
};

} // namespace

Step msvc_step(const Tool& tool, const Strings& flags, const std::string& folder, const std::string& work) {
    Step step{{{tool.program}, folder, msvc_environment(tool)}};
    append(step.command.argv, tool.arguments);
    step.command.argv.emplace_back("/nologo");
    // A wrapper that is a batch file takes 8191 characters.
    if (join(flags, " ").size() < 7000) {
        append(step.command.argv, flags);
    } else {
        step.files[work + "/arguments"] = msvc_response_file(flags);
        step.command.argv.push_back("@" + work + "/arguments");
    }
    return step;
}

std::string add_run_path(const Strings& folders, const Target& target, const std::string& work,
                         std::map<std::string, std::string>& files) {
    return files.emplace(work + "/run-path.obj", pe::run_path_object(folders, target.arch)).first->first;
}

std::shared_ptr<const Compiler> make_msvc() { return std::make_shared<Msvc>(); }

} // namespace kbuild
