// The keys of `BundleEntry::settings`. They are part of the bundle format, and never change.
#pragma once

#include "cache/bundle/format.hpp"

namespace kbuild::stored_settings {

/// Holds the profile's raw flags. A setting such as "compiler.cxx" is stored under its own name.
inline constexpr const char* flags_key = "flags";

/// Holds what the profile and the embedding program say of a Library. It is also the name of the profile's table.
inline std::string library_key(const std::string& library) { return "library." + library; }

/// Holds the compiler that was chosen for a setting such as "compiler.cxx".
inline std::string chosen_compiler_key(const std::string& setting) { return setting + " used"; }

/// Holds the value of an environment variable.
inline std::string variable_key(const std::string& variable) { return "$" + variable; }

/// Gives the digest under a key, or an empty text if there is none.
inline std::string digest_at(const BundleEntry& entry, const std::string& key) {
    const auto found = entry.settings.find(key);
    return found == entry.settings.end() ? "" : found->second;
}

/// Gives the digest of each environment variable that the entry records, by the variable's name.
inline Digests variables_of(const BundleEntry& entry) {
    const std::string prefix = variable_key("");
    Digests variables;
    for (const auto& [key, digest] : entry.settings) {
        if (key.starts_with(prefix)) {
            variables[key.substr(prefix.size())] = digest;
        }
    }
    return variables;
}

} // namespace kbuild::stored_settings
