// The worker's side of NVRTC: `nvrtc LIBRARY` describes it, and `nvrtc LIBRARY SOURCE WORK OPTION...` compiles.
#include "platform/dynamic_library.hpp"
#include "platform/files.hpp"
#include "platform/self.hpp"
#include "toolchains/formats/output.hpp"
#include "toolchains/nvidia/nvrtc_log.hpp"
#include "toolchains/nvidia/nvrtc_witness.hpp"
#include "toolchains/toolchains.hpp"

#include <cstdio>
#include <span>

namespace kbuild {
namespace {

class NvrtcLibrary {
public:
    explicit NvrtcLibrary(const std::string& path) : library_(path) {
        if (!library_) {
            throw Error(Fault::failure, library_.error());
        }
        call("nvrtcVersion", &major_, &minor_);
        // NVRTC asks for its builtins by bare name, which the loader finds only if they are open already.
        builtins_ = parent_of(real_path(path)) + "/libnvrtc-builtins.so." + version();
        DynamicLibrary builtins(builtins_);
        if (!builtins) {
            throw Error(Fault::failure, builtins.error());
        }
        builtins.keep();
    }

    template <class... Arguments> int call(const std::string& name, Arguments... arguments) const {
        auto* function = library_.function<int(Arguments...)>(name);
        if (function == nullptr) {
            throw Error(Fault::failure, "this NVRTC has no " + name);
        }
        return function(arguments...);
    }

    /// Through nvrtcGetXSize and nvrtcGetX.
    std::string fetch(const std::string& what, void* program) const {
        std::size_t size = 0;
        call("nvrtcGet" + what + "Size", program, &size);
        std::string bytes(size, '\0');
        if (size > 0) {
            call("nvrtcGet" + what, program, bytes.data());
        }
        return bytes;
    }

    void describe() const {
        int count = 0;
        call("nvrtcGetNumSupportedArchs", &count);
        std::vector<int> archs(static_cast<std::size_t>(count));
        call("nvrtcGetSupportedArchs", archs.data());
        std::printf("version %s\nbuiltins %s\narchs", version().c_str(), builtins_.c_str());
        for (const int arch : archs) {
            std::printf(" %d", arch);
        }
        std::printf("\n");
    }

    /// A precompiled header must fit in NVRTC's heap, and serves only a heap of the same size. The default is too small
    /// for CuTe. This only reserves addresses, and if it fails NVRTC goes without the header.
    void widen_precompiling_heap() const {
        constexpr std::size_t heap_bytes = std::size_t{2} << 30U;
        call("nvrtcSetPCHHeapSize", heap_bytes);
    }

    /// Closing it would only cost time.
    ~NvrtcLibrary() { library_.keep(); }

private:
    [[nodiscard]] std::string version() const { return std::to_string(major_) + "." + std::to_string(minor_); }

