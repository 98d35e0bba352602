// NVRTC, as a command: the worker's `nvrtc` task opens the library and compiles.
#include "toolchains/nvidia/nvrtc.hpp"

#include "toolchains/nvidia/device_code.hpp"
#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

/// nvcc's flags in the form that NVRTC takes: a value joined to its option, and no host compiler.
Strings translated(const Strings& words) {
    Strings flags;
    for (std::size_t at = 0; at < words.size(); ++at) {
        const std::string& word = words[at];
        const bool valued = at + 1 < words.size() && (!words[at + 1].starts_with('-') || word == "-Xptxas");
        const std::string flag = valued ? word + (word.size() == 2 ? "" : "=") + words[++at] : word;
        // NVRTC always optimises, and takes constexpr functions and lambdas in device code.
        if (!flag.starts_with("-ccbin") && !flag.starts_with("--compiler-bindir") &&
            !has(Strings{"-O2", "-O3", "--expt-relaxed-constexpr", "-expt-relaxed-constexpr", "--extended-lambda",
                         "--expt-extended-lambda"},
                 flag)) {
            flags.push_back(flag);
        }
    }
    return flags;
}

std::string variable(const CompileJob& job, const std::string& name) {
    const auto found = job.environment.find(name);
    return found == job.environment.end() ? "" : found->second;
}

/// The raw nvcc flags of a variable such as NVCC_APPEND_FLAGS.
Strings words_of(const CompileJob& job, const std::string& name) {
    return split_words(variable(job, name)).value_or(Strings{});
}

/// The raw nvcc flags from all their sources.
Strings all_raw_flags(const Settings& settings, const CompileJob& job) {
    Strings words = words_of(job, "NVCC_PREPEND_FLAGS");
    append(words, raw_flags(settings.usage.flags, "nvcc"));
    append(words, words_of(job, "NVCC_APPEND_FLAGS"));
    return words;
}

/// Whether a flag of the host compiler changes what nvcc's preprocessor gives, in a way that the survey cannot see.
bool changes_device_code(const std::string& gnu_flag) {
    for (const char* start :
         {"-D", "-U", "-I", "-i", "--", "@", "-Wp,", "-Xpreprocessor", "-std", "-ansi", "-nostdinc", "-undef",
          "-trigraphs", "-fshort-", "-fpack-struct", "-fmacro-", "-ffile-", "-march=", "-mavx512"}) {
        if (gnu_flag.starts_with(start)) {
            return true;
        }
    }
    return gnu_flag.ends_with("signed-char") || contains(gnu_flag, "-charset=");
}

/// Why nvcc would read the raw flags differently. Empty if it would not.
std::string difference_in_flags(const Settings& settings, const CompileJob& job) {
    for (const std::string& flag : raw_flags(settings.usage.flags, "gnu")) {
        if (changes_device_code(flag)) {
            return "only nvcc reads the host compiler's flag " + flag;
        }
    }
    for (const char* name : {"CUDAFE_FLAGS", "PTXAS_FLAGS", "INCLUDES", "SYSTEM_INCLUDES"}) {
        if (!variable(job, name).empty()) {
            return "only nvcc reads the variable " + std::string(name);
        }
    }
    for (const std::string& flag : translated(all_raw_flags(settings, job))) {
        // nvcc splits a value at commas, and passes it through a shell. The survey does not follow the other flags.
        const bool names_macro_or_folder = flag.starts_with("-D") || flag.starts_with("-I");
        if ((names_macro_or_folder && flag.find_first_of(",$`\"\\") != std::string::npos) ||
            flag.starts_with("-include") || flag.starts_with("--pre-include") || flag.starts_with("--include-path") ||
            flag.starts_with("--define-macro") || flag.starts_with("-U") || flag.starts_with("--undefine-macro")) {
            return "nvcc may read the flag " + flag + " differently";
        }
    }
    return "";
}

/// The folders that follow the module's own, in the order in which nvcc's preprocessor searches them.
Strings later_include_dirs(const Tool& tool, const Settings& settings, const CompileJob& job) {
    Strings folders{job.supplied};
    std::ranges::copy_if(tool.include_dirs, std::back_inserter(folders),
                         [](const std::string& folder) { return !folder.ends_with("/cccl"); });
    append(folders, split(variable(job, "CPATH"), ":"));
    append(folders, settings.usage.system_include_dirs);
    append_new(folders, tool.include_dirs);
    append(folders, split(variable(job, "CPLUS_INCLUDE_PATH"), ":"));
    return folders;
}

