// What a bundle records of its Libraries. The packing machine and the node look for them in the same way.
#pragma once

#include "cache/bundle/format.hpp"
#include "model/request.hpp"
#include "resolve/library_copies.hpp"

namespace kbuild {

/// Stands in for a BundleEntry's compiler when Libraries are looked for, since a node may have none.
class StandIn {
public:
    StandIn(const Resolver& resolver, const BundleEntry& entry, Observer& observer);

    /// Gives the providers that packing would try. They point into this object. An empty `toolkit` is the default one.
    [[nodiscard]] std::vector<Provider> providers(const LibraryRequest& wanted, Observer& observer,
                                                  const LibraryUser& builder = {}) const;

private:
    const Resolver& resolver_;
    std::optional<Tool> tool_; ///< A device module has none.
};

PackedCopy describe(const LibraryCopy& copy, Observer& observer);
/// Gives a digest that leaves out the copy's folders, so it is the same on every machine that has that copy.
std::string identity_of(const PackedCopy& copy);
std::string flags_digest(const LibraryCopy& copy);
/// Gives "libx" for "/lib/libx.so.1" and for "/lib/libx.a".
std::string library_stem(const std::string& path);
bool is_shared_library(const std::string& path);

/// Fills in `BundleEntry::libraries`, after `record_lookups`.
void record_libraries(const Resolver& resolver, const Request& request, const Plan& plan, const Evidence& steps,
                      BundleEntry& entry);

} // namespace kbuild
