// Proves each component of the machine by using it.
#include "resolve/libraries.hpp"
#include "session/pipeline.hpp"
#include "session/request_scope.hpp"
#include "support/embedded.hpp"
#include "verify/device_list.hpp"
#include "verify/machine.hpp"
#include "verify/trial.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

using Examination = std::function<Finding()>;

/// Something that does not work is a failure only if it was demanded.
Finding::State state_when_missing(bool is_demanded) {
    return is_demanded ? Finding::State::failed : Finding::State::absent;
}

void add_rejections(Finding& finding, const std::vector<Rejection>& tried) {
    for (const Rejection& one : tried) {
        finding.details.push_back("rejected " + one.what + ": " + one.why);
    }
}

/// `use` throws if the compiler does not work. Otherwise it gives words to add to the summary.
Finding compiler_finding(const FoundCompiler& found, const std::function<std::string()>& use) {
    Finding finding{.kind = "compiler",
                    .name = found.tool ? found.tool->label() : found.name,
                    .state = state_when_missing(found.demanded),
                    .summary = found.problem,
                    .help = found.help};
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
        finding.state = Finding::State::works;
    } catch (const Error& error) {
        if (error.fault() == Fault::cancelled) {
            throw;
        }
        finding.summary = found.tool->program + ": " + error.message();
        finding.help = error.help();
    }
    return finding;
}

/// Builds a small module with the compiler, and runs it in the worker.
std::string use_host_compiler(const Session& session, const FoundCompiler& found) {
    const Session own = with_settings(session, found.settings);
    const std::string text(*embedded_file("toolchains/probes/compiler.cpp"));
    const BuiltModule module =
        build_module(state_of(own), {.sources = {Source::text("compiler.cpp", text)}}, {.to_load = true});
    if (!module.runs_here) {
        return ", for " + found.tool->arch + " " + found.tool->os + ": built, not run";
    }
    RequestScope scope(state_of(own));
    const Work work = scope.cache.writable().work();
    const Step step{.command = {{worker_program, "probe", module.artifact.path.string()}, work.path()}};
    const Output output = scope.processes.run(step, work.path(), 60 * second);
    if (!output.succeeded()) {
        throw Error(Fault::failure, "its code does not run: " + describe_failure(output));
    }
    return "";
}

Spec probe_of(const Backend& backend) { return {.kind = Kind::device, .sources = {backend.traits().probe.value()}}; }

std::string use_device_compiler(const Session& session, const Backend& backend, const FoundCompiler& found) {
    Strings settings = found.settings;
    append(settings, settings_for_any_gpu(*found.tool));
    static_cast<void>(with_settings(session, settings).build(probe_of(backend)));
    return "";
}

Finding driver_finding(const BackendTraits& traits, const Devices& devices, bool is_demanded) {
    Finding finding{.kind = "driver", .name = traits.driver_title.empty() ? traits.title : traits.driver_title};
    if (devices.list.empty()) {
        finding.state = state_when_missing(is_demanded);
        finding.summary = devices.absence;
        finding.help = devices.help;
        return finding;
    }
    Strings versions;
    for (const Device& device : devices.list) {
        append_new(versions, {device.driver});
    }
    finding.state = Finding::State::works;
    finding.summary = (traits.owns_gpu_settings ? "serves " + traits.title : "version") + " " + join(versions, ", ");
    return finding;
}

Finding device_finding(const Session& session, const Backend& backend, const Device& device, bool is_demanded) {
    constexpr std::size_t mebibyte = 1U << 20U;
    Finding finding{.kind = backend.traits().name,
                    .name = device.id(),
                    .state = state_when_missing(is_demanded),
                    .summary = device.name};
    if (backend.traits().owns_gpu_settings) {
        finding.kind = "gpu";
        finding.summary += ", " + device.arch;
    }
    if (device.memory_bytes > 0) {
        finding.summary += ", " + std::to_string(device.memory_bytes / mebibyte) + " MiB";
    }
    const Spec spec = probe_of(backend);
    const Trial trial{
        .spec = &spec, .is_probe = true, .device = device, .verdict = {.module = "a kernel", .device = device.id()}};
    const Verdict verdict = run_trial(session, trial, {});
    if (verdict.status == Status::passed) {
        finding.state = Finding::State::works;
        finding.details.push_back("ran a kernel built by " + verdict.compiler);
    } else {
        finding.summary += ": " + verdict.reason;
    }
    return finding;
}

void add_backend(const Session& session, const Backend& backend, bool is_demanded, std::vector<Examination>& all) {
    const Devices devices = list_devices_safely(state_of(session), backend);
    // A compiler that is part of a driver is proved with each device.
    if (backend.traits().probe && backend.traits().program != worker_program) {
        std::optional<Device> first;
        if (!devices.list.empty()) {
            first = devices.list.front();
        }
        for (const FoundCompiler& found : device_compilers(state_of(session), backend, first)) {
            all.emplace_back([&session, &backend, found] {
                return compiler_finding(found, [&] { return use_device_compiler(session, backend, found); });
            });
        }
    }
    all.emplace_back(
        [&backend, devices, is_demanded] { return driver_finding(backend.traits(), devices, is_demanded); });
    if (!backend.traits().probe) {
        return;
    }
    for (const Device& device : devices.list) {
        all.emplace_back([&session, &backend, device, is_demanded] {
            return device_finding(session, backend, device, is_demanded);
        });
    }
}

