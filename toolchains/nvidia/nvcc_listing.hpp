// Reads what `nvcc --dryrun` prints.
#pragma once

#include <kbuild/compiler.hpp>

namespace kbuild {

/// Says why kbuild must not run the passes of this command of nvcc's itself. It is empty if it may.
std::string reason_to_run_whole(const Tool& tool, const Step& step, const Environment& environment);

struct NvccListing {
    Environment variables{};         ///< Those that nvcc sets for its passes.
    std::vector<Strings> commands{}; ///< As the shell would split them.
    std::string warnings{};
};

/// Gives nothing if a command would have the shell do more than split it into words.
std::optional<NvccListing> parse_nvcc_listing(std::string_view text);

} // namespace kbuild
