// Whether the Libraries that a node has agree with those that a bundle's module was built with.
#pragma once

#include "cache/bundle/format.hpp"
#include "model/request.hpp"
#include "resolve/resolver.hpp"

namespace kbuild {

struct LibraryMatch {
    std::string conflict{};     ///< Why the module must not be used here.
    Strings identical{};        ///< The Libraries that the node has, with the very flags that were packed.
    Strings moved{};            ///< Shared libraries that lie where the module will not look, dependencies first.
    std::string may_not_load{}; ///< Why the module's file may fail to load in another program.

    template <class Archive> void serialize(Archive& archive) { archive(conflict, identical, moved, may_not_load); }
};

/// Needs no compiler. The answers are cached, so that asking again starts no process.
/// `entry_id` tells this BundleEntry from every other.
LibraryMatch match_libraries(const Resolver& resolver, const Request& request, const BundleEntry& entry,
                             const std::string& entry_id);

} // namespace kbuild
