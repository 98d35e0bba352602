// Where the drivers of GPUs and of OpenCL keep their caches and their means of talking to each other.
#pragma once

#include <kbuild/compiler.hpp>

namespace kbuild {

/// A path that starts with one of these is a driver's own. Such files change all the time, and change no result.
Strings driver_path_prefixes(const Environment& environment);

} // namespace kbuild
