#include "cli/backends.hpp"
#include "cli/checks.hpp"

namespace kbuild::cli {
namespace {

constexpr double giga = 1e9;
constexpr double seconds_for_each_case = 600;

Words timing_row(const Verdict& verdict, const Timing& timing) {
    const std::string bandwidth = rounded(timing.bytes / timing.seconds / giga, 3);
    std::string arithmetic = "-";
    if (timing.flops > 0) {
        arithmetic = rounded(timing.flops / timing.seconds / giga, 3);
    }
    Words row{verdict.module, verdict.device, timing.name, duration(timing.seconds), bandwidth, arithmetic};
    // Not every device's limits can be measured.
    if (timing.limit_seconds > 0) {
        const int percent_of_limit = static_cast<int>(100 * timing.limit_seconds / timing.seconds);
        row.insert(row.end(), {duration(timing.limit_seconds), std::to_string(percent_of_limit) + "%"});
    } else {
        row.insert(row.end(), {"-", "-"});
    }
    return row;
}

std::string timings_text(Invocation& invocation, const std::vector<NodeResult>& results) {
    Table table{{"module", "device", "case", "time", "GB/s", "GFLOP/s", "limit", "share of limit"}};
    for (const NodeResult& result : results) {
        const Verdict& verdict = result.verdict;
        for (const Timing& timing : verdict.timings) {
            table.push_back(timing_row(verdict, timing));
        }
        const std::string subject = verdict.module + " on " + verdict.device;
        if (verdict.status != Status::passed) {
            invocation.say(subject + " " + name_of(verdict.status) + ": " + verdict.reason);
        } else if (verdict.timings.empty()) {
            invocation.say(subject + " times nothing");
        }
    }
    return aligned(table);
}

int run_bench(Invocation& invocation) {
    const VerifyOptions options{.device = invocation.text("device"),
                                .bench = true,
                                .only_case = invocation.text("case"),
                                .time_limit = seconds_for_each_case};
    return run_checks(invocation, options, [&](const auto& results) { return timings_text(invocation, results); });
}

} // namespace

Verb bench_verb() {
    return {.name = "bench",
            .operands = "[MODULE...]",
            .summary = "Times the suite beside this machine's measured limits.\n"
                       "The limit is the longer of the time to move a case's bytes and the time to do its arithmetic.",
            .options = with_fleet_options({{"device", device_choices(), "time this device alone, and fail without it"},
                                           {"case", "TEXT", "run only the cases whose names hold this text"}}),
            .run = run_bench};
}

} // namespace kbuild::cli
