// A driver's compiler, as a command: the worker's `opencl` task opens the driver and compiles.
#include "backends/opencl/build_log.hpp"
#include "backends/opencl/opencl.hpp"
#include "backends/opencl/task.hpp"

#include "toolchains/formats/output.hpp"

namespace kbuild::opencl {
namespace {

/// Splits the raw flags at blanks, as a driver would. A macro or an include folder may hold blanks.
Strings raw_words(const Usage& usage) {
    Strings words;
    for (const std::string& flag : raw_flags(usage.flags, "opencl")) {
        const bool is_value = !words.empty() && (words.back() == "-D" || words.back() == "-I");
        if (is_value || flag.starts_with("-D") || flag.starts_with("-I")) {
            words.push_back(flag);
        } else {
            append(words, split(flag, " \t\n"));
        }
    }
    return words;
}

/// Gives the raw flags, with each macro and each include folder as one word.
Strings joined_raw_flags(const Usage& usage) {
    Strings flags;
    for (const std::string& word : raw_words(usage)) {
        if (!flags.empty() && (flags.back() == "-D" || flags.back() == "-I")) {
            flags.back() += word;
        } else {
            flags.push_back(word);
        }
    }
    return flags;
}

Strings without_inexact_options(Strings options) {
    for (const char* option : {"-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations", "-cl-finite-math-only",
                               "-cl-no-signed-zeros", "-cl-mad-enable", "-cl-denorms-are-zero"}) {
        std::erase(options, option);
    }
    return options;
}

/// Drivers split their options at blanks, and no two agree on quoting. So a folder with an awkward name is reached
/// through a link in the work folder, whose own name is plain. Making a link on Windows takes a privilege, but the
/// drivers there all take quotes.
std::string include_option(const std::string& folder, const std::string& os, const CompileJob& job, Step& step) {
    if (is_plain(folder, "./-+:")) {
        return "-I" + folder;
    }
    if (os == "windows") {
        return "-I\"" + folder + "\"";
    }
    const std::string link = job.work + "/include-" + std::to_string(step.links.size());
    step.links[link] = path_in(job.folder, folder);
    return "-I" + link;
}

/// A driver's own cache may not follow includes, and would hide from the tracer what a build depends on.
Environment without_driver_caches(const std::string& work) {
    return {{"POCL_CACHE_DIR", work + "/driver-cache"},
            {"CUDA_CACHE_DISABLE", "1"},
            {"NEO_CACHE_PERSISTENT", "0"},
            {"AMD_COMGR_CACHE", "0"},
            {"MESA_SHADER_CACHE_DISABLE", "true"}};
}

std::vector<KernelEntry> parse_kernel_list(std::string_view text) {
    std::vector<KernelEntry> kernels;
    for (const std::string& line : split(text, "\n")) {
        const Strings words = split(line, " ");
        const auto number = [&](std::size_t at) { return static_cast<std::size_t>(leading_number(words[at])); };
        KernelEntry kernel{.symbol = words.at(0)};
        // PoCL renames a kernel that has the name of a built-in function, such as `dot`.
        if (constexpr std::string_view prefix = "_cl_"; kernel.symbol.starts_with(prefix)) {
            kernel.alias = kernel.symbol.substr(prefix.size());
        }
        for (std::size_t at = 1; at + 3 < words.size(); at += 4) {
            kernel.parameters.push_back({.size = number(at),
                                         .type = static_cast<Argument::Type>(number(at + 1)),
                                         .pointee = static_cast<Argument::Type>(number(at + 2)),
                                         .pointee_size = number(at + 3)});
        }
        kernels.push_back(std::move(kernel));
    }
    return kernels;
}

std::string help_for_log(const std::string& log) {
    if (contains(log, "Invalid build option") || contains(log, "Error in processing command line")) {
        return "flags.opencl holds options for clBuildProgram, and this driver must know each of them";
    }
    if (contains(log, "the OpenCL loader") || contains(log, "no OpenCL device")) {
        return "give the Session the variables by which this process finds the driver, such as OCL_ICD_VENDORS";
    }
    return "";
}

class DriverCompiler final : public Compiler {
public:
    [[nodiscard]] const Traits& traits() const override { return traits_; }

    /// The device has already told which driver it has.
    [[nodiscard]] std::vector<Step> probe(const Tool& /*candidate*/, const Target& /*target*/,
                                          const std::string& /*work*/) const override {
        return {};
    }

