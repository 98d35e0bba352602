#include "resolve/libraries.hpp"

#include "resolve/environment.hpp"
#include "resolve/provider.hpp"
#include "support/embedded.hpp"
#include "support/serial.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

struct Definition {
    std::string text{};
    std::string name{}; ///< Empty if nothing declares the Library.
    std::string base{};
};

Definition find_definition(const Resolver& resolver, const std::string& library, Observer& observer) {
    observer.value({Fact::Topic::registry});
    observer.profile_table("library");
    if (const auto given = resolver.registry.libraries().find(library); given != resolver.registry.libraries().end()) {
        return {given->second, "library " + library};
    }
    Strings folders{""};
    std::ranges::transform(resolver.settings.profile.files(), std::back_inserter(folders), parent_of);
    for (const std::string& folder : folders) {
        const std::string path = path_in(folder, "libraries/" + library + ".toml");
        if (std::optional<std::string> text = observer.text(path)) {
            const std::string located = is_absolute(path) ? path : path_in(observer.module_folder(), path);
            return {std::move(*text), located, parent_of(located)};
        }
    }
    const std::optional<std::string_view> text = embedded_file("toolchains/libraries/" + library + ".toml");
    return text ? Definition{std::string(*text), "bundled library " + library} : Definition{};
}

const TomlValue* override_of(const Resolver& resolver, const std::string& library) {
    const TomlValue* all = resolver.settings.profile.user().child("library");
    return all == nullptr ? nullptr : all->child(library);
}

bool applies(const TomlValue& provider, const Tool* tool, bool for_bundle) {
    const std::map<std::string, std::string> facts{
        {"os", tool == nullptr ? host::os() : tool->os},
        {"arch", tool == nullptr ? host::arch() : tool->arch},
        {"dialect", tool == nullptr ? "gnu" : tool->compiler->traits().dialect},
        {"compiler", tool == nullptr ? "" : tool->family},
        {"for", for_bundle ? "bundle" : ""}};
    return std::ranges::all_of(provider.items_at("when"),
                               [&](const TomlValue& condition) { return facts.at(condition.key) == condition.text; });
}

/// Each provider's fields, with the file's defaults under them and the profile's over them.
std::vector<TomlValue> providers_of(const Registry& registry, const std::string& library, const Definition& definition,
                                    const TomlValue* profile) {
    const bool undeclared = definition.name.empty() && (profile == nullptr || profile->items.empty());
    TomlValue defaults =
        parse_library(undeclared ? "system = false\npkg_config = " + toml_string(library) : definition.text,
                      definition.name, definition.base, registry.dialects());
    const std::span<const TomlValue> listed = defaults.items_at("provider");
    std::vector<TomlValue> own(listed.begin(), listed.end());
    std::erase_if(defaults.items, [](const TomlValue& item) { return item.key == "provider"; });

    if (const TomlValue* chosen = profile == nullptr ? nullptr : profile->child("provider")) {
        Strings names;
        for (const TomlValue& provider : own) {
            append_new(names, {provider.text_at("name")});
        }
        std::erase_if(own, [&](const TomlValue& provider) { return provider.text_at("name") != chosen->text; });
        if (own.empty()) {
            chosen->fail("library " + in_quotes(library) + " has no provider " + in_quotes(chosen->text),
                         suggest(chosen->text, names));
        }
    } else if (profile != nullptr && (profile->child("libs") != nullptr || profile->child("pkg_config") != nullptr ||
                                      !profile->text_at("flags").empty())) {
        own.clear(); // The profile says what to link, and so stands in for every provider.
        std::erase_if(defaults.items, [&](const TomlValue& item) {
            return item.key == "system" || (item.key == "libs" && contains(" " + profile->text_at("flags"), " -l"));
        });
    }
    own.resize(std::max<std::size_t>(own.size(), 1));
    std::vector<TomlValue> providers(own.size(), defaults);
    for (std::size_t index = 0; index < own.size(); ++index) {
        providers[index].overlay(own[index]);
        providers[index].overlay(profile == nullptr ? TomlValue{} : *profile);
    }
    return providers;
}

/// Before any lock is taken, since two processes could otherwise wait for each other around the cycle.
void refuse_cycles(const Resolver& resolver, const std::string& library, Strings& chain, std::set<std::string>& cleared,
                   Observer& observer) {
    chain.push_back(library);
    for (const TomlValue& provider :
         providers_of(resolver.registry, library, find_definition(resolver, library, observer),
                      override_of(resolver, library))) {
        for (const TomlValue& need : provider.items_at("needs")) {
            const std::string name = LibraryName::parse(need.text, need.where).name;
            if (has(chain, name) || chain.size() > 100) {
                need.fail("libraries need each other in a cycle: " + join(chain, " -> ") + " -> " + name,
                          "list archives that need each other in one Library's `libs`");
            }
            if (cleared.insert(name).second) {
                refuse_cycles(resolver, name, chain, cleared, observer);
            }
        }
    }
    chain.pop_back();
}

