// nvcc runs its passes through a shell, and splits some options at commas. So nothing of the user's goes on its
// command line: include folders and macros reach the host's preprocessor in a response file, and a source or a program
// whose path a shell could misread is reached through the work folder.
#include "toolchains/nvidia/nvcc.hpp"

#include "toolchains/flags/environment.hpp"
#include "toolchains/flags/link_list.hpp"
#include "toolchains/msvc/msvc.hpp"
#include "toolchains/nvidia/device_code.hpp"
#include "toolchains/nvidia/nvcc_flags.hpp"
#include "toolchains/nvidia/nvcc_listing.hpp"
#include "toolchains/nvidia/nvcc_passes.hpp"
#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

constexpr std::string_view plain_letters = "./-+";

bool survives_double_quotes(const std::string& path) { return path.find_first_of("$`\"\\\n") == std::string::npos; }

Strings architecture_flags(const Target& target) {
    Strings flags;
    for (const GpuTarget& gpu : target.gpus) {
        const std::string start = "-gencode=arch=compute_" + gpu.arch + ",code=";
        if (gpu.cubin) {
            flags.push_back(start + "sm_" + gpu.arch);
        }
        if (gpu.ptx) {
            flags.push_back(start + "compute_" + gpu.arch);
        }
    }
    return flags;
}

std::string image_kind(const Target& target) {
    if (target.gpus.size() == 1 && !target.gpus.front().ptx) {
        return "cubin";
    }
    return "fatbin";
}

/// Fast math may also come with the compiler's command, or from the variables that nvcc reads.
void drop_fast_math(const Environment& environment, Command& command) {
    command.argv = without_fast_math(command.argv);
    for (const auto& [name, value] : environment) {
        const Strings words = split(value, " \t");
        if (const Strings kept = without_fast_math(words); name.starts_with("NVCC_") && kept != words) {
            command.environment[name] = join(kept, " ");
        }
    }
}

/// The archives that may hold device code, each once.
Strings archives_of(const Usage& usage, const std::string& folder) {
    Strings archives;
    for (const LinkItem& item : link_list(usage)) {
        if (item.library.ends_with(".a") && name_of(item.library) != item.library) {
            archives.push_back(path_in(folder, item.library));
        }
    }
    Strings distinct;
    append_new(distinct, archives);
    return distinct;
}

std::string help_for(const std::string& text) {
    if (contains(text, "is not allowed when compiling for") || contains(text, "Unsupported gpu architecture")) {
        return "remove -gencode and -arch from the raw nvcc flags, and name the architectures in target.gpus";
    }
    if (contains(text, "Unresolved extern function") || contains(text, "requires separate compilation mode")) {
        return "set relocatable_device_code = true, which lets device code call other files and launch kernels";
    }
    if (contains(text, "Undefined reference to")) {
        return "define it, or add the Library whose archive has it to `libraries`";
    }
    return help_for_flags(text);
}

/// nvcc tells its host compiler the standard, so one among the host's raw flags must become nvcc's own.
Settings with_one_standard(Settings settings) {
    std::erase_if(settings.usage.flags["gnu"], [&](const std::string& flag) {
        const bool is_standard = flag.starts_with("-std=c++") || flag.starts_with("-std=gnu++");
        if (is_standard) {
            settings.standard = "c" + flag.substr(flag.find("++"));
        }
        return is_standard;
    });
    return settings;
}

/// Gives the source to name on the command line. That is a file which includes the real one, if kernels must be
/// instantiated after it, or if nvcc would misread its path.
std::string add_source(const CompileJob& job, Step& step) {
    std::string source = as_operand(job.source);
    if (!job.kernels.empty() || !is_plain(source, plain_letters) || !survives_double_quotes(job.folder) ||
        suffix_of(source) != ".cu") {
        source = job.work + "/unit.cu";
        step.files[source] =
            "#include " + in_quotes(path_in(job.folder, job.source)) + "\n" + instantiate_kernels(job.kernels);
    }
    return source;
}

/// Gives the text of the file that `add_source` made, if it made one.
std::string including_source_of(const Step& step) {
    for (const auto& [path, text] : step.files) {
        if (name_of(path) == "unit.cu") {
            return text;
        }
    }
    return "";
}

