#include "cli/checks.hpp"

#include "cli/backends.hpp"

#include "cli/json.hpp"
#include "cli/markup.hpp"
#include "cli/terminal.hpp"

namespace kbuild::cli {
namespace {

/// Gives the values of --set, except those that hold a secret.
Words public_settings(Invocation& invocation) {
    Words settings = invocation.all("set");
    for (const Setting& shown : invocation.session().settings()) {
        if (!shown.holds_secret) {
            continue;
        }
        // A setting may give the secret itself, or a table that holds it.
        std::erase_if(settings, [&](const std::string& setting) {
            const std::string key = join(split(setting.substr(0, setting.find('=')), " \"'"), "");
            return (shown.key + ".").starts_with(key + ".");
        });
    }
    return settings;
}

/// Gives the command that runs a failed check again, alone.
std::string repeat_command(Invocation& invocation, const Verdict& verdict, const VerifyOptions& options) {
    Words words{"kbuild", options.bench ? "bench" : "verify", verdict.input, "--device", verdict.device};
    if (!options.bench) {
        append(words, {"--seed", std::to_string(options.seed)});
    }
    if (!verdict.failed_case.empty()) {
        append(words, {"--case", verdict.failed_case});
    }
    if (options.full) {
        words.emplace_back("--full");
    }
    if (invocation.has("no-compile")) {
        words.emplace_back("--no-compile");
    }
    for (const std::string name : {"timeout", "profile"}) {
        if (invocation.has(name)) {
            append(words, {"--" + name, invocation.text(name)});
        }
    }
    Words settings = public_settings(invocation);
    append(settings, verdict.settings);
    for (const std::string& setting : settings) {
        append(words, {"--set", setting});
    }
    return to_shell(words);
}

void refuse_sources(const Words& inputs) {
    for (const std::string& input : inputs) {
        if (language_of(input) != nullptr && stamp_of(input).is_file()) {
            throw Error(Fault::usage, input + " is a source, and only a module can be checked",
                        "name a module.toml that lists it in `sources` and has a `check`");
        }
    }
}

std::vector<NodeResult> results_of(Invocation& invocation, const VerifyOptions& options, const Rank& rank) {
    refuse_sources(invocation.operands());
    const Session& session = invocation.session();
    const std::vector<Verdict> verdicts = verify(session, invocation.operands(), options);
    const bool asked_driver =
        std::ranges::any_of(verdicts, [](const Verdict& one) { return one.device != host_backend; });
    const std::string driver = asked_driver ? describe_driver(session) : "";
    std::vector<NodeResult> results;
    for (const Verdict& one : verdicts) {
        NodeResult result{.rank = rank, .verdict = one, .driver = driver, .compiled = invocation.compiled()};
        result.gpu = one.device_address;
        if (one.status == Status::failed && (one.cases > 0 || !one.failed_case.empty())) {
            result.repeat = repeat_command(invocation, one, options);
        }
        results.push_back(std::move(result));
    }
    return results;
}

/// Gives the file that an option names for this rank, if it was given.
std::optional<OutputFile> file_of(Invocation& invocation, const char* option, OutputKind kind, const Rank& rank) {
    if (!invocation.has(option)) {
        return std::nullopt;
    }
    const std::string path = replace_all(replace_all(invocation.text(option), "{host}", rank.host), "{rank}",
                                         std::to_string(std::max(rank.index, 0LL)));
    Words inputs = invocation.operands();
    append(inputs, invocation.all("profile"));
    return OutputFile(path, kind, inputs);
}

int status_of(Invocation& invocation, const VerifyOptions& options, const std::vector<NodeResult>& results) {
    const auto any_is = [&](Status status) {
        return std::ranges::any_of(results, [&](const NodeResult& one) { return one.verdict.status == status; });
    };
    if (any_is(Status::failed)) {
        return 1;
    }
    if (any_is(goal_of(options))) {
        return 0;
    }
    if (options.bench || options.compile_only) {
        invocation.say("every module was skipped, which counts as a failure");
    } else {
        invocation.say("nothing passed, which counts as a failure; use --compile-only to ask only that modules build");
    }
    return 1;
}

} // namespace

Status goal_of(const VerifyOptions& options) {
    if (options.compile_only) {
        return Status::compiled;
    }
    return Status::passed;
}

std::vector<Option> with_fleet_options(std::vector<Option> options) {
    options.insert(options.end(),
                   {{"output,o", "FILE", "write the results there as JSON; {host} and {rank} are filled in"},
                    {"host", "NAME", "this node's name in the results"},
                    {"exit-zero", nullptr, "exit with 0 after a failure, so that mpirun lets the other ranks finish"}});
    return options;
}

int run_checks(Invocation& invocation, const VerifyOptions& options,
               const std::function<std::string(const std::vector<NodeResult>&)>& text_of) {
    Rank rank = this_rank();
    if (invocation.has("host")) {
        rank.host = invocation.text("host");
    }
    const std::optional<OutputFile> junit = file_of(invocation, "junit", OutputKind::junit, rank);
    const std::optional<OutputFile> output = file_of(invocation, "output", OutputKind::results, rank);
    if (junit && output && junit->path() == output->path() && !is_stream(output->path())) {
        throw Error(Fault::usage, "--junit and --output both name " + output->path(), "give each its own file");
    }
    const auto deliver = [&](const std::vector<NodeResult>& results, const std::string& json, const std::string& text) {
        if (output) {
            output->write(json);
        }
        if (junit) {
            junit->write(to_junit(results));
        }
        if (output) {
            invocation.print(""); // This only clears the line of progress.
        } else {
            invocation.print_result(text, json);
        }
    };

    std::vector<NodeResult> results;
    try {
        results = results_of(invocation, options, rank);
    } catch (const Error& error) {
        if (error.fault() == Fault::cancelled) {
            throw;
        }
        // A node whose profile is broken is a result too.
        const int status = complain(error);
        const NodeResult failure{.rank = rank, .verdict = {.status = Status::failed, .reason = error.what()}};
        deliver({failure}, to_json(error.details(), &rank), "");
        return invocation.has("exit-zero") ? 0 : status;
    }
    if (options.bench) {
        deliver(results, timings_to_json(results), text_of(results));
    } else {
        deliver(results, to_json(results), text_of(results));
    }
    if (invocation.has("exit-zero")) {
        return 0;
    }
    return status_of(invocation, options, results);
}

} // namespace kbuild::cli
