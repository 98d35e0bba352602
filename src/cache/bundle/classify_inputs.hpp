// Whose each input of a build is. A bundle demands the user's, heeds a Library's, and leaves out the toolchain's.
#pragma once

#include "build/plan.hpp"
#include "cache/bundle/format.hpp"
#include "resolve/resolver.hpp"

namespace kbuild {

/// Fills in the BundleEntry's files and look-ups. Returns the environment variables whose values mattered.
Strings classify_inputs(const Resolver& resolver, const Request& request, const Plan& plan, const Evidence& steps,
                        const Evidence& detection, BundleEntry& entry);

} // namespace kbuild
