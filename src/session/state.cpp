#include "session/state.hpp"

namespace kbuild {

Session::State::State(Options given, Vocabulary vocabulary)
    : options(std::move(given)), variables(options.environment), registry(options, std::move(vocabulary)),
      profile(options, variables, registry), events(options),
      jobs([this] { return find_job_limit(); }, host::free_memory) {
    // A bad size is reported now, and not at the end of the first build.
    if (const TomlValue* size = profile.user().find("cache.max_size")) {
        parse_size(*size);
    }
}

unsigned Session::State::find_job_limit() const {
    constexpr long long most_jobs = 1024;
    long long number = options.jobs;
    if (number == 0) {
        const auto chosen = profile.demanded("jobs", [&](const std::string& name) { return variables.get(name); });
        number = chosen ? leading_number(chosen->text) : 0;
    }
    if (number <= 0) {
        return host::cores();
    }
    return static_cast<unsigned>(std::min(number, most_jobs));
}

std::shared_ptr<const Module::Code> Session::State::code_of(const Artifact& artifact,
                                                            const std::vector<KernelEntry>& kernels) {
    // The system's loader counts its own references to a shared module.
    if (artifact.kind == Kind::shared) {
        return load_code(registry.host(), artifact, {});
    }
    const std::lock_guard guard(loading_);
    std::shared_ptr<const Module::Code> code = device_code_[artifact.path.string()].lock();
    if (!code) {
        std::erase_if(device_code_, [](const auto& entry) { return entry.second.expired(); });
        code = load_code(registry.backend(artifact.backend), artifact, kernels);
        device_code_[artifact.path.string()] = code;
    }
    return code;
}

Options options_like(const Session& session) {
    const std::shared_ptr<SessionState>& state = session.state();
    Options options = state->options;
    options.profile = state->profile.choice();
    options.on_event = [state](const Event& event) { state->events.tell(event); };
    if (options.on_module) {
        options.on_module = [state](const Spec& spec) { state->events.obtained(spec); };
    }
    return options;
}

Session with_settings(const Session& session, const Strings& settings) {
    if (settings.empty()) {
        return session;
    }
    Options options = options_like(session);
    append(options.settings, settings);
    return Session(std::move(options));
}

} // namespace kbuild
