#include "cli/backends.hpp"
#include "cli/checks.hpp"
#include "cli/terminal.hpp"

namespace kbuild::cli {
namespace {

constexpr std::uint64_t default_timeout = 60;
constexpr std::uint64_t default_full_timeout = 600;

Words verdict_row(const Verdict& verdict) {
    std::string device = verdict.device;
    if (!verdict.device_name.empty()) {
        device += " " + verdict.device_name;
    }
    std::string cases = "-";
    std::string error = "-";
    if (verdict.cases > 0) {
        cases = std::to_string(verdict.cases);
        error = rounded(verdict.error, 2);
    }
    std::string time = "-";
    if (verdict.seconds > 0) {
        time = duration(verdict.seconds);
    }
    std::string status = name_of(verdict.status);
    if (verdict.status == Status::skipped) {
        status += ": " + verdict.reason;
    }
    return {verdict.module, device, or_dash(verdict.compiler), cases, error, time, status};
}

std::string failure_text(const NodeResult& result) {
    const Verdict& verdict = result.verdict;
    std::string text = verdict.module + " failed on " + verdict.device;
    if (!verdict.failed_case.empty()) {
        text += ", in case " + in_quotes(verdict.failed_case);
    }
    text += ":\n  " + replace_all(verdict.reason, "\n", "\n  ") + "\n";
    if (!result.repeat.empty()) {
        text += "  repeat: " + result.repeat + "\n";
    }
    return text;
}

std::string verdicts_text(const std::vector<NodeResult>& results, Status goal) {
    Table table{{"module", "device", "compiler", "cases", "error", "time", "status"}};
    std::map<Status, int> counts;
    std::string failures;
    for (const NodeResult& result : results) {
        ++counts[result.verdict.status];
        table.push_back(verdict_row(result.verdict));
        if (result.verdict.status == Status::failed) {
            failures += "\n" + failure_text(result);
        }
    }
    return aligned(table) + failures + "\n" + std::to_string(counts[goal]) + " " + name_of(goal) + ", " +
           std::to_string(counts[Status::failed]) + " failed, " + std::to_string(counts[Status::skipped]) +
           " skipped\n";
}

int run_verify(Invocation& invocation) {
    VerifyOptions options{.device = invocation.text("device"),
                          .full = invocation.has("full"),
                          .all_compilers = invocation.has("all-compilers")};
    options.seed = invocation.number("seed", options.seed, 0);
    options.compile_only = invocation.has("compile-only");
    options.only_case = invocation.text("case");
    const std::uint64_t timeout = options.full ? default_full_timeout : default_timeout;
    options.time_limit = static_cast<double>(invocation.number("timeout", timeout, 1));
    // On a terminal the line of progress already shows that something is happening.
    if (!self::errors_go_to_terminal() || invocation.has("output")) {
        options.on_verdict = [&](const Verdict& one) {
            invocation.say(one.module + " on " + one.device + ": " + name_of(one.status));
        };
    }
    return run_checks(invocation, options,
                      [&](const auto& results) { return verdicts_text(results, goal_of(options)); });
}

} // namespace

Verb verify_verb() {
    return {.name = "verify",
            .operands = "[MODULE...]",
            .summary = "Builds modules, loads them and checks their results.\n"
                       "The default is the bundled rng, reduce and conv, on the CPU and on every GPU.",
            .options = with_fleet_options(
                {{"device", device_choices(), "check on this device alone, and fail without it"},
                 {"full", nullptr, "add every variant, and the huge sizes"},
                 {"all-compilers", nullptr, "check under every working compiler"},
                 {"compile-only", nullptr, "build each module and its check for the targets, and run nothing"},
                 {"case", "TEXT", "run only the cases whose names hold this text"},
                 {"seed", "N", "seed the random inputs (default 1)"},
                 {"timeout", "SECONDS", "the limit for each case (default 60; 600 with --full)"},
                 {"no-compile", nullptr, "fail unless the cache or a bundle holds each module"},
                 {"junit", "FILE", "also write the results there as JUnit XML"}}),
            .run = run_verify};
}

} // namespace kbuild::cli
