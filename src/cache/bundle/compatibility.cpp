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
std::string demand(Context& context, const std::string& key) {
    const Profile& profile = context.workshop.profile;
    const std::optional<TomlValue> node = profile.demanded(key, context.variables());
    return node ? digest_of(profile.try_expand(node->str(), context.variables()).value_or(node->str())).hex() : "";
}

/// By the profile, and by the embedding program.
std::string library_demand(Context& context, const std::string& key) {
    const auto& given = context.workshop.options.libraries;
    const auto found = given.find(key.substr(key.find('.') + 1));
    return demand(context, key) + (found == given.end() ? "" : digest_of(found->second).hex());
}

std::string raw_flags(Context& context) {
    Observer unused(context.world);
    const Settings settings = base_settings(context, nullptr, unused);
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
bool only_locates(const Context& context, const std::string& library) {
    const TomlValue* all = context.workshop.profile.user().child("library");
    if (all == nullptr || all->child(library) == nullptr || context.workshop.options.libraries.contains(library)) {
        return false;
    }
    return std::ranges::all_of(all->child(library)->items, [](const TomlValue& item) {
        return has(Strings{"root", "include_dirs", "lib_dirs", "provider", "libs", "pkg_config"}, item.key);
    });
}

std::string other_library_settings(Context& context, const Request& request, const BundleEntry& entry,
                                   const Strings& identical) {
    for (const std::string& key : library_keys(request)) {
        const std::string library = key.substr(key.find('.') + 1);
        const std::string here = library_demand(context, key);
        if (!here.empty() && here != stored_setting(entry, key) &&
            !(has(identical, library) && only_locates(context, library))) {
            return "it was packed with another " + key;
        }
    }
    return "";
}

/// The variables whose flags reach the request's compilers.
Strings flag_variables(const Request& request) {
    if (request.spec.kind == Kind::device || is_of_suite(request)) {
        return {};
    }
    Strings names{"CPPFLAGS", "LDFLAGS"};
    if (request.uses(Language::c)) {
        names.emplace_back("CFLAGS");
    }
    if (request.uses(Language::cxx) || request.uses(Language::cuda)) {
        names.emplace_back("CXXFLAGS");
    }
    return names;
}

/// An earlier release built without these flags, and recorded nothing of them.
std::string unused_flags(const World& world, const Request& request, const BundleEntry& entry) {
    for (const std::string& name : flag_variables(request)) {
        if (!entry.settings.contains("$" + name) && !trim(world.value("$" + name)).empty()) {
            return "it was packed without the flags in the environment variable " + name;
        }
    }
    return "";
}

std::string other_variables(Context& context, const BundleEntry& entry) {
    Observer unused(context.world);
    // A search variable may have any value that leads to the same files.
    Strings same_files;
    for (const std::string& name : compiler_of(context, entry).traits().path_variables) {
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
        if (const std::string value = context.world.value(name); !value.empty() && digest_of(value).hex() != digest) {
            return "it was packed with another value of the environment variable " + name.substr(1);
        }
    }
    return "";
}

/// A machine that says nothing of a compiler takes what the bundle has.
std::string other_compiler(Context& context, const BundleEntry& entry) {
    const auto stored = [&](const std::string& name) { return stored_setting(entry, name); };
    const auto differs = [&](const std::string& key) {
        const std::string here = demand(context, key);
        return !here.empty() && here != stored(key);
    };
    if (stored("flags") != raw_flags(context)) {
        return "it was packed with other flags, link_flags or compiler.crt in the profile";
    }
    Observer unused(context.world);
    for (const auto& [key, language] : host_settings) {
        const std::string used = stored(std::string(key) + " used");
        const bool asked = differs(key) || (demand(context, key).empty() && differs("compiler.cxx"));
        const std::optional<Tool> tool =
            asked && !used.empty() ? choose_host(context, language, unused).tool : std::nullopt;
        if (tool && describe(*tool) != used) {
            return "it was built by " + entry.compiler + ", and the settings here choose " + tool->label() +
                   (tool->arguments.empty() ? "" : " " + join(tool->arguments, " "));
        }
    }
    const std::string device = context.demanded("compiler.device", unused).value_or(TomlValue{.text = "auto"}).text;
    return entry.kind == Kind::device && device != "auto" && device != entry.cuda_compiler
               ? "it was built by " + entry.compiler + ", and compiler.device is " + device
               : "";
}

std::string other_processor(Context& context, const BundleEntry& entry) {
    Observer unused(context.world);
    const std::string os = context.demanded("target.os", unused).value_or(TomlValue{.text = host::os()}).text;
    if (entry.os != os || entry.os != host::os() || entry.arch != host::arch()) {
        return "it is for " + entry.arch + " " + entry.os + ", not " + host::arch() + " " + os;
    }
    Strings lacking = entry.cpu_features;
    std::erase_if(lacking, [](const std::string& feature) { return has(host::processor().features, feature); });
    if (!lacking.empty()) {
        return "it is for " + entry.cpu + ", and this processor lacks " + shorten(join(lacking, ", "), 100);
    }
    const std::string cpu = context.demanded("target.cpu", unused).value_or(TomlValue{.text = "native"}).text;
    return cpu == "native" || cpu == entry.cpu ? "" : "it is for " + entry.cpu + ", and target.cpu is " + cpu;
}

std::string other_gpus(const BundleEntry& entry, const GpuDemand& gpus) {
    const Strings offered = names_of(entry.gpus);
    const std::string it_is = "it is for " + join(offered, ", ") + " under CUDA " + entry.cuda_version;
    for (const std::string& name : names_of(gpus.listed)) {
        if (!has(offered, name)) {
            return it_is + ", and target.gpus asks for " + name;
        }
    }
    Strings version = split(entry.cuda_version, ".");
    version.resize(2);
    const bool reads_ptx = compare_versions(gpus.driver, join(version, ".")) >= 0;
    for (const std::string& device : gpus.present) {
        const auto serves = [&](const GpuTarget& one) {
            return runs_on(one, leading_number(device.substr(3)), reads_ptx);
        };
        if (leading_number(gpus.driver) < leading_number(entry.cuda_version) ||
            std::ranges::none_of(entry.gpus, serves)) {
            return it_is + ", and this GPU is " + device + " with a driver for CUDA " + gpus.driver;
        }
    }
    return "";
}

std::string other_files(Context& context, const BundleEntry& entry) {
    const World& world = context.world;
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

bool can_compile(Context& context) {
    Observer unused(context.world);
    return !context.workshop.options.no_compile && choose_host(context, Language::cxx, unused).tool.has_value();
}

} // namespace

Strings names_of(const std::vector<GpuTarget>& targets) {
    Strings names;
    for (const GpuTarget& target : targets) {
        append(names, target.cubin ? Strings{"sm_" + target.arch} : Strings{});
        append(names, target.ptx ? Strings{"compute_" + target.arch} : Strings{});
    }
    return names;
}

Digests settings_of(Context& context, const Request& request, const Plan& plan, const Strings& variables) {
    Digests settings{{"flags", raw_flags(context)}};
    for (const std::string& key : library_keys(request)) {
        settings[key] = library_demand(context, key);
    }
    for (const auto& [key, language] : host_settings) {
        settings[key] = demand(context, key);
        settings[std::string(key) + " used"] = plan.tools.contains(language) ? describe(plan.tools.at(language)) : "";
    }
    Strings names = flag_variables(request);
    append(names, variables);
    for (const std::string& name : names) {
        settings["$" + name] = digest_of(context.world.value("$" + name)).hex();
    }
    return settings;
}

Compatibility compatibility_of(Context& context, const Request& request, const BundleEntry& entry,
                               const std::string& entry_id, const Demand& demand) {
    std::string reason;
    if (entry.kind == Kind::shared) {
        reason = other_processor(context, entry);
    }
    if (reason.empty() && !entry.gpus.empty()) {
        reason = other_gpus(entry, demand.gpus());
    }
    if (reason.empty()) {
        reason = shadowing_header(context.world, request, entry);
    }
    if (reason.empty()) {
        reason = unused_flags(context.world, request, entry);
    }
    for (const auto check : {other_files, other_variables, other_compiler}) {
        if (reason.empty()) {
            reason = check(context, entry);
        }
    }
    if (!reason.empty()) {
        return {reason};
    }
    // This comes last, since the first time it may have to ask other programs.
    LibraryMatch libraries = match_libraries(context, request, entry, entry_id);
    reason = other_library_settings(context, request, entry, libraries.identical);
    if (reason.empty()) {
        reason = libraries.conflict;
    }
    // A load finds out by trying. A file that is only built must be one that loads, if a compiler can make that.
    if (reason.empty() && !demand.to_load && !libraries.may_not_load.empty() && can_compile(context)) {
        reason = libraries.may_not_load;
    }
    return {reason, std::move(libraries.moved)};
}

} // namespace kbuild
