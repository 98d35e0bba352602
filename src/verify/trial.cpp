#include "verify/trial.hpp"

#include "config/library_file.hpp"
#include "resolve/runner.hpp"
#include "resolve/tools.hpp"
#include "session/request.hpp"
#include "verify/errands.hpp"

namespace kbuild {
namespace {

/// A compiler may take long, but not for ever.
constexpr Time build_limit = 1200 * second;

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
        verdict_.status = failures_ > 0 ? Status::failed : verdict_.cases > 0 ? Status::passed : Status::skipped;
        verdict_.compiler = compilers_.empty() ? verdict_.compiler : join(compilers_, ", ");
    }

    Time deadline = now() + build_limit;

private:
    static std::string last_words(const Output& output) {
        const Strings lines = lines_of(output.err);
        return lines.empty() ? "" : ": " + shorten(lines.back(), 300);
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
            [[fallthrough]];
        case Message::Type::passed:
            ++verdict_.cases;
            verdict_.error = std::max(verdict_.error, message.error);
            current_.clear();
            break;
        case Message::Type::timed:
            verdict_.timings.push_back(message.timing);
            verdict_.timings.back().name = current_;
            break;
        case Message::Type::errand:
            run_errand(session_, folder_, message);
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
    job.errands = true;
    // This machine's settings mean nothing there.
    job.profile = tool ? tool->os : "";
    job.settings.clear();
}

} // namespace

bool runs_on_gpu(const Spec& spec) {
    const auto is_cuda = [](const Source& source) { return language_of(source.name) == Language::cuda; };
    return std::ranges::any_of(spec.sources, is_cuda) || (spec.check && is_cuda(*spec.check)) ||
           std::ranges::any_of(spec.libraries, [](const std::string& text) {
               return is_gpu_library(LibraryName::parse(text, {}).name);
           });
}

Prepared prepare(const Session& session, const Trial& trial, const VerifyOptions& options) {
    Session::State& state = *session.state();
    const Options& given = state.workshop.options;
    Prepared prepared{{state.workshop.profile.choice(), given.settings, state.workshop.jobs(), given.no_compile,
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
    Observer observer(context.scene);
    if (trial.spec == nullptr) {
        if (const std::optional<Tool> tool = trial.gpu ? std::nullopt : cross_compiler(context, observer)) {
            send_abroad(context, tool, job, observer);
            prepared.compiler = session.build(session.read_spec(trial.suite)).compiler;
        }
        return prepared;
    }
    bool runs_here = true;
    for_each_index(trial.spec->check ? 2 : 1, state.workshop.jobs(), [&](std::size_t index) {
        Outcome outcome =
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
        prepared.from_bundle = outcome.from_bundle;
        prepared.evidence = std::move(outcome.evidence);
    });
    if (!runs_here) {
        send_abroad(context, cross_compiler(context, observer), job, observer);
    }
    return prepared;
}

void judge(const Session& session, const CheckJob& job, const VerifyOptions& options, Verdict& verdict) {
    if (job.worker.empty()) {
        verdict.reason = "it was built for another system, and no target.runner and target.worker are set";
        return;
    }
    Context context(session.state()->workshop, {}, "/");
    const Work work = context.cache.writable().work();
    // The job holds the Session's settings, and so perhaps a secret.
    const std::string folder = work.path() + "/private";
    make_private_folder(folder);
    write_file(folder + "/job", pack(protocol_version, job));
    Listener listener(session, folder, static_cast<Time>(std::min(options.time_limit, 1e9) * second), verdict);
    Command command{job.worker};
    append(command.argv, {"check", folder + "/job"});
    const Output output = context.run(command, {.deadline = [&] { return listener.deadline; },
                                                .on_output = [&](std::string_view bytes) { listener.hear(bytes); }});
    listener.conclude(output);
    if (verdict.status == Status::skipped) {
        verdict.reason = job.suite.empty() && job.check.empty() ? "it builds and loads, but names no `check` to run"
                         : options.only_case.empty()            ? "its check has no case for this device"
                                                     : "no case is named like " + in_quotes(options.only_case);
    }
}

Verdict run_trial(const Session& session, const Trial& trial, const VerifyOptions& options) {
    const Time start = now();
    Verdict verdict = trial.verdict;
    try {
        const Session own = with_settings(session, verdict.settings);
        own.state()->workshop.tell(Event::Type::progress, "checking " + verdict.module + " on " + verdict.device);
        const Prepared prepared = prepare(own, trial, options);
        verdict.compiler = prepared.compiler.empty() ? verdict.compiler : prepared.compiler;
        judge(own, prepared.job, options, verdict);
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
