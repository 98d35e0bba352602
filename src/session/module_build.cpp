#include "session/module_build.hpp"

#include "resolve/planner.hpp"
#include "session/host_runtime.hpp"

namespace kbuild {
namespace {

ActionId id_of_module(const Request& request, const RequestFields& fields, const BuildGoal& goal,
                      const DeviceSelection& devices) {
    // Device code is built for this machine when it is loaded, and for the profile's targets when it is not.
    const bool is_for_present_devices = request.device_backend != nullptr && (goal.to_load || goal.device);
    Key key("module");
    key.add(to_bytes(fields, is_for_present_devices));
    // Requests with one id wait for each other and share a failure, which builds for different devices must not.
    if (is_for_present_devices && request.spec.kind == Kind::device) {
        key.add(devices.chosen(*request.device_backend).arch);
    }
    return key.id();
}

/// An edited source is another request, with no records yet. So each module's last request is kept, to compare with.
ActionId id_of_last_request(const Request& request) {
    return Key("last request").add(request.root).add(request.name).id();
}

/// The digests of a module's sources are saved if there are this many. Reading fewer costs less than a record does.
constexpr std::size_t many_sources = 64;

ActionId id_of_source_digests(const Request& request) {
    return Key("source digests").add(request.root).add(request.name).id();
}

RequestFields read_fields(const Request& request, RequestScope& scope) {
    if (request.units.size() >= many_sources) {
        scope.cache.recall_digests(id_of_source_digests(request));
    }
    return fields_of(request, scope.world.digest, scope.builder.jobs);
}

void save_source_digests(const Request& request, Cache& cache) {
    Strings paths;
    for (const Unit& unit : request.units) {
        paths.push_back(path_in(request.root, unit.source.name));
    }
    cache.save_digests(id_of_source_digests(request), paths);
}

/// A debugger needs sources that came from memory to be in the cache still.
bool needs_written_sources(const Request& request) {
    const auto is_in_memory = [](const Unit& unit) { return unit.source.content.has_value(); };
    return request.spec.debug && (!request.headers.empty() || std::ranges::any_of(request.units, is_in_memory));
}

} // namespace

ModuleBuild::ModuleBuild(SessionState& state, const Request& request, const BuildGoal& goal, const Cancel& cancel,
                         const UnloadableFiles& unloadable)
    : request_(request), goal_(goal), scope_(state, request, goal, cancel), fields_(read_fields(request, scope_)),
      sources_read_(scope_.cache.files_digested()), id_(id_of_module(request, fields_, goal, scope_.devices)),
      local_(scope_.cache, scope_.world, request, id_),
      bundles_(scope_.resolver, request, fields_, goal.to_load, unloadable),
      concurrent_build_(scope_.cache, scope_.world, request, id_),
      shared_(scope_.builder, scope_.settings, state.server, request, id_) {}

BuiltModule ModuleBuild::obtain() {
    scope_.cancellation.throw_if_requested();
    BuiltModule module;
    try {
        module = find_or_compile();
    } catch (const Error& error) {
        concurrent_build_.report(error);
        if (error.fault() != Fault::failure) {
            throw;
        }
        has_lost_a_file_ = scope_.cache.lost_a_file();
        scope_.trim_cache_after(error);
        throw Error(explained(error.details()));
    }
    module.artifact.cached = !scope_.steps.any_ran();
    if (!module.artifact.cached) {
        module.artifact.reasons = all_reasons(module);
        module.artifact.steps = scope_.steps.times();
    }
    if (module.origin == BuiltModule::Origin::compilers || module.origin == BuiltModule::Origin::shared_cache) {
        scope_.trim_cache(module.artifact.path.string());
    }
    return module;
}

BuiltModule ModuleBuild::find_or_compile() {
    const std::array<Tier*, 4> tiers{&local_, &bundles_, &concurrent_build_, &shared_};
    std::optional<BuiltModule> module;
    std::size_t misses = 0;
    for (Tier* tier : tiers) {
        module = tier->find();
        if (module) {
            break;
        }
        ++misses;
    }
    if (!module) {
        reasons_ = why_not_cached();
        Evidence evidence = observe(scope_.world, [&](Observer& observer) { module = compile(observer); });
        module->evidence = std::move(evidence);
        scope_.cache.keep(id_of_last_request(request_), scope_.world, {{to_bytes(fields_)}});
    }
    if (sources_read_ >= many_sources) {
        save_source_digests(request_, scope_.cache);
    }
    for (Tier* tier : std::span(tiers).first(misses)) {
        tier->offer(*module);
    }
    return std::move(*module);
}

BuiltModule ModuleBuild::compile(Observer& observer) {
    BuiltModule module{.artifact = artifact_for(request_)};
    BuildOutput output = try_plans(scope_.resolver, request_, Targets::required, observer,
                                   [&](const Plan& plan) { return run(plan, module, observer); });
    module.digest = output.blob.digest;
    module.artifact.path = output.blob.path;
    module.artifact.digest = output.blob.digest.hex();
    module.artifact.warnings = std::move(output.warnings);
    module.kernels = std::move(output.kernels);

    // What kbuild wrote out for the compilers follows from the rest. Without it the record holds in any cache.
    if (!needs_written_sources(request_)) {
        observer.forget(scope_.cache.writable().top());
    }
    if (reasons_.empty()) {
        append_new(reasons_, output.reasons);
    }
    if (!output.handover.empty()) {
        append_new(reasons_, {output.handover});
    }
    return module;
}

/// Runs one plan, and fills in what the plan tells of the module.
BuildOutput ModuleBuild::run(const Plan& plan, BuiltModule& module, Observer& observer) {
    module.artifact.compiler = plan.main_tool().label();
    module.exclusive_symbols = plan.exclusive_symbols;
    module.runs_here = plan.settings.target.os == host::os() && plan.settings.target.arch == host::arch();
    BuildOutput output = shared_.run(plan, observer);
    if (goal_.to_load) {
        note_replaced_libraries(scope_.builder.events, plan);
    } else if (module.runs_here && !output.failure && !output.blob.path.empty()) {
        output.warnings += check_host_runtime(scope_.resolver, request_, plan, output.blob.path);
    }
    return output;
}

Strings ModuleBuild::why_not_cached() {
    if (!local_.changes().empty()) {
        return local_.changes();
    }
    if (const std::optional<CacheEntry> last = scope_.cache.find(id_of_last_request(request_), scope_.world)) {
        return differences(from_bytes<RequestFields>(last->payload), fields_);
    }
    return {};
}

Strings ModuleBuild::all_reasons(const BuiltModule& module) const {
    Strings reasons = reasons_;
    if (!module.evidence.unrepeatable.empty()) {
        append_new(reasons, {module.evidence.unrepeatable});
    }
    for (const std::string& incompatibility : bundles_.incompatibilities()) {
        reasons.push_back("a bundle does not serve: " + incompatibility);
    }
    if (reasons.empty()) {
        reasons.emplace_back("it is not in the cache");
    }
    return reasons;
}

/// If nothing could even start to build the module, the user needs to know why no bundle served.
ErrorDetails ModuleBuild::explained(ErrorDetails error) {
    constexpr std::size_t most_shown = 6;
    Strings incompatibilities;
    if (!scope_.steps.any_ran() && error.log.empty()) {
        incompatibilities = bundles_.explain();
        incompatibilities.resize(std::min(incompatibilities.size(), most_shown));
    }
    if (!scope_.steps.may_compile()) {
        const std::string cause = reasons_.empty() ? error.message : join(reasons_, "; ");
        error = {.message = "module " + in_quotes(request_.name) + " is not in the cache, and compiling is turned off",
                 .help = "build it first, with the same settings"};
        if (!incompatibilities.empty()) {
            error.help = "pack it again, for this machine";
        }
        if (incompatibilities.empty() || !reasons_.empty()) {
            error.notes.push_back("because: " + cause);
        }
    }
    for (const std::string& incompatibility : incompatibilities) {
        error.notes.push_back("bundle: " + incompatibility);
    }
    return error;
}

} // namespace kbuild
