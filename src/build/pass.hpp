// Running one of a driver's passes, or taking its results from the cache.
#pragma once

#include "build/unit.hpp"

#include "toolchains/passes.hpp"

namespace kbuild {

struct PassResult {
    PassFiles files{};
    std::string warnings{};
    Evidence evidence{};
    bool has_work = false;      ///< It ran something, or had done so before.
    bool is_understood = true; ///< If not, the driver must run whole.
};

/// Throws the source's error if a pass that is the driver's own fails. `builder` stands in for the compiler's own.
PassResult run_pass(const Builder& builder, const UnitCompiler& compiler, const Pass& pass, const PassInputs& inputs);

} // namespace kbuild
