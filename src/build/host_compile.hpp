// The pass in which a driver's host compiler compiles generated text.
#pragma once

#include "build/pass.hpp"

namespace kbuild {

PassResult run_host_compile(const PassSite& site, const HostCompile& compile);

} // namespace kbuild