    DynamicLibrary library_;
    int major_ = 0;
    int minor_ = 0;
    std::string builtins_;
};

/// A compile, as the task's arguments describe it.
struct Compile {
    std::string source{};
    std::string work{};
    Strings options{};
    Strings include_dirs{};
    nvrtc::LogRules log_rules{};
    std::string created_header{}; ///< The precompiled header that it makes, if any.
    std::string used_header{};
    bool last_resort = false;
};

Compile parse_arguments(const Strings& argv) {
    Compile compile{.source = argv.at(3), .work = argv.at(4)};
    Strings& trusted_dirs = compile.log_rules.trusted_dirs;
    for (const std::string& word : std::span(argv).subspan(5)) {
        if (word == nvrtc::last_resort_option) {
            compile.last_resort = true;
        } else if (word.starts_with(nvrtc::trusted_option)) {
            trusted_dirs.push_back(word.substr(nvrtc::trusted_option.size()));
        } else {
            compile.options.push_back(word);
        }
        if (word.starts_with("-I")) {
            compile.include_dirs.push_back(word.substr(2));
        } else if (word.starts_with("--create-pch=")) {
            compile.created_header = *text_after(word, "=");
        } else if (word.starts_with("--use-pch=")) {
            compile.used_header = *text_after(word, "=");
        }
    }
    // A Library may name the toolkit's folders through a link.
    Strings real_dirs;
    std::ranges::transform(trusted_dirs, std::back_inserter(real_dirs), real_path);
    for (const std::string& folder : compile.include_dirs) {
        if (has(real_dirs, real_path(folder))) {
            append_new(trusted_dirs, {folder});
        }
    }
    return compile;
}

/// Adds the options that the survey's findings call for.
void adapt_to(const nvrtc::Survey& survey, Compile& compile) {
    Strings& options = compile.options;
    if (survey.declares_implicit_names) {
        options.emplace_back("-DKBUILD_OWN_NAMES");
    }
    if (survey.libraries.empty()) {
        return;
    }
    compile.log_rules.libraries = survey.libraries;
    options.emplace_back("-DKBUILD_HAS_LIBRARY");
    // Host code outside the libraries shows only as a warning, so NVRTC itself must not hide those.
    compile.log_rules.hides_warnings = std::erase(options, "-w") + std::erase(options, "--disable-warnings") > 0;
    if (has(options, "-DKBUILD_RELAXED_CONSTEXPR")) {
        options.emplace_back("-Xcudafe=--relaxed_constexpr");
    }
}

/// All that decides a compile's outcome, besides files.
std::string settings_of(const Compile& compile, const std::string& trailer) {
    Strings options = compile.options;
    // The folder of headers that are held in memory changes with their text.
    std::erase_if(options,
                  [](const std::string& word) { return word.starts_with("--use-pch=") || word.starts_with("-I"); });
    return join(options, "\n") + trailer;
}

/// Gives the cause of an earlier failure, if the compile would fail for it again and nvcc may stand in.
std::optional<std::string> standing_cause(const Compile& compile, const nvrtc::Survey& survey,
                                          const std::string& settings) {
    const std::optional<std::string> earlier = try_read(compile.work + nvrtc::earlier_failure_file);
    if (!earlier || compile.last_resort || survey.tells_compilers_apart ||
        !nvrtc::SourceOutline(survey, settings).bears_out(text_after(*earlier, "\n").value_or(""))) {
        return std::nullopt;
    }
    return std::string(text_before(*earlier, "\n"));
}

/// A library may declare a tensor map for NVRTC, which lacks <cuda.h>. CuTe's is aligned to 64 bytes and CUDA 13's to
/// 128, so a structure that holds one would not have the layout that the host gives it.
bool may_use_tensor_map(std::string_view ptx) {
    return contains(ptx, ".bulk.tensor") || contains(ptx, ".prefetch.tensor") || contains(ptx, "tensormap") ||
           contains(ptx, ".param .align 64 ");
}

/// A call of a host function is left unresolved. ptxas refuses that, but does not run when only PTX is wanted.
bool calls_host_function(std::string_view ptx) {
    constexpr std::string_view opening = ".extern .func ";
    for (auto rest = text_after(ptx, opening); rest; rest = text_after(*rest, opening)) {
        const Strings words = split(text_before(*rest, "\n"), " ()");
        if (words.empty() || !has(Strings{"vprintf", "malloc", "free", "__assertfail"}, words.back())) {
            return true;
        }
    }
    return false;
}

int leave_to_nvcc(const std::string& reason) {
    std::fprintf(stderr, "%s\n", reason.c_str());
    return nvrtc::status_left_to_nvcc;
}

int refuse_wide_file(const std::string& path) {
    std::fprintf(stderr, "error: %s is in UTF-16 or UTF-32, which no CUDA compiler reads\n", path.c_str());
    return nvrtc::status_unreadable;
}

struct Compiled {
    void* program = nullptr;
    bool succeeded = false;
    std::string log{};
    std::string ptx{};
};

Compiled compile_text(const NvrtcLibrary& library, const Compile& compile, const std::string& text) {
    std::vector<const char*> options{"--pre-include=kbuild_implicit.h"};
    for (const std::string& option : compile.options) {
        options.push_back(option.c_str());
    }
    Compiled result;
    library.call("nvrtcCreateProgram", &result.program, text.c_str(), compile.source.c_str(), 0, nullptr, nullptr);
    result.succeeded =
        library.call("nvrtcCompileProgram", result.program, static_cast<int>(options.size()), options.data()) == 0;
    const std::string log = library.fetch("ProgramLog", result.program);
    nvrtc::SiftedLog sifted = nvrtc::sift_log(log.substr(0, log.find('\0')), compile.log_rules);
    result.log = std::move(sifted.text);
    result.succeeded = result.succeeded && !sifted.has_host_code;
    if (!result.succeeded) {
        return result;
    }
    result.ptx = library.fetch("PTX", result.program);
    result.ptx.resize(std::min(result.ptx.find('\0'), result.ptx.size()));
    if (!compile.log_rules.libraries.empty() && calls_host_function(result.ptx)) {
        result.log += "error: device code calls a function that is not defined for the device\n";
        result.succeeded = false;
    }
    return result;
}

/// Whether the source, or an old libcu++, declares a type such as int64_t otherwise than nvcc does.
bool has_type_clash(const Compiled& compiled) {
    return !compiled.succeeded && contains(compiled.log, "invalid redeclaration of type name") &&
           contains(compiled.log, "kbuild_nvrtc.h");
}

/// Why nvcc should build the source, if the compile has shown a difference that the survey could not see.
std::string late_difference(const Compiled& compiled, const nvrtc::Survey& survey) {
    if (has_type_clash(compiled)) {
        return "it declares an integer type such as int64_t otherwise than nvcc does";
    }
    if (!survey.libraries.empty() && may_use_tensor_map(compiled.ptx)) {
        return "it uses a tensor map, which a library may lay out otherwise for NVRTC";
    }
    return "";
}

} // namespace

int run_nvrtc(const Strings& argv) {
    const bool creates = any_starts_with(argv, "--create-pch=");
    const bool has_precompiled = creates || any_starts_with(argv, "--use-pch=");
    // A precompiled header is an image of NVRTC's heap, and serves only a process with the same addresses.
    if (has_precompiled && !self::fix_addresses(argv) && creates) {
        throw Error(Fault::failure, "this system keeps addresses random");
    }
    if (argv.size() < 5) {
        NvrtcLibrary(argv.at(2)).describe();
        return 0;
    }
    Compile compile = parse_arguments(argv);
    const std::string& source = compile.source;
    const std::string& work = compile.work;
    std::string text = read_file(source);
    if (nvrtc::is_wide(text)) {
        return refuse_wide_file(source);
    }
    const nvrtc::Survey survey = nvrtc::survey(source, compile.include_dirs, compile.log_rules.trusted_dirs,
                                               nvrtc::attached_survey_state(compile.used_header));
    if (!survey.difference.empty() && !compile.last_resort) {
        return leave_to_nvcc(survey.difference);
    }
    if (creates && survey.depends_on_compile) {
        throw Error(Fault::failure, "these headers name the main source or the time, so they cannot be precompiled");
    }
    const std::string trailer = read_file(work + "/trailer");
    const std::string settings = settings_of(compile, trailer);
    if (const std::optional<std::string> cause = standing_cause(compile, survey, settings)) {
        return leave_to_nvcc("NVRTC was not tried, since the cause of its last failure is still there: " + *cause);
    }
    adapt_to(survey, compile);
    if (text.find('\0') != std::string::npos) {
        std::fprintf(stderr, "error: %s holds a NUL byte, at which NVRTC would stop reading\n", source.c_str());
        return nvrtc::status_unreadable;
    }
    if (text.starts_with("\xEF\xBB\xBF")) {
        text.erase(0, 3);
    }
    text += trailer;
    const NvrtcLibrary library(argv.at(2));
    if (has_precompiled) {
        library.widen_precompiling_heap();
    }
    Compiled compiled = compile_text(library, compile, text);
    if (!compile.last_resort) {
        const std::string difference = late_difference(compiled, survey);
        if (!compiled.succeeded || !difference.empty()) {
            write_file(work + nvrtc::witness_file, nvrtc::SourceOutline(survey, settings).witness_of(compiled.log));
        }
        if (!difference.empty()) {
            return leave_to_nvcc(difference);
        }
    } else if (has_type_clash(compiled)) {
        compile.options.emplace_back("-DKBUILD_LONG_LONG");
        compiled = compile_text(library, compile, text);
    }
    if (!compiled.succeeded && !survey.wide_header.empty() && contains(compiled.log, survey.wide_header)) {
        return refuse_wide_file(survey.wide_header);
    }
    // A warning from a precompiled header would be lost, or be worded as for another source.
    if (creates && !trim(nvrtc::without_precompiling_notes(compiled.log)).empty()) {
        compiled.succeeded = false;
    }
    std::fputs(compiled.log.c_str(), stderr);
    if (!compiled.succeeded) {
        if (!survey.difference.empty()) {
            std::fprintf(stderr, "%s%s\n", nvrtc::difference_label, survey.difference.c_str());
        }
        return 1;
    }
    if (creates) {
        nvrtc::attach_survey_state(compile.created_header, survey.state);
    }
    write_file(work + "/output.ptx", compiled.ptx);
    write_file(work + "/output.cubin", library.fetch("CUBIN", compiled.program));
    return 0;
}

} // namespace kbuild
