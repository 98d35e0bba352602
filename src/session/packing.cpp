// Making bundles, and taking them in.
#include "cache/bundle/classify_inputs.hpp"
#include "cache/bundle/compatibility.hpp"
#include "cache/bundle/lookups.hpp"
#include "cache/bundle/packed_libraries.hpp"
#include "platform/output_file.hpp"
#include "resolve/planner.hpp"
#include "session/input_files.hpp"
#include "session/request_scope.hpp"

#include <kbuild/bundle.hpp>

namespace kbuild {
namespace {

/// In the probe's file, the names of the features follow this text, and end at a '>'.
constexpr std::string_view features_marker = "<kbuild needs:";

/// Gives C source for an array called `name`, which lists the features whose macros the compiler defines.
std::string feature_probe_source(const std::string& arch, const std::string& name) {
    std::string text = "#ifdef __cplusplus\nextern \"C\"\n#else\nextern\n#endif\nconst char " + name + "[];\n";
    text += "const char " + name + "[] = " + in_quotes(features_marker) + "\n";
    for (const host::CpuFeature& feature : host::cpu_features(arch)) {
        text += "#ifdef " + feature.macro + "\n" + in_quotes(" " + feature.name) + "\n#endif\n";
    }
    return text + "\">\";\n";
}

/// Gives a plan with the same settings, and one probing source for each language that `plan` compiles.
Plan feature_probe_plan(const Registry& registry, const Plan& plan) {
    Plan probe = plan;
    probe.probing = true;
    probe.precompile = false;
    probe.launcher.clear();
    probe.units.clear();
    for (const auto& [language, tool] : plan.tools) {
        if (std::ranges::count(plan.units, language, &Unit::language) > 0) {
            const std::string& suffix = registry.traits_of(language).suffixes.front();
            const std::string name = "kbuild_needs_" + suffix.substr(1);
            probe.units.push_back(
                {Source::text(name + suffix, feature_probe_source(plan.settings.target.arch, name)), language});
        }
    }
    return probe;
}

/// Gives the instruction sets that the plan lets its compilers use. Raw flags and wrappers can add to what
/// `target.cpu` says, so the answer comes from building something.
Strings cpu_features_of(const Builder& builder, const Registry& registry, const Plan& plan) {
    Observer unused(builder.world);
    const BuildOutput output = run_plan(builder, feature_probe_plan(registry, plan), unused);
    if (output.failure) {
        throw Error(*output.failure);
    }
    const std::string bytes = read_file(output.blob.path);
    if (!contains(bytes, features_marker)) {
        throw Error(Fault::failure, "cannot tell which processors can run module " + in_quotes(plan.name),
                    "its flags drop data that nothing uses: pack it without --gc-sections or link-time optimisation");
    }
    Strings features;
    for (std::size_t at = bytes.find(features_marker); at != std::string::npos; at = bytes.find(features_marker, at)) {
        at += features_marker.size();
        append_new(features, split(std::string_view(bytes).substr(at, bytes.find('>', at) - at), " "));
    }
    return features;
}

/// One module to build for a bundle.
struct PackingTask {
    const Spec* spec = nullptr;
    const Session* session = nullptr;
    std::optional<Device> device{};
};

struct PackedModule {
    BundleEntry entry;
    std::string bytes{};
};

/// Records what the plan was for, and all that decides where its result may be used.
void describe_build(const Resolver& resolver, const Request& request, const Plan& plan, const Evidence& inputs,
                    const Evidence& detection, BundleEntry& entry) {
    const Strings variables = classify_inputs(resolver, request, plan, inputs, detection, entry);
    entry.settings = settings_of(resolver, request, plan, variables);
    const Target& target = plan.settings.target;
    if (plan.kind == Kind::shared) {
        entry.os = target.os;
        entry.arch = target.arch;
        entry.cpu = target.cpu;
        entry.cpu_features = cpu_features_of(resolver.builder, resolver.registry, plan);
    }
    if (const Tool* device_tool = plan.device_tool()) {
        entry.gpus = target.gpus;
        entry.device_compiler = device_tool->family;
        entry.device_compiler_version = device_tool->version;
    }
    entry.compiler = plan.main_tool().label();
    record_lookups(resolver, plan, inputs, entry);
    record_libraries(resolver, request, plan, inputs, entry);
    entry.exclusive_symbols = plan.exclusive_symbols;
}

/// This does not use the cache's record of the whole module, which does not say whose each file is. The records of
/// the module's steps still spare it the compiles.
PackedModule pack_module(const PackingTask& task, const OutputFile& bundle_file) {
    SessionState& state = state_of(*task.session);
    const Request request(*task.spec, state.registry);
    RequestScope scope(state, request, {.device = task.device});
    scope.resolver.for_bundle = true;
    BundleEntry entry{.name = request.name,
                      .kind = request.spec.kind,
                      .request = stored_fields(fields_of(request, scope.world.digest, state.jobs))};
    Observer detection(scope.world);
    const auto run = [&](const Plan& plan) {
        Observer steps(scope.world);
        BuildOutput output = run_plan(scope.builder, plan, steps);
        if (output.failure) {
            return output;
        }
        if (!steps.why_unrepeatable().empty()) {
            throw Error(Fault::failure,
                        "module " + in_quotes(request.name) + " cannot be packed: " + steps.why_unrepeatable(),
                        "a bundle holds only what the cache can; if a file was just written, try again");
        }
        steps.forget(scope.cache.writable().top());
        const Evidence inputs = steps.evidence();
        bundle_file.spare(files_read(request, inputs));
        describe_build(scope.resolver, request, plan, inputs, detection.evidence(), entry);
        return output;
    };
    BuildOutput output;
    try {
        output = try_plans(scope.resolver, request, Targets::required, detection, run);
    } catch (const Error& error) {
        scope.trim_cache_after(error);
        throw;
    }
    std::string bytes = read_file(output.blob.path);
    entry.warnings = std::move(output.warnings);
    entry.kernels = std::move(output.kernels);
    entry.file = output.blob.digest.hex() + suffix_of(output.blob.path);
    entry.file_size = bytes.size();
    return {std::move(entry), std::move(bytes)};
}

/// Names an entry's targets as its back end does. This Session may lack that back end.
Strings target_names(const BundleEntry& entry, const Registry& registry) {
    for (const Backend* backend : registry.device_backends()) {
        for (const Compiler* family : families_of(*backend, registry)) {
            if (family->traits().name == entry.device_compiler) {
                return backend->names_of(entry.gpus);
            }
        }
    }
    return registry.host().names_of(entry.gpus);
}

std::vector<BundledModule> contents_of(const Bundle& bundle, const Registry& registry) {
    std::vector<BundledModule> modules;
    modules.reserve(bundle.entries.size());
    for (const BundleEntry& entry : bundle.entries) {
        modules.push_back({.name = entry.name,
                           .kind = entry.kind,
                           .compiler = entry.compiler,
                           .cpu = entry.cpu,
                           .gpus = target_names(entry, registry),
                           .bytes = bundle.files.at(entry.file).size()});
    }
    return modules;
}

/// Host code is built for each processor, and a GPU's code for all GPUs at once. Any other device's code serves only
/// devices like that one, so it is built for each kind that is present, unless `target.device` names one.
void add_packing_tasks(const Request& request, const std::vector<Session>& sessions, std::vector<PackingTask>& tasks) {
    if (request.spec.kind == Kind::shared) {
        for (const Session& session : sessions) {
            tasks.push_back({&request.spec, &session});
        }
        return;
    }
    const Backend& backend = *request.device_backend;
    const Session& session = sessions.front();
    const bool has_named_device = state_of(session).profile.user().find("target.device") != nullptr;
    if (backend.traits().owns_gpu_settings || has_named_device || backend.devices().list.empty()) {
        tasks.push_back({&request.spec, &session});
        return;
    }
    for (const Device& device : distinct_devices(backend)) {
        tasks.push_back({&request.spec, &session, device});
    }
}

std::vector<Session> sessions_for(const Session& session, const BundleTargets& targets) {
    Strings gpus;
    if (!targets.gpus.empty()) {
        gpus.push_back("target.gpus=[" + toml_string(join(targets.gpus, ",")) + "]");
    }
    if (targets.cpus.empty()) {
        return {with_settings(session, gpus)};
    }
    Strings cpus;
    append_new(cpus, targets.cpus);
    std::vector<Session> sessions;
    for (const std::string& cpu : cpus) {
        Strings settings = gpus;
        settings.push_back("target.cpu=" + toml_string(cpu));
        sessions.push_back(with_settings(session, settings));
    }
    return sessions;
}

/// The tasks point into `specs` and `sessions`. A module that is named twice is packed once.
std::vector<PackingTask> packing_tasks(SessionState& state, const std::vector<Spec>& specs,
                                       const std::vector<Session>& sessions) {
    std::vector<PackingTask> tasks;
    std::set<RequestFields> seen;
    for (const Spec& spec : specs) {
        const Request request(spec, state.registry);
        if (seen.insert(fields_of(request, RequestScope(state, request).world.digest, state.jobs)).second) {
            add_packing_tasks(request, sessions, tasks);
        }
    }
    return tasks;
}

} // namespace

std::vector<BundledModule> pack_bundle(const Session& session, const std::vector<Spec>& specs,
                                       const std::filesystem::path& file, const BundleTargets& targets) {
    if (specs.empty()) {
        throw Error(Fault::usage, "there is nothing to pack", "name at least one module");
    }
    SessionState& state = state_of(session);
    Strings inputs;
    for (const Spec& spec : specs) {
        append(inputs, named_files(state.profile, spec));
    }
    const OutputFile bundle_file(file.string(), OutputKind::bundle, inputs);
    std::vector<Spec> with_checks = specs;
    for (const Spec& spec : specs) {
        if (spec.check) {
            with_checks.push_back(check_spec(spec));
        }
    }
    const std::vector<Session> sessions = sessions_for(session, targets);
    const std::vector<PackingTask> tasks = packing_tasks(state, with_checks, sessions);

    Bundle bundle{std::vector<BundleEntry>(tasks.size())};
    std::mutex adding;
    for_each_index(tasks.size(), state.jobs.limit(), [&](std::size_t index) {
        PackedModule module = pack_module(tasks[index], bundle_file);
        const std::lock_guard guard(adding);
        bundle.files[module.entry.file] = std::move(module.bytes);
        bundle.entries[index] = std::move(module.entry);
    });
    bundle_file.write(bundle_bytes(bundle));
    return contents_of(bundle, state.registry);
}

std::vector<BundledModule> unpack_bundle(const Session& session, const std::filesystem::path& file) {
    Bundle bundle = read_bundle(file.string());
    std::vector<BundledModule> modules = contents_of(bundle, state_of(session).registry);
    RequestScope scope(state_of(session));
    const Store& store = scope.cache.configured();
    if (const std::string problem = store.prepare(); !problem.empty()) {
        throw Error(Fault::failure, "the cache " + store.folder() + " cannot be used: " + problem,
                    "name another with KBUILD_CACHE_DIR, or name the bundle in KBUILD_CACHE_READ_ONLY");
    }
    const std::string folder = path_in(store.bundles_folder(), bundle.checksum);
    store.place(folder, "", unpacked(std::move(bundle)));
    if (!stamp_of(folder).is_folder()) {
        throw Error(Fault::failure, "cannot write " + folder, "check who owns " + store.bundles_folder());
    }
    return modules;
}

} // namespace kbuild
