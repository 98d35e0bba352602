#include "cache/bundle/compatibility.hpp"

#include "cache/bundle/folders.hpp"
#include "cache/bundle/library_match.hpp"
#include "cache/bundle/lookups.hpp"
#include "resolve/libraries.hpp"
#include "resolve/planner.hpp"

namespace kbuild {
namespace {

constexpr std::pair<const char*, Language> host_settings[] = {{"compiler.c", Language::c},
                                                              {"compiler.cxx", Language::cxx}};

std::string digest_of_words(const Strings& words) {
    Key key("words");
    std::ranges::for_each(words, [&](const std::string& word) { key.add(word); });
    return key.digest().hex();
}

std::string describe(const Tool& tool) {
    Strings words{tool.label()};
    append(words, tool.arguments);
    return digest_of_words(words);
}

/// Empty if nothing demands a value.
std::string demand(const Resolver& resolver, const std::string& key) {
    const Profile& profile = resolver.settings.profile;
    const std::optional<TomlValue> node = profile.demanded(key, resolver.settings.variables());
    return node ? digest_of(profile.try_expand(node->str(), resolver.settings.variables()).value_or(node->str())).hex()
                : "";
}

/// By the profile, and by the embedding program.
std::string library_demand(const Resolver& resolver, const std::string& key) {
    const auto& given = resolver.registry.libraries();
    const auto found = given.find(key.substr(key.find('.') + 1));
    return demand(resolver, key) + (found == given.end() ? "" : digest_of(found->second).hex());
}

std::string raw_flags(const Resolver& resolver) {
    Observer unused(resolver.builder.world);
    const Settings settings = base_settings(resolver, nullptr, unused);
    Strings parts{settings.static_crt ? "static" : ""};
    for (const DialectFlags* flags : {&settings.usage.flags, &settings.usage.link_flags}) {
        for (const auto& [dialect, words] : *flags) {
            append(parts, words.empty() ? Strings{} : Strings{dialect, digest_of_words(words)});
        }
        parts.emplace_back();
    }
    return digest_of_words(parts);
}

Strings library_keys(const Request& request) {
    Strings keys;
    for (const Strings* list : {&request.spec.libraries, &request.spec.optional_libraries}) {
        for (const std::string& text : *list) {
            keys.push_back("library." + LibraryName::parse(text, request.origin(text)).name);
        }
    }
    return keys;
}

std::string stored_setting(const BundleEntry& entry, const std::string& name) {
    const auto found = entry.settings.find(name);
    if (found == entry.settings.end()) {
        return "";
    }
    return found->second;
}

/// Whether the node's [library.NAME] says only where the Library is, so that its files can tell the rest.
bool only_locates(const Resolver& resolver, const std::string& library) {
    const TomlValue* all = resolver.settings.profile.user().child("library");
    if (all == nullptr || all->child(library) == nullptr || resolver.registry.libraries().contains(library)) {
        return false;
    }
    return std::ranges::all_of(all->child(library)->items, [](const TomlValue& item) {
        return has(Strings{"root", "include_dirs", "lib_dirs", "provider", "libs", "pkg_config"}, item.key);
    });
}

std::string other_library_settings(const Resolver& resolver, const Request& request, const BundleEntry& entry,
                                   const Strings& identical) {
    for (const std::string& key : library_keys(request)) {
        const std::string library = key.substr(key.find('.') + 1);
        const std::string here = library_demand(resolver, key);
        if (!here.empty() && here != stored_setting(entry, key) &&
            !(has(identical, library) && only_locates(resolver, library))) {
            return "it was packed with another " + key;
        }
    }
    return "";
}

/// The variables whose flags reach the request's compilers.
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
        if (!entry.settings.contains("$" + name) && !trim(resolver.settings.variables()(name)).empty()) {
            return "it was packed without the flags in the environment variable " + name;
        }
    }
    return "";
}

std::string other_variables(const Resolver& resolver, const BundleEntry& entry) {
    Observer unused(resolver.builder.world);
    // A search variable may have any value that leads to the same files.
    Strings same_files;
    for (const std::string& name : compiler_of(resolver, entry).traits().path_variables) {
        const LookupMatch match = match_lookups(entry, added_folders(entry, name, unused), unused);
        if (!match.other_file.empty()) {
            return "the environment variable " + name + " leads to " + match.other_file +
                   ", which it was not packed with";
        }
        if (match.same_file) {
            same_files.push_back("$" + name);
        }
    }
    for (const auto& [name, digest] : entry.settings) {
        if (!name.starts_with('$') || has(same_files, name)) {
            continue;
        }
        if (const std::string value = resolver.settings.variables()(name.substr(1));
            !value.empty() && digest_of(value).hex() != digest) {
            return "it was packed with another value of the environment variable " + name.substr(1);
        }
    }
    return "";
}

