#include "config/module_file.hpp"
#include "platform/output_file.hpp"
#include "resolve/planner.hpp"
#include "session/input_files.hpp"
#include "session/pipeline.hpp"
#include "session/request_scope.hpp"

#include "toolchains/formats/loading.hpp"

namespace kbuild {
namespace {

bool has_relative_path(const Spec& spec) {
    const auto is_relative_file = [](const Source& source) { return !source.content && !is_absolute(source.name); };
    return std::ranges::any_of(spec.sources, is_relative_file) ||
           std::ranges::any_of(spec.include_dirs, &std::filesystem::path::is_relative);
}

/// Calls `work(state, spec)` on another thread.
template <class Work> auto in_background(const std::shared_ptr<SessionState>& state, Spec spec, const Work& work) {
    // The caller may have moved on to another folder by the time that this runs.
    if (!spec.folder.empty() || has_relative_path(spec)) {
        spec.folder = absolute_path(spec.folder.string());
    }
    using Value = decltype(work(*state, spec));
    // The task lets go of the state as it ends, since the future may outlive the Session.
    auto task = std::make_shared<std::packaged_task<Value()>>(
        [held = state, spec = std::move(spec), work]() mutable { return work(*std::exchange(held, nullptr), spec); });
    std::future<Value> future = task->get_future();
    // There are more threads than jobs, since one that waits for a lock or reads the cache runs no compiler.
    state->background->post(2 * state->jobs.limit(), [task] { (*task)(); });
    return future;
}

/// Gives the device that `load` would choose on this thread. Any fault is left for the load itself to report.
std::optional<Device> device_of_this_thread(const SessionState& state, const Spec& spec) try {
    if (spec.kind != Kind::device) {
        return std::nullopt;
    }
    const Request request(spec, state.registry);
    const SettingsReader settings(state.profile, state.variables);
    return DeviceSelection(state.registry, settings, spec.kind, {}).chosen(*request.device_backend);
} catch (const Error&) {
    return std::nullopt;
}

/// Gives the first compiler that can spell a whole module's flags in this dialect.
const Compiler& speller_of(const std::string& dialect, const Registry& registry) {
    Strings dialects;
    for (const Compiler* compiler : registry.compilers()) {
        const Traits& traits = compiler->traits();
        if (traits.device_only) {
            continue;
        }
        if (traits.dialect == dialect) {
            return *compiler;
        }
        append_new(dialects, {traits.dialect});
    }
    throw Error(Fault::usage, in_quotes(dialect) + " is not a dialect", suggest(dialect, dialects));
}

/// Gives the folders that a [library.NAME] table names.
std::vector<TomlValue> folders_of_library(const TomlValue& library) {
    if (const TomlValue* root = library.child("root")) {
        return {*root};
    }
    std::vector<TomlValue> folders;
    for (const char* key : {"include_dirs", "lib_dirs"}) {
        std::ranges::copy(library.items_at(key), std::back_inserter(folders));
    }
    return folders;
}

} // namespace

Session::Session(Options options) : state_(std::make_shared<State>(std::move(options))) {}

Spec Session::read_spec(const std::string& input) const {
    const auto target_os = [&] {
        const RequestScope scope(*state_);
        Observer observer(scope.world);
        const std::optional<Tool> tool = choose_host(scope.resolver, Language::cxx, observer).tool;
        return tool ? tool->os : host::os();
    };
    return read_module(input, state_->registry.dialects(), target_os);
}

Artifact Session::build(const Spec& spec, const Cancel& cancel) const {
    return build_module(*state_, spec, {}, cancel).artifact;
}

Artifact Session::build_to(const Spec& spec, const std::filesystem::path& file, const Cancel& cancel) const {
    const OutputFile output(file.string(), OutputKind::module, named_files(state_->profile, spec), is_module_file);
    BuiltModule built;
    std::string bytes;
    use_module(*state_, spec, {}, cancel, [&](BuiltModule& module) {
        bytes = read_file(module.artifact.path.string());
        built = std::move(module);
    });
    Strings inputs = files_read(Request(spec, state_->registry), built.evidence);
    output.spare(inputs);
    inputs.push_back(built.artifact.path.string());
    output.spare(libraries_behind(inputs, parent_of(absolute_path(output.path())), state_->variables));
    output.write(bytes, built.artifact.kind == Kind::shared);
    built.artifact.path = file;
    return built.artifact;
}

Module Session::load(const Spec& spec, const Cancel& cancel) const {
    return load_module(*state_, spec, {.to_load = true}, cancel);
}

Module Session::load_for(const Spec& spec, const Device& device, const Cancel& cancel) const {
    return load_module(*state_, spec, {.to_load = true, .device = device}, cancel);
}

std::future<Artifact> Session::build_async(Spec spec, Cancel cancel) const {
    return in_background(state_, std::move(spec), [cancel = std::move(cancel)](State& state, const Spec& its) {
        return build_module(state, its, {}, cancel).artifact;
    });
}

std::future<Module> Session::load_async(Spec spec, Cancel cancel) const {
    const BuildGoal goal{.to_load = true, .device = device_of_this_thread(*state_, spec)};
    return in_background(state_, std::move(spec), [goal, cancel = std::move(cancel)](State& state, const Spec& its) {
        return load_module(state, its, goal, cancel);
    });
}

std::vector<Command> Session::commands(const Spec& spec) const {
    const Request request(spec, state_->registry);
    const RequestScope scope(*state_, request);
    Observer observer(scope.world);
    std::vector<Command> commands;
    try_plans(scope.resolver, request, Targets::required, observer,
              [&](const Plan& plan) { return plan_commands(scope.builder, plan, commands); });
    return commands;
}

LibraryFlags Session::flags(const Strings& libraries, const std::string& dialect) const {
    if (state_->flags_elsewhere) {
        return state_->flags_elsewhere(libraries);
    }
    const Compiler* speller = dialect.empty() ? nullptr : &speller_of(dialect, state_->registry);
    const RequestScope scope(*state_, working_folder());
    Observer observer(scope.world);
    const Tool tool = host_tool(scope.resolver, Language::cxx, observer);
    std::vector<LibraryRequest> wanted;
    for (const std::string& text : libraries) {
        wanted.push_back({LibraryName::parse(text, {})});
    }
    Usage usage;
    use_libraries(scope.resolver, wanted, {&tool}, usage, observer);
    if (speller == nullptr) {
        speller = tool.compiler;
    }
    return speller->spell(usage, {tool.os, tool.arch});
}

Strings Session::backends() const {
    Strings names;
    for (const auto& backend : state_->registry.backends()) {
        names.push_back(backend->traits().name);
    }
    return names;
}

Devices Session::devices(const std::string& backend) const { return state_->registry.backend(backend).devices(); }

Device Session::device_of(const std::string& backend, void* stream) const {
    return state_->registry.backend(backend).device_of(stream);
}

unsigned Session::jobs() const { return state_->jobs.limit(); }

std::vector<Setting> Session::settings() const {
    const Profile& profile = state_->profile;
    const ReadVariable variable = [&](const std::string& name) { return state_->variables.get(name); };
    // A missing folder is an error only for a module that uses its Library, since one profile may serve many machines.
    for (const TomlValue& library : profile.user().items_at("library")) {
        for (const TomlValue& folder : folders_of_library(library)) {
            try {
                static_cast<void>(profile.folder(folder, variable));
            } catch (const Error& error) {
                state_->events.note(folder.where.str() + ": " + error.message() + "; " + error.help());
            }
        }
    }
    return profile.settings(variable);
}

std::filesystem::path Session::default_profile_path() const {
    const std::string folder = host::config_folder(state_->variables);
    if (folder.empty()) {
        throw Error(Fault::usage, "HOME is not set, so there is no default place for a profile", "name a file with -o");
    }
    return path_in(folder, host::name() + ".toml");
}

CacheUsage Session::cache_usage() const {
    RequestScope scope(*state_);
    CacheUsage usage = scope.cache.configured().usage();
    usage.max_bytes = scope.cache_limit();
    return usage;
}

void Session::wait_for_precompiling(const Cancel& cancel) const {
    RequestScope scope(*state_, "/", Kind::shared, {}, cancel);
    wait_for_background_jobs(scope.cache);
}

void Session::trim_cache(std::optional<std::uint64_t> bytes) const {
    RequestScope scope(*state_);
    if (bytes == 0U) {
        stop_background_jobs(scope.cache.configured());
        scope.cache.configured().remove_bundles();
    }
    scope.cache.configured().trim(bytes.value_or(scope.cache_limit()));
}

} // namespace kbuild
