#include "cli/fleet.hpp"

#include "cli/terminal.hpp"

#include <cmath>
#include <set>

namespace kbuild::cli {
namespace {

using State = FleetNode::State;
using Rows = std::vector<const NodeResult*>;

// A device is called slow when it takes this many times the usual time. A check's time is mostly the host's, and
// varies far more than a benchmark's.
constexpr double slow_bench = 1.25;
constexpr double slow_check = 2;
/// A check that takes fewer seconds than this counts as taking this long, since the difference is noise.
constexpr double shortest_check = 0.1;

std::string kind_of(const Verdict& verdict) { return verdict.device.substr(0, verdict.device.find(':')); }

/// Names a GPU by its address if it can, since ranks that are given one GPU each all call theirs cuda:0.
std::string device_of(const NodeResult& row) {
    if (row.gpu.empty()) {
        return row.verdict.device;
    }
    return "GPU " + row.gpu;
}

std::string span_text(long long first, long long last) {
    if (first == last) {
        return std::to_string(first);
    }
    return std::to_string(first) + "-" + std::to_string(last);
}

/// Writes numbers as "0-3,7".
std::string spans_of(const std::set<long long>& numbers) {
    Strings spans;
    long long first = 0;
    for (const long long number : numbers) {
        if (!numbers.contains(number - 1)) {
            first = number;
        }
        if (!numbers.contains(number + 1)) {
            spans.push_back(span_text(first, number));
        }
    }
    return join(spans, ",");
}

std::string joined(const std::set<std::string>& texts) { return join({texts.begin(), texts.end()}, ", "); }

/// Finds slow devices, by holding each timing against the median of the same work on the same kind of device.
class FleetTimings {
public:
    explicit FleetTimings(const std::vector<NodeResult>& results) {
        for (const NodeResult& row : results) {
            if (is_comparable(row)) {
                times_[work_of(row)].push_back(seconds_of(row));
            }
        }
        for (auto& [work, times] : times_) {
            std::ranges::sort(times);
        }
    }

    /// A device's slowness is the geometric mean of its times, each divided by the fleet's median.
    void judge(const Rows& rows, FleetNode& node) const {
        struct LogRatios {
            double sum = 0;
            int count = 0;
        };
        // A node that ran benchmarks is judged by those alone.
        const bool benched = std::ranges::any_of(rows, [](const NodeResult* row) { return is_benchmark(*row); });
        std::map<std::string, LogRatios> by_device;
        for (const NodeResult* row : rows) {
            if (!is_comparable(*row) || is_benchmark(*row) != benched) {
                continue;
            }
            const std::vector<double>& times = times_.at(work_of(*row));
            if (times.size() > 1) {
                const double median = times[(times.size() - 1) / 2];
                LogRatios& ratios = by_device[device_of(*row)];
                ratios.sum += std::log(seconds_of(*row) / median);
                ++ratios.count;
            }
        }
        const double too_slow = benched ? slow_bench : slow_check;
        for (const auto& [device, ratios] : by_device) {
            const double slowness = std::exp(ratios.sum / ratios.count);
            node.slowness = std::max(node.slowness, slowness);
            if (slowness >= too_slow) {
                node.findings.push_back(device + " takes " + rounded(slowness, 2) + "x the usual time");
            }
        }
    }

private:
    static bool is_benchmark(const NodeResult& row) { return !row.timed_case.empty(); }
    static bool is_comparable(const NodeResult& row) {
        return row.verdict.status == Status::passed && row.verdict.seconds > 0 && !row.compiled;
    }
    static double seconds_of(const NodeResult& row) {
        if (is_benchmark(row)) {
            return row.verdict.seconds;
        }
        return std::max(row.verdict.seconds, shortest_check);
    }
    static Strings work_of(const NodeResult& row) {
        const Verdict& one = row.verdict;
        return {one.module, row.timed_case, kind_of(one), one.device_name, std::to_string(one.cases)};
    }

