#pragma once

#include "support/text.hpp"

namespace kbuild {

/// `precompile FILE`: takes the ticket of the BackgroundJob in that file and exits, while a copy of it does the job.
int run_precompile_task(const Strings& argv);

} // namespace kbuild
