// The places that a built module can come from, besides the compilers.
#pragma once

#include "cache/entry.hpp"
#include "model/request.hpp"

namespace kbuild {

/// A module's file, and what loading it takes.
struct BuiltModule {
    enum class Origin { local_cache, bundle, shared_cache, compilers };

    Origin origin = Origin::compilers;
    Artifact artifact{};
    Digest digest{}; ///< Of the file. A bundle leaves it out.
    std::vector<KernelEntry> kernels{};
    std::map<std::string, std::string> exclusive_symbols{}; ///< See `ResolvedLibrary`.
    bool runs_here = true;                                  ///< False if it was built for another system.
    Evidence evidence{};
    Strings moved_libraries{}; ///< Shared libraries of a bundle's module that lie where it will not look for them.
};

/// One request's view of one such place. A request asks its tiers in order, and builds only if none has the module.
class Tier {
public:
    virtual ~Tier() = default;

    /// Gives the module, if this tier has one that serves the request.
    virtual std::optional<BuiltModule> find() = 0;
    /// Follows a `find` that gave nothing, once the module has come from elsewhere. The tier may keep it.
    virtual void offer(const BuiltModule& module) = 0;
};

/// Gives an Artifact with all that follows from the request.
Artifact artifact_for(const Request& request);

/// These convert between a module and the record that the local and the shared cache keep of it.
CachedValue cached_value_of(const BuiltModule& module);
BuiltModule module_in(CacheEntry entry, const Request& request, BuiltModule::Origin origin);

} // namespace kbuild