    [[nodiscard]] Recognition recognise(Tool& candidate, const std::vector<Output>& /*outputs*/) const override {
        return {.mine = candidate.program == worker_program};
    }

    [[nodiscard]] LibraryFlags spell(const Usage& usage, const Target& /*target*/) const override {
        LibraryFlags flags;
        for (const Strings* folders : {&usage.include_dirs, &usage.system_include_dirs}) {
            for (const std::string& folder : *folders) {
                flags.compile.push_back("-I" + as_operand(folder));
            }
        }
        for (const auto& [name, value] : usage.defines) {
            flags.compile.push_back("-D" + name + "=" + value);
        }
        append(flags.compile, joined_raw_flags(usage));
        return flags;
    }

    [[nodiscard]] Strings code_flags(const Tool& /*tool*/, const Settings& settings,
                                     Language /*language*/) const override {
        Strings flags;
        if (settings.optimize == Optimize::none) {
            flags.emplace_back("-cl-opt-disable");
        }
        if (settings.debug) {
            flags.emplace_back("-g");
        }
        if (settings.fast_math) {
            flags.emplace_back("-cl-fast-relaxed-math");
        }
        append(flags, spell(settings.usage, settings.target).compile);
        if (settings.exact_math) {
            return without_inexact_options(flags);
        }
        return flags;
    }

    [[nodiscard]] Step compile(const Tool& tool, const Settings& settings, const CompileJob& job) const override {
        if (job.product != Product::device_image) {
            return {.declined = "an OpenCL driver builds only device modules"};
        }
        std::string arch;
        if (!settings.target.gpus.empty()) {
            arch = settings.target.gpus.front().arch;
        }
        Step step{{{worker_program, "opencl", arch, job.work}, job.folder, without_driver_caches(job.work)}};
        step.command.environment.insert(tool.facts.begin(), tool.facts.end());
        Strings& argv = step.command.argv;
        argv.push_back(as_operand(job.source));
        std::ranges::transform(job.further_sources, std::back_inserter(argv), as_operand);
        argv.emplace_back("--");
        for (const std::string& flag : code_flags(tool, settings, job.language)) {
            if (flag.starts_with("-I")) {
                argv.push_back(include_option(flag.substr(2), settings.target.os, job, step));
            } else {
                argv.push_back(flag);
            }
        }
        if (const auto extra = job.environment.find(pocl_options); extra != job.environment.end()) {
            if (settings.exact_math) {
                step.command.environment[pocl_options] = join(without_inexact_options(split(extra->second, " ")), " ");
            }
        }
        step.output = job.work + image_file;
        step.side_outputs = {job.work + kernels_file, job.work + sole_inputs_file};
        return step;
    }

    [[nodiscard]] Step link(const Tool& /*tool*/, const Settings& /*settings*/, const LinkJob& /*job*/) const override {
        return {.declined = "an OpenCL program is not linked"};
    }

    [[nodiscard]] Report read(const Tool& /*tool*/, const Step& step, const Output& output) const override {
        Report report;
        report.text = tidy_build_log(output.err);
        for (const auto& [link, folder] : step.links) {
            report.text = replace_all(report.text, link + "/", folder + "/");
        }
        report.diagnostics = parse_diagnostics(report.text);
        if (!output.succeeded()) {
            report.help = help_for_log(report.text);
        }
        for (const auto& [path, text] : output.files) {
            if (path.ends_with(kernels_file)) {
                report.kernels = parse_kernel_list(text);
            } else {
                report.read = split(text, "\n");
            }
        }
        return report;
    }

private:
    static constexpr const char* pocl_options = "POCL_EXTRA_BUILD_FLAGS";

    Traits traits_{.name = "opencl",
                   .dialect = "opencl",
                   .languages = {Language::opencl},
                   .variables = {"OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH", pocl_options, "POCL_WORK_GROUP_METHOD",
                                 "POCL_KERNELLIB_NAME", "POCL_LLVM_CPU_NAME", "AMD_OCL_BUILD_OPTIONS",
                                 "AMD_OCL_BUILD_OPTIONS_APPEND"},
                   .device_only = true,
                   .plain_work = true,
                   .joins_sources = true};
};

} // namespace
} // namespace kbuild::opencl

std::shared_ptr<const kbuild::Compiler> kbuild::make_opencl_compiler() {
    return std::make_shared<opencl::DriverCompiler>();
}
