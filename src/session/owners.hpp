// Whose each input of a build is. A bundle demands the user's, heeds a Library's, and leaves out the toolchain's.
#pragma once

#include "cache/bundle.hpp"
#include "session/request.hpp"

namespace kbuild {

/// Fills in the Parcel's files and look-ups. Returns the environment variables whose values mattered.
Strings sort_inputs(Context& context, const Request& request, const Plan& plan, const Evidence& steps,
                    const Evidence& detection, Parcel& parcel);

} // namespace kbuild
