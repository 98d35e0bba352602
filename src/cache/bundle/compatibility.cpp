#include "cache/bundle/compatibility.hpp"

#include "cache/bundle/folders.hpp"
#include "cache/bundle/library_match.hpp"
#include "cache/bundle/lookups.hpp"
#include "cache/bundle/stored_settings.hpp"
#include "resolve/libraries.hpp"
#include "resolve/planner.hpp"

namespace kbuild {
namespace {

constexpr std::pair<const char*, Language> host_settings[] = {{"compiler.c", Language::c},
                                                              {"compiler.cxx", Language::cxx}};

std::string digest_of_words(const Strings& words) {
    Key key("words");
    for (const std::string& word : words) {
        key.add(word);
    }
    return key.digest().hex();
}

Strings words_of_tool(const Tool& tool) {
    Strings words{tool.label()};
    append(words, tool.arguments);
    return words;
}

std::string digest_of_tool(const Tool& tool) { return digest_of_words(words_of_tool(tool)); }

/// Gives a digest of the value that the profile demands for `key`. It is empty if the profile demands none.
std::string demand(const SettingsReader& settings, const std::string& key) {
    const std::optional<TomlValue> value = settings.profile.demanded(key, settings.variables());
    if (!value) {
        return "";
    }
    return digest_of(settings.profile.try_expand(value->str(), settings.variables()).value_or(value->str())).hex();
}

bool demands_other(const SettingsReader& settings, const BundleEntry& entry, const std::string& key) {
    const std::string here = demand(settings, key);
    return !here.empty() && here != stored_settings::digest_at(entry, key);
}

/// Gives a digest of what the profile and the embedding program demand of a Library.
std::string library_demand(const Resolver& resolver, const std::string& library) {
    std::string digests = demand(resolver.settings, stored_settings::library_key(library));
    const auto& given = resolver.registry.libraries();
    if (const auto found = given.find(library); found != given.end()) {
        digests += digest_of(found->second).hex();
    }
    return digests;
}

std::string raw_flags(const Resolver& resolver) {
    Observer unused(resolver.builder.world);
    const Settings settings = base_settings(resolver, nullptr, unused);
    Strings parts{settings.static_crt ? "static" : ""};
    for (const DialectFlags* flags : {&settings.usage.flags, &settings.usage.link_flags}) {
        for (const auto& [dialect, words] : *flags) {
            if (!words.empty()) {
                append(parts, {dialect, digest_of_words(words)});
            }
        }
        parts.emplace_back();
    }
    return digest_of_words(parts);
}

Strings library_names(const Request& request) {
    Strings names;
    for (const Strings* list : {&request.spec.libraries, &request.spec.optional_libraries}) {
        for (const std::string& text : *list) {
            names.push_back(LibraryName::parse(text, request.origin(text)).name);
        }
    }
    return names;
}

/// Says whether this machine's [library.NAME] says only where the Library is, so that its files can tell the rest.
bool only_locates(const Resolver& resolver, const std::string& library) {
    const TomlValue* all = resolver.settings.profile.user().child("library");
    if (all == nullptr || all->child(library) == nullptr || resolver.registry.libraries().contains(library)) {
        return false;
    }
    return std::ranges::all_of(all->child(library)->items, [](const TomlValue& item) {
        return has(Strings{"root", "include_dirs", "lib_dirs", "provider", "libs", "pkg_config"}, item.key);
    });
}

// From here on, each function that gives a text says why the entry cannot be used. The text is empty if it can.

std::string other_library_settings(const Resolver& resolver, const Request& request, const BundleEntry& entry,
                                   const Strings& identical) {
    for (const std::string& library : library_names(request)) {
        const std::string key = stored_settings::library_key(library);
        const std::string here = library_demand(resolver, library);
        if (!here.empty() && here != stored_settings::digest_at(entry, key) &&
            !(has(identical, library) && only_locates(resolver, library))) {
            return "it was packed with another " + key;
        }
    }
    return "";
}

/// Gives the variables whose flags reach the request's compilers.
Strings flag_variables(const Registry& registry, const Request& request) {
    if (request.spec.kind == Kind::device || is_of_suite(request)) {
        return {};
    }
    Strings names{"CPPFLAGS", "LDFLAGS"};
    for (const Unit& unit : request.units) {
        append_new(names, {registry.traits_of(unit.language).flags_variable});
    }
    std::erase(names, "");
    return names;
}

/// An earlier release built without these flags, and recorded nothing of them.
std::string unused_flags(const Resolver& resolver, const Request& request, const BundleEntry& entry) {
    for (const std::string& name : flag_variables(resolver.registry, request)) {
        if (!entry.settings.contains(stored_settings::variable_key(name)) &&
            !trim(resolver.settings.variables()(name)).empty()) {
            return "it was packed without the flags in the environment variable " + name;
        }
    }
    return "";
}

std::string other_variables(const Resolver& resolver, const BundleEntry& entry) {
    Observer unused(resolver.builder.world);
    // A search variable may have any value that leads to the same files.
    Strings same_files;
    for (const std::string& name : compiler_of(resolver.registry, entry).traits().path_variables) {
        const LookupMatch match = match_lookups(entry, added_folders(entry, name, unused), unused);
        if (!match.other_file.empty()) {
            return "the environment variable " + name + " leads to " + match.other_file +
                   ", which it was not packed with";
        }
        if (match.same_file) {
            same_files.push_back(name);
        }
    }
    for (const auto& [name, digest] : stored_settings::variables_of(entry)) {
        if (has(same_files, name)) {
            continue;
        }
        const std::string value = resolver.settings.variables()(name);
        if (!value.empty() && digest_of(value).hex() != digest) {
            return "it was packed with another value of the environment variable " + name;
        }
    }
    return "";
}

/// Says whether the settings name another host compiler for `key`. The C compiler follows the C++ one unless it is set.
bool asks_for_other_compiler(const SettingsReader& settings, const BundleEntry& entry, const std::string& key) {
    if (demand(settings, key).empty()) {
        return demands_other(settings, entry, "compiler.cxx");
    }
    return demands_other(settings, entry, key);
}

/// A machine that says nothing of a compiler takes what the bundle has.
std::string other_compiler(const Resolver& resolver, const BundleEntry& entry) {
    if (stored_settings::digest_at(entry, stored_settings::flags_key) != raw_flags(resolver)) {
        return "it was packed with other flags, link_flags or compiler.crt in the profile";
    }
    Observer unused(resolver.builder.world);
    for (const auto& [key, language] : host_settings) {
        const std::string used = stored_settings::digest_at(entry, stored_settings::chosen_compiler_key(key));
        if (!asks_for_other_compiler(resolver.settings, entry, key) || used.empty()) {
            continue;
        }
        const std::optional<Tool> tool = choose_host(resolver, language, unused).tool;
        if (tool && digest_of_tool(*tool) != used) {
            return "it was built by " + entry.compiler + ", and the settings here choose " +
                   join(words_of_tool(*tool), " ");
        }
    }
    return "";
}

std::string other_processor(const SettingsReader& settings, const World& world, const BundleEntry& entry) {
    Observer unused(world);
    const std::string os = settings.demanded("target.os", unused).value_or(TomlValue{.text = host::os()}).text;
    if (entry.os != os || entry.os != host::os() || entry.arch != host::arch()) {
        return "it is for " + entry.arch + " " + entry.os + ", not " + host::arch() + " " + os;
    }
    Strings lacking = entry.cpu_features;
    std::erase_if(lacking, [](const std::string& feature) { return has(host::processor().features, feature); });
    if (!lacking.empty()) {
        constexpr std::size_t list_width = 100;
        return "it is for " + entry.cpu + ", and this processor lacks " + shorten(join(lacking, ", "), list_width);
    }
    const std::string cpu = settings.demanded("target.cpu", unused).value_or(TomlValue{.text = "native"}).text;
    if (cpu != "native" && cpu != entry.cpu) {
        return "it is for " + entry.cpu + ", and target.cpu is " + cpu;
    }
    return "";
}

std::string other_devices(const Resolver& resolver, const Request& request, const BundleEntry& entry) {
    if (request.device_backend == nullptr) {
        return "";
    }
    const Backend& backend = *request.device_backend;
    Observer unused(resolver.builder.world);
    const TomlValue wanted = resolver.settings.demanded("compiler.device", unused).value_or(TomlValue{});
    for (const Compiler* family : families_of(backend, resolver.registry)) {
        const std::string& name = family->traits().name;
        if (entry.kind == Kind::device && name == wanted.text && name != entry.device_compiler) {
            return "it was built by " + entry.compiler + ", and compiler.device is " + name;
        }
    }
    return backend.incompatibility(entry.gpus, entry.device_compiler_version,
                                   resolver.devices.targets(backend, unused));
}

std::string other_files(const World& world, const BundleEntry& entry) {
    Observer observer(world);
    for (const auto& [path, digest] : entry.headers) {
        const FileFact fact = observer.file(path);
        if (!fact.stamp.exists()) {
            return world.locate(path) + " is missing";
        }
        if (fact.digest.hex() != digest) {
            return world.locate(path) + " changed";
        }
    }
    for (const auto& [path, digest] : entry.library_files) {
        const FileFact fact = observer.file(path);
        if (fact.stamp.exists() && fact.digest.hex() != digest) {
            return world.locate(path) + " changed";
        }
    }
    for (const auto& [path, was_file] : entry.is_file) {
        if (observer.is_file(path) != was_file) {
            return world.locate(path) + (was_file ? " is missing" : " now exists");
        }
    }
    Evidence failed;
    for (const auto& [folder, names] : entry.absent) {
        failed.folders.push_back({.path = folder, .absent = join(names, std::string_view("\0", 1)) + '\0'});
    }
    if (const std::optional<Change> change = validity_of(failed, world).change) {
        return describe(*change, world);
    }
    return "";
}

std::string shadowing_header(const World& world, const Request& request, const BundleEntry& entry) {
    if (entry.absent_from_first.empty()) {
        return "";
    }
    Observer unused(world);
    const SearchPath search(request.include_dirs, unused);
    for (const auto& [name, count] : entry.absent_from_first) {
        if (const std::size_t index = search.first_with(name); index < std::min(count, request.include_dirs.size())) {
            return world.locate(path_in(request.include_dirs[index], name)) + " now exists";
        }
    }
    return "";
}

bool can_compile(const Resolver& resolver) {
    Observer unused(resolver.builder.world);
    return resolver.builder.steps.may_compile() && choose_host(resolver, Language::cxx, unused).tool.has_value();
}

} // namespace

Digests settings_of(const Resolver& resolver, const Request& request, const Plan& plan, const Strings& variables) {
    Digests settings{{stored_settings::flags_key, raw_flags(resolver)}};
    for (const std::string& library : library_names(request)) {
        settings[stored_settings::library_key(library)] = library_demand(resolver, library);
    }
    for (const auto& [key, language] : host_settings) {
        settings[key] = demand(resolver.settings, key);
        std::string chosen;
        if (plan.tools.contains(language)) {
            chosen = digest_of_tool(plan.tools.at(language));
        }
        settings[stored_settings::chosen_compiler_key(key)] = chosen;
    }
    Strings names = flag_variables(resolver.registry, request);
    append(names, variables);
    for (const std::string& name : names) {
        settings[stored_settings::variable_key(name)] = digest_of(resolver.settings.variables()(name)).hex();
    }
    return settings;
}

Compatibility compatibility_of(const Resolver& resolver, const Request& request, const BundleEntry& entry,
                               const std::string& entry_id, bool to_load) {
    const World& world = resolver.builder.world;
    std::string reason;
    if (entry.kind == Kind::shared) {
        reason = other_processor(resolver.settings, world, entry);
    }
    if (reason.empty()) {
        reason = other_devices(resolver, request, entry);
    }
    if (reason.empty()) {
        reason = shadowing_header(world, request, entry);
    }
    if (reason.empty()) {
        reason = unused_flags(resolver, request, entry);
    }
    if (reason.empty()) {
        reason = other_files(world, entry);
    }
    if (reason.empty()) {
        reason = other_variables(resolver, entry);
    }
    if (reason.empty()) {
        reason = other_compiler(resolver, entry);
    }
    if (!reason.empty()) {
        return {reason};
    }
    // This comes last, since the first time it may have to ask other programs.
    LibraryMatch libraries = match_libraries(resolver, request, entry, entry_id);
    reason = other_library_settings(resolver, request, entry, libraries.identical);
    if (reason.empty()) {
        reason = libraries.conflict;
    }
    // A load finds out by trying. A file that is only built must be one that loads, if a compiler can make that.
    if (reason.empty() && !to_load && !libraries.may_not_load.empty() && can_compile(resolver)) {
        reason = libraries.may_not_load;
    }
    return {reason, std::move(libraries.moved)};
}

} // namespace kbuild
