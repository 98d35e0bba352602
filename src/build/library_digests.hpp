// A link's evidence holds the content of its libraries, and a framework's may be a gigabyte.
#pragma once

#include "build/plan.hpp"
#include "support/side_task.hpp"

namespace kbuild {

/// Once the compiles have taken a while, this digests the libraries that the link is likely to read.
void digest_libraries_ahead(const Plan& plan, const World& world, const SideTask::EndsWithin& compiles_end_within);

} // namespace kbuild
