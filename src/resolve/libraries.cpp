#include "resolve/libraries.hpp"

#include "resolve/environment.hpp"
#include "resolve/library_definition.hpp"
#include "resolve/provider.hpp"
#include "support/embedded.hpp"
#include "support/serial.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

void add_headers(std::span<const TomlValue> headers, const std::string& library, ResolvedLibrary& result) {
    for (const TomlValue& header : headers) {
        if (!is_tidy_relative(header.key)) {
            header.fail(in_quotes(header.key) + " cannot be the name of a header",
                        "use a relative name without \"..\"");
        }
        result.headers[library][header.key] = header.text;
    }
}

/// Adds the Libraries that the provider needs to `found`. Gives a rejection if one of them is missing.
std::optional<Rejection> add_needs(const Resolver& resolver, const Provider& provider, ResolvedLibrary& found,
                                   Observer& observer) {
    for (const TomlValue& need : provider.fields.items_at("needs")) {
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
    return std::nullopt;
}

/// Runs the provider's probe, and adds what it shows to `found`. `proved` holds the Usages that were probed before.
std::optional<Rejection> add_proof(const Resolver& resolver, const Provider& provider, ResolvedLibrary& found,
                                   std::set<std::string>& proved, Observer& observer) {
    Usage usage{.environment = provider.environment};
    use_library(resolver.builder.cache, found, provider.library, usage);
    if (!proved.insert(to_bytes(usage)).second) {
        return Rejection{.why = "it is the same as one above"};
    }
    const Proof proof = prove(resolver, provider, usage, observer);
    if (!proof.problem.empty()) {
        return Rejection{.why = proof.problem};
    }
    merge(found.usage, {.defines = proof.defines}, provider.library);
    if (!proof.version.empty()) {
        found.version = proof.version;
    }
    if (proof.wants_fallback_headers) {
        add_headers(provider.fields.items_at("fallback_headers"), provider.library, found);
    }
    return std::nullopt;
}

Rejection wrong_version(const std::string& version, const LibraryName& wanted) {
    const std::string need = ", and " + wanted.constraint() + " is needed";
    if (version.empty()) {
        return {.why = "its version is unknown" + need};
    }
    return {.why = "it is version " + version + need};
}

/// Says why this location will not do, or else fills in `result`.
std::optional<Rejection> try_location(const Resolver& resolver, const Provider& provider, const LibraryName& wanted,
                                      LibraryLocation location, ResolvedLibrary& result, std::set<std::string>& proved,
                                      Observer& observer) {
    const TomlValue& fields = provider.fields;
    if (!location.problem.empty()) {
        return Rejection{.why = location.problem};
    }
    if (std::optional<Rejection> missing = locate_files(resolver, provider, location, observer)) {
        return missing;
    }
    ResolvedLibrary found{.found = true,
                          .provider = fields.text_at("name"),
                          .version = location.version,
                          .origin = location.label,
                          .usage = std::move(location.usage)};
    if (std::optional<Rejection> missing = add_needs(resolver, provider, found, observer)) {
        return missing;
    }
    add_headers(fields.items_at("headers"), provider.library, found);
    if (provider.user.tool != nullptr) {
        if (std::optional<Rejection> failure = add_proof(resolver, provider, found, proved, observer)) {
            return failure;
        }
    } else if (fields.is_true("toolkit_version")) {
        found.version = provider.user.version;
    }
    found.version = fields.text_at("version", found.version);
    if (!wanted.admits(found.version)) {
        return wrong_version(found.version, wanted);
    }
    if (const TomlValue* symbol = fields.child("exclusive_symbol")) {
        found.exclusive_symbols[provider.library] = symbol->text;
    }
    found.tried = std::move(result.tried);
    result = std::move(found);
    return std::nullopt;
}

/// A misspelt [library.NAME] is valid, since it declares a new Library, and would be ignored in silence.
void note_misspellings(const Profile& profile, const Events& events, const std::string& library) {
    for (const TomlValue& table : profile.user().items_at("library")) {
        const bool declares =
            table.child("libs") != nullptr || table.child("flags") != nullptr || table.child("pkg_config") != nullptr;
        if (!declares && table.key != library && !has(embedded_names("toolchains/libraries"), table.key) &&
            nearest(table.key, {library})) {
            events.note(table.key_where.str() + " sets library." + table.key + ", which has no effect on " +
                        in_quotes(library));
        }
    }
}

ResolvedLibrary search(const Resolver& resolver, const LibraryName& wanted, const LibraryDefinition& definition,
                       Provider provider, Observer& observer) {
    observer.profile_table("library");
    observer.profile_table("variables");
    note_misspellings(resolver.settings.profile, resolver.builder.events, wanted.name);
    ResolvedLibrary result;
    std::set<std::string> proved;
    std::vector<Rejection> absent;
    const Tool* tool = provider.user.tool;
    const std::string os = tool == nullptr ? host::os() : tool->os;
    for (TomlValue& fields : providers_of(resolver.registry, wanted.name, definition, provider.profile)) {
        result.help = fields.text_at("help." + os, fields.text_at("help.any"));
        if (!provider_applies(fields, tool, resolver.for_bundle)) {
            continue;
        }
        provider.fields = std::move(fields);
        each_location(resolver, provider, observer, [&](LibraryLocation location) {
            const std::string what = provider.fields.text_at("name", wanted.name) + " " + location.label;
            std::optional<Rejection> rejection =
                try_location(resolver, provider, wanted, std::move(location), result, proved, observer);
            if (rejection) {
                rejection->what = what;
                // What was there and failed says more than what was not there, so it is listed first.
                if (rejection->cause == Rejection::Cause::missing_library) {
                    absent.push_back(std::move(*rejection));
                } else {
                    result.tried.push_back(std::move(*rejection));
                }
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
    const LibraryDefinition definition = find_definition(resolver, wanted.name, observer);
    EnvironmentFlags environment;
    if (user.tool != nullptr && user.takes_environment_flags) {
        environment = environment_flags(resolver.settings, {user.tool}, observer);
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
        // This comes before any lock is taken, or two processes could wait for each other around a cycle.
        refuse_cycles(resolver, wanted.name);
        entry = resolver.builder.cache.make_once(key.id(), resolver.builder.world, arrived, [&](Observer& own) {
            resolver.builder.events.progress("looking for " + wanted.name);
            const Provider provider{.library = wanted.name,
                                    .profile = profile_table_of(resolver.settings.profile, wanted.name),
                                    .requirement = requirement,
                                    .user = user,
                                    .environment = environment};
            return CachedValue{to_bytes(search(resolver, wanted, definition, provider, own))};
        });
    }
    observer.absorb(entry->evidence);
    return from_bytes<ResolvedLibrary>(entry->payload);
}

std::vector<Provider> bundle_providers(const Resolver& resolver, const std::string& library,
                                       const Requirement& requirement, const LibraryUser& user, Observer& observer) {
    const TomlValue* profile = profile_table_of(resolver.settings.profile, library);
    std::vector<Provider> providers;
    for (TomlValue& fields :
         providers_of(resolver.registry, library, find_definition(resolver, library, observer), profile)) {
        if (provider_applies(fields, user.tool, true)) {
            providers.push_back({.library = library,
                                 .fields = std::move(fields),
                                 .profile = profile,
                                 .requirement = requirement,
                                 .user = user});
        }
    }
    return providers;
}

ErrorDetails library_not_found(const LibraryName& wanted, const ResolvedLibrary& result, const Location& where) {
    std::string what = "library " + in_quotes(wanted.name);
    if (!wanted.bounds.empty()) {
        what += " " + wanted.constraint();
    }
    std::string help = result.help;
    if (help.empty()) {
        help = "install it, or set library." + wanted.name + ".root";
    }
    return not_found(what + " was not found", result.tried, help, where);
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
            constexpr std::string_view suffix = ".toml";
            if (name.ends_with(suffix)) {
                append_new(names, {name.substr(0, name.size() - suffix.size())});
            }
        }
    }
    return names;
}

} // namespace kbuild