void add_headers(std::span<const TomlValue> headers, const std::string& library, ResolvedLibrary& result) {
    for (const TomlValue& header : headers) {
        if (!is_tidy_relative(header.key)) {
            header.fail(in_quotes(header.key) + " cannot be the name of a header",
                        "use a relative name without \"..\"");
        }
        result.headers[library][header.key] = header.text;
    }
}

/// Returns why this place will not do, or fills in `result`.
std::optional<Rejection> try_place(const Resolver& resolver, const Provider& provider, const LibraryName& wanted,
                                   Place place, ResolvedLibrary& result, std::set<std::string>& proved,
                                   Observer& observer) {
    const TomlValue& fields = provider.fields;
    if (!place.problem.empty()) {
        return Rejection{.why = place.problem};
    }
    if (std::optional<Rejection> missing = locate_files(resolver, provider, place, observer)) {
        return missing;
    }
    ResolvedLibrary found{true, fields.text_at("name"), place.version, place.label, std::move(place.usage)};
    for (const TomlValue& need : fields.items_at("needs")) {
        const LibraryName name = LibraryName::parse(need.text, need.where);
        const ResolvedLibrary needed = resolve_library(resolver, name, {}, provider.user, observer);
        if (!needed.found) {
            Rejection rejection{.why = "it needs " + in_quotes(need.text) + ", which was not found"};
            if (!needed.tried.empty()) {
                rejection.why += ": " + needed.tried.front().why;
                rejection.cause = needed.tried.front().cause;
            }
            return rejection;
        }
        merge(found.usage, needed.usage, name.name);
        found.headers.insert(needed.headers.begin(), needed.headers.end());
        found.exclusive_symbols.insert(needed.exclusive_symbols.begin(), needed.exclusive_symbols.end());
    }
    add_headers(fields.items_at("headers"), provider.library, found);
    if (provider.user.tool != nullptr) {
        Usage usage{.environment = provider.environment};
        use_library(resolver, found, provider.library, usage);
        if (!proved.insert(to_bytes(usage)).second) {
            return Rejection{.why = "it is the same as one above"};
        }
        const Proof proof = prove(resolver, provider, usage, observer);
        if (!proof.problem.empty()) {
            return Rejection{.why = proof.problem};
        }
        merge(found.usage, {.defines = proof.defines}, provider.library);
        found.version = proof.version.empty() ? found.version : proof.version;
        add_headers(proof.wants_fallback_headers ? fields.items_at("fallback_headers") : std::span<const TomlValue>(),
                    provider.library, found);
    } else if (fields.is_true("toolkit_version")) {
        found.version = provider.user.version;
    }
    found.version = fields.text_at("version", found.version);
    if (!wanted.admits(found.version)) {
        const std::string version = found.version.empty() ? "its version is unknown" : "it is version " + found.version;
        return Rejection{.why = version + ", and " + wanted.constraint() + " is needed"};
    }
    if (const TomlValue* symbol = fields.child("exclusive_symbol")) {
        found.exclusive_symbols[provider.library] = symbol->text;
    }
    found.tried = std::move(result.tried);
    result = std::move(found);
    return std::nullopt;
}

/// A misspelt [library.NAME] is valid, since it declares a new Library, and would be ignored in silence.
void note_misspellings(const Resolver& resolver, const std::string& library) {
    for (const TomlValue& table : resolver.settings.profile.user().items_at("library")) {
        const bool declares =
            table.child("libs") != nullptr || table.child("flags") != nullptr || table.child("pkg_config") != nullptr;
        if (!declares && table.key != library && !has(embedded_names("toolchains/libraries"), table.key) &&
            nearest(table.key, {library})) {
            resolver.builder.events.note(table.key_where.str() + " sets library." + table.key +
                                         ", which has no effect on " + in_quotes(library));
        }
    }
}

