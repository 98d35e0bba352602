// The worker's side of NVRTC: `nvrtc LIBRARY` describes it, and `nvrtc LIBRARY SOURCE WORK OPTION...` compiles.
#include "platform/dynamic_library.hpp"
#include "platform/files.hpp"
#include "platform/self.hpp"
#include "toolchains/formats/output.hpp"
#include "toolchains/nvidia/nvrtc.hpp"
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
    Strings trusted_dirs{};
    bool last_resort = false;
};

Compile parse_arguments(const Strings& argv) {
    Compile compile{.source = argv.at(3), .work = argv.at(4)};
    for (const std::string& word : std::span(argv).subspan(5)) {
        if (word == nvrtc::last_resort_option) {
            compile.last_resort = true;
        } else if (word.starts_with(nvrtc::trusted_option)) {
            compile.trusted_dirs.push_back(word.substr(nvrtc::trusted_option.size()));
        } else {
            compile.options.push_back(word);
        }
        if (word.starts_with("-I")) {
            compile.include_dirs.push_back(word.substr(2));
        }
    }
    // A Library may name the toolkit's folders through a link.
    Strings real_dirs;
    std::ranges::transform(compile.trusted_dirs, std::back_inserter(real_dirs), real_path);
    for (const std::string& folder : compile.include_dirs) {
        if (has(real_dirs, real_path(folder))) {
            append_new(compile.trusted_dirs, {folder});
        }
    }
    return compile;
}

int leave_to_nvcc(const std::string& reason) {
    std::fprintf(stderr, "%s\n", reason.c_str());
    return nvrtc::status_left_to_nvcc;
}

int refuse_wide_file(const std::string& path) {
    std::fprintf(stderr, "error: %s is in UTF-16 or UTF-32, which no CUDA compiler reads\n", path.c_str());
    return nvrtc::status_unreadable;
}

/// libcu++ and the supplied headers define some of the same macros in other words, which is nothing to warn a user of.
std::string without_trusted_redefinitions(const std::string& log, const Strings& trusted_dirs) {
    std::string kept;
    for (std::size_t at = 0; at < log.size();) {
        const std::size_t end = std::min(log.find("\n\n", at), log.size() - 1) + 2;
        const std::string message = log.substr(at, end - at);
        at = end;
        const auto holds_it = [&](const std::string& folder) { return message.starts_with(folder + "/"); };
        const bool is_noise = contains(message, "warning #47-D") && std::ranges::any_of(trusted_dirs, holds_it);
        const bool is_lone_remark = message.starts_with("Remark: ") && !contains(kept, "warning");
        if (!is_noise && !is_lone_remark) {
            kept += message;
        }
    }
    return kept;
}

struct Compiled {
    void* program = nullptr;
    bool succeeded = false;
    std::string log{};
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
    result.log = without_trusted_redefinitions(log.substr(0, log.find('\0')), compile.trusted_dirs);
    return result;
}

/// Whether the source, or an old libcu++, declares a type such as int64_t otherwise than nvcc does.
bool has_type_clash(const Compiled& compiled) {
    return !compiled.succeeded && contains(compiled.log, "invalid redeclaration of type name") &&
           contains(compiled.log, "kbuild_nvrtc.h");
}

} // namespace

int run_nvrtc(const Strings& argv) {
    const bool creates = any_starts_with(argv, "--create-pch=");
    // A precompiled header is an image of NVRTC's heap, and serves only a process with the same addresses.
    if ((creates || any_starts_with(argv, "--use-pch=")) && !self::fix_addresses(argv) && creates) {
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
    const nvrtc::Survey survey = nvrtc::survey(source, compile.include_dirs, compile.trusted_dirs);
    if (!survey.difference.empty() && !compile.last_resort) {
        return leave_to_nvcc(survey.difference);
    }
    if (creates && survey.depends_on_compile) {
        throw Error(Fault::failure, "these headers name the main source or the time, so they cannot be precompiled");
    }
    if (survey.declares_implicit_names) {
        compile.options.emplace_back("-DKBUILD_OWN_NAMES");
    }
    if (text.find('\0') != std::string::npos) {
        std::fprintf(stderr, "error: %s holds a NUL byte, at which NVRTC would stop reading\n", source.c_str());
        return nvrtc::status_unreadable;
    }
    if (text.starts_with("\xEF\xBB\xBF")) {
        text.erase(0, 3);
    }
    text += read_file(work + "/trailer");
    const NvrtcLibrary library(argv.at(2));
    Compiled compiled = compile_text(library, compile, text);
    if (has_type_clash(compiled)) {
        if (!compile.last_resort) {
            return leave_to_nvcc("it declares an integer type such as int64_t otherwise than nvcc does");
        }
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
    const std::string ptx = library.fetch("PTX", compiled.program);
    write_file(work + "/output.ptx", ptx.substr(0, ptx.find('\0')));
    write_file(work + "/output.cubin", library.fetch("CUBIN", compiled.program));
    return 0;
}

} // namespace kbuild