void describe_found_library(const LibraryName& name, const ResolvedLibrary& library, const Tool& tool,
                            Finding& finding) {
    Strings parts{library.provider == name.name ? "" : library.provider, library.version, library.origin};
    std::erase(parts, "");
    const LibraryFlags flags = tool.compiler->spell(library.usage, {tool.os, tool.arch});
    finding.state = Finding::State::works;
    finding.summary = join(parts, " ");
    finding.details = {"compile: " + to_shell(flags.compile), "link: " + to_shell(flags.link)};
}

void describe_missing_library(const ResolvedLibrary& library, bool is_demanded, Finding& finding) {
    // That a file is missing is worth saying only of a Library that the user wants.
    finding.is_not_installed =
        library.tried.empty() || (library.tried.front().cause != Rejection::Cause::other && !is_demanded);
    if (finding.is_not_installed) {
        finding.summary = "not found";
    } else {
        finding.summary = library.tried.front().what + ": " + library.tried.front().why;
    }
}

Finding library_finding(SessionState& state, const Tool& tool, const std::string& text, bool is_demanded) {
    const RequestScope scope(state, working_folder());
    Observer observer(scope.world);
    const LibraryName name = LibraryName::parse(text, {});
    Finding finding{.kind = "library", .name = text, .state = state_when_missing(is_demanded)};
    try {
        const ResolvedLibrary library = resolve_library(scope.resolver, name, {}, {&tool}, observer);
        if (library.found) {
            describe_found_library(name, library, tool, finding);
        } else {
            describe_missing_library(library, is_demanded, finding);
            finding.help = library_not_found(name, library, {}).help;
        }
        add_rejections(finding, library.tried);
    } catch (const Error& error) {
        if (error.fault() == Fault::cancelled) {
            throw;
        }
        finding.summary = error.message() + " (" + error.details().location.str() + ")";
        finding.help = error.help();
    }
    return finding;
}

void add_libraries(SessionState& state, const Tool& tool, const Strings& demands, std::vector<Examination>& all) {
    Strings names = known_libraries(RequestScope(state).resolver);
    append_new(names, demands);
    std::erase(names, "gpu");
    const TomlValue* tables = state.profile.user().child("library");
    for (const std::string& name : names) {
        const TomlValue* table = tables == nullptr ? nullptr : tables->child(name);
        const bool is_demanded = has(demands, name) || (table != nullptr && !table->items.empty());
        all.emplace_back([&state, tool, name, is_demanded] { return library_finding(state, tool, name, is_demanded); });
    }
}

Finding cache_finding(SessionState& state) {
    RequestScope scope(state);
    const Store& store = scope.cache.configured();
    Finding finding{.kind = "cache",
                    .name = "folder",
                    .state = state_when_missing(state.profile.user().find("cache.dir") != nullptr),
                    .summary = store.folder()};
    if (const std::string problem = store.prepare(); !problem.empty()) {
        finding.summary += " cannot be written: " + problem;
        finding.help = "new builds go to " + scope.cache.writable().folder() + "; KBUILD_CACHE_DIR names another place";
        return finding;
    }
    const ActionId id = Key("doctor").id();
    const std::string token = random_name();
    scope.cache.keep(id, scope.world, {{token}});
    if (scope.cache.find(id, scope.world).value_or(CacheEntry{}).payload != token) {
        finding.summary += " does not keep what is written to it";
        finding.help = "check that its disk has room";
        return finding;
    }
    constexpr std::uint64_t megabyte = 1000000;
    finding.state = Finding::State::works;
    finding.summary += ", " + std::to_string(store.usage().bytes / megabyte) + " MB of " +
                       std::to_string(scope.cache_limit() / megabyte) + " MB";
    return finding;
}

std::optional<Finding> shared_cache_finding(SessionState& state) {
    const RequestScope scope(state);
    const std::optional<SharedSettings> settings = shared_settings(state.profile, scope.settings.variables());
    if (!settings) {
        return std::nullopt;
    }
    Finding finding{.kind = "cache", .name = "shared", .state = Finding::State::works, .summary = settings->label()};
    if (const std::string problem = shared_problem(*settings, scope.cache); !problem.empty()) {
        finding.state = Finding::State::failed;
        finding.summary += ": " + problem;
        finding.help = "builds go on without it; mend it, or remove cache.shared.url";
    }
    return finding;
}

Finding profile_finding(const Profile& profile) {
    Finding finding{.kind = "profile", .name = host::name(), .state = Finding::State::works};
    finding.summary = profile.files().empty() ? "none; everything is detected" : join(profile.files(), ", extending ");
    return finding;
}

} // namespace

std::vector<Finding> examine(const Session& session, const Strings& demands) {
    SessionState& state = state_of(session);
    std::vector<Examination> examinations{[&] { return profile_finding(state.profile); }};
    const std::vector<FoundCompiler> hosts = host_compilers(state);
    for (const FoundCompiler& found : hosts) {
        examinations.emplace_back(
            [&] { return compiler_finding(found, [&] { return use_host_compiler(session, found); }); });
    }
    for (const Backend* backend : state.registry.device_backends()) {
        add_backend(session, *backend, backend->traits().owns_gpu_settings && has(demands, "gpu"), examinations);
    }
    if (hosts.front().tool) {
        add_libraries(state, *hosts.front().tool, demands, examinations);
    }

    std::vector<Finding> findings(examinations.size());
    for_each_index(findings.size(), state.jobs.limit(),
                   [&](std::size_t index) { findings[index] = examinations[index](); });
    // This comes last, so that it counts what the others wrote.
    findings.push_back(cache_finding(state));
    if (std::optional<Finding> shared = shared_cache_finding(state)) {
        findings.push_back(std::move(*shared));
    }
    return findings;
}

} // namespace kbuild
