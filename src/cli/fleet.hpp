// The results of many machines, merged and compared.
#pragma once

#include "cli/render.hpp"

#include <kbuild/interop.hpp>

namespace kbuild::cli {

/// One row of `verify --json` or `bench --json`, or the error that stood in their place.
struct NodeResult {
    Rank rank{};
    Verdict verdict{};
    std::string gpu{}; ///< Its PCI address.
    std::string driver{};
    std::string repeat{};
    std::string timed_case{}; ///< Set in a row of `bench`.
    bool compiled = false;    ///< Its time holds that of a compiler.
};

struct FleetNode {
    /// Worst first.
    enum class State { failed, missing, skipped, differs, passed };

    std::string host{};
    State state = State::passed;
    std::string ranks{};
    std::map<Status, std::size_t> counts{};
    std::string gpus{};
    std::string driver{};
    std::string compilers{};
    double slowness = 0; ///< The time of its slowest device, over the fleet's median. 0 if nothing compares.
    Strings findings{};
    std::vector<NodeResult> failures{};
};

/// A node for each host, and for each `expected` host and run of ranks that gave no result. Worst first.
std::vector<FleetNode> merge_results(const std::vector<NodeResult>& results, const Strings& expected);

const char* name_of(FleetNode::State state);
/// Such as "16 nodes: 1 failed, 15 passed".
std::string summary_of(const std::vector<FleetNode>& nodes);
/// A heading, and a row for each node.
Table table_of(const std::vector<FleetNode>& nodes);
/// Such as "rng failed on cpu".
std::string what_failed(const NodeResult& failure);
/// Which check failed, where, and under which compiler.
std::string title_of(const NodeResult& failure);
/// Its case, its reason and the command that repeats it.
std::string details_of(const NodeResult& failure);

} // namespace kbuild::cli
