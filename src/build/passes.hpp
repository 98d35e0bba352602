// Compiling one source by running its driver's passes: see toolchains/passes.hpp.
#pragma once

#include "build/unit.hpp"

namespace kbuild {

/// Gives nothing if the compiler has no passes, or must run whole. In the second case `note` says why.
std::optional<CachedValue> compile_in_passes(const UnitCompiler& compiler, Observer& observer, std::string& note);

} // namespace kbuild
