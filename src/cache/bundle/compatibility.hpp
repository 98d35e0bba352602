// Whether a bundle's module may stand in for a build here. There may be no compiler to ask.
#pragma once

#include "build/plan.hpp"
#include "cache/bundle/format.hpp"
#include "cache/bundle/stored_fields.hpp"
#include "model/request.hpp"
#include "resolve/resolver.hpp"

namespace kbuild {

/// Gives what the profile and the environment say of how a module is built, as `BundleEntry::settings` holds it.
/// `variables` are those whose values matter.
Digests settings_of(const Resolver& resolver, const Request& request, const Plan& plan, const Strings& variables);

struct Compatibility {
    std::string incompatibility{}; ///< Why the module may not be used. Empty if it may.
    Strings moved_libraries{};     ///< The node's shared libraries, which must be opened before the module is.
};

/// The BundleEntry must be one for this request. `entry_id` tells it from every other.
Compatibility compatibility_of(const Resolver& resolver, const Request& request, const BundleEntry& entry,
                               const std::string& entry_id, bool to_load);

} // namespace kbuild
