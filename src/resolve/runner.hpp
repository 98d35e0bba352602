// Running what was built for another system.
#pragma once

#include "resolve/resolver.hpp"

namespace kbuild {

bool builds_for_host(const Tool& tool);

/// Gives the words that start a worker which can load what `tool` builds: this machine's own, or else `target.runner`
/// and `target.worker`. It is empty if there is none. Throws if those settings cannot work.
Strings worker_for(const Resolver& resolver, const Tool& tool, Observer& observer);

} // namespace kbuild