/// Rewrites the paths that lead through the step's links, which are gone once the step has ended.
void resolve_step_links(const Step& step, Report& report) {
    for (const auto& [link, target] : step.links) {
        if (name_of(link).starts_with("input")) {
            report.read.push_back(target);
        }
        for (Strings* paths : {&report.read, &report.search_dirs, &report.unordered_dirs}) {
            for (std::string& path : *paths) {
                if (const std::optional<std::string> rest = below(link, path)) {
                    path = path_in(target, *rest);
                }
            }
        }
    }
}

/// Gives the settings that nvcc's host compiler is told.
Settings settings_for_host(const Tool& host, const Settings& settings, const CompileJob& job) {
    Settings for_host = with_one_standard(ahead_of_cpath(settings, host, job));
    if (job.product == Product::device_image) {
        for_host.target.cpu.clear(); // A cubin must not depend on the processor that built it.
        for_host.target.missing_features.clear();
    }
    return for_host;
}

std::string without_known_noise(const std::string& text) {
    std::string kept;
    for (const std::string& line : lines_of(text)) {
        // conda's activation names a host compiler too, and ours, coming last, wins.
        if (!contains(line, "incompatible redefinition for option 'compiler-bindir'")) {
            kept += line + "\n";
        }
    }
    return kept;
}

class Nvcc final : public Compiler, public PassDriver {
public:
    const Traits& traits() const override { return traits_; }

    std::vector<Step> probe(const Tool& candidate, const Target& /*target*/, const std::string& work) const override {
        return probe_nvcc(candidate, work);
    }

    Recognition recognise(Tool& candidate, const std::vector<Output>& outputs) const override {
        return recognise_nvcc(candidate, outputs);
    }

    LibraryFlags spell(const Usage& usage, const Target& target) const override {
        return spell_for_nvcc(usage, target);
    }

    Strings code_flags(const Tool& /*tool*/, const Settings& settings, Language /*language*/) const override {
        Strings flags = device_code_flags(settings);
        append(flags, architecture_flags(settings.target));
        Strings raw = raw_flags(settings.usage.flags, "nvcc");
        if (settings.exact_math) {
            raw = without_fast_math(raw);
        }
        append(flags, raw);
        return flags;
    }

    Step compile(const Tool& tool, const Settings& settings, const CompileJob& job) const override {
        const Tool& host = tool.host.front();
        const bool image = job.product == Product::device_image;
        Step step = nvcc_step(tool, job.folder, job.work);
        if (settings.exact_math) {
            drop_fast_math(job.environment, step.command);
        }
        const Settings for_host = settings_for_host(host, settings, job);
        append(step.command.argv, code_flags(tool, for_host, Language::cuda));
        forward_to_host(tool, host.compiler->code_flags(host, for_host, Language::cuda), job.work, step);

        const std::string source = add_source(job, step);
        if (image && !settings.relocatable_device_code) {
            step.output = job.work + "/output." + image_kind(settings.target);
            step.command.argv.push_back("-" + image_kind(settings.target));
        } else {
            step.output = job.work + "/output.o";
            step.command.argv.emplace_back("-c");
        }
        append(step.command.argv, {source, "-o", step.output});
        if (job.lists_passes) {
            step.declined = reason_to_run_whole(tool, step, job.environment);
            append(step.command.argv, {"--dryrun", "--keep", "--keep-dir", job.work});
            return step;
        }
        step.side_outputs = {job.work + "/output.d"};
        append(step.command.argv, {"-MD", "-MF", step.side_outputs.front(), "-MT", "output"});
        if (image) {
            // The PTX says what each kernel's parameters are.
            append(step.command.argv, {"--keep", "--keep-dir", job.work});
            const std::string name = name_of(source);
            const std::string stem = job.work + "/" + name.substr(0, name.rfind('.'));
            append(step.side_outputs, {stem + ".ptx", stem + ".compute_" + settings.target.gpus.front().arch + ".ptx"});
        }
        return step;
    }

    Passes passes(const Tool& tool, const Settings& settings, const CompileJob& job, const Step& listing,
                  const Output& output) const override {
        Passes passes = nvcc_passes(tool, settings_for_host(tool.host.front(), settings, job), job, listing, output);
        passes.warnings = without_known_noise(passes.warnings);
        return passes;
    }