    std::map<Strings, std::vector<double>> times_;
};

struct NodeSummary {
    FleetNode node;
    std::set<std::string> checks{}; ///< The checks that ran.
    bool answered = false;          ///< It got as far as a verdict, so its compilers and devices are known.
};

NodeSummary summarise_node(const std::string& host, const Rows& rows) {
    NodeSummary result{.node = {.host = host}};
    std::set<long long> ranks;
    std::set<std::string> drivers;
    std::set<std::string> compilers;
    std::map<std::string, std::set<std::string>> gpus;
    for (const NodeResult* row : rows) {
        const Verdict& one = row->verdict;
        ++result.node.counts[one.status];
        result.answered = result.answered || !one.module.empty();
        if (row->rank.index >= 0) {
            ranks.insert(row->rank.index);
        }
        if (!row->driver.empty()) {
            drivers.insert(row->driver);
        }
        if (!one.device_name.empty()) {
            gpus[one.device_name].insert(device_of(*row));
        }
        if (one.status == Status::passed || one.status == Status::failed) {
            result.checks.insert(one.module + " on " + kind_of(one));
            std::ranges::transform(split(one.compiler, ","), std::inserter(compilers, compilers.end()),
                                   [](const std::string& name) { return std::string(trim(name)); });
        }
        if (one.status == Status::failed) {
            result.node.failures.push_back(*row);
            append_new(result.node.findings, {what_failed(*row)});
        }
    }
    std::set<std::string> models;
    for (const auto& [name, devices] : gpus) {
        models.insert(std::to_string(devices.size()) + " x " + name);
    }
    result.node.ranks = spans_of(ranks);
    result.node.gpus = joined(models);
    result.node.driver = joined(drivers);
    result.node.compilers = joined(compilers);
    return result;
}

/// Adds a finding to each node whose `field` differs from that of most nodes.
void find_unusual(std::vector<NodeSummary>& all, std::string FleetNode::* field, const std::string& label) {
    std::map<std::string, std::size_t> counts;
    for (const NodeSummary& one : all) {
        if (one.answered) {
            ++counts[one.node.*field];
        }
    }
    // In a tie the later text wins, so that something beats nothing, and mostly the newer version the older.
    const auto usual = std::max_element(counts.rbegin(), counts.rend(),
                                        [](const auto& left, const auto& right) { return left.second < right.second; });
    for (NodeSummary& one : all) {
        if (one.answered && one.node.*field != usual->first) {
            one.node.findings.push_back(label + ": usually " + or_else(usual->first, "none"));
        }
    }
}

/// Adds a finding to each node that did not run a check which most nodes ran.
void find_omissions(std::vector<NodeSummary>& all) {
    std::map<std::string, std::size_t> counts;
    for (const NodeSummary& one : all) {
        for (const std::string& check : one.checks) {
            ++counts[check];
        }
    }
    for (NodeSummary& one : all) {
        Strings omitted;
        for (const auto& [check, count] : counts) {
            if (2 * count > all.size() && !one.checks.contains(check)) {
                omitted.push_back(check);
            }
        }
        if (one.answered && !omitted.empty()) {
            one.node.findings.push_back("did not run " + join(omitted, ", "));
        }
    }
}

void add_missing_hosts(const std::vector<NodeResult>& results, const Strings& expected, std::vector<FleetNode>& nodes) {
    // A host list may give "node1" for "node1.cluster", or the reverse.
    const auto short_name = [](const std::string& host) { return host.substr(0, host.find('.')); };
    std::set<std::string> hosts;
    for (const NodeResult& row : results) {
        hosts.insert({row.rank.host, short_name(row.rank.host)});
    }
    for (const std::string& host : expected) {
        const bool is_address = is_digit(host.front());
        if (hosts.contains(host) || (!is_address && hosts.contains(short_name(host)))) {
            continue;
        }
        hosts.insert(host);
        nodes.push_back({.host = host, .state = State::missing, .findings = {"it gave no result"}});
    }
}

/// Gives the ranks of the job that have no result, as "2-3,7".
std::string missing_ranks(const std::vector<NodeResult>& results) {
    std::set<long long> ranks;
    long long count = 0;
    for (const NodeResult& row : results) {
        ranks.insert(row.rank.index);
        count = std::max(count, row.rank.count);
    }
    ranks.insert(count); // This closes a gap at the end.
    Strings gaps;
    long long next = 0;
    for (const long long rank : ranks) {
        if (rank < 0 || rank > count) {
            continue;
        }
        if (rank > next) {
            gaps.push_back(span_text(next, rank - 1));
        }
        next = rank + 1;
    }
    return join(gaps, ",");
}

void add_missing_ranks(const std::vector<NodeResult>& results, std::vector<FleetNode>& nodes) {
    const std::string ranks = missing_ranks(results);
    if (ranks.empty()) {
        return;
    }
    // Those ranks were, as far as anyone can tell, on the hosts that are missing.
    const auto absent = std::ranges::find(nodes, State::missing, &FleetNode::state);
    if (absent != nodes.end()) {
        absent->findings.push_back("the job lacks rank " + ranks);
    } else {
        nodes.push_back(
            {.host = "(unknown)", .state = State::missing, .ranks = ranks, .findings = {"these ranks gave no result"}});
    }
}

State state_of(const FleetNode& node) {
    if (!node.failures.empty()) {
        return State::failed;
    }
    if (!node.counts.contains(Status::passed)) {
        return State::skipped;
    }
    if (!node.findings.empty()) {
        return State::differs;
    }
    return State::passed;
}

} // namespace

std::string what_failed(const NodeResult& failure) {
    if (failure.verdict.module.empty()) {
        return "no check could run";
    }
    return failure.verdict.module + " failed on " + device_of(failure);
}

std::vector<FleetNode> merge_results(const std::vector<NodeResult>& results, const Strings& expected) {
    std::map<std::string, Rows> by_host;
    for (const NodeResult& row : results) {
        by_host[row.rank.host].push_back(&row);
    }
    std::vector<NodeSummary> all;
    const FleetTimings timings(results);
    for (const auto& [host, rows] : by_host) {
        all.push_back(summarise_node(host, rows));
        timings.judge(rows, all.back().node);
    }
    find_unusual(all, &FleetNode::gpus, "GPUs");
    find_unusual(all, &FleetNode::driver, "driver");
    find_unusual(all, &FleetNode::compilers, "compilers");
    find_omissions(all);

    std::vector<FleetNode> nodes;
    for (NodeSummary& one : all) {
        one.node.state = state_of(one.node);
        nodes.push_back(std::move(one.node));
    }
    add_missing_hosts(results, expected, nodes);
    add_missing_ranks(results, nodes);
    std::ranges::sort(nodes, [](const FleetNode& left, const FleetNode& right) {
        if (left.state != right.state) {
            return left.state < right.state;
        }
        return compare_versions(left.host, right.host) < 0; // This puts node9 before node10.
    });
    return nodes;
}

} // namespace kbuild::cli
