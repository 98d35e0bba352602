// Running one of a driver's passes, or taking its results from the cache.
#pragma once

#include "build/unit.hpp"

#include "toolchains/passes.hpp"

namespace kbuild {

struct PassResult {
    PassFiles files{};
    std::string warnings{};
    Evidence evidence{};
    bool has_work = false;     ///< It ran something, or had done so before.
    bool is_understood = true; ///< If not, the driver must run whole.
};

/// Gives the files and warnings that `PassSite::store` kept.
PassResult stored_result(const CacheEntry& entry);

/// One pass of one source.
struct PassSite {
    const Builder& builder; ///< It stands in for the compiler's own, and stops when the pass is no longer needed.
    const UnitCompiler& compiler;
    const Pass& pass;

    /// Announces and times the pass, which is about to run something.
    [[nodiscard]] TimedStep begin() const;
    /// Gives the result of a run, without its files. Throws the source's error if the driver's own pass failed.
    PassResult result_of(const StepRun& run, Observer& observer) const;
    [[nodiscard]] CachedValue store(const PassResult& result) const;
};

PassResult run_pass(const PassSite& site, const PassInputs& inputs);

} // namespace kbuild
