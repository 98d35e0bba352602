// What a Library's file and the profile say of it, before anything is looked for.
#pragma once

#include "config/library_file.hpp"
#include "resolve/resolver.hpp"

namespace kbuild {

/// The TOML that declares a Library.
struct LibraryDefinition {
    std::string text{};
    std::string name{}; ///< Errors show it. It is empty if nothing declares the Library.
    std::string base{}; ///< The folder that its relative paths start from.
};

/// Looks among the embedding program's Libraries, then beside the module and the profiles, then among the bundled ones.
LibraryDefinition find_definition(const Resolver& resolver, const std::string& library, Observer& observer);
/// Gives the profile's [library.NAME], or null.
const TomlValue* profile_table_of(const Profile& profile, const std::string& library);
/// Gives each provider's fields, with the file's defaults under them and those of `profile` over them.
std::vector<TomlValue> providers_of(const Registry& registry, const std::string& library,
                                    const LibraryDefinition& definition, const TomlValue* profile);
/// Says whether all of a provider's `when` conditions hold. `tool` is null for a device module.
bool provider_applies(const TomlValue& fields, const Tool* tool, bool for_bundle);
/// Throws if the Libraries that `library` needs lead back to one of them.
void refuse_cycles(const Resolver& resolver, const std::string& library);

} // namespace kbuild
