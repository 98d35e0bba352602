#include "toolchains/formats/sanitizers.hpp"

#include "toolchains/formats/elf_library.hpp"

#include <array>

namespace kbuild {
namespace {

struct SanitizerRuntime {
    const char* symbol; ///< Instrumented code imports a symbol that starts so.
    const char* gcc_name;
    const char* clang_name;
    bool must_be_first;
};

/// A runtime holds what it needs of those after it.
constexpr std::array<SanitizerRuntime, 5> sanitizer_runtimes{{
    {.symbol = "__asan_init", .gcc_name = "libasan", .clang_name = "libclang_rt.asan", .must_be_first = true},
    {.symbol = "__hwasan_init", .gcc_name = "libhwasan", .clang_name = "libclang_rt.hwasan", .must_be_first = true},
    {.symbol = "__tsan_init", .gcc_name = "libtsan", .clang_name = "libclang_rt.tsan", .must_be_first = true},
    {.symbol = "__lsan_init", .gcc_name = "liblsan", .clang_name = "libclang_rt.lsan", .must_be_first = true},
    {.symbol = "__ubsan_handle_",
     .gcc_name = "libubsan",
     .clang_name = "libclang_rt.ubsan_standalone",
     .must_be_first = false},
}};

const SanitizerRuntime* sanitizer_called_by(const std::string& module) {
    for (const SanitizerRuntime& runtime : sanitizer_runtimes) {
        if (elf_library_mentions(module, runtime.symbol)) {
            return &runtime;
        }
    }
    return nullptr;
}

} // namespace

bool must_be_preloaded(const std::string& library) {
    const std::string name = name_of(library);
    return std::ranges::any_of(sanitizer_runtimes, [&](const SanitizerRuntime& runtime) {
        const bool is_it =
            name.starts_with(runtime.gcc_name + std::string(".so")) || name.starts_with(runtime.clang_name);
        return is_it && runtime.must_be_first;
    });
}

std::string help_for_preloading(const std::string& library) {
    return "build this program with the same -fsanitize flag and compiler, or start it with LD_PRELOAD=" + library +
           ", or take the flag out of the module; `kbuild verify` loads the runtime by itself";
}

std::vector<Command> sanitizer_runtime_queries(const Tool& tool, const std::string& module) {
    const SanitizerRuntime* runtime = sanitizer_called_by(module);
    if (runtime == nullptr) {
        return {};
    }
    // Clang can find GCC's runtime too, so its own come first. Which name they have depends on how it was installed.
    const std::string clang_name = runtime->clang_name;
    const Strings files{clang_name + ".so", clang_name + "-" + tool.arch + ".so",
                        runtime->gcc_name + std::string(".so")};
    std::vector<Command> commands;
    for (const std::string& file : files) {
        Strings words{tool.program};
        append(words, tool.arguments);
        words.push_back("-print-file-name=" + file);
        commands.push_back({.argv = words, .folder = "/"});
    }
    return commands;
}

bool calls_sanitizer(const std::string& module) { return sanitizer_called_by(module) != nullptr; }

void preload_sanitizers(const Strings& runtimes, Environment& environment) {
    if (runtimes.empty()) {
        return;
    }
    Strings libraries = runtimes;
    append_new(libraries, split(environment["LD_PRELOAD"], ": "));
    environment["LD_PRELOAD"] = join(libraries, ":");
    // The CUDA driver maps memory into the gap. The user's own options come later, and so have the last word.
    environment["ASAN_OPTIONS"].insert(0, "protect_shadow_gap=0:");
}

void halt_on_findings(Environment& environment) {
    for (const char* name : {"ASAN_OPTIONS", "MSAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"}) {
        environment[name] += ":halt_on_error=1";
    }
}

} // namespace kbuild
