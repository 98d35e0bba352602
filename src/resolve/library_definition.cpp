#include "resolve/library_definition.hpp"

#include "support/embedded.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

void erase_key(TomlValue& table, std::string_view key) {
    std::erase_if(table.items, [&](const TomlValue& item) { return item.key == key; });
}

bool says_what_to_link(const TomlValue& table) {
    return table.child("libs") != nullptr || table.child("pkg_config") != nullptr || !table.text_at("flags").empty();
}

void keep_chosen_provider(const TomlValue& chosen, const std::string& library, std::vector<TomlValue>& providers) {
    Strings names;
    for (const TomlValue& provider : providers) {
        append_new(names, {provider.text_at("name")});
    }
    std::erase_if(providers, [&](const TomlValue& provider) { return provider.text_at("name") != chosen.text; });
    if (providers.empty()) {
        chosen.fail("library " + in_quotes(library) + " has no provider " + in_quotes(chosen.text),
                    suggest(chosen.text, names));
    }
}

/// `chain` holds the Libraries that led to this one, and `cleared` those that were reached before.
void follow_needs(const Resolver& resolver, const std::string& library, Strings& chain, std::set<std::string>& cleared,
                  Observer& observer) {
    chain.push_back(library);
    for (const TomlValue& provider :
         providers_of(resolver.registry, library, find_definition(resolver, library, observer),
                      profile_table_of(resolver.settings.profile, library))) {
        for (const TomlValue& need : provider.items_at("needs")) {
            const std::string name = LibraryName::parse(need.text, need.where).name;
            if (has(chain, name) || chain.size() > 100) {
                need.fail("libraries need each other in a cycle: " + join(chain, " -> ") + " -> " + name,
                          "list archives that need each other in one Library's `libs`");
            }
            if (cleared.insert(name).second) {
                follow_needs(resolver, name, chain, cleared, observer);
            }
        }
    }
    chain.pop_back();
}

} // namespace

LibraryDefinition find_definition(const Resolver& resolver, const std::string& library, Observer& observer) {
    observer.value({Fact::Topic::registry});
    observer.profile_table("library");
    if (const auto given = resolver.registry.libraries().find(library); given != resolver.registry.libraries().end()) {
        return {given->second, "library " + library};
    }
    Strings folders{""};
    std::ranges::transform(resolver.settings.profile.files(), std::back_inserter(folders), parent_of);
    for (const std::string& folder : folders) {
        std::string path = path_in(folder, "libraries/" + library + ".toml");
        if (std::optional<std::string> text = observer.text(path)) {
            if (!is_absolute(path)) {
                path = path_in(observer.module_folder(), path);
            }
            return {.text = std::move(*text), .name = path, .base = parent_of(path)};
        }
    }
    const std::optional<std::string_view> text = embedded_file("toolchains/libraries/" + library + ".toml");
    if (!text) {
        return {};
    }
    return {std::string(*text), "bundled library " + library};
}

const TomlValue* profile_table_of(const Profile& profile, const std::string& library) {
    if (const TomlValue* all = profile.user().child("library")) {
        return all->child(library);
    }
    return nullptr;
}

bool provider_applies(const TomlValue& fields, const Tool* tool, bool for_bundle) {
    std::map<std::string, std::string> facts;
    if (tool == nullptr) {
        facts = {{"os", host::os()}, {"arch", host::arch()}, {"dialect", default_dialect()}};
    } else {
        facts = {{"os", tool->os},
                 {"arch", tool->arch},
                 {"dialect", tool->compiler->traits().dialect},
                 {"compiler", tool->family}};
    }
    if (for_bundle) {
        facts["for"] = "bundle";
    }
    return std::ranges::all_of(fields.items_at("when"),
                               [&](const TomlValue& condition) { return facts[condition.key] == condition.text; });
}

std::vector<TomlValue> providers_of(const Registry& registry, const std::string& library,
                                    const LibraryDefinition& definition, const TomlValue* profile) {
    const TomlValue no_settings;
    const TomlValue& settings = profile == nullptr ? no_settings : *profile;
    std::string text = definition.text;
    // A Library that nothing declares is looked for through pkg-config alone.
    if (definition.name.empty() && settings.items.empty()) {
        text = "system = false\npkg_config = " + toml_string(library);
    }
    TomlValue defaults = parse_library(text, definition.name, definition.base, registry.dialects());
    const std::span<const TomlValue> listed = defaults.items_at("provider");
    std::vector<TomlValue> own(listed.begin(), listed.end());
    erase_key(defaults, "provider");

    if (const TomlValue* chosen = settings.child("provider")) {
        keep_chosen_provider(*chosen, library, own);
    } else if (says_what_to_link(settings)) {
        // The profile then stands in for every provider.
        own.clear();
        erase_key(defaults, "system");
        if (names_a_library(settings.text_at("flags"))) {
            erase_key(defaults, "libs");
        }
    }
    if (own.empty()) {
        own.emplace_back();
    }
    std::vector<TomlValue> providers;
    for (const TomlValue& fields : own) {
        providers.push_back(defaults);
        providers.back().overlay(fields);
        providers.back().overlay(settings);
    }
    return providers;
}

void refuse_cycles(const Resolver& resolver, const std::string& library) {
    Strings chain;
    std::set<std::string> cleared;
    Observer unused(resolver.builder.world);
    follow_needs(resolver, library, chain, cleared, unused);
}

} // namespace kbuild
