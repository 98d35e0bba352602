#pragma once

#include "build/process_runner.hpp"
#include "build/step_counter.hpp"

namespace kbuild {

class Background;

/// The parts that running steps takes. It holds no settings, so what a step does must follow from its Plan.
struct Builder {
    Cache& cache;
    const World& world;
    ProcessRunner& processes;
    StepCounter& steps;
    const JobPool& jobs;
    const Events& events;
    Background& background;

    /// Gives the same parts, with another runner.
    [[nodiscard]] Builder with(ProcessRunner& other) const {
        return {cache, world, other, steps, jobs, events, background};
    }
};

} // namespace kbuild
