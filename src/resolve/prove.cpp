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

/// So that a probe that looks for its symbols with dlsym serves on Windows too. It searches the Library's DLLs.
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
        const std::string optional = fields.text_at("probe.optional_header");
        const auto holds = [&](const std::string& folder) { return observer.is_file(path_in(folder, optional)); };
        source += !optional.empty() && std::ranges::any_of(usage.system_include_dirs, holds)
                      ? "#define KBUILD_OWN_HEADER 1\n"
                      : "";
        source += fields.text_at("probe.source");
        if (tool.os == "windows") {
            plan.settings.usage.include_dirs.push_back(resolver.builder.cache.tree({{"dlfcn.h", dlfcn_for(usage)}}));
        }
        // An archive gives up only the members that something refers to.
        append_new(symbols, std::ranges::count(usage.libs, ".a", suffix_of) > 0 ? split(symbol, " ") : Strings{});
    } else if (header.empty()) {
        source += "KBUILD_PROBE { return 0; }\n";
        append_new(symbols, split(symbol, " "));
    } else {
        source += "#include <" + header + ">\nKBUILD_PROBE {\n";
        source += (symbol.empty() ? "" : "void* volatile address = (void*)&" + symbol + ";\n(void)address;\n") +
                  "return 0;\n}\n";
    }
    const std::string suffix = tool.language == Language::c ? ".c" : ".cpp";
    plan.units.push_back({Source::text("probe" + suffix, source), tool.language});
    if (!symbols.empty()) {
        plan.units.push_back({Source::text("symbols" + suffix, references_to(symbols)), tool.language});
    }
    return plan;
}

bool is_shared_object(const std::string& path) {
    const std::string head = is_absolute(path) ? read_start(path, 18) : "";
    return head.size() == 18 && head.starts_with("\177ELF") && head[16] == 3;
}

/// The worker prints "loaded" once the loader is content, and then whatever the probe prints.
Output build_and_run(const Resolver& resolver, const Plan& plan, const Strings& preloaded, const Strings& worker,
                     Observer& observer) {
    const BuildOutput built = run_plan(resolver.builder, plan, observer);
    if (built.failure) {
        throw Error(*built.failure);
    }
    if (worker.empty()) {
        return {.out = "loaded\n"};
    }
    const Work work = resolver.builder.cache.writable().work();
    Step step{{worker, work.path()}};
    append(step.command.argv, {"probe", built.blob.path});
    append(step.command.argv, preloaded);
    observer.variable("LD_LIBRARY_PATH");
    constexpr Time limit = 120 * second;
    if (worker.front() != worker_program) {
        return resolver.builder.processes.run(step, work.path(),
                                              limit); // What an emulator opens is not what the probe does.
    }
    // A library may ask a driver or a daemon, which no evidence can cover. What was seen of it still counts.
    const ObservedRun run(resolver.builder, step, work.path(), limit);
    run.record(observer);
    return run.output();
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
    const std::optional<std::string> verdict = line_after(output.out, "error ");
    const Strings said = lines_of(output.err);
    proof.problem = verdict              ? *verdict
                    : output.timed_out   ? "its probe did not finish"
                    : output.signal != 0 ? "its probe died of " + host::signal_name(output.signal)
                    : said.empty()       ? "its probe failed"
                                         : shorten(replace_all(said.back(), "error: ", ""), 200);
    if (!verdict) {
        observer.unrepeatable("a probe failed");
    }
    return proof;
}

} // namespace

Proof prove(const Resolver& resolver, const Provider& provider, const Usage& usage, Observer& observer) {
    const Tool& tool = *provider.user.tool;
    const Strings worker =
        provider.fields.text_at("probe.load") == "false" ? Strings{} : worker_for(resolver, tool, observer);
    const bool runs = !worker.empty();
    for (const std::string& name : provider.fields.texts_at("probe.variables")) {
        observer.variable(name);
    }
    try {
        const Plan plan = probe_plan(resolver, provider, usage, runs, observer);
        // Linking against a large library takes several times as long as opening it, so try opening it first.
        const Usage& all = plan.settings.usage;
        if (runs && !all.libs.empty() && std::ranges::all_of(all.libs, is_shared_object) && all.link_flags.empty()) {
            Plan light = plan;
            light.product = LinkProduct::probe;
            light.settings.usage.libs.clear();
            const Strings dependencies_first(all.libs.rbegin(), all.libs.rend());
            Output output;
            Observer files(resolver.builder.world);
            for_each_index(2, 2, [&](std::size_t task) {
                if (task == 0) {
                    output = build_and_run(resolver, light, dependencies_first, worker, observer);
                    return;
                }
                for (const std::string& library : dependencies_first) {
                    files.file(library);
                }
            });
            observer.absorb(files.evidence());
            if (line_after(output.out, "loaded")) {
                return read_proof(output, observer);
            }
        }
        // A DLL is loaded only if something is imported from it.
        Strings dlls = tool.os == "windows" ? dlls_of(all) : Strings{};
        std::erase_if(dlls, std::not_fn(is_absolute));
        std::ranges::for_each(dlls, [&](const std::string& dll) { observer.file(dll); });
        return read_proof(build_and_run(resolver, plan, {dlls.rbegin(), dlls.rend()}, worker, observer), observer);
    } catch (const Error& error) {
        if (error.fault() != Fault::failure) {
            throw;
        }
        observer.unrepeatable("a probe failed");
        return {error.message() + (error.help().empty() ? "" : "; " + error.help())};
    }
}

} // namespace kbuild
