// Compiling one source through `compiler.launcher`.
//
// The source is preprocessed here, so what it read is known as for any compile. Only that text goes to the launcher.
// What comes back is kept only if it names the same compiler and options as an object that is made here.
#pragma once

#include "build/unit.hpp"

namespace kbuild {

/// Gives the object, or nothing if the source must be compiled on this machine after all.
std::optional<CachedValue> compile_remotely(const UnitCompiler& compiler, Observer& observer);

} // namespace kbuild
