#include "build/observed_run.hpp"
#include "resolve/provider.hpp"
#include "resolve/runner.hpp"
#include "resolve/windows.hpp"

namespace kbuild {
namespace {

constexpr const char* preface = R"(#include <stdio.h>
#ifdef __cplusplus
#define KBUILD_C extern "C"
#else
#define KBUILD_C
#endif
#ifdef _WIN32
/* The worker may have another C runtime, and so cannot flush this one's streams. */
#define KBUILD_PROBE \
    static int kbuild_body(void); \
    KBUILD_C __declspec(dllexport) int kbuild_probe(void) { int status = kbuild_body(); fflush(NULL); return status; } \
    static int kbuild_body(void)
#else
#define KBUILD_PROBE KBUILD_C int kbuild_probe(void)
#endif
static inline int kbuild_versions(int header_major, int header_minor, int major, int minor) {
    printf("version %d.%d\n", major, minor);
    if (major == header_major && minor >= header_minor) return 0;
    printf("error its headers are version %d.%d, and its binary %d.%d\n", header_major, header_minor, major, minor);
    return 1;
}
)";

/// Gives a <dlfcn.h> for Windows, so that a probe can use dlsym there too. It searches the Library's DLLs.
std::string dlfcn_for(const Usage& usage) {
    std::string names;
    for (const std::string& dll : dlls_of(usage)) {
        names += in_quotes(name_of(dll)) + ", ";
    }
    return R"(#define RTLD_DEFAULT ((void*)0)
KBUILD_C __declspec(dllimport) void* GetModuleHandleA(const char*);
KBUILD_C __declspec(dllimport) void* GetProcAddress(void*, const char*);
static inline void* dlsym(void* library, const char* name) {
    const char* dlls[] = {)" +
           names + R"(0};
    void* address = 0;
    for (int at = 0; dlls[at] && !address; ++at)
        if ((library = GetModuleHandleA(dlls[at]))) address = GetProcAddress(library, name);
    return address;
}
)";
}

/// Each symbol is declared with a made-up type, so it has a source of its own, away from the real header.
std::string references_to(const Strings& symbols) {
    std::string text = "#ifdef __cplusplus\nextern \"C\" {\n#endif\n";
    for (const std::string& symbol : symbols) {
        if (symbol.empty() || !is_plain(symbol, "")) {
            throw Error(Fault::usage, in_quotes(symbol) + " is not the name of a symbol", "use letters, digits and _");
        }
        text += "char " + symbol + "(void);\nchar (*kbuild_needs_" + symbol + ")(void) = " + symbol + ";\n";
    }
    return text + "#ifdef __cplusplus\n}\n#endif\n";
}

bool has_optional_header(const TomlValue& fields, const Usage& usage, Observer& observer) {
    const std::string header = fields.text_at("probe.optional_header");
    const auto holds = [&](const std::string& folder) { return observer.is_file(path_in(folder, header)); };
    return !header.empty() && std::ranges::any_of(usage.system_include_dirs, holds);
}

/// Gives a probe that includes the header, and takes the address of the symbol if there is one.
std::string probe_of_header(const std::string& header, const std::string& symbol) {
    std::string source = "#include <" + header + ">\nKBUILD_PROBE {\n";
    if (!symbol.empty()) {
        source += "void* volatile address = (void*)&" + symbol + ";\n(void)address;\n";
    }
    return source + "return 0;\n}\n";
}

Plan probe_plan(const Resolver& resolver, const Provider& provider, const Usage& usage, bool runs, Observer& observer) {
    const Tool& tool = *provider.user.tool;
    const TomlValue& fields = provider.fields;
    Plan plan{.name = provider.library,
              .settings = base_settings(resolver, &tool, observer),
              .tools = {{tool.language, tool}},
              .linker = tool.language,
              .probing = true};
    plan.settings.optimize = Optimize::none;
    merge(plan.settings.usage, usage, provider.library);

    std::string source = preface;
    const std::string header = fields.text_at("probe.header");
    const std::string symbol = fields.text_at("probe.symbol");
    Strings symbols = provider.requirement.symbols;
    if (runs && fields.find("probe.source") != nullptr) {
        if (has_optional_header(fields, usage, observer)) {
            source += "#define KBUILD_OWN_HEADER 1\n";
        }
        source += fields.text_at("probe.source");
        if (tool.os == "windows") {
            plan.settings.usage.include_dirs.push_back(resolver.builder.cache.tree({{"dlfcn.h", dlfcn_for(usage)}}));
        }
        // An archive gives up only the members that something refers to.
        if (std::ranges::count(usage.libs, ".a", suffix_of) > 0) {
            append_new(symbols, split(symbol, " "));
        }
    } else if (header.empty()) {
        source += "KBUILD_PROBE { return 0; }\n";
        append_new(symbols, split(symbol, " "));
    } else {
        source += probe_of_header(header, symbol);
    }
    const std::string suffix = tool.language == Language::c ? ".c" : ".cpp";
    plan.units.push_back({Source::text("probe" + suffix, source), tool.language});
    if (!symbols.empty()) {
        plan.units.push_back({Source::text("symbols" + suffix, references_to(symbols)), tool.language});
    }
    return plan;
}

