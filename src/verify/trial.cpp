#include "verify/trial.hpp"

#include "config/module_file.hpp"
#include "resolve/runner.hpp"
#include "resolve/tools.hpp"
#include "session/pipeline.hpp"
#include "session/request_scope.hpp"
#include "verify/check_listener.hpp"
#include "verify/check_watch.hpp"
#include "verify/device_turn.hpp"
#include "verify/needs.hpp"
#include "verify/sanitizer_runtimes.hpp"

#include "toolchains/formats/sanitizers.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

/// Gives the C++ compiler, if it builds for another system.
std::optional<Tool> cross_compiler(const Resolver& resolver, Observer& observer) {
    std::optional<Tool> tool = choose_host(resolver, Language::cxx, observer).tool;
    if (tool && builds_for_host(*tool)) {
        return std::nullopt;
    }
    return tool;
}

/// Hands the job to the profile's worker for the system that `tool` builds for, if the profile has one.
void use_remote_worker(const Resolver& resolver, const std::optional<Tool>& tool, PreparedCheck& check,
                       Observer& observer) {
    check.program.clear();
    check.obstacle = "it was built for another system, and no target.runner and target.worker are set";
    check.job.builds_remotely = true;
    // This machine's settings mean nothing there.
    check.job.settings.clear();
    if (tool) {
        check.program = worker_for(resolver, *tool, observer);
        check.job.profile = tool->os;
    }
}

CheckJob job_for(const SessionState& state, const Trial& trial, const VerifyOptions& options) {
    return {.profile = state.profile.choice(),
            .settings = state.options.settings,
            .jobs = state.jobs.limit(),
            .no_compile = state.options.no_compile,
            .libraries = state.options.libraries,
            .vocabulary = state.registry.vocabulary(),
            .suite = trial.suite,
            .is_probe = trial.is_probe,
            .device = trial.device,
            .full = options.full,
            .bench = options.bench,
            .seed = options.seed,
            .only_case = options.only_case,
            .report_builds = state.options.on_module != nullptr};
}

std::string why_busy(const SessionState& state, const Device& device) {
    if (!state.registry.backend(device.backend).traits().owns_gpu_settings) {
        return "another process has the device to itself";
    }
    return help_for_busy_gpu();
}

std::string why_skipped(const CheckJob& job, const Verdict& verdict) {
    if (job.suite.empty() && job.check.empty()) {
        return "it builds and loads, but names no `check` to run";
    }
    if (verdict.cases > 0) {
        return "its cases compared only empty arrays";
    }
    if (!job.only_case.empty()) {
        return "no case is named like " + in_quotes(job.only_case);
    }
    return "its check has no case for this device";
}

/// Builds for the profile's targets, which need not be this machine. The suite's checks are part of kbuild.
void compile(const Session& session, const Trial& trial, Verdict& verdict) {
    std::vector<Spec> specs;
    if (trial.spec != nullptr) {
        specs.push_back(*trial.spec);
    } else {
        specs.push_back(session.read_spec(suite_module_for(trial.suite, trial.device.backend).value()));
    }
    if (trial.spec != nullptr && trial.spec->check) {
        specs.push_back(check_spec(*trial.spec));
    }
    std::vector<Artifact> artifacts(specs.size());
    for_each_index(specs.size(), session.jobs(),
                   [&](std::size_t index) { artifacts[index] = session.build(specs[index]); });
    verdict.compiler = artifacts.front().compiler;
    verdict.status = Status::compiled;
}

