// The names that a packed build searched for, and whether a node's folders would answer them with other files.
#pragma once

#include "build/plan.hpp"
#include "cache/bundle/format.hpp"
#include "model/request.hpp"
#include "resolve/resolver.hpp"

namespace kbuild {

/// Gives the Compiler whose dialect and search variables a BundleEntry was built with.
const Compiler& compiler_of(const Registry& registry, const BundleEntry& entry);
/// Gives the folders that a search variable such as CPATH adds to the compiler's own.
Strings added_folders(const BundleEntry& entry, const std::string& variable, Observer& observer);

/// Fills in what the BundleEntry says of its compiler's folders, and `BundleEntry::lookups`.
void record_lookups(const Resolver& resolver, const Plan& plan, const Evidence& steps, BundleEntry& entry);
/// Adds what these folders hold on the packing machine, even where an earlier folder hid it from the build.
void accept_lookups(const Strings& folders, Observer& observer, BundleEntry& entry);

struct LookupMatch {
    std::string other_file{}; ///< The path of a file that the packed build did not see.
    bool same_file = false;   ///< The folders hold a file that it did see.
};
LookupMatch match_lookups(const BundleEntry& entry, const Strings& folders, Observer& observer);

} // namespace kbuild