/// NVRTC's options for a compile, from all their sources.
Strings options_for(const Tool& tool, Settings settings, const CompileJob& job) {
    const Strings later_dirs = later_include_dirs(tool, settings, job);
    settings.usage.system_include_dirs.clear();
    Strings options = translated(words_of(job, "NVCC_PREPEND_FLAGS"));
    append(options, tool.compiler->code_flags(tool, settings, Language::cuda));
    append(options, translated(words_of(job, "NVCC_APPEND_FLAGS")));
    for (const std::string& folder : later_dirs) {
        options.push_back("-I" + as_operand(folder));
    }
    const Strings raw = all_raw_flags(settings, job);
    if (has(raw, "--expt-relaxed-constexpr") || has(raw, "-expt-relaxed-constexpr")) {
        options.emplace_back("-DKBUILD_RELAXED_CONSTEXPR");
    }
    if (settings.exact_math) {
        return without_fast_math(options);
    }
    return options;
}

class Nvrtc final : public Compiler {
public:
    const Traits& traits() const override { return traits_; }

    std::vector<Step> probe(const Tool& candidate, const Target& /*target*/, const std::string& work) const override {
        return {{{{worker_program, "nvrtc", candidate.program}, work}}};
    }

    Recognition recognise(Tool& candidate, const std::vector<Output>& outputs) const override {
        const Output& output = outputs.front();
        if (!output.succeeded()) {
            return {true, first_complaint(output.err), "reinstall NVRTC, with its builtins library beside it"};
        }
        candidate.version = line_after(output.out, "version ").value_or("");
        candidate.gpu_archs = split(line_after(output.out, "archs ").value_or(""), " ");
        // Toolkits, then CUDA 12's wheels, which keep each part in a folder of its own.
        const std::string beside = parent_of(parent_of(candidate.program)) + "/include";
        for (const std::string& folder : {beside, candidate.root + "/include"}) {
            append_new(candidate.include_dirs, {folder, folder + "/cccl"});
        }
        for (const char* part : {"cuda_runtime", "cuda_cccl", "cuda_nvcc"}) {
            append(candidate.include_dirs, contains(candidate.program, "/cuda_nvrtc/")
                                               ? Strings{candidate.root + "/" + part + "/include"}
                                               : Strings{});
        }
        return {true, "", "", false, {{line_after(output.out, "builtins ").value_or("")}}};
    }

    LibraryFlags spell(const Usage& usage, const Target& /*target*/) const override {
        LibraryFlags flags;
        for (const Strings* folders : {&usage.include_dirs, &usage.system_include_dirs}) {
            for (const std::string& folder : *folders) {
                flags.compile.push_back("-I" + as_operand(folder));
            }
        }
        for (const auto& [name, value] : usage.defines) {
            flags.compile.push_back("-D" + name + "=" + value);
        }
        append(flags.compile, translated(raw_flags(usage.flags, "nvcc")));
        return flags;
    }

    Strings code_flags(const Tool& tool, const Settings& settings, Language /*language*/) const override {
        Strings flags = device_code_flags(settings);
        const GpuTarget& gpu = settings.target.gpus.front();
        flags.push_back((gpu.cubin ? "-arch=sm_" : "-arch=compute_") + gpu.arch);
        // kbuild's cache is exact; NVRTC's own would only cost time and space.
        append(flags, compare_versions(tool.version, "12.9") >= 0 ? Strings{"--no-cache"} : Strings{});
        append(flags, spell(settings.usage, settings.target).compile);
        return flags;
    }

    Step compile(const Tool& tool, const Settings& settings, const CompileJob& job) const override {
        const bool precompiling = job.product == Product::precompiled_header;
        const std::vector<GpuTarget>& gpus = settings.target.gpus;
        Step step{{{worker_program, "nvrtc", tool.program, job.source, job.work}, job.folder}};
        Strings& argv = step.command.argv;
        append(argv, options_for(tool, settings, job));
        // nvcc lacks this flag, so a module that gives it was written for NVRTC.
        const bool is_last_resort =
            job.is_last_resort || has(argv, "-default-device") || has(argv, "--device-as-default-execution-space");
        if (is_last_resort) {
            argv.emplace_back(nvrtc::last_resort_option);
        }
        argv.push_back(std::string(nvrtc::trusted_option) + job.supplied);
        for (const std::string& folder : tool.include_dirs) {
            argv.push_back(std::string(nvrtc::trusted_option) + folder);
        }
        step.output = job.work + (precompiling ? "/output.pch" : gpus.front().cubin ? "/output.cubin" : "/output.ptx");
        append(argv, precompiling ? Strings{"--create-pch=" + step.output} : Strings{});
        append(argv, job.precompiled.empty() ? Strings{} : Strings{"--use-pch=" + job.precompiled});
        step.files[job.work + "/trailer"] = instantiate_kernels(job.kernels);
        step.side_outputs = {job.work + "/output.ptx", job.work + nvrtc::witness_file};
        if (!precompiling && !job.handover_witness.empty()) {
            step.files[job.work + nvrtc::earlier_failure_file] = job.handover_witness;
        }

        if (gpus.size() > 1 || (gpus.front().cubin && gpus.front().ptx)) {
            step.declined = "only nvcc puts several architectures in one module";
        } else if (settings.relocatable_device_code) {
            step.declined = "only nvcc links several sources, or relocatable device code";
        } else if (precompiling && (compare_versions(tool.version, "12.8") < 0 || any_starts_with(argv, "-include") ||
                                    any_starts_with(argv, "--pre-include"))) {
            step.declined = "it cannot precompile these headers";
        } else if (!is_last_resort) {
            step.declined = difference_in_flags(settings, job);
        }
        return step;
    }