/// Runs the job's share of the check. If all goes well, a given observer learns what the process loaded and read.
CheckOutcome run_process(const Session& session, const Strings& program, const CheckJob& job,
                         const VerifyOptions& options, Observer* inputs) {
    RequestScope scope(state_of(session));
    const Work work = scope.cache.writable().work();
    // The job holds the Session's settings, and so perhaps a secret.
    const std::string folder = work.path() + "/private";
    make_private_folder(folder);
    write_file(folder + "/job", to_bytes(protocol_version, job));
    const DeviceTurn turn(scope.cache, job.device);
    std::optional<CheckWatch> watch;
    if (inputs != nullptr) {
        watch.emplace(scope.builder, work.path());
    }
    Strings runtimes;
    if (!job.builds_remotely) {
        runtimes = sanitizer_runtimes_for(scope.resolver, {job.module, job.check});
    }
    const auto adjust = [&](Environment& environment) {
        preload_sanitizers(runtimes, environment);
        halt_on_findings(environment);
        if (watch) {
            watch->attach(environment);
        }
    };
    CheckListener listener(session, folder, static_cast<Time>(std::min(options.time_limit, 1e9) * second));
    Command command{.argv = program, .environment = job.device.environment};
    append(command.argv, {check_task, folder + "/job"});
    const Output output = scope.processes.run(command,
                                              {.deadline = [&] { return listener.deadline(); },
                                               .on_output = [&](std::string_view bytes) { listener.hear(bytes); }},
                                              adjust);
    CheckOutcome outcome = listener.conclude(output);
    if (watch && outcome.status() == Status::passed) {
        watch->record(*inputs);
    }
    return outcome;
}

void complete_verdict(const Session& session, const CheckJob& job, const VerifyOptions& options,
                      const CheckOutcome& outcome, Verdict& verdict) {
    verdict.status = outcome.status();
    verdict.reason = outcome.reason;
    verdict.failed_case = outcome.failed_case;
    verdict.cases = outcome.cases;
    verdict.error = outcome.error;
    verdict.timings = outcome.timings;
    if (outcome.failures > 1) {
        verdict.reason += "\n" + std::to_string(outcome.failures - 1) + " more failed";
    }
    if (!outcome.compilers.empty()) {
        verdict.compiler = join(outcome.compilers, ", ");
    }
    if (outcome.found_device_busy) {
        verdict.reason = why_busy(state_of(session), job.device);
        if (!options.device.empty()) {
            verdict.status = Status::failed;
        }
    } else if (verdict.status == Status::skipped) {
        verdict.reason = why_skipped(job, verdict);
    }
}

} // namespace

PreparedCheck prepare_check(SessionState& state, const Trial& trial, const VerifyOptions& options) {
    const Backend& backend = state.registry.backend(trial.device.backend);
    PreparedCheck check{.job = job_for(state, trial, options),
                        .program = backend.traits().check_program,
                        .obstacle = "it builds, but its back end names no `check_program`"};
    const RequestScope scope(state);
    Observer observer(scope.world);
    if (trial.spec == nullptr) {
        const std::optional<Tool> tool = is_host(backend) ? cross_compiler(scope.resolver, observer) : std::nullopt;
        if (tool) {
            use_remote_worker(scope.resolver, tool, check, observer);
            const Spec spec = read_module(trial.suite, state.registry.dialects(), [&] { return tool->os; });
            check.compiler = build_module(state, spec, {}).artifact.compiler;
        }
        return check;
    }

    std::vector<Spec> specs{*trial.spec};
    if (trial.spec->check) {
        specs.push_back(check_spec(*trial.spec));
    }
    std::vector<BuiltModule> built(specs.size());
    for_each_index(specs.size(), state.jobs.limit(), [&](std::size_t index) {
        built[index] = build_module(state, specs[index], {.to_load = true, .device = trial.device});
    });
    BuiltModule& module = built.front();
    check.compiler = module.artifact.compiler;
    check.job.name = module.artifact.name;
    check.job.kind = module.artifact.kind;
    check.job.module = module.artifact.path.string();
    check.job.kernels = std::move(module.kernels);
    if (trial.spec->check) {
        check.job.check = built.back().artifact.path.string();
    }
    if (module.runs_here) {
        check.job.hosts = embedded_hosts(state, *trial.spec);
    } else {
        use_remote_worker(scope.resolver, cross_compiler(scope.resolver, observer), check, observer);
    }
    return check;
}

