#include "verify/trial.hpp"

#include "model/request.hpp"
#include "resolve/runner.hpp"
#include "resolve/tools.hpp"
#include "verify/device_turn.hpp"
#include "verify/library_watch.hpp"
#include "verify/needs.hpp"
#include "verify/remote_builds.hpp"

namespace kbuild {
namespace {

/// A compiler may take long, but not for ever.
constexpr Time build_limit = 1200 * second;

/// Gives the end of what the worker wrote to standard error, with room for the whole of a sanitizer's report.
std::string last_words(const Output& output) {
    constexpr std::size_t most_lines = 120;
    const Strings lines = lines_of(output.err);
    if (lines.size() == 1) {
        return ": " + shorten(lines.front(), 1000);
    }
    std::string text;
    for (const std::string& line : std::span(lines).last(std::min(lines.size(), most_lines))) {
        text += "\n" + shorten(line, 1000);
    }
    return text;
}

/// Some sanitizers only print what they find, and the check would then pass. This makes the first finding fatal.
void halt_on_findings(Environment& environment) {
    for (const char* name : {"ASAN_OPTIONS", "MSAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"}) {
        environment[name] += ":halt_on_error=1";
    }
}

/// Follows the worker's messages.
class Listener {
public:
    Listener(const Session& session, std::string folder, Time case_limit, Verdict& verdict)
        : session_(session), folder_(std::move(folder)), case_limit_(case_limit), verdict_(verdict) {}

    void hear(std::string_view bytes) {
        pending_.append(bytes);
        while (const std::optional<Message> message = take_message(pending_)) {
            handle(*message);
            const bool building = message->type == Message::Type::building;
            deadline = now() + (building ? std::max(build_limit, case_limit_) : case_limit_);
        }
    }

    void conclude(const Output& output) {
        const std::string where = current_.empty() ? "outside any case" : "in this case";
        if (output.timed_out) {
            fail("it did not finish " + where + " within " + std::to_string(case_limit_ / second) + " s");
        } else if (output.signal != 0) {
            fail("it died of " + host::signal_name(output.signal) + " " + where + last_words(output));
        } else if (!finished_ || output.status != 0) {
            fail("it ended with status " + std::to_string(output.status) + " " + where + last_words(output));
        }
        if (failures_ > 1) {
            verdict_.reason += "\n" + std::to_string(failures_ - 1) + " more failed";
        }
        verdict_.status = Status::skipped;
        if (failures_ > 0) {
            verdict_.status = Status::failed;
        } else if (compared_values_) {
            verdict_.status = Status::passed;
        }
        verdict_.compiler = compilers_.empty() ? verdict_.compiler : join(compilers_, ", ");
    }

    [[nodiscard]] bool found_gpu_busy() const { return gpu_busy_; }

    Time deadline = now() + build_limit;

private:
    void end_case(const Message& message) {
        ++verdict_.cases;
        verdict_.error = std::max(verdict_.error, message.error);
        current_.clear();
    }

    void fail(const std::string& reason) {
        if (failures_++ == 0) {
            verdict_.reason = reason;
            verdict_.failed_case = current_;
        }
    }

    void handle(const Message& message) {
        switch (message.type) {
        case Message::Type::building:
        case Message::Type::note:
            session_.state()->workshop.tell(
                message.type == Message::Type::note ? Event::Type::note : Event::Type::progress, message.text);
            break;
        case Message::Type::loaded:
            append_new(compilers_, message.text.empty() ? Strings{} : Strings{message.text});
            break;
        case Message::Type::began:
            current_ = message.text;
            break;
        case Message::Type::failed:
            fail(message.text);
            end_case(message);
            break;
        case Message::Type::passed:
            compared_values_ = true;
            end_case(message);
            break;
        case Message::Type::passed_empty:
            end_case(message);
            break;
        case Message::Type::gpu_busy:
            gpu_busy_ = true;
            break;
        case Message::Type::timed:
            verdict_.timings.push_back(message.timing);
            verdict_.timings.back().name = current_;
            break;
        case Message::Type::remote_build:
            serve_remote_build(session_, folder_, message);
            break;
        case Message::Type::built:
            session_.state()->workshop.tell(spec_in(message));
            break;
        case Message::Type::finished:
            finished_ = true;
        }
    }

