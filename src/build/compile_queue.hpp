// The order in which a plan's compiles start. It affects neither the result nor the error that is reported.
#pragma once

#include "build/job_history.hpp"
#include "build/plan.hpp"

namespace kbuild {

/// Gives the name under which a JobHistory knows the compile of one of the plan's units.
std::string job_name(const Plan& plan, std::size_t index);

class CompileQueue {
public:
    /// `indexes` are those of the units to build. `newest` is the unit whose source was changed last.
    /// Without a `history`, they start from that one in the plan's order.
    CompileQueue(const Builder& builder, const Plan& plan, const JobHistory* history, std::vector<std::size_t> indexes,
                 std::size_t newest);

    /// Takes a unit's index, and the number of units that have not been started, with this one.
    using Compile = std::function<void(std::size_t index, std::size_t waiting)>;
    /// Calls `compile` for each unit, in parallel and the longest first. If several fail, this throws the error of the
    /// first, counting from the newest source in the plan's order. Units that cannot be that one are not started.
    void run(const Compile& compile) const;

private:
    [[nodiscard]] std::size_t error_rank(std::size_t index) const;
    void put_longest_first(const World& world, const JobHistory& history);

    const Plan& plan_;
    unsigned limit_;
    std::vector<std::size_t> order_;
    std::size_t newest_;
};

} // namespace kbuild
