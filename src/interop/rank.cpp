// What tells one node's results from another's.
#include "platform/host.hpp"

#include <kbuild/interop.hpp>

namespace kbuild {

Rank this_rank() {
    struct RankVariables {
        const char* index;
        const char* count;
    };
    constexpr RankVariables slurm{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"};
    // MPI's come first: inside an allocation its ranks inherit Slurm's variables from the script that started them.
    constexpr RankVariables conventions[] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"}, {"PMI_RANK", "PMI_SIZE"}, slurm};
    const Variables variables;
    for (const RankVariables& convention : conventions) {
        const std::string index = variables.get(convention.index);
        const std::string count = variables.get(convention.count);
        if (index.empty()) {
            continue;
        }
        Rank rank{host::name(), leading_number(index), leading_number(count)};
        // Where Slurm's variables describe this very rank, as under its own PMI2, they were not inherited.
        const std::string node = variables.get("SLURMD_NODENAME");
        if (!node.empty() && index == variables.get(slurm.index) && count == variables.get(slurm.count)) {
            rank.host = node;
        }
        return rank;
    }
    return {host::name()};
}

} // namespace kbuild