    const Session& session_;
    std::string folder_;
    Time case_limit_;
    Verdict& verdict_;
    std::string pending_;
    std::string current_;
    Strings compilers_;
    std::size_t failures_ = 0;
    bool compared_values_ = false;
    bool gpu_busy_ = false;
    bool finished_ = false;
};

/// The C++ compiler, if it builds for another system.
std::optional<Tool> cross_compiler(Context& context, Observer& observer) {
    std::optional<Tool> tool = choose_host(context, Language::cxx, observer).tool;
    return tool && !builds_for_host(*tool) ? std::move(tool) : std::nullopt;
}

/// Hands the job to the profile's worker for that system, if it has one.
void send_abroad(Context& context, const std::optional<Tool>& tool, CheckJob& job, Observer& observer) {
    job.worker = tool ? worker_for(context, *tool, observer) : Strings{};
    job.builds_remotely = true;
    // This machine's settings mean nothing there.
    job.profile = tool ? tool->os : "";
    job.settings.clear();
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
    } else if (verdict.device == "cpu") {
        specs.push_back(session.read_spec(trial.suite));
    } else {
        specs.push_back(session.read_spec(trial.suite + "-cuda"));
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

} // namespace

PreparedCheck prepare(const Session& session, const Trial& trial, const VerifyOptions& options) {
    Session::State& state = *session.state();
    const Options& given = state.workshop.options;
    PreparedCheck prepared{{state.workshop.profile.choice(), given.settings, state.workshop.jobs(), given.no_compile,
                            given.libraries, trial.suite}};
    CheckJob& job = prepared.job;
    job.gpu = trial.gpu ? trial.gpu->index : -1;
    job.full = options.full;
    job.bench = options.bench;
    job.seed = options.seed;
    job.only_case = options.only_case;
    job.worker = {worker_program};
    job.report_builds = given.on_module != nullptr;
    Context context(state.workshop, {}, "/");
    Observer observer(context.world);
    if (trial.spec == nullptr) {
        if (const std::optional<Tool> tool = trial.gpu ? std::nullopt : cross_compiler(context, observer)) {
            send_abroad(context, tool, job, observer);
            prepared.compiler = session.build(session.read_spec(trial.suite)).compiler;
        }
        return prepared;
    }
    bool runs_here = true;
    for_each_index(trial.spec->check ? 2 : 1, state.workshop.jobs(), [&](std::size_t index) {
        BuiltModule outcome =
            build_module(state, index == 0 ? *trial.spec : check_spec(*trial.spec), {true, trial.gpu}, {});
        if (index == 1) {
            job.check = outcome.artifact.path.string();
            return;
        }
        job.name = outcome.artifact.name;
        job.kind = outcome.artifact.kind;
        job.module = outcome.artifact.path.string();
        runs_here = outcome.runs_here;
        job.kernels = std::move(outcome.kernels);
        prepared.compiler = outcome.artifact.compiler;
    });
    if (runs_here) {
        job.hosts = embedded_hosts(session, *trial.spec);
    } else {
        send_abroad(context, cross_compiler(context, observer), job, observer);
    }
    return prepared;
}

void judge(const Session& session, const CheckJob& job, const VerifyOptions& options, Verdict& verdict,
           Observer* libraries) {
    if (job.worker.empty()) {
        verdict.reason = "it was built for another system, and no target.runner and target.worker are set";
        return;
    }
    Context context(session.state()->workshop, {}, "/");
    const Work work = context.cache.writable().work();
    // The job holds the Session's settings, and so perhaps a secret.
    const std::string folder = work.path() + "/private";
    make_private_folder(folder);
    write_file(folder + "/job", to_bytes(protocol_version, job));
    const GpuTurn turn(session, context, job.gpu);
    std::optional<LibraryWatch> watch;
    if (libraries != nullptr) {
        watch.emplace(context, work.path());
    }
    const auto adjust = [&](Environment& environment) {
        halt_on_findings(environment);
        if (watch) {
            watch->attach(environment);
        }
    };
    Listener listener(session, folder, static_cast<Time>(std::min(options.time_limit, 1e9) * second), verdict);
    Command command{job.worker};
    append(command.argv, {"check", folder + "/job"});
    const Output output = context.run(command,
                                      {.deadline = [&] { return listener.deadline; },
                                       .on_output = [&](std::string_view bytes) { listener.hear(bytes); }},
                                      adjust);
    listener.conclude(output);
    if (listener.found_gpu_busy()) {
        verdict.reason =
            "the GPU is in use, and its compute mode (EXCLUSIVE_PROCESS or PROHIBITED) admits no other process: "
            "run the check before any program, this one included, makes a CUDA context on it";
        if (!options.device.empty()) {
            verdict.status = Status::failed;
        }
    } else if (verdict.status == Status::skipped) {
        verdict.reason = why_skipped(job, verdict);
    }
    if (watch && verdict.status == Status::passed) {
        watch->record(*libraries);
    }
}

Verdict run_trial(const Session& session, const Trial& trial, const VerifyOptions& options) {
    const Time start = now();
    Verdict verdict = trial.verdict;
    try {
        const Session own = with_settings(session, verdict.settings);
        own.state()->workshop.tell(Event::Type::progress, "checking " + verdict.module + " on " + verdict.device);
        if (options.compile_only) {
            compile(own, trial, verdict);
        } else {
            const PreparedCheck prepared = prepare(own, trial, options);
            if (!prepared.compiler.empty()) {
                verdict.compiler = prepared.compiler;
            }
            judge(own, prepared.job, options, verdict);
        }
    } catch (const Error& error) {
        if (error.fault() != Fault::failure) {
            throw;
        }
        verdict.status = Status::failed;
        verdict.reason = error.what();
    }
    verdict.seconds = static_cast<double>(now() - start) / second;
    return verdict;
}

} // namespace kbuild
