#include "config/module_file.hpp"
#include "platform/output_file.hpp"
#include "resolve/libraries.hpp"
#include "resolve/planner.hpp"
#include "session/input_files.hpp"
#include "session/state.hpp"

namespace kbuild {
namespace {

template <class Work> auto in_background(const std::shared_ptr<Session::State>& state, Spec spec, const Work& work) {
    // The caller may have moved on to another folder by the time that this runs.
    const bool relative =
        std::ranges::any_of(spec.sources, [](const Source& one) { return !one.content && !is_absolute(one.name); }) ||
        std::ranges::any_of(spec.include_dirs, &std::filesystem::path::is_relative);
    if (!spec.folder.empty() || relative) {
        spec.folder = absolute_path(spec.folder.string());
    }
    auto task = std::make_shared<std::packaged_task<decltype(work(*state, spec))()>>(
        [held = state, spec = std::move(spec), work]() mutable { return work(*std::exchange(held, nullptr), spec); });
    auto future = task->get_future();
    // More threads than jobs, since one that waits for a lock or reads the cache runs no compiler.
    state->background->post(2 * state->workshop.jobs(), [task] { (*task)(); });
    return future;
}

} // namespace

std::shared_ptr<const Driver> Session::State::driver() {
    std::call_once(driver_opened_, [&] { driver_ = std::make_shared<const Driver>(); });
    return driver_;
}

std::shared_ptr<const Module::Code> Session::State::code_of(const Artifact& artifact,
                                                            const std::vector<KernelEntry>& kernels) {
    if (artifact.kind == Kind::shared) {
        return std::make_shared<const Module::Code>(artifact); // The loader counts its own references.
    }
    const std::shared_ptr<const Driver> opened = driver();
    const std::lock_guard guard(loading_);
    std::shared_ptr<const Module::Code> code = loaded_[artifact.path.string()].lock();
    if (!code) {
        std::erase_if(loaded_, [](const auto& entry) { return entry.second.expired(); });
        loaded_[artifact.path.string()] = code = std::make_shared<const Module::Code>(artifact, opened, kernels);
    }
    return code;
}

Session::Session(Options options) : state_(std::make_shared<State>(std::move(options))) {}

Options options_like(const Session& session) {
    Options options = session.state()->workshop.options;
    options.profile = session.state()->workshop.profile.choice();
    options.on_event = [session](const Event& event) { session.state()->workshop.tell(event.type, event.text); };
    if (options.on_module) {
        options.on_module = [session](const Spec& spec) { session.state()->workshop.tell(spec); };
    }
    return options;
}

Session with_settings(const Session& session, const Strings& settings) {
    Options options = options_like(session);
    append(options.settings, settings);
    return settings.empty() ? session : Session(std::move(options));
}

Spec Session::read_spec(const std::string& input) const {
    return read_module(input, [&] {
        Context context(state_->workshop, {}, "/");
        Observer observer(context.world);
        const std::optional<Tool> tool = choose_host(context, Language::cxx, observer).tool;
        return tool ? tool->os : host::os();
    });
}

Artifact Session::build(const Spec& spec, const Cancel& cancel) const {
    return build_module(*state_, spec, {}, cancel).artifact;
}

Artifact Session::build_to(const Spec& spec, const std::filesystem::path& file, const Cancel& cancel) const {
    const OutputFile output(file.string(), OutputKind::module, named_files(state_->workshop, spec));
    Artifact artifact;
    std::string bytes;
    Evidence evidence;
    use_module(*state_, spec, {}, cancel, [&](BuiltModule& outcome) {
        bytes = read_file(outcome.artifact.path.string());
        artifact = std::move(outcome.artifact);
        evidence = std::move(outcome.evidence);
    });
    output.spare(files_read(Request(spec), evidence));
    output.write(bytes, artifact.kind == Kind::shared);
    artifact.path = file;
    return artifact;
}

Module Session::load(const Spec& spec, const Cancel& cancel) const {
    return load_module(*state_, spec, {true}, cancel);
}

std::future<Artifact> Session::build_async(Spec spec, Cancel cancel) const {
    return in_background(state_, std::move(spec), [cancel = std::move(cancel)](State& state, const Spec& its) {
        return build_module(state, its, {}, cancel).artifact;
    });
}

std::future<Module> Session::load_async(Spec spec, Cancel cancel) const {
    // The context that counts is the caller's, not the background thread's.
    const bool has_gpu = spec.kind == Kind::device && !gpus().devices.empty();
    const BuildGoal goal{true, has_gpu ? std::optional(current_gpu()) : std::nullopt};
    return in_background(state_, std::move(spec), [goal, cancel = std::move(cancel)](State& state, const Spec& its) {
        return load_module(state, its, goal, cancel);
    });
}

std::vector<Command> Session::commands(const Spec& spec) const {
    const Request request(spec);
    Context context(state_->workshop, {}, request.root, [&] { return describe_gpus(*state_, spec.kind, {}); });
    Observer observer(context.world);
    std::vector<Command> commands;
    try_plans(
        context, request, [&] { return gpu_needs(*state_, context, spec.kind, {}, observer); }, observer,
        [&](const Planned& planned) { return plan_commands(context, planned.plan, commands); });
    return commands;
}

LibraryFlags Session::flags(const Strings& libraries, const std::string& dialect) const {
    if (state_->flags_elsewhere) {
        return state_->flags_elsewhere(libraries);
    }
    Context context(state_->workshop, {}, working_folder());
    Observer observer(context.world);
    const Compiler* speller = nullptr;
    for (const Compiler* compiler : compilers_of(context)) {
        speller = speller == nullptr && compiler->traits().dialect == dialect && !compiler->traits().device_only
                      ? compiler
                      : speller;
    }
    if (speller == nullptr && !dialect.empty()) {
        throw Error(Fault::usage, in_quotes(dialect) + " is not a dialect", suggest(dialect, known_dialects()));
    }
    const Tool tool = host_tool(context, Language::cxx, observer);
    std::vector<Wanted> wanted;
    for (const std::string& text : libraries) {
        wanted.push_back({LibraryName::parse(text, {})});
    }
    Usage usage;
    use_libraries(context, wanted, {&tool}, usage, observer);
    return (speller == nullptr ? tool.compiler : speller)->spell(usage, {tool.os, tool.arch});
}

Gpus Session::gpus() const { return state_->driver()->gpus(); }

Gpu Session::current_gpu() const { return state_->driver()->current_gpu(); }

void* Session::driver_function(const std::string& name) const { return state_->driver()->address(name.c_str()); }

unsigned Session::jobs() const { return state_->workshop.jobs(); }

std::vector<Setting> Session::settings() const {
    const Workshop& workshop = state_->workshop;
    const ReadVariable variable = [&](const std::string& name) { return workshop.variables.get(name); };
    // A missing folder is an error only for a module that uses its Library, since one profile may serve many machines.
    for (const TomlValue& library : workshop.profile.user().items_at("library")) {
        std::vector<TomlValue> folders;
        for (const char* key : {"include_dirs", "lib_dirs"}) {
            std::ranges::copy(library.items_at(key), std::back_inserter(folders));
        }
        for (const TomlValue& folder :
             library.child("root") != nullptr ? std::vector{*library.child("root")} : folders) {
            try {
                static_cast<void>(workshop.profile.folder(folder, variable));
            } catch (const Error& error) {
                workshop.tell(Event::Type::note, folder.where.str() + ": " + error.message() + "; " + error.help());
            }
        }
    }
    return workshop.profile.settings(variable);
}

std::filesystem::path Session::default_profile_path() const {
    const std::string folder = host::config_folder(state_->workshop.variables);
    if (folder.empty()) {
        throw Error(Fault::usage, "HOME is not set, so there is no default place for a profile", "name a file with -o");
    }
    return path_in(folder, host::name() + ".toml");
}

CacheUsage Session::cache_usage() const {
    Context context(state_->workshop, {}, "/");
    CacheUsage usage = context.cache.configured().usage();
    usage.max_bytes = context.cache_limit();
    return usage;
}

void Session::trim_cache(std::optional<std::uint64_t> bytes) const {
    Context context(state_->workshop, {}, "/");
    if (bytes == 0U) {
        context.cache.configured().remove_bundles();
    }
    context.cache.configured().trim(bytes.value_or(context.cache_limit()));
}

} // namespace kbuild