    Step link(const Tool& /*tool*/, const Settings& /*settings*/, const LinkJob& /*job*/) const override {
        return {.declined = "NVRTC does not link"};
    }

    Report read(const Tool& /*tool*/, const Step& step, const Output& output) const override {
        Report report;
        const Strings& argv = step.command.argv;
        const bool uses_precompiled = any_starts_with(argv, "--use-pch=");
        report.precompiled_refused = uses_precompiled && output.status != nvrtc::status_left_to_nvcc &&
                                     !contains(output.err, "using precompiled header file");
        report.text = nvrtc::without_precompiling_notes(output.err);
        report.diagnostics = parse_diagnostics(report.text);
        std::string witness;
        for (const auto& [path, text] : output.files) {
            if (path.ends_with(nvrtc::witness_file)) {
                witness = text;
            } else {
                report.kernels = parse_ptx_kernels(text, step.files.at(parent_of(path) + "/trailer"));
            }
        }
        if (output.status == nvrtc::status_left_to_nvcc) {
            report.diagnostics.clear();
            report.handover = trim(report.text);
        } else if (output.status == nvrtc::status_unreadable) {
            report.help = "save the file as UTF-8 text";
        } else if (!output.succeeded()) {
            explain_failure(report);
        }
        if (!witness.empty() && !report.handover.empty()) {
            report.handover_witness = replace_all(report.handover, "\n", " ") + "\n" + witness;
        }
        return report;
    }

private:
    /// Says why nvcc might do better.
    static void explain_failure(Report& report) {
        if (const std::optional<std::string> difference = line_after(report.text, nvrtc::difference_label)) {
            report.handover = *difference;
            return;
        }
        const auto first = std::ranges::find_if(report.diagnostics, &Diagnostic::error);
        if (first == report.diagnostics.end()) {
            report.handover = "NVRTC failed";
            return;
        }
        const std::string& message = first->message;
        if (const Strings pieces = split(message, "\""); pieces.size() > 1 && pieces[0].ends_with("source file ")) {
            report.handover = "NVRTC lacks the header <" + pieces[1] + ">";
        } else if (contains(message, "unrecognized option")) {
            report.handover = "only nvcc has a flag that it uses (" + message + ")";
        } else if (contains(message, nvrtc::host_code_phrase)) {
            report.handover = "it holds host code";
        } else {
            constexpr std::size_t width_of_an_error = 240;
            report.handover = "NVRTC reported: " + shorten(message, width_of_an_error);
            report.handover_repeats_error = true;
        }
    }

    Traits traits_{.name = "nvrtc",
                   .dialect = "nvcc",
                   .languages = {Language::cuda},
                   .toolkit_programs = {"targets/*/lib/libnvrtc.so.[0-9]*", "lib64/libnvrtc.so.[0-9]*",
                                        "lib/libnvrtc.so.[0-9]*", "cuda_nvrtc/lib/libnvrtc.so.[0-9]*",
                                        "lib/*-linux-gnu/libnvrtc.so.[0-9]*"},
                   .variables = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "CUDAFE_FLAGS", "PTXAS_FLAGS", "INCLUDES",
                                 "SYSTEM_INCLUDES"},
                   .path_variables = {"CPATH", "CPLUS_INCLUDE_PATH"},
                   .device_only = true,
                   .precompiled_suffix = ".pch",
                   .headers = nvrtc::supplied_headers()};
};

} // namespace

std::shared_ptr<const Compiler> make_nvrtc() { return std::make_shared<Nvrtc>(); }

} // namespace kbuild
