// nvcc runs its passes through a shell, and splits some options at commas. So nothing of the user's goes on its
// command line: include folders and macros reach the host's preprocessor in a response file, and a source or a program
// whose path a shell could misread is reached through the work folder.
#include "toolchains/flags/environment.hpp"
#include "toolchains/flags/link_list.hpp"
#include "toolchains/msvc/msvc.hpp"
#include "toolchains/nvidia/device_code.hpp"
#include "toolchains/nvidia/nvcc_flags.hpp"
#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

constexpr std::string_view plain_letters = "./-+";

bool survives_double_quotes(const std::string& path) { return path.find_first_of("$`\"\\\n") == std::string::npos; }

Step step_of(const Tool& tool, const std::string& folder, const std::string& work) {
    const Tool& host = tool.host.front();
    Step step{{{tool.program}, folder, {{"LC_ALL", "C"}, {"CCACHE_DISABLE", "1"}}}};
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

Strings architecture_flags(const Target& target) {
    Strings flags;
    for (const GpuTarget& gpu : target.gpus) {
        const std::string start = "-gencode=arch=compute_" + gpu.arch + ",code=";
        append(flags, gpu.cubin ? Strings{start + "sm_" + gpu.arch} : Strings{});
        append(flags, gpu.ptx ? Strings{start + "compute_" + gpu.arch} : Strings{});
    }
    return flags;
}

std::string image_kind(const Target& target) {
    return target.gpus.size() == 1 && !target.gpus.front().ptx ? "cubin" : "fatbin";
}

void forward_to_host(const Tool& tool, const Strings& flags, const std::string& work, Step& step) {
    Strings all = tool.host.front().arguments;
    const bool msvc = is_msvc(tool.host.front());
    append(all, msvc ? flags : spill_include_flags(flags, work, step));
    step.files[work + "/host-arguments"] = msvc ? msvc_response_file(all) : gnu_response_file(all);
    const std::string file = "@" + work + "/host-arguments";
    append(step.command.argv, {"-Xcompiler", msvc && contains(file, " ") ? in_quotes(file) : file});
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

class Nvcc final : public Compiler {
public:
    const Traits& traits() const override { return traits_; }

    std::vector<Step> probe(const Tool& candidate, const Target& /*target*/, const std::string& work) const override {
        // Only a real compile shows whether the host compiler and the C library suit this toolkit.
        std::vector<Step> steps(3, step_of(candidate, work, work));
        steps[0].files[work + "/probe.cu"] = "__global__ void probe(float* x) { *x = 1; }\n";
        forward_to_host(candidate, {}, work, steps[0]);
        append(steps[0].command.argv, {"-v", "-cubin", "-std=c++17", "probe.cu", "-o", "probe.cubin"});
        steps[1].command.argv.emplace_back("--version");
        steps[2].command.argv.emplace_back("--list-gpu-code");
        return steps;
    }

    Recognition recognise(Tool& candidate, const std::vector<Output>& outputs) const override {
        const std::size_t at = outputs[1].out.find(", V");
        if (!contains(outputs[1].out, "Cuda compilation tools") || at == std::string::npos) {
            return {};
        }
        candidate.version = lines_of(outputs[1].out.substr(at + 3)).front();
        candidate.os = candidate.host.front().os;
        candidate.arch = candidate.host.front().arch;
        for (const std::string& code : lines_of(outputs[2].out)) {
            append(candidate.gpu_archs, code.starts_with("sm_") ? Strings{code.substr(3)} : Strings{});
        }
        const std::string& log = outputs[0].err;
        if (!outputs[0].succeeded()) {
            return diagnose(candidate, outputs[0].out + log);
        }
        // Through a wrapper script nvcc still says where it really is. Through our own link, it is where we left it.
        std::string bin = line_after(log, "#$ _HERE_=").value_or("");
        bin = bin.empty() || contains(bin, "/toolkit/") ? parent_of(candidate.program) : bin;
        candidate.facts["bin"] = bin;
        // The commands of its passes show any flag that a wrapper added.
        for (const std::string& line : lines_of(log)) {
            for (const std::string& word : contains(line, "probe.cu") ? split(line, " ") : Strings{}) {
                candidate.facts["options"] +=
                    contains(word, "/") && !word.starts_with("-I") && !word.starts_with("-D") ? "" : word + " ";
            }
        }
        candidate.root = contains(bin, "/nvidia-cuda-toolkit/") ? candidate.root : parent_of(bin);
        const Strings folders{bin, bin + "/../nvvm/bin", bin + "/../nvvm/libdevice"};
        Recognition result{true};
        result.parts.push_back({program_file(bin + "/nvcc"), {}, Part::Role::driver});
        for (const char* name :
             {"nvcc.profile", "cicc", "cudafe++", "ptxas", "fatbinary", "nvlink", "libdevice.10.bc"}) {
            result.parts.push_back({contains(name, ".") ? name : program_file(name), folders});
        }
        return result;
    }

    LibraryFlags spell(const Usage& usage, const Target& target) const override {
        return spell_for_nvcc(usage, target);
    }

    Strings code_flags(const Tool& /*tool*/, const Settings& settings, Language /*language*/) const override {
        Strings flags = device_code_flags(settings);
        append(flags, architecture_flags(settings.target));
        const Strings raw = raw_flags(settings.usage.flags, "nvcc");
        append(flags, settings.exact_math ? without_fast_math(raw) : raw);
        return flags;
    }

    Step compile(const Tool& tool, const Settings& settings, const CompileJob& job) const override {
        const Tool& host = tool.host.front();
        const bool image = job.product == Product::device_image;
        const bool linked_later = !image || settings.relocatable_device_code;
        Step step = step_of(tool, job.folder, job.work);
        if (settings.exact_math) {
            drop_fast_math(job.environment, step.command);
        }
        Settings for_host = with_one_standard(ahead_of_cpath(settings, host, job));
        append(step.command.argv, code_flags(tool, for_host, Language::cuda));
        if (image) {
            for_host.target.cpu.clear(); // A cubin must not depend on the processor that built it.
            for_host.target.missing_features.clear();
        }
        forward_to_host(tool, host.compiler->code_flags(host, for_host, Language::cuda), job.work, step);

        std::string source = as_operand(job.source);
        if (!job.kernels.empty() || !is_plain(source, plain_letters) || !survives_double_quotes(job.folder) ||
            suffix_of(source) != ".cu") {
            source = job.work + "/unit.cu";
            step.files[source] =
                "#include " + in_quotes(path_in(job.folder, job.source)) + "\n" + instantiate_kernels(job.kernels);
        }
        step.output = job.work + "/output." + (linked_later ? "o" : image_kind(settings.target));
        step.side_outputs = {job.work + "/output.d"};
        append(step.command.argv, {linked_later ? "-c" : "-" + image_kind(settings.target), source, "-o", step.output,
                                   "-MD", "-MF", step.side_outputs.front(), "-MT", "output"});
        if (image) {
            // The PTX says what each kernel's parameters are.
            append(step.command.argv, {"--keep", "--keep-dir", job.work});
            const std::string stem = job.work + "/" + name_of(source).substr(0, name_of(source).size() - 3);
            append(step.side_outputs, {stem + ".ptx", stem + ".compute_" + settings.target.gpus.front().arch + ".ptx"});
        }
        return step;
    }

    Step link(const Tool& tool, const Settings& settings, const LinkJob& job) const override {
        const bool image = job.product == LinkProduct::device_image;
        Step step = step_of(tool, job.work, job.work);
        step.output = job.work + "/output." + (image ? image_kind(settings.target) : "o");
        append(step.command.argv, architecture_flags(settings.target));
        forward_to_host(tool, {is_msvc(tool.host.front()) ? crt_flag(settings) : "-fPIC"}, job.work, step);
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
        for (const std::string& line : lines_of(output.out + take_search_lists(output.err, report))) {
            // conda's activation names a host compiler too, and ours, coming last, wins.
            report.text += contains(line, "incompatible redefinition for option 'compiler-bindir'") ? "" : line + "\n";
        }
        report.diagnostics = parse_diagnostics(report.text);
        report.help = help_for(report.text);
        if (is_msvc(tool.host.front())) {
            report.search_dirs = msvc_search_dirs(tool.host.front(), step);
            report.unordered_dirs = {tool.root + "/include", tool.root + "/include/cccl"};
        }
        std::string trailer;
        for (const auto& [path, text] : step.files) {
            trailer = name_of(path) == "unit.cu" ? text : trailer;
        }
        for (const auto& [path, text] : output.files) {
            if (path.ends_with(".ptx")) {
                report.kernels = parse_ptx_kernels(text, trailer);
            } else if (!report.search_dirs.empty()) {
                report.read = parse_nvcc_dependencies(text);
            }
        }
        for (const auto& [link, target] : step.links) {
            append(report.read, name_of(link).starts_with("input") ? Strings{target} : Strings{});
            for (Strings* paths : {&report.read, &report.search_dirs, &report.unordered_dirs}) {
                for (std::string& path : *paths) {
                    const std::optional<std::string> rest = below(link, path);
                    path = rest ? path_in(target, *rest) : path;
                }
            }
        }
        return report;
    }

private:
    static Recognition diagnose(const Tool& candidate, const std::string& log) {
        Strings lines = lines_of(log);
        std::erase_if(lines,
                      [](const std::string& line) { return line.starts_with("#$") || line.starts_with("# --"); });
        const std::string complaint = first_complaint(join(lines, "\n"));
        if (contains(log, "mathcalls.h") && contains(log, "exception specification")) {
            return {true, "its headers clash with this system's glibc: " + complaint,
                    "install a newer CUDA toolkit; another host compiler will not help, and NVRTC still builds device "
                    "modules"};
        }
        if (contains(complaint, "not found") || contains(complaint, "No such file") ||
            contains(complaint, "Unsupported .version")) {
            return {true,
                    "the toolkit is incomplete, or mixed from several versions: " +
                        (lines.empty() ? complaint : shorten(lines.front(), 200)),
                    "reinstall it, all from one version"};
        }
        const std::size_t remedy = complaint.find(" The nvcc flag");
        return {
            true, "it refuses " + candidate.host.front().label() + ": " + complaint.substr(0, remedy),
            "install an older host compiler, or a newer CUDA toolkit, or name a host compiler in compiler.cuda_host",
            true};
    }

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

std::shared_ptr<const Compiler> make_nvcc() { return std::make_shared<Nvcc>(); }

} // namespace kbuild
