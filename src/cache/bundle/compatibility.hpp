// Whether a bundle's module may stand in for a build here. There may be no compiler to ask.
#pragma once

#include "backends/cuda/targets.hpp"
#include "cache/bundle/format.hpp"
#include "model/request.hpp"

namespace kbuild {

/// What a request wants of CUDA code.
struct GpuDemand {
    std::vector<GpuTarget> listed{}; ///< Each must be among its targets. If there is none:
    Strings present{};               ///< each of these, such as "sm_90", must be able to run it,
    std::string driver{};            ///< under this driver.
};

/// What the profile and the environment say of how a module is built, as `BundleEntry::settings` holds it.
/// `variables` are those whose values matter.
Digests settings_of(Context& context, const Request& request, const Plan& plan, const Strings& variables);

/// What a request wants, beyond its Spec.
struct Demand {
    bool to_load = false;
    std::function<GpuDemand()> gpus{}; ///< Asked only about CUDA code.
};

struct Compatibility {
    std::string incompatibility{}; ///< Why the module may not be used. Empty if it may.
    Strings moved_libraries{};     ///< The node's shared libraries, which must be opened before the module is.
};

/// The BundleEntry must be one for this request. `entry_id` tells it from every other.
Compatibility compatibility_of(Context& context, const Request& request, const BundleEntry& entry,
                               const std::string& entry_id, const Demand& demand);

/// "sm_90" for machine code and "compute_90" for PTX.
Strings names_of(const std::vector<GpuTarget>& targets);

} // namespace kbuild