    Step link(const Tool& tool, const Settings& settings, const LinkJob& job) const override {
        const bool image = job.product == LinkProduct::device_image;
        Step step = nvcc_step(tool, job.work, job.work);
        const std::string suffix = image ? image_kind(settings.target) : "o";
        step.output = job.work + "/output." + suffix;
        append(step.command.argv, architecture_flags(settings.target));
        const std::string host_flag = is_msvc(tool.host.front()) ? crt_flag(settings) : "-fPIC";
        forward_to_host(tool, {host_flag}, job.work, step);
        if (image) {
            // Once nvlink has seen host code launch any kernel, it would drop those that no host code launches.
            append(step.command.argv, {"-" + image_kind(settings.target), "-Xnvlink", "--ignore-host-info"});
        }
        Strings inputs = job.objects;
        append(inputs, archives_of(settings.usage, job.folder));
        for (const std::string& input : inputs) {
            // nvcc links the device runtime by name. Under any other name, all of it would be linked.
            if (name_of(input) == "libcudadevrt.a") {
                step.links[job.work + "/libcudadevrt.a"] = input;
                step.command.argv.emplace_back("-L.");
                continue;
            }
            const std::string name = "input" + std::to_string(step.links.size()) + suffix_of(input);
            step.links[job.work + "/" + name] = input;
            step.command.argv.push_back(name);
        }
        append(step.command.argv, raw_flags(settings.usage.link_flags, "nvcc"));
        append(step.command.argv, {"-dlink", "-o", step.output});
        return step;
    }

    Report read(const Tool& tool, const Step& step, const Output& output) const override {
        Report report;
        report.text = without_known_noise(output.out + take_search_lists(output.err, report));
        report.diagnostics = parse_diagnostics(report.text);
        report.help = help_for(report.text);
        if (is_msvc(tool.host.front())) {
            report.search_dirs = msvc_search_dirs(tool.host.front(), step);
            report.unordered_dirs = {tool.root + "/include", tool.root + "/include/cccl"};
        }
        for (const auto& [path, text] : output.files) {
            if (path.ends_with(".ptx")) {
                report.kernels = parse_ptx_kernels(text, including_source_of(step));
            } else if (!report.search_dirs.empty()) {
                report.read = parse_nvcc_dependencies(text);
            }
        }
        resolve_step_links(step, report);
        return report;
    }

private:
    Traits traits_{.name = "nvcc",
                   .dialect = "nvcc",
                   .languages = {Language::cuda},
                   .toolkit_programs = {"bin/nvcc", "bin/nvcc.exe"},
                   .variables = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "CUDAFE_FLAGS", "PTXAS_FLAGS", "INCLUDES",
                                 "SYSTEM_INCLUDES", "LIBRARIES"},
                   .needs_host = true,
                   .plain_work = host::os() != "windows",
                   .runtime_library = "cuda",
                   .device_runtime_library = "cudadevrt"};
};

} // namespace

Step nvcc_step(const Tool& tool, const std::string& folder, const std::string& work) {
    const Tool& host = tool.host.front();
    Step step{.command = {
                  .argv = {tool.program}, .folder = folder, .environment = {{"LC_ALL", "C"}, {"CCACHE_DISABLE", "1"}}}};
    if (is_msvc(host)) {
        // Left alone, nvcc would run vcvars each time, for the default toolset. Windows has no sh, and no links.
        step.command.environment = msvc_environment(host);
        append(step.command.argv, tool.arguments);
        append(step.command.argv, {"--use-local-env", "-ccbin", host.program, "-Wno-deprecated-gpu-targets"});
        return step;
    }
    if (const std::string root = parent_of(parent_of(tool.program)); !is_plain(root, plain_letters)) {
        step.links[work + "/toolkit"] = root;
        step.command.argv.front() = work + "/toolkit/" + *below(root, tool.program);
    }
    std::string host_program = host.program;
    if (!is_plain(host_program, plain_letters)) {
        step.links[work + "/host"] = parent_of(host.program);
        host_program = work + "/host/" + name_of(host.program);
    }
    append(step.command.argv, tool.arguments);
    append(step.command.argv, {"-ccbin", host_program, "-Wno-deprecated-gpu-targets"});
    return step;
}

void forward_to_host(const Tool& tool, const Strings& flags, const std::string& work, Step& step) {
    const std::string path = work + "/host-arguments";
    std::string argument = "@" + path;
    Strings words = tool.host.front().arguments;
    if (is_msvc(tool.host.front())) {
        append(words, flags);
        step.files[path] = msvc_response_file(words);
        if (contains(argument, " ")) {
            argument = in_quotes(argument);
        }
    } else {
        append(words, spill_include_flags(flags, work, step));
        step.files[path] = gnu_response_file(words);
    }
    append(step.command.argv, {"-Xcompiler", argument});
}

std::shared_ptr<const Compiler> make_nvcc() { return std::make_shared<Nvcc>(); }

} // namespace kbuild
