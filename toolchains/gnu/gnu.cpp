#include "toolchains/gnu/gnu.hpp"

#include "platform/host.hpp"
#include "toolchains/flags/environment.hpp"
#include "toolchains/formats/elf.hpp"
#include "toolchains/gnu/clang_initializers.hpp"
#include "toolchains/gnu/link.hpp"
#include "toolchains/gnu/prefix.hpp"
#include "toolchains/msvc/msvc.hpp"
#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

/// `ccache` behind a wrapper script would return stale objects, and a translated message could not be read.
Environment quiet_environment() {
    return {{"LC_ALL", "C"},
            {"CCACHE_DISABLE", "1"},
            {"GCC_COLORS", ""},
            {"DEPENDENCIES_OUTPUT", ""},
            {"SUNPRO_DEPENDENCIES", ""}};
}

Step step_of(const Tool& tool, const Strings& flags, const std::string& folder, const std::string& work) {
    Step step{{{tool.program}, folder, quiet_environment()}};
    append(step.command.argv, tool.arguments);
    // Far under every system's limit on a command line.
    if (join(flags, " ").size() < 30000) {
        append(step.command.argv, flags);
    } else {
        step.files[work + "/arguments"] = gnu_response_file(spill_include_flags(flags, work, step));
        step.command.argv.push_back("@" + work + "/arguments");
    }
    return step;
}

std::string language_name(Language language) { return language == Language::c ? "c" : "c++"; }

constexpr const char* survey_name = "survey.i";
constexpr const char* initializers_name = "initializers.dia";

std::string output_name(const CompileJob& job, const std::string& precompiled_suffix) {
    switch (job.product) {
    case Product::precompiled_header:
        return "output" + precompiled_suffix;
    case Product::preprocessed:
        return job.language == Language::c ? "output.i" : "output.ii";
    case Product::prefix_survey:
        return survey_name;
    case Product::initializer_survey:
        return initializers_name;
    default:
        return "output.o";
    }
}

/// These say how far the compiler goes.
Strings stage_flags(Product product, const std::string& output) {
    switch (product) {
    case Product::preprocessed:
        return {"-E"};
    case Product::prefix_survey:
        return {"-E", "-dD"};
    case Product::initializer_survey: {
        Strings flags = initializer_survey_flags();
        append(flags, {"--serialize-diagnostics", output}); // A step succeeds only if it has an output.
        return flags;
    }
    default:
        return {"-c"};
    }
}

/// GCC names a profile, coverage notes and split debug information after its output, which lies in a folder that is
/// new each time and soon gone. These flags name them after the source, in the module's folder.
Strings side_file_flags(const Tool& tool, const Strings& flags, const CompileJob& job) {
    const auto has_side_file = [&](std::string_view start) { return any_starts_with(flags, start); };
    if (tool.family != "gcc" || leading_number(tool.version) < 11 || job.product != Product::object ||
        is_absolute(job.source) ||
        std::ranges::none_of(std::array{"-fprofile-", "-fbranch-prob", "--coverage", "-ftest-coverage", "-gsplit-dwarf",
                                        "-fstack-usage"},
                             has_side_file)) {
        return {};
    }
    const std::string name = replace_all(replace_all(job.source, "../", "up-"), "/", "-");
    return {"-dumpdir", "./", "-dumpbase", name, "-dumpbase-ext", suffix_of(name)};
}

PrecompilerTraits precompiler_traits(const Tool& tool, const Step& step) {
    std::string words = join(step.command.argv, "\n");
    for (const auto& [path, text] : step.files) {
        words += text;
    }
    const std::string prefix = own_header_prefix(step.command.folder);
    return {.own_prefix = prefix,
            .makes_names_absolute = tool.family == "clang",
            .keeps_diagnostic_pragmas = tool.family == "clang",
            .reorders_initializers = tool.family == "clang",
            .names_are_mapped = contains(replace_all(words, "-prefix-map=" + prefix, ""), "-prefix-map=")};
}

/// The command of the compiler proper, which -v shows indented.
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
    const std::string_view head = trim(command.substr(0, command.find(" -E ")));
    return head.starts_with('"') ? split_words(head).value_or(Strings{""}).front() : std::string(head);
}

} // namespace