ResolvedLibrary search(const Resolver& resolver, const LibraryName& wanted, const Definition& definition,
                       Provider provider, Observer& observer) {
    observer.profile_table("library");
    observer.profile_table("variables");
    note_misspellings(resolver, wanted.name);
    ResolvedLibrary result;
    std::set<std::string> proved;
    std::vector<Rejection> absent;
    const Tool* tool = provider.user.tool;
    for (TomlValue& fields : providers_of(resolver.registry, wanted.name, definition, provider.profile)) {
        result.help = fields.text_at("help." + (tool == nullptr ? host::os() : tool->os), fields.text_at("help.any"));
        if (!applies(fields, tool, resolver.for_bundle)) {
            continue;
        }
        provider.fields = std::move(fields);
        each_place(resolver, provider, observer, [&](Place place) {
            const std::string what = provider.fields.text_at("name", wanted.name) + " " + place.label;
            std::optional<Rejection> rejection =
                try_place(resolver, provider, wanted, std::move(place), result, proved, observer);
            if (rejection) {
                rejection->what = what;
                // What was there and failed says more than what was not there, so it is listed first.
                const bool is_absent = rejection->cause == Rejection::Cause::missing_library;
                (is_absent ? absent : result.tried).push_back(std::move(*rejection));
            }
            return result.found;
        });
        if (result.found) {
            break;
        }
    }
    result.tried.insert(result.tried.end(), absent.begin(), absent.end());
    if (!result.found && definition.name.empty() && result.tried.empty()) {
        result.tried.push_back({"pkg-config", "it knows no package " + in_quotes(wanted.name)});
        result.help = "install it, add its folder to PKG_CONFIG_PATH, or declare it under [library." + wanted.name +
                      "] in a profile";
        if (const std::optional<std::string> likely = nearest(wanted.name, known_libraries(resolver))) {
            result.help = did_you_mean(*likely);
        }
    }
    return result;
}

} // namespace

ResolvedLibrary resolve_library(const Resolver& resolver, const LibraryName& wanted, const Requirement& requirement,
                                const LibraryUser& user, Observer& observer) {
    const Definition definition = find_definition(resolver, wanted.name, observer);
    EnvironmentFlags environment;
    if (user.tool != nullptr && user.takes_environment_flags) {
        environment = environment_flags(resolver, {user.tool}, observer);
        drop_warnings_as_errors(environment);
    }
    Key key("library");
    key.add(to_bytes(environment));
    key.add(wanted.name)
        .add(wanted.constraint())
        .add(to_bytes(requirement, definition.text, definition.base, user.toolkit, user.version, resolver.for_bundle));
    key.add(user.tool == nullptr ? "" : user.tool->identity);
    const Time arrived = now();
    std::optional<CacheEntry> entry = resolver.builder.cache.find(key.id(), resolver.builder.world);
    if (!entry) {
        Strings chain;
        std::set<std::string> cleared;
        Observer aside(resolver.builder.world);
        refuse_cycles(resolver, wanted.name, chain, cleared, aside);
        entry = resolver.builder.cache.make_once(key.id(), resolver.builder.world, arrived, [&](Observer& own) {
            resolver.builder.events.progress("looking for " + wanted.name);
            const Provider provider{wanted.name, {},   override_of(resolver, wanted.name),
                                    requirement, user, environment};
            return CachedValue{to_bytes(search(resolver, wanted, definition, provider, own))};
        });
    }
    observer.absorb(entry->evidence);
    return from_bytes<ResolvedLibrary>(entry->payload);
}

std::vector<Provider> bundle_providers(const Resolver& resolver, const std::string& library,
                                       const Requirement& requirement, const LibraryUser& user, Observer& observer) {
    const TomlValue* profile = override_of(resolver, library);
    std::vector<Provider> providers;
    for (TomlValue& fields :
         providers_of(resolver.registry, library, find_definition(resolver, library, observer), profile)) {
        if (applies(fields, user.tool, true)) {
            providers.push_back({library, std::move(fields), profile, requirement, user});
        }
    }
    return providers;
}

ErrorDetails library_not_found(const LibraryName& wanted, const ResolvedLibrary& result, const Location& where) {
    return not_found("library " + in_quotes(wanted.name) + (wanted.bounds.empty() ? "" : " " + wanted.constraint()) +
                         " was not found",
                     result.tried,
                     result.help.empty() ? "install it, or set library." + wanted.name + ".root" : result.help, where);
}

Strings known_libraries(const Resolver& resolver) {
    Strings names = embedded_names("toolchains/libraries");
    for (const TomlValue& item : resolver.settings.profile.user().items_at("library")) {
        append_new(names, {item.key});
    }
    for (const auto& [name, text] : resolver.registry.libraries()) {
        append_new(names, {name});
    }
    for (const std::string& file : resolver.settings.profile.files()) {
        for (const std::string& name : list_folder(parent_of(file) + "/libraries")) {
            append_new(names, name.ends_with(".toml") ? Strings{name.substr(0, name.size() - 5)} : Strings{});
        }
    }
    return names;
}

} // namespace kbuild
