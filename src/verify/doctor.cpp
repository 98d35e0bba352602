// Proves each component of the machine by using it.
#include "resolve/libraries.hpp"
#include "support/embedded.hpp"
#include "verify/machine.hpp"
#include "verify/trial.hpp"

namespace kbuild {
namespace {

using State = Finding::State;

State missing(bool demanded) { return demanded ? State::failed : State::absent; }

Spec probe_spec(const std::string& file) {
    return {.sources = {Source::text(file, std::string(*embedded_file("toolchains/probes/" + file)))}};
}

/// Builds a bundled probe, and runs it in the worker.
Output run_probe(const Session& session, const Spec& spec) {
    const BuiltModule outcome = build_module(*session.state(), spec, {true}, {});
    if (!outcome.runs_here) {
        return {.out = "foreign\n"};
    }
    Context context(session.state()->workshop, {}, "/");
    const Work work = context.cache.writable().work();
    return context.run(Step{{{worker_program, "probe", outcome.artifact.path.string()}, work.path()}}, work.path(),
                       60 * second);
}

std::string failure_of(const Output& output) {
    return output.timed_out     ? "it did not finish"
           : output.signal != 0 ? "it died of " + host::signal_name(output.signal)
                                : line_after(output.out, "error ").value_or(shorten(trim(output.err), 200));
}

void add_rejections(Finding& finding, const std::vector<Rejection>& tried) {
    for (const Rejection& one : tried) {
        finding.details.push_back("rejected " + one.what + ": " + one.why);
    }
}

/// `use` throws, or says what it did.
Finding compiler_finding(const FoundCompiler& found, const std::function<std::string()>& use) {
    Finding finding{
        "compiler", found.tool ? found.tool->label() : found.name, missing(found.demanded), found.problem, {},
        found.help};
    if (!found.origin.file.empty()) {
        finding.details.push_back("asked for by " + found.origin.str());
    }
    add_rejections(finding, found.tried);
    if (!found.tool) {
        return finding;
    }
    for (const Tool& host : found.tool->host) {
        finding.details.push_back("host compiler: " + host.label() + ", " + host.program);
    }
    if (!found.tool->gpu_archs.empty()) {
        finding.details.push_back("architectures: " + join(found.tool->gpu_archs, ", "));
    }
    try {
        finding.summary = found.tool->program + (found.chosen ? " (chosen)" : "") + use();
        finding.state = State::works;
    } catch (const Error& error) {
        if (error.fault() == Fault::cancelled) {
            throw;
        }
        finding.summary = found.tool->program + ": " + error.message();
        finding.help = error.help();
    }
    return finding;
}

Finding host_finding(const Session& session, const FoundCompiler& found) {
    return compiler_finding(found, [&]() -> std::string {
        const Output output = run_probe(with_settings(session, found.settings), probe_spec("compiler.cpp"));
        if (!output.succeeded()) {
            throw Error(Fault::failure, "its code does not run: " + failure_of(output));
        }
        return contains(output.out, "foreign") ? ", for " + found.tool->arch + " " + found.tool->os + ": built, not run"
                                               : "";
    });
}

Spec kernel_spec() {
    Spec spec = probe_spec("kernel.cu");
    spec.kind = Kind::device;
    return spec;
}

Finding device_finding(const Session& session, const FoundCompiler& found) {
    return compiler_finding(found, [&]() -> std::string {
        Strings settings = found.settings;
        append(settings,
               found.tool->gpu_archs.empty() ? Strings{} : Strings{"target.gpus=sm_" + found.tool->gpu_archs.back()});
        static_cast<void>(with_settings(session, settings).build(kernel_spec()));
        return "";
    });
}

Finding gpu_finding(const Session& session, const Gpu& gpu, bool demanded) {
    const Spec spec = kernel_spec();
    Finding finding{"gpu", "cuda:" + std::to_string(gpu.index), missing(demanded),
                    gpu.name + ", " + gpu.arch + ", " + std::to_string(gpu.memory_bytes >> 20U) + " MiB"};
    const Verdict verdict = run_trial(session, {"doctor", &spec, gpu, {"a kernel", "", finding.name}}, {});
    if (verdict.status == Status::passed) {
        finding.state = State::works;
        finding.details.push_back("ran a kernel built by " + verdict.compiler);
    } else {
        finding.summary += ": " + verdict.reason;
    }
    return finding;
}

Finding library_finding(const Session& session, const Tool& tool, const std::string& text, bool demanded) {
    Context context(session.state()->workshop, {}, working_folder());
    Observer observer(context.world);
    const LibraryName name = LibraryName::parse(text, {});
    Finding finding{"library", text, missing(demanded)};
    try {
        const ResolvedLibrary library = resolve_library(context, name, {}, {&tool}, observer);
        if (library.found) {
            finding.state = State::works;
            finding.summary = join(split((library.provider == name.name ? "" : library.provider) + " " +
                                             library.version + " " + library.origin,
                                         " "),
                                   " ");
            const LibraryFlags flags = tool.compiler->spell(library.usage, {tool.os, tool.arch});
            finding.details = {"compile: " + to_shell(flags.compile), "link: " + to_shell(flags.link)};
        } else {
            finding.summary = library.tried.empty() || (library.tried.front().why.ends_with(" is missing") && !demanded)
                                  ? "not found"
                                  : library.tried.front().what + ": " + library.tried.front().why;
            finding.help = library_not_found(name, library, {}).help;
        }
        add_rejections(finding, library.tried);
    } catch (const Error& error) {
        if (error.fault() == Fault::cancelled) {
            throw;
        }
        finding = {
            "library", text,        missing(demanded), error.message() + " (" + error.details().location.str() + ")",
            {},        error.help()};
    }
    return finding;
}

/// The probe names each device before it tries it, so a driver that crashes is blamed on the right one.
std::vector<Finding> opencl_findings(const Session& session) {
    Spec spec = probe_spec("opencl.cpp");
    spec.libraries = {"opencl"};
    Output output;
    try {
        output = run_probe(session, spec);
    } catch (const Error& error) {
        if (error.fault() == Fault::cancelled) {
            throw;
        }
        return {{"opencl", "platforms", State::absent, error.message(), {}, error.help()}};
    }
    std::vector<Finding> findings;
    for (const std::string& line : lines_of(output.out)) {
        if (const Strings parts = split(line, "\t"); parts.size() == 3 && parts[0] == "device") {
            findings.push_back({"opencl", parts[1], State::absent, parts[2] + ": " + failure_of(output)});
        } else if (parts.size() == 3 && parts[0] == "result" && !findings.empty()) {
            findings.back().state = parts[1] == "ok" ? State::works : State::absent;
            findings.back().summary = parts[2];
        }
    }
    if (findings.empty()) {
        findings.push_back({"opencl",
                            "platforms",
                            State::absent,
                            output.succeeded() ? "none is installed" : failure_of(output),
                            {},
                            "install your device's OpenCL driver, or PoCL for the CPU"});
    }
    return findings;
}

Finding cache_finding(const Session& session) {
    Context context(session.state()->workshop, {}, "/");
    const Store& store = context.cache.configured();
    Finding finding{"cache", "folder", missing(context.workshop.profile.user().find("cache.dir") != nullptr),
                    store.folder()};
    if (const std::string problem = store.prepare(); !problem.empty()) {
        finding.summary += " cannot be written: " + problem;
        finding.help =
            "new builds go to " + context.cache.writable().folder() + "; KBUILD_CACHE_DIR names another place";
        return finding;
    }
    const std::string token = random_name();
    context.cache.keep(digest_of("doctor"), context.world, {{token}});
    if (context.cache.find(digest_of("doctor"), context.world).value_or(CacheEntry{}).payload != token) {
        finding.summary += " does not keep what is written to it";
        finding.help = "check that its disk has room";
        return finding;
    }
    finding.state = State::works;
    finding.summary += ", " + std::to_string(store.usage().bytes / 1000000) + " MB of " +
                       std::to_string(context.cache_limit() / 1000000) + " MB";
    return finding;
}

std::vector<Finding> shared_findings(const Session& session) {
    const Context context(session.state()->workshop, {}, "/");
    const std::optional<SharedSettings> settings = shared_settings(context.workshop.profile, context.variables());
    if (!settings) {
        return {};
    }
    const std::string problem = shared_problem(*settings, context.cache);
    return {{"cache",
             "shared",
             problem.empty() ? State::works : State::failed,
             settings->label() + (problem.empty() ? "" : ": " + problem),
             {},
             problem.empty() ? "" : "builds go on without it; mend it, or remove cache.shared.url"}};
}

} // namespace

std::vector<Finding> examine(const Session& session, const Strings& demands) {
    const Profile& profile = session.state()->workshop.profile;
    std::vector<std::function<Finding()>> tasks;
    const std::vector<FoundCompiler> hosts = host_compilers(session);
    tasks.reserve(hosts.size());
    for (const FoundCompiler& found : hosts) {
        tasks.emplace_back([&] { return host_finding(session, found); });
    }
    const Gpus gpus = session.gpus();
    const bool wants_gpu = has(demands, "gpu");
    const std::vector<FoundCompiler> devices =
        device_compilers(session, gpus.devices.empty() ? std::nullopt : std::optional(gpus.devices.front()));
    for (const FoundCompiler& found : devices) {
        tasks.emplace_back([&] { return device_finding(session, found); });
    }
    tasks.emplace_back([&] {
        return gpus.devices.empty() ? Finding{"driver", "NVIDIA", missing(wants_gpu), gpus.absence}
                                    : Finding{"driver", "NVIDIA", State::works, "serves CUDA " + gpus.driver};
    });
    for (const Gpu& gpu : gpus.devices) {
        tasks.emplace_back([&] { return gpu_finding(session, gpu, wants_gpu); });
    }

    Context context(session.state()->workshop, {}, "/");
    Strings libraries = known_libraries(context);
    std::ranges::copy_if(demands, std::back_inserter(libraries),
                         [&](const std::string& name) { return name != "gpu" && !has(libraries, name); });
    const TomlValue* configured = profile.user().child("library");
    for (const std::string& name : hosts.front().tool ? libraries : Strings{}) {
        const bool demanded = has(demands, name) || (configured != nullptr && configured->child(name) != nullptr &&
                                                     !configured->child(name)->items.empty());
        tasks.emplace_back(
            [&, name, demanded] { return library_finding(session, *hosts.front().tool, name, demanded); });
    }

    std::vector<Finding> findings(tasks.size());
    for_each_index(tasks.size(), session.jobs(), [&](std::size_t index) { findings[index] = tasks[index](); });
    if (std::ranges::any_of(findings,
                            [](const Finding& one) { return one.name == "opencl" && one.state == State::works; })) {
        std::ranges::move(opencl_findings(session), std::back_inserter(findings));
    }
    findings.push_back(cache_finding(session));
    std::ranges::move(shared_findings(session), std::back_inserter(findings));
    findings.insert(findings.begin(),
                    {"profile", host::name(), State::works,
                     profile.files().empty() ? "none; everything is detected" : join(profile.files(), ", extending ")});
    return findings;
}

} // namespace kbuild
