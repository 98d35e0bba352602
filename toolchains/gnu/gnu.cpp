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
    case Product::assembly:
        return "output.s";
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
    case Product::assembly:
        return {"-S"};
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

bool warns_of_unused_fields(const std::string& text) {
    bool warns = false;
    for (const std::string& word : split(text, "\n\"")) {
        if (word.starts_with("-W") && word.ends_with("unused-private-field")) {
            warns = word != "-Wno-unused-private-field";
        }
        warns =
            warns || has(Strings{"-Wall", "-Wmost", "-Wunused", "-Weverything", "-Werror=all", "-Werror=unused"}, word);
    }
    return warns;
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
            .misses_unused_fields = tool.family == "clang" && warns_of_unused_fields(words),
            .names_are_mapped = contains(replace_all(words, "-prefix-map=" + prefix, ""), "-prefix-map=")};
}

bool refuses_precompiled_header(const std::string& text) {
    return contains(text, "/blobs/") || contains(text, "PCH") || contains(text, "precompiled header") ||
           contains(text, "internal compiler error");
}

void read_gnu_compile(const Tool& tool, const Step& step, const Output& output, Report& report) {
    report.text = output.out + take_search_lists(output.err, report);
    for (const auto& [path, bytes] : output.files) {
        if (path == step.output && name_of(path) == survey_name) {
            read_prefix_survey(bytes, precompiler_traits(tool, step), report);
        } else if (path == step.output && name_of(path) == initializers_name) {
            report.precompilable_lines = count_lines_before_initializer(report.text);
            report.obstacle = "defines a variable with a constructor, which Clang might then run in another order";
        } else if (path == step.output) {
            report.needs_cxx_library = may_need_cxx_library(bytes);
        } else if (!report.search_dirs.empty()) {
            report.read = parse_make_dependencies(from_host_encoding(bytes));
        }
    }
    if (!output.succeeded()) {
        report.help = help_for_flags(report.text);
        report.precompiled_refused = refuses_precompiled_header(report.text);
    }
}

void read_portable_compile(const Step& step, const Output& output, Report& report) {
    std::string object;
    if (output.files.contains(step.output)) {
        object = output.files.at(step.output);
    }
    report.text = output.out + output.err;
    report.needs_cxx_library = may_need_cxx_library(object);
    // icecream tunes GCC's garbage collector, which changes no code.
    Strings words = split(producer_of(object), " ");
    std::erase_if(words, [](const std::string& word) { return word.starts_with("--param=ggc-"); });
    report.producer = join(words, " ");
}

} // namespace

std::string gnu_language_name(Language language) { return language == Language::c ? "c" : "c++"; }

Step gnu_step(const Tool& tool, const Strings& flags, const std::string& folder, const std::string& work) {
    Step step{.command = {.argv = {tool.program}, .folder = folder, .environment = quiet_environment()}};
    append(step.command.argv, tool.arguments);
    if (join(flags, " ").size() < long_command_bytes) {
        append(step.command.argv, flags);
    } else {
        step.files[work + "/arguments"] = gnu_response_file(spill_include_flags(flags, work, step));
        step.command.argv.push_back("@" + work + "/arguments");
    }
    return step;
}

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

/// No option is left that a launcher would mistake, or that means something else on another machine.
Step GnuCompiler::portable_step(const Tool& tool, const Settings& settings, const CompileJob& job) const {
    Settings bare = settings;
    bare.usage = {.flags = settings.usage.flags};
    bare.usage.environment.c.flags = settings.usage.environment.c.flags;
    bare.usage.environment.cxx.flags = settings.usage.environment.cxx.flags;
    Strings flags = recording_flags(tool);
    for (const std::string& flag : code_flags(tool, bare, job.language)) {
        if (settings.target.cpu == "native" && flag == gnu_cpu_flag(settings.target)) {
            append(flags, split(tool.facts.at("native"), " "));
        } else if (flag != "-Wp,-v") {
            flags.push_back(flag);
        }
    }
    const std::string output = job.work + "/output.o";
    append(flags, {"-c", as_operand(job.source), "-o", output});
    Step step = gnu_step(tool, flags, job.folder, job.work);
    step.output = output;
    step.side_outputs = {output};
    step.command.environment["ICECC_REMOTE_CPP"] = "0"; // Or icecream would have the text preprocessed again.
    return step;
}

std::string GnuCompiler::reason_to_decline(const Tool& tool, const Settings& settings, const CompileJob& job) const {
    const bool is_c = job.language == Language::c;
    const std::string& standard = is_c ? settings.c_standard : settings.standard;
    if (const int needed = first_version_with(standard); leading_number(tool.version) < needed) {
        const char* setting = is_c ? "compiler.c" : "compiler.cxx";
        return standard + " needs " + traits_.name + " " + std::to_string(needed) + " or later; set " + setting +
               " to a newer one";
    }
    if (job.product == Product::initializer_survey && (tool.family != "clang" || is_c)) {
        return "it keeps the order of initialisers";
    }
    return "";
}

Step GnuCompiler::compile(const Tool& tool, const Settings& settings, const CompileJob& job) const {
    if (job.product == Product::portable_object) {
        return portable_step(tool, settings, job);
    }
    const bool precompiling = job.product == Product::precompiled_header;
    const std::string output = job.work + "/" + output_name(job, traits_.precompiled_suffix);
    const std::string dependencies = job.work + "/output.d";
    Strings flags = job.first_flags;
    append(flags, code_flags(tool, ahead_of_cpath(settings, tool, job), job.language));
    append(flags, job.last_flags);
    append(flags, precompiling_flags(job));
    if (!job.after_precompiled.empty()) {
        append(flags, {"-include", job.after_precompiled});
    }
    append(flags, side_file_flags(tool, flags, job));
    append(flags, {"-MD", "-MF", dependencies, "-MT", "output"});
    append(flags, stage_flags(job.product, output));
    std::string language = gnu_language_name(job.language);
    if (precompiling) {
        language += "-header";
    }
    append(flags, {"-x", language, as_operand(job.source), "-o", output});
    Step step = gnu_step(tool, flags, job.folder, job.work);
    step.output = output;
    step.side_outputs = {dependencies};
    if (!precompiling && job.product != Product::preprocessed && job.product != Product::assembly) {
        step.side_outputs.push_back(output);
    }
    step.declined = reason_to_decline(tool, settings, job);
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
    Step step = gnu_step(tool, flags, job.folder, job.work);
    step.files.merge(files);
    prepare_large_link(tool, settings, job, step);
    step.output = output;
    step.side_outputs = {gnu_link_record(job.work)};
    return step;
}

Report GnuCompiler::read(const Tool& tool, const Step& step, const Output& output) const {
    Report report;
    // The first side output tells the three kinds of step apart.
    if (step.side_outputs.front().ends_with(".d")) {
        read_gnu_compile(tool, step, output, report);
    } else if (step.side_outputs.front() == step.output) {
        read_portable_compile(step, output, report);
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
