// Finds the runtimes that the worker must start with, where a module or its check was built with a sanitizer.
#pragma once

#include "resolve/resolver.hpp"

namespace kbuild {

/// `files` are the shared libraries that the worker will load.
Strings sanitizer_runtimes_for(const Resolver& resolver, const Strings& files);

} // namespace kbuild