/// A machine that says nothing of a compiler takes what the bundle has.
std::string other_compiler(const Resolver& resolver, const BundleEntry& entry) {
    const auto stored = [&](const std::string& name) { return stored_setting(entry, name); };
    const auto differs = [&](const std::string& key) {
        const std::string here = demand(resolver, key);
        return !here.empty() && here != stored(key);
    };
    if (stored("flags") != raw_flags(resolver)) {
        return "it was packed with other flags, link_flags or compiler.crt in the profile";
    }
    Observer unused(resolver.builder.world);
    for (const auto& [key, language] : host_settings) {
        const std::string used = stored(std::string(key) + " used");
        const bool asked = differs(key) || (demand(resolver, key).empty() && differs("compiler.cxx"));
        const std::optional<Tool> tool =
            asked && !used.empty() ? choose_host(resolver, language, unused).tool : std::nullopt;
        if (tool && describe(*tool) != used) {
            return "it was built by " + entry.compiler + ", and the settings here choose " + tool->label() +
                   (tool->arguments.empty() ? "" : " " + join(tool->arguments, " "));
        }
    }
    return "";
}

std::string other_processor(const Resolver& resolver, const BundleEntry& entry) {
    Observer unused(resolver.builder.world);
    const std::string os = resolver.settings.demanded("target.os", unused).value_or(TomlValue{.text = host::os()}).text;
    if (entry.os != os || entry.os != host::os() || entry.arch != host::arch()) {
        return "it is for " + entry.arch + " " + entry.os + ", not " + host::arch() + " " + os;
    }
    Strings lacking = entry.cpu_features;
    std::erase_if(lacking, [](const std::string& feature) { return has(host::processor().features, feature); });
    if (!lacking.empty()) {
        return "it is for " + entry.cpu + ", and this processor lacks " + shorten(join(lacking, ", "), 100);
    }
    const std::string cpu = resolver.settings.demanded("target.cpu", unused).value_or(TomlValue{.text = "native"}).text;
    return cpu == "native" || cpu == entry.cpu ? "" : "it is for " + entry.cpu + ", and target.cpu is " + cpu;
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

std::string other_files(const Resolver& resolver, const BundleEntry& entry) {
    const World& world = resolver.builder.world;
    Observer observer(world);
    for (const Digests* files : {&entry.headers, &entry.library_files}) {
        for (const auto& [path, digest] : *files) {
            const FileFact fact = observer.file(path);
            if (fact.stamp.exists() ? fact.digest.hex() != digest : files == &entry.headers) {
                return world.locate(path) + (fact.stamp.exists() ? " changed" : " is missing");
            }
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
    return validity_of(failed, world).change;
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
    Digests settings{{"flags", raw_flags(resolver)}};
    for (const std::string& key : library_keys(request)) {
        settings[key] = library_demand(resolver, key);
    }
    for (const auto& [key, language] : host_settings) {
        settings[key] = demand(resolver, key);
        settings[std::string(key) + " used"] = plan.tools.contains(language) ? describe(plan.tools.at(language)) : "";
    }
    Strings names = flag_variables(resolver.registry, request);
    append(names, variables);
    for (const std::string& name : names) {
        settings["$" + name] = digest_of(resolver.settings.variables()(name)).hex();
    }
    return settings;
}

Compatibility compatibility_of(const Resolver& resolver, const Request& request, const BundleEntry& entry,
                               const std::string& entry_id, bool to_load) {
    std::string reason;
    if (entry.kind == Kind::shared) {
        reason = other_processor(resolver, entry);
    }
    if (reason.empty()) {
        reason = other_devices(resolver, request, entry);
    }
    if (reason.empty()) {
        reason = shadowing_header(resolver.builder.world, request, entry);
    }
    if (reason.empty()) {
        reason = unused_flags(resolver, request, entry);
    }
    for (const auto check : {other_files, other_variables, other_compiler}) {
        if (reason.empty()) {
            reason = check(resolver, entry);
        }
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
