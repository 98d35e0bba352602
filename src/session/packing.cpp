// Making bundles, and taking them in.
#include "cache/bundle/classify_inputs.hpp"
#include "cache/bundle/compatibility.hpp"
#include "cache/bundle/lookups.hpp"
#include "cache/bundle/packed_libraries.hpp"
#include "platform/output_file.hpp"
#include "resolve/planner.hpp"
#include "session/input_files.hpp"
#include "session/pipeline.hpp"
#include "session/state.hpp"

#include <kbuild/bundle.hpp>

namespace kbuild {
namespace {

/// The instruction sets that the plan lets its compilers use. Raw flags and wrappers can add to what `target.cpu`
/// says, so the answer comes from building something.
Strings cpu_features_of(Context& context, const Plan& plan) {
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
    for (const auto& [language, suffix] :
         {std::pair(Language::c, "c"), {Language::cxx, "cpp"}, {Language::cuda, "cu"}}) {
        if (std::ranges::count(plan.units, language, &Unit::language) > 0) {
            const std::string name = std::string("kbuild_needs_") + suffix;
            probe.units.push_back({Source::text(name + "." + suffix, replace_all(text, "NAME", name)), language});
        }
    }
    Observer unused(context.world);
    const BuildOutput built = run_plan(context, probe, unused);
    const std::string bytes = built.failure ? throw Error(*built.failure) : read_file(built.blob.path);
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

/// The module's record is passed over, since it does not say whose each file is. Those of its steps still serve.
std::pair<BundleEntry, std::string> make_entry_for(Session::State& state, const Request& request,
                                                   const OutputFile& output) {
    const Kind kind = request.spec.kind;
    Context context(state.workshop, {}, request.root, [&] { return describe_gpus(state, kind, {}); });
    context.for_bundle = true;
    BundleEntry entry{request.name, kind, request.fields(context)};
    Observer detection(context.world);
    const auto attempt = [&](const Planned& planned) {
        const Plan& plan = planned.plan;
        Observer steps(context.world);
        BuildOutput built = run_plan(context, plan, steps);
        if (built.failure) {
            return built;
        }
        if (!steps.why_unrepeatable().empty()) {
            throw Error(Fault::failure,
                        "module " + in_quotes(request.name) + " cannot be packed: " + steps.why_unrepeatable(),
                        "a bundle holds only what the cache can; if a file was just written, try again");
        }
        steps.forget(context.cache.writable().top());
        const Evidence inputs = steps.evidence();
        output.spare(files_read(request, inputs));
        const Strings variables = classify_inputs(context, request, plan, inputs, detection.evidence(), entry);
        entry.settings = settings_of(context, request, plan, variables);
        const Target& target = plan.settings.target;
        if (kind == Kind::shared) {
            std::tie(entry.os, entry.arch, entry.cpu) = std::tie(target.os, target.arch, target.cpu);
            entry.cpu_features = cpu_features_of(context, plan);
        }
        if (const auto cuda = plan.tools.find(Language::cuda); cuda != plan.tools.end()) {
            entry.gpus = target.gpus;
            entry.cuda_compiler = cuda->second.family;
            entry.cuda_version = cuda->second.version;
        }
        entry.compiler = plan.tools.rbegin()->second.label();
        record_lookups(context, plan, inputs, entry);
        record_libraries(context, request, plan, inputs, entry);
        entry.exclusive_symbols = planned.exclusive_symbols;
        return built;
    };
    const auto gpus = [&] { return gpu_needs(state, context, kind, {}, detection); };
    BuildOutput built;
    try {
        built = try_plans(context, request, gpus, detection, attempt);
    } catch (const Error& error) {
        trim_after_failure(context, error);
        throw;
    }
    entry.warnings = std::move(built.warnings);
    entry.kernels = std::move(built.kernels);
    std::string bytes = read_file(built.blob.path);
    entry.file = built.blob.digest.hex() + suffix_of(built.blob.path);
    entry.file_size = bytes.size();
    return {std::move(entry), std::move(bytes)};
}

std::vector<BundledModule> contents_of(const Bundle& bundle) {
    std::vector<BundledModule> modules;
    modules.reserve(bundle.entries.size());
    for (const BundleEntry& one : bundle.entries) {
        modules.push_back(
            {one.name, one.kind, one.compiler, one.cpu, names_of(one.gpus), bundle.files.at(one.file).size()});
    }
    return modules;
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
    Strings inputs;
    for (const Spec& spec : specs) {
        append(inputs, named_files(session.state()->workshop, spec));
    }
    const OutputFile output(file.string(), OutputKind::bundle, inputs);
    std::vector<Spec> all = specs;
    for (const Spec& spec : specs) {
        if (spec.check) {
            all.push_back(check_spec(spec));
        }
    }
    const std::vector<Session> sessions = sessions_for(session, targets);
    std::vector<std::pair<const Spec*, const Session*>> tasks;
    std::set<Fields> seen;
    for (const Spec& spec : all) {
        const Request request(spec);
        Context context(session.state()->workshop, {}, request.root);
        const bool is_new = seen.insert(request.fields(context)).second;
        for (const Session& one : std::span(sessions).first(!is_new                     ? 0
                                                            : spec.kind == Kind::device ? 1
                                                                                        : sessions.size())) {
            tasks.emplace_back(&spec, &one);
        }
    }

    Bundle bundle{std::vector<BundleEntry>(tasks.size())};
    std::mutex adding;
    for_each_index(tasks.size(), session.jobs(), [&](std::size_t index) {
        auto [entry, bytes] = make_entry_for(*tasks[index].second->state(), Request(*tasks[index].first), output);
        const std::lock_guard guard(adding);
        bundle.files[entry.file] = std::move(bytes);
        bundle.entries[index] = std::move(entry);
    });
    output.write(bundle_bytes(bundle));
    return contents_of(bundle);
}

std::vector<BundledModule> unpack_bundle(const Session& session, const std::filesystem::path& file) {
    Bundle bundle = read_bundle(file.string());
    std::vector<BundledModule> modules = contents_of(bundle);
    Context context(session.state()->workshop, {}, "/");
    const Store& store = context.cache.configured();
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
