// Libraries that work only in a process which started with them, as the runtimes of sanitizers do.
#pragma once

#include "runtime/needed_libraries.hpp"

#include <kbuild/module.hpp>

namespace kbuild {

/// Gives those that these files need, each as a path or as a name that the loader knows.
Strings preloads_of(const Strings& files, const NeededLibrarySearch& search);

/// Throws if the module needs one that this process lacks. Loading the module would end the process.
void demand_preloads(const Artifact& module);

} // namespace kbuild
