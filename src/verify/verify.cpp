// The entry points of <kbuild/verify.hpp>.
#include "config/module_file.hpp"
#include "session/pipeline.hpp"
#include "session/request_scope.hpp"
#include "verify/needs.hpp"
#include "verify/schedule.hpp"
#include "verify/trial_list.hpp"

namespace kbuild {
namespace {

std::vector<Verdict> verify_all(const Session& session, const std::vector<Subject>& subjects,
                                const VerifyOptions& options) {
    return run_trials(session, list_trials(state_of(session), subjects, options), options);
}

/// Gives the device that will run the module once this thread has loaded it.
Device device_for_load(SessionState& state, const Spec& spec, const VerifyOptions& options) {
    DeviceName demanded;
    if (!options.device.empty()) {
        demanded = state.registry.parse_device(options.device);
    }
    const Backend& host = state.registry.host();
    const DeviceUse use = device_use(state, spec);
    // A module whose GPU Library is optional runs on the CPU of a machine that has nothing else.
    const bool runs_on_host = use.backend == nullptr ||
                              (use.is_optional && (demanded.backend == &host || use.backend->devices().list.empty()));
    if (runs_on_host) {
        return host.device_of(nullptr);
    }
    if (spec.kind == Kind::shared) {
        return use.backend->device_of(nullptr);
    }
    if (demanded.backend == use.backend && demanded.index) {
        return numbered_device(*use.backend, *demanded.index);
    }
    return RequestScope(state, "/", spec.kind).devices.chosen(*use.backend);
}

ActionId id_of_pass(const CheckJob& job) {
    const Device& device = job.device;
    Key key("verdict");
    key.add(to_bytes(job.module, job.check, job.hosts, job.full, job.seed, job.only_case));
    key.add(host::name()).add(host::processor().identity);
    key.add(to_bytes(device.id(), device.name, device.arch, device.driver, device.driver_release));
    return key.id();
}

[[noreturn]] void refuse_to_load(const std::string& module, const Verdict& verdict) {
    ErrorDetails error{.message = "module " + in_quotes(module) + " did not pass its check: " + verdict.reason};
    if (!verdict.failed_case.empty()) {
        error.notes.push_back("case: " + verdict.failed_case);
    }
    throw Error(std::move(error));
}

} // namespace

Spec read_named_spec(const Session& session, const std::string& input) {
    refuse_ambiguous_name(input);
    return session.read_spec(input);
}

std::vector<Verdict> verify(const Session& session, const Strings& inputs, const VerifyOptions& options) {
    Strings named = inputs;
    if (named.empty()) {
        std::ranges::transform(bundled_modules(), std::back_inserter(named), unambiguous_name);
    }
    std::vector<Subject> subjects;
    for (const std::string& input : named) {
        refuse_ambiguous_name(input);
        if (const std::optional<std::string> name = suite_name(input)) {
            subjects.push_back({*name, input});
        } else {
            const Spec spec = session.read_spec(input);
            subjects.push_back({name_of_module(spec), input, spec});
        }
    }
    return verify_all(session, subjects, options);
}

std::vector<Verdict> verify(const Session& session, const Spec& spec, const VerifyOptions& options) {
    return verify_all(session, {{name_of_module(spec), "", spec}}, options);
}

Module load_verified(const Session& session, const Spec& spec, const VerifyOptions& options) {
    SessionState& state = state_of(session);
    const Request request(spec, state.registry);
    if (!spec.check) {
        throw Error(Fault::usage, "module " + in_quotes(request.name) + " has no check to pass", "set its `check`");
    }
    if (options.compile_only || options.bench) {
        throw Error(Fault::usage, "load_verified must run the check of module " + in_quotes(request.name),
                    "leave `compile_only` and `bench` unset");
    }
    const Trial trial{.spec = &spec, .device = device_for_load(state, spec, options)};
    const PreparedCheck check = prepare_check(state, trial, options);

    const BuildGoal goal{.to_load = true, .device = trial.device};
    RequestScope scope(state, request, goal);
    // A library can change while the module that is linked to it stays the same, so the pass has evidence of its own.
    scope.cache.remember(id_of_pass(check.job), scope.world, [&](Observer& observer) {
        Verdict verdict;
        judge(session, check, options, verdict, &observer);
        if (verdict.status != Status::passed) {
            refuse_to_load(request.name, verdict);
        }
        return CachedValue{};
    });
    Module module = load_module(state, spec, goal);
    if (module.artifact().path != check.job.module) {
        throw Error(Fault::failure, "module " + in_quotes(request.name) + " changed while it was being checked",
                    "ask again; a module that is never cached, as one that uses __TIME__, cannot be loaded this way");
    }
    return module;
}

} // namespace kbuild
