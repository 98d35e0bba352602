// Bundles as a tier.
#pragma once

#include "cache/bundle/compatibility.hpp"
#include "cache/bundle/index.hpp"
#include "cache/tier.hpp"

namespace kbuild {

/// Files of bundles that this process failed to load: the digest of each, and why it failed.
using UnloadableFiles = std::map<std::string, std::string>;

class BundleTier final : public Tier {
public:
    BundleTier(const Resolver& resolver, const Request& request, const RequestFields& fields, bool to_load,
               const UnloadableFiles& unloadable)
        : resolver_(resolver), request_(request), fields_(fields), to_load_(to_load), unloadable_(unloadable),
          index_(resolver.builder.cache) {}

    /// Of the modules that fit this machine, gives the one that makes the most of it.
    std::optional<BuiltModule> find() override;
    /// Only `pack_bundle` writes bundles.
    void offer(const BuiltModule& /*module*/) override {}

    /// After `find` gave nothing, this says why each module for this request was passed over.
    [[nodiscard]] const Strings& incompatibilities() const { return incompatibilities_; }
    /// Gives those, or else how the request differs from the nearest one of its name. This reads much more.
    Strings explain();

private:
    struct Candidate {
        std::string path;
        BundleEntry entry;
    };

    std::vector<Candidate> ranked_candidates();
    std::optional<BuiltModule> find_best();
    std::optional<BuiltModule> try_candidate(Candidate& candidate);
    void note_damage();

    const Resolver& resolver_;
    const Request& request_;
    const RequestFields& fields_;
    bool to_load_;
    const UnloadableFiles& unloadable_;
    BundleIndex index_;
    Strings incompatibilities_;
    bool found_damage_ = false;
};

} // namespace kbuild
