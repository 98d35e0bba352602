// The merged results of a fleet, in words.
#include "cli/fleet.hpp"
#include "cli/terminal.hpp"

namespace kbuild::cli {
namespace {

constexpr std::size_t ranks_column_width = 40;

/// Gives "5/6" for five checks passed of six that ran, and nothing if none ran.
std::string score_of(const FleetNode& node) {
    std::map<Status, std::size_t> counts = node.counts;
    const std::size_t ran = counts[Status::passed] + counts[Status::failed];
    if (ran == 0) {
        return "";
    }
    return std::to_string(counts[Status::passed]) + "/" + std::to_string(ran);
}

} // namespace

const char* name_of(FleetNode::State state) {
    constexpr const char* names[] = {"failed", "missing", "skipped", "differs", "passed"};
    return names[static_cast<int>(state)];
}

std::string summary_of(const std::vector<FleetNode>& nodes) {
    std::map<FleetNode::State, std::size_t> counts;
    for (const FleetNode& node : nodes) {
        ++counts[node.state];
    }
    Strings parts;
    for (const auto& [state, count] : counts) {
        std::string verb = name_of(state);
        if (state == FleetNode::State::differs && count > 1) {
            verb = "differ";
        }
        parts.push_back(std::to_string(count) + " " + verb);
    }
    return std::to_string(nodes.size()) + (nodes.size() == 1 ? " node: " : " nodes: ") + join(parts, ", ");
}

Table table_of(const std::vector<FleetNode>& nodes) {
    Table table{{"host", "status", "ranks", "passed", "GPUs", "driver", "compilers", "time", "findings"}};
    for (const FleetNode& node : nodes) {
        std::string time;
        if (node.slowness > 0) {
            time = rounded(node.slowness, 3) + "x";
        }
        Strings row{node.host,
                    name_of(node.state),
                    shorten(node.ranks, ranks_column_width),
                    score_of(node),
                    node.gpus,
                    node.driver,
                    node.compilers,
                    time,
                    join(node.findings, "; ")};
        std::ranges::transform(row, row.begin(), or_dash);
        table.push_back(std::move(row));
    }
    return table;
}

std::string title_of(const NodeResult& failure) {
    std::string title = failure.rank.host + ": " + what_failed(failure);
    if (!failure.verdict.compiler.empty()) {
        title += ", built by " + failure.verdict.compiler;
    }
    return title;
}

std::string details_of(const NodeResult& failure) {
    std::string details;
    if (!failure.verdict.failed_case.empty()) {
        details = "case: " + failure.verdict.failed_case + "\n";
    }
    details += failure.verdict.reason;
    if (!failure.repeat.empty()) {
        details += "\nrepeat: " + failure.repeat;
    }
    return details;
}

} // namespace kbuild::cli