GnuCompiler::GnuCompiler(std::string name, std::string precompiled_suffix) {
    traits_.name = std::move(name);
    traits_.dialect = "gnu";
    traits_.languages = {Language::c, Language::cxx};
    traits_.variables = {"GCC_EXEC_PREFIX",
                         "SOURCE_DATE_EPOCH",
                         "SDKROOT",
                         "MACOSX_DEPLOYMENT_TARGET",
                         "DEVELOPER_DIR",
                         "CCC_OVERRIDE_OPTIONS",
                         "GCC_COMPARE_DEBUG",
                         "LD_RUN_PATH",
                         "GNUTARGET",
                         "LDEMULATION",
                         "CONDA_BUILD_SYSROOT"};
    traits_.path_variables = {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH"};
    traits_.precompiled_suffix = std::move(precompiled_suffix);
    traits_.precompiles_by_path = true;
    traits_.rereads_prefix = true;
    traits_.launchable = true;
}

std::vector<Step> GnuCompiler::probe(const Tool& candidate, const Target& target, const std::string& work) const {
    Strings flags = cpu_flags(target);
    append(flags, {"-E", "-dM", "-v", "-x", language_name(candidate.language), "probe"});
    Step step = step_of(candidate, flags, work, work);
    step.files[work + "/probe"] =
        "#if defined(__cplusplus) && !__has_include(<cstddef>)\n#define KBUILD_LACKS cstddef\n"
        "#elif !__has_include(<stdio.h>)\n#define KBUILD_LACKS stdio.h\n#endif\n";
    return {step};
}

Recognition GnuCompiler::recognise(Tool& candidate, const std::vector<Output>& outputs) const {
    const Output& output = outputs.front();
    if (!output.succeeded()) {
        const bool no_backend = contains(output.err, "cc1") && contains(output.err, "cannot execute");
        return {contains(output.err, traits_.name + " version"), first_complaint(output.err),
                no_backend ? "install the rest of that compiler: for C++, the g++ package" : ""};
    }
    const Macros macros = parse_macros(output.out);
    candidate.version = version_of(macros);
    if (candidate.version.empty() || macros.contains("__NVCC__")) {
        return {};
    }
    if (const auto lack = macros.find("KBUILD_LACKS"); lack != macros.end()) {
        return {true, "it cannot find the standard header <" + lack->second + ">",
                lack->second == "cstddef" ? "install the C++ library's headers: libstdc++-dev, or libc++-dev"
                                          : "install the C library's headers: libc6-dev, or glibc-devel"};
    }
    candidate.os = macros.contains("_WIN32") ? "windows" : macros.contains("__APPLE__") ? "macos" : "linux";
    candidate.arch = macros.contains("__x86_64__") ? "x86_64" : macros.contains("__aarch64__") ? "aarch64" : "other";
    Report lists;
    take_search_lists(output.err, lists);
    candidate.include_dirs = lists.search_dirs;
    const std::string separator(1, host::list_separator());
    candidate.lib_dirs = split(line_after(output.err, "LIBRARY_PATH=").value_or(""), separator);
    const std::string driver = driver_of(output.err);
    candidate.facts["driver"] = driver;
    candidate.facts["macros"] = output.out;
    std::string& features = candidate.facts["features"] = " ";
    for (const host::CpuFeature& feature : host::cpu_features(candidate.arch)) {
        features += macros.contains(feature.macro) ? feature.name + " " : "";
    }
    // Every option that reached the compiler proper: those that a wrapper added, and what "native" stands for.
    for (const std::string& line : lines_of(output.err)) {
        if (line.starts_with("COLLECT_GCC_OPTIONS=") || contains(line, " -cc1 -triple")) {
            Strings words = split_words(line).value_or(Strings{line});
            std::erase_if(words, [](const std::string& word) { return contains(word, "compilation-dir"); });
            candidate.facts["options"] = join(words, " ");
        }
    }
    candidate.facts["machine"] = line_after(output.err, "Target: ").value_or("");

    const std::string command = backend_command(output.err);
    candidate.facts["native"] = join(native_flags(split(command, " ")), " ");
    const std::string backend = program_of(command);
    Strings tools = split(line_after(output.err, "COMPILER_PATH=").value_or(""), separator);
    if (const auto installed = line_after(output.err, "InstalledDir: ")) {
        append(tools, {*installed, parent_of(backend)});
    }
    if (const auto gcc = line_after(output.err, "Selected GCC installation: ")) {
        candidate.lib_dirs.push_back(*gcc);
        candidate.lib_dirs.push_back(*gcc + "/../../..");
    }
    Recognition result{true};
    result.parts = {
        {driver, {}, Part::Role::driver}, {backend}, {"libstdc++.so.6", candidate.lib_dirs, Part::Role::runtime}};
    for (const char* name : {"as", "ld", "collect2", "specs"}) {
        result.parts.push_back({name[0] == 's' ? name : program_file(name), tools,
                                name[1] == 's' || name[1] == 'd' ? Part::Role::program : Part::Role::file});
    }
    if (const auto file = line_after(output.err, "Configuration file: ")) {
        result.parts.push_back({*file});
    }
    // A newer GCC that is installed later brings Clang another C++ library.
    if (const auto gcc = line_after(output.err, "Selected GCC installation: ")) {
        result.parts.push_back({"*", {parent_of(*gcc)}, Part::Role::listing});
    }
    return result;
}

/// No option is left that a launcher would mistake, or that means something else on another machine.
Step GnuCompiler::portable_step(const Tool& tool, const Settings& settings, const CompileJob& job) const {
    Settings bare = settings;
    bare.usage = {.flags = settings.usage.flags};
    bare.usage.environment.c.flags = settings.usage.environment.c.flags;
    bare.usage.environment.cxx.flags = settings.usage.environment.cxx.flags;
    Strings flags = recording_flags(tool);
    const Strings native = settings.target.cpu == "native" ? cpu_flags(settings.target) : Strings{};
    for (const std::string& flag : code_flags(tool, bare, job.language)) {
        append(flags, has(native, flag)  ? split(tool.facts.at("native"), " ")
                      : flag == "-Wp,-v" ? Strings{}
                                         : Strings{flag});
    }
    const std::string output = job.work + "/output.o";
    append(flags, {"-c", as_operand(job.source), "-o", output});
    Step step = step_of(tool, flags, job.folder, job.work);
    step.output = output;
    step.side_outputs = {output};
    step.command.environment["ICECC_REMOTE_CPP"] = "0"; // Or icecream would have the text preprocessed again.
    return step;
}

Step GnuCompiler::compile(const Tool& tool, const Settings& settings, const CompileJob& job) const {
    if (job.product == Product::portable_object) {
        return portable_step(tool, settings, job);
    }
    const bool precompiling = job.product == Product::precompiled_header;
    const std::string output = job.work + "/" + output_name(job, traits_.precompiled_suffix);
    const std::string dependencies = job.work + "/output.d";
    Strings flags = code_flags(tool, ahead_of_cpath(settings, tool, job), job.language);
    append(flags, precompiling_flags(job));
    append(flags, side_file_flags(tool, flags, job));
    append(flags, {"-MD", "-MF", dependencies, "-MT", "output"});
    append(flags, stage_flags(job.product, output));
    append(flags,
           {"-x", language_name(job.language) + (precompiling ? "-header" : ""), as_operand(job.source), "-o", output});
    Step step = step_of(tool, flags, job.folder, job.work);
    step.output = output;
    step.side_outputs = {dependencies};
    if (!precompiling && job.product != Product::preprocessed) {
        step.side_outputs.push_back(output);
    }

    const std::string& standard = job.language == Language::c ? settings.c_standard : settings.standard;
    if (const int needed = first_version_with(standard); leading_number(tool.version) < needed) {
        step.declined = standard + " needs " + traits_.name + " " + std::to_string(needed) +
                        " or later; set compiler." + (job.language == Language::c ? "c" : "cxx") + " to a newer one";
    } else if (job.product == Product::initializer_survey && (tool.family != "clang" || job.language == Language::c)) {
        step.declined = "it keeps the order of initialisers";
    }
    return step;
}

Step GnuCompiler::link(const Tool& tool, const Settings& settings, const LinkJob& job) const {
    const std::string output = job.work + "/module" + shared_suffix(settings.target.os);
    Strings flags = gnu_module_flags(tool, settings, job);
    append(flags, {"-o", output});
    std::map<std::string, std::string> files;
    if (settings.target.os == "windows") {
        Strings folders = settings.usage.runtime_dirs;
        append(folders, {parent_of(tool.program)}); // MinGW's own DLLs lie here, or among its libraries.
        append(folders, tool.lib_dirs);
        flags.push_back(add_run_path(folders, settings.target, job.work, files));
    }
    Step step = step_of(tool, flags, job.folder, job.work);
    step.files.merge(files);
    step.output = output;
    step.side_outputs = {gnu_link_record(job.work)};
    return step;
}

Report GnuCompiler::read(const Tool& tool, const Step& step, const Output& output) const {
    Report report;
    if (step.side_outputs.front().ends_with(".d")) {
        report.text = output.out + take_search_lists(output.err, report);
        for (const auto& [path, bytes] : output.files) {
            if (path == step.output && name_of(path) == survey_name) {
                report.precompilable_lines = count_precompilable_lines(bytes, precompiler_traits(tool, step));
            } else if (path == step.output && name_of(path) == initializers_name) {
                report.precompilable_lines = count_lines_before_initializer(report.text);
            } else if (path == step.output) {
                report.needs_cxx_library = may_need_cxx_library(bytes);
            } else if (!report.search_dirs.empty()) {
                report.read = parse_make_dependencies(from_host_encoding(bytes));
            }
        }
        report.help = output.succeeded() ? "" : help_for_flags(report.text);
        report.precompiled_refused =
            !output.succeeded() &&
            (contains(report.text, "/blobs/") || contains(report.text, "PCH") ||
             contains(report.text, "precompiled header") || contains(report.text, "internal compiler error"));
    } else if (step.side_outputs.front() == step.output) {
        const std::string object = output.files.contains(step.output) ? output.files.at(step.output) : "";
        report.text = output.out + output.err;
        report.needs_cxx_library = may_need_cxx_library(object);
        // icecream tunes GCC's garbage collector, which changes no code.
        Strings words = split(producer_of(object), " ");
        std::erase_if(words, [](const std::string& word) { return word.starts_with("--param=ggc-"); });
        report.producer = join(words, " ");
    } else {
        read_gnu_link(tool, output, report);
    }
    report.diagnostics = parse_diagnostics(report.text);
    if (contains(report.text, "Killed signal") || contains(report.text, "command: Killed")) {
        report.help = "it may have run out of memory: try fewer jobs with -j";
    }
    return report;
}

} // namespace kbuild