bool is_shared_object(const std::string& path) {
    if (!is_absolute(path)) {
        return false;
    }
    const std::string head = read_start(path, 18);
    return head.size() == 18 && head.starts_with("\177ELF") && head[16] == 3;
}

/// The worker prints "loaded" once the loader is content, and then whatever the probe prints.
Output build_and_run(const Builder& builder, const Plan& plan, const Strings& preloaded, const Strings& worker,
                     Observer& observer) {
    const BuildOutput built = run_plan(builder, plan, observer);
    if (built.failure) {
        throw Error(*built.failure);
    }
    if (worker.empty()) {
        return {.out = "loaded\n"};
    }
    const Work work = builder.cache.writable().work();
    Step step{{worker, work.path()}};
    append(step.command.argv, {"probe", built.blob.path});
    append(step.command.argv, preloaded);
    observer.variable("LD_LIBRARY_PATH");
    constexpr Time limit = 120 * second;
    if (worker.front() != worker_program) {
        // What an emulator opens is not what the probe opens, so it is not observed.
        return builder.processes.run(step, work.path(), limit);
    }
    // A library may ask a driver or a daemon, which no evidence can cover. What was seen of it still counts.
    const ObservedRun run(builder, step, work.path(), limit);
    run.record(observer);
    return run.output();
}

/// Describes the failure of a probe that gave no reason of its own.
std::string describe_failed_probe(const Output& output) {
    if (output.timed_out) {
        return "its probe did not finish";
    }
    if (output.signal != 0) {
        return "its probe died of " + host::signal_name(output.signal);
    }
    const Strings said = lines_of(output.err);
    if (said.empty()) {
        return "its probe failed";
    }
    return shorten(replace_all(said.back(), "error: ", ""), 200);
}

Proof read_proof(const Output& output, Observer& observer) {
    Proof proof;
    for (const std::string& line : lines_of(output.out)) {
        const std::size_t equals = line.find('=');
        if (line.starts_with("define ") && equals != std::string::npos) {
            proof.defines[line.substr(7, equals - 7)] = line.substr(equals + 1);
        }
    }
    proof.version = line_after(output.out, "version ").value_or("");
    proof.wants_fallback_headers = line_after(output.out, "fallback_headers").has_value();
    if (output.succeeded()) {
        return proof;
    }
    if (const std::optional<std::string> reason = line_after(output.out, "error ")) {
        proof.problem = *reason;
    } else {
        proof.problem = describe_failed_probe(output);
        observer.unrepeatable("a probe failed");
    }
    return proof;
}

/// Runs the probe without linking it to the Library, which the worker opens first. Linking against a large library
/// takes several times as long as opening it. Gives nothing if the Library cannot be used in that way.
std::optional<Output> run_unlinked(const Builder& builder, const Plan& plan, const Strings& worker,
                                   Observer& observer) {
    const Usage& usage = plan.settings.usage;
    if (worker.empty() || usage.libs.empty() || !std::ranges::all_of(usage.libs, is_shared_object) ||
        !usage.link_flags.empty()) {
        return std::nullopt;
    }
    Plan unlinked = plan;
    unlinked.product = LinkProduct::probe;
    unlinked.settings.usage.libs.clear();
    const Strings dependencies_first(usage.libs.rbegin(), usage.libs.rend());
    Output output;
    Observer files(builder.world);
    // The libraries are digested while the probe is built.
    for_each_index(2, 2, [&](std::size_t task) {
        if (task == 0) {
            output = build_and_run(builder, unlinked, dependencies_first, worker, observer);
            return;
        }
        for (const std::string& library : dependencies_first) {
            files.file(library);
        }
    });
    observer.absorb(files.evidence());
    if (!line_after(output.out, "loaded")) {
        return std::nullopt;
    }
    return output;
}

Output run_linked(const Builder& builder, const Plan& plan, const Strings& worker, Observer& observer) {
    // Windows loads a DLL only if something is imported from it, so the worker is told to load them all.
    Strings dlls;
    if (plan.settings.target.os == "windows") {
        dlls = dlls_of(plan.settings.usage);
    }
    std::erase_if(dlls, std::not_fn(is_absolute));
    for (const std::string& dll : dlls) {
        observer.file(dll);
    }
    std::ranges::reverse(dlls);
    return build_and_run(builder, plan, dlls, worker, observer);
}

} // namespace

Proof prove(const Resolver& resolver, const Provider& provider, const Usage& usage, Observer& observer) {
    const Tool& tool = *provider.user.tool;
    Strings worker;
    if (provider.fields.text_at("probe.load") != "false") {
        worker = worker_for(resolver, tool, observer);
    }
    const bool runs = !worker.empty();
    for (const std::string& name : provider.fields.texts_at("probe.variables")) {
        observer.variable(name);
    }
    try {
        const Plan plan = probe_plan(resolver, provider, usage, runs, observer);
        if (const std::optional<Output> output = run_unlinked(resolver.builder, plan, worker, observer)) {
            return read_proof(*output, observer);
        }
        return read_proof(run_linked(resolver.builder, plan, worker, observer), observer);
    } catch (const Error& error) {
        if (error.fault() != Fault::failure) {
            throw;
        }
        observer.unrepeatable("a probe failed");
        Proof proof{.problem = error.message()};
        if (!error.help().empty()) {
            proof.problem += "; " + error.help();
        }
        return proof;
    }
}

} // namespace kbuild
