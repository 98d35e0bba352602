// Turns nvcc's own list of commands into passes that kbuild can run.
#pragma once

#include "toolchains/passes.hpp"

namespace kbuild {

/// `listing` is the step that ran nvcc with --dryrun. `host_settings` are those that its
/// response file spells.
Passes nvcc_passes(const Tool& tool, const Settings& host_settings, const CompileJob& job, const Step& listing,
                   const Output& output);

} // namespace kbuild
