// From a Spec to a file in the cache, and to loaded code.
#pragma once

#include "cache/tier.hpp"
#include "model/goal.hpp"
#include "session/state.hpp"

namespace kbuild {

BuiltModule build_module(SessionState& state, const Spec& spec, const BuildGoal& goal, const Cancel& cancel = {});
Module load_module(SessionState& state, const Spec& spec, const BuildGoal& goal, const Cancel& cancel = {});

/// Builds the module, and calls `use`, which reads its file. If the file has gone by then, or is a bundle's that cannot
/// be loaded, it tries again.
void use_module(SessionState& state, const Spec& spec, const BuildGoal& goal, const Cancel& cancel,
                const std::function<void(BuiltModule&)>& use);

} // namespace kbuild