void judge(const Session& session, const PreparedCheck& check, const VerifyOptions& options, Verdict& verdict,
           Observer* inputs) {
    if (check.program.empty()) {
        verdict.reason = check.obstacle;
        return;
    }
    complete_verdict(session, check.job, options, run_process(session, check.program, check.job, options, inputs),
                     verdict);
}

TrialRun::TrialRun(const Session& session, const Trial& trial, const VerifyOptions& options, CheckShare::Cases first)
    : session_(session), options_(options), verdict_(trial.verdict) {
    const Time began = now();
    try {
        start(trial, first);
    } catch (const Error& error) {
        if (error.fault() != Fault::failure) {
            throw;
        }
        verdict_.status = Status::failed;
        verdict_.reason = error.what();
    }
    first_duration_ = now() - began;
}

void TrialRun::start(const Trial& trial, CheckShare::Cases first) {
    session_ = with_settings(session_, verdict_.settings);
    state_of(session_).events.progress("checking " + verdict_.module + " on " + verdict_.device);
    if (options_.compile_only) {
        compile(session_, trial, verdict_);
        return;
    }
    check_ = prepare_check(state_of(session_), trial, options_);
    if (!check_.compiler.empty()) {
        verdict_.compiler = check_.compiler;
    }
    if (check_.program.empty()) {
        verdict_.reason = check_.obstacle;
        return;
    }
    // An exclusive device would run the parts in turn, and nothing is known of the memory of another system.
    if (!trial.device.is_exclusive && !check_.job.builds_remotely) {
        check_.job.share.cases = first;
    }
    first_outcome_ = run_process(session_, check_.program, check_.job, options_, nullptr);
    if (check_.job.share.cases == CheckShare::Cases::opening) {
        parts_.resize(first_outcome_->parts);
    }
}

void TrialRun::run_part(std::size_t number) {
    state_of(session_).events.progress("checking " + verdict_.module + " on " + verdict_.device + ", part " +
                                       std::to_string(number + 1) + " of " + std::to_string(parts()));
    parts_[number] = run_later_share({.cases = CheckShare::Cases::part, .part = static_cast<std::uint32_t>(number)});
}

TrialRun::ShareResult TrialRun::run_later_share(CheckShare share) const {
    const Time began = now();
    CheckJob job = check_.job;
    job.share = share;
    if (share.cases == CheckShare::Cases::part) {
        job.jobs = 1; // The other jobs are running the other parts.
    }
    CheckOutcome outcome;
    try {
        outcome = run_process(session_, check_.program, job, options_, nullptr);
    } catch (const Error& error) {
        if (error.fault() != Fault::failure) {
            throw;
        }
        outcome.fail(error.what());
    }
    // Either of these would let cases go unrun, while the others made the verdict a pass.
    if (outcome.found_device_busy) {
        outcome.fail(why_busy(state_of(session_), job.device));
    } else if (outcome.failures == 0 && outcome.parts != parts()) {
        outcome.fail("the check must reach the same parts each time, but one process counted " +
                     std::to_string(parts()) + " and another " + std::to_string(outcome.parts));
    }
    return {std::move(outcome), now() - began};
}

Verdict TrialRun::finish() {
    Time duration = first_duration_;
    if (first_outcome_) {
        std::vector<ShareResult> later = parts_;
        if (!parts_.empty()) {
            state_of(session_).events.progress("checking " + verdict_.module + " on " + verdict_.device);
            later.push_back(run_later_share({.cases = CheckShare::Cases::closing}));
        }
        CheckOutcome outcome = *first_outcome_;
        for (const ShareResult& result : later) {
            outcome.add(result.outcome);
            duration += result.duration;
        }
        complete_verdict(session_, check_.job, options_, outcome, verdict_);
    }
    verdict_.seconds = static_cast<double>(duration) / second;
    return verdict_;
}

Verdict run_trial(const Session& session, const Trial& trial, const VerifyOptions& options) {
    return TrialRun(session, trial, options, CheckShare::Cases::all).finish();
}

} // namespace kbuild
