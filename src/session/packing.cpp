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

/// The instruction sets that the plan lets its compilers use. Raw flags and wrappers can add to what `target.cpu`
/// says, so the answer comes from building something.
Strings cpu_features_of(const Resolver& resolver, const Plan& plan) {
    const std::string opening = "<kbuild needs:";
    std::string text = "const char NAME[] = " + in_quotes(opening) + "\n";
    for (const host::CpuFeature& feature : host::cpu_features(plan.settings.target.arch)) {
        text += "#ifdef " + feature.macro + "\n" + in_quotes(" " + feature.name) + "\n#endif\n";
    }
    text = "#ifdef __cplusplus\nextern \"C\"\n#else\nextern\n#endif\nconst char NAME[];\n" + text + "\">\";\n";

    Plan probe = plan;
    probe.probing = true;
    probe.precompile = false;
    probe.launcher.clear();
    probe.units.clear();
    for (const auto& [language, tool] : plan.tools) {
        if (std::ranges::count(plan.units, language, &Unit::language) > 0) {
            const std::string& suffix = resolver.registry.traits_of(language).suffixes.front();
            const std::string name = "kbuild_needs_" + suffix.substr(1);
            probe.units.push_back({Source::text(name + suffix, replace_all(text, "NAME", name)), language});
        }
    }
    Observer unused(resolver.builder.world);
    const BuildOutput built = run_plan(resolver.builder, probe, unused);
    if (built.failure) {
        throw Error(*built.failure);
    }
    const std::string bytes = read_file(built.blob.path);
    if (!contains(bytes, opening)) {
        throw Error(Fault::failure, "cannot tell which processors can run module " + in_quotes(plan.name),
                    "its flags drop data that nothing uses: pack it without --gc-sections or link-time optimisation");
    }
    Strings features;
    for (std::size_t at = bytes.find(opening); at != std::string::npos; at = bytes.find(opening, at)) {
        at += opening.size();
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
        entry.cpu_features = cpu_features_of(resolver, plan);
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

/// The module's record is passed over, since it does not say whose each file is. Those of its steps still serve.
PackedModule pack_module(const PackingTask& task, const OutputFile& output) {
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
        BuildOutput built = run_plan(scope.builder, plan, steps);
        if (built.failure) {
            return built;
        }
        if (!steps.why_unrepeatable().empty()) {
            throw Error(Fault::failure,
                        "module " + in_quotes(request.name) + " cannot be packed: " + steps.why_unrepeatable(),
                        "a bundle holds only what the cache can; if a file was just written, try again");
        }
        steps.forget(scope.cache.writable().top());
        const Evidence inputs = steps.evidence();
        output.spare(files_read(request, inputs));
        describe_build(scope.resolver, request, plan, inputs, detection.evidence(), entry);
        return built;
    };
    BuildOutput built;
    try {
        built = try_plans(scope.resolver, request, Targets::required, detection, run);
    } catch (const Error& error) {
        scope.trim_cache_after(error);
        throw;
    }
    std::string bytes = read_file(built.blob.path);
    entry.warnings = std::move(built.warnings);
    entry.kernels = std::move(built.kernels);
    entry.file = built.blob.digest.hex() + suffix_of(built.blob.path);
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
    const Strings gpus =
        targets.gpus.empty() ? Strings{} : Strings{"target.gpus=[" + toml_string(join(targets.gpus, ",")) + "]"};
    Strings cpus;
    append_new(cpus, targets.cpus);
    std::vector<Session> sessions;
    for (const std::string& cpu : cpus) {
        Strings settings = gpus;
        settings.push_back("target.cpu=" + toml_string(cpu));
        sessions.push_back(with_settings(session, settings));
    }
    return sessions.empty() ? std::vector{with_settings(session, gpus)} : sessions;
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
    const OutputFile output(file.string(), OutputKind::bundle, inputs);
    std::vector<Spec> all = specs;
    for (const Spec& spec : specs) {
        if (spec.check) {
            all.push_back(check_spec(spec));
        }
    }
    const std::vector<Session> sessions = sessions_for(session, targets);
    std::vector<PackingTask> tasks;
    std::set<RequestFields> seen;
    for (const Spec& spec : all) {
        const Request request(spec, state.registry);
        if (seen.insert(fields_of(request, RequestScope(state, request).world.digest, state.jobs)).second) {
            add_packing_tasks(request, sessions, tasks);
        }
    }

    Bundle bundle{std::vector<BundleEntry>(tasks.size())};
    std::mutex adding;
    for_each_index(tasks.size(), state.jobs.limit(), [&](std::size_t index) {
        PackedModule module = pack_module(tasks[index], output);
        const std::lock_guard guard(adding);
        bundle.files[module.entry.file] = std::move(module.bytes);
        bundle.entries[index] = std::move(module.entry);
    });
    output.write(bundle_bytes(bundle));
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
