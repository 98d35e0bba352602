#include "resolve/environment.hpp"
#include "resolve/library_search.hpp"
#include "resolve/provider.hpp"
#include "resolve/toolkit.hpp"
#include "resolve/windows.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

Strings roots_of(const Resolver& resolver, const Provider& provider, const TomlValue& pattern, Observer& observer) {
    std::string text = pattern.text;
    if (const Backend* backend = toolkit_named_in(text, resolver.registry)) {
        const bool is_modules =
            provider.user.toolkit_backend == backend->traits().name && !provider.user.toolkit.empty();
        const std::string toolkit = is_modules ? provider.user.toolkit : default_toolkit(resolver, *backend, observer);
        if (toolkit.empty()) {
            return {};
        }
        text.replace(0, toolkit_variable(*backend).size(), replace_all(toolkit, "$", "$$"));
    }
    return expand_folders(resolver, text.starts_with('$') || text.starts_with('~') ? text : path_in(pattern.base, text),
                          observer);
}

/// Raw flags by dialect. A name that is not set stays as it is written, since the loader has its own ${ORIGIN}.
DialectFlags expanded_flags(const Resolver& resolver, const TomlValue* table, Observer& observer) {
    DialectFlags flags = dialect_flags(table);
    for (auto& [dialect, words] : flags) {
        for (std::string& word : words) {
            word = resolver.settings.profile.try_expand(word, variables_of(observer)).value_or(word);
        }
    }
    return flags;
}

/// The fields that do not depend on the place.
Usage common_usage(const Resolver& resolver, const Provider& provider, Observer& observer) {
    const TomlValue& fields = provider.fields;
    Usage usage;
    if (const TomlValue* flags = fields.child("flags"); flags != nullptr && flags->type == TomlValue::Type::string) {
        const auto words = split_words(resolver.settings.profile.expand(*flags, variables_of(observer)));
        if (!words) {
            flags->fail("a quote in these flags is not closed", "close it, or put a backslash before it");
        }
        usage = sort_flags(*words, false);
        for (Strings* folders : {&usage.system_include_dirs, &usage.lib_dirs}) {
            for (std::string& folder : *folders) {
                TomlValue node = *flags;
                node.text = replace_all(folder, "$", "$$");
                folder = resolver.settings.profile.folder(node, resolver.settings.variables());
                observer.is_folder(folder);
            }
        }
    } else {
        usage.flags = expanded_flags(resolver, flags, observer);
    }
    Usage own{.defines = defines_of(fields.child("defines")),
              .frameworks = fields.texts_at("frameworks"),
              .undefined_symbols = fields.is_true("undefined_symbols"),
              .link_flags = expanded_flags(resolver, fields.child("link_flags"), observer)};
    for (const TomlValue& library : fields.items_at("libs")) {
        const std::string name = resolver.settings.profile.expand(library, variables_of(observer));
        own.libs.push_back(contains(name, "/") ? path_in(library.base, name) : name);
    }
    merge(usage, own, provider.library);
    return usage;
}

/// A folder that the profile names must exist; one that a Library's file names is only a guess.
Strings folders_at(const Resolver& resolver, const Provider& provider, const std::string& key, const std::string& root,
                   Observer& observer) {
    Strings folders;
    if (const TomlValue* given = provider.profile == nullptr ? nullptr : provider.profile->child(key)) {
        for (TomlValue item : given->items) {
            item.base = provider.profile->child("root") != nullptr ? root : item.base;
            folders.push_back(resolver.settings.profile.folder(item, variables_of(observer)));
            observer.is_folder(folders.back());
        }
        return folders;
    }
    const Strings usual = key == "lib_dirs" ? resolver.settings.list("search.lib_dirs", observer) : Strings{"include"};
    for (const std::string& pattern : provider.fields.child(key) != nullptr ? provider.fields.texts_at(key) : usual) {
        const bool anchored = is_absolute(pattern) || pattern.starts_with('$');
        if (anchored || !root.empty()) {
            append(folders,
                   expand_folders(resolver, anchored ? pattern : path_in(replace_all(root, "$", "$$"), pattern),
                                  observer));
        }
    }
    Strings distinct;
    append_new(distinct, folders);
    return distinct;
}

/// Keeps the first of the names that one folder goes by.
void drop_repeats(Strings& folders) {
    std::set<std::string> seen;
    std::erase_if(folders, [&](const std::string& folder) { return !seen.insert(real_path(folder)).second; });
}

/// A device module links only archives, for the device code in them. It needs none of them to be there.
void keep_device_parts(Usage& usage, Observer& observer) {
    Usage kept{.system_include_dirs = usage.system_include_dirs, .defines = usage.defines, .flags = usage.flags};
    LibrarySearch search(host::os(), observer);
    for (const LinkedLibrary& library : linked_libraries(usage)) {
        const std::string path = search.find({.name = library.name, .archives_only = true}, usage.lib_dirs);
        if (path.ends_with(".a")) {
            kept.libs.push_back(path);
        }
    }
    kept.link_flags = usage.link_flags;
    kept.link_flags.erase("gnu");
    usage = std::move(kept);
}

/// Puts each library's path in place of its name. Returns what is missing.
std::string locate_libraries(const Resolver& resolver, const Provider& provider, Place& place, Observer& observer) {
    const Tool& tool = *provider.user.tool;
    Usage& usage = place.usage;
    Strings all_folders = usage.lib_dirs;
    if (place.searches_system && (provider.profile == nullptr || provider.profile->child("lib_dirs") == nullptr)) {
        append(all_folders, default_library_folders(resolver, tool, provider.environment, observer));
        drop_repeats(all_folders);
    }
    std::vector<LinkedLibrary> libraries = linked_libraries(usage);
    std::erase_if(libraries, [](const LinkedLibrary& library) { return !library.in_libs; });
    LibrarySearch search(tool.os, observer);
    for (std::size_t index = 0; index < libraries.size(); ++index) {
        const LinkedLibrary& library = libraries[index];
        // The first is the Library itself. The rest may be the system's, which the linker finds.
        const Strings& folders = index == 0 ? all_folders : usage.lib_dirs;
        std::string path;
        if (tool.os == "windows" && !library.archives_only) {
            const std::string name = library.name.substr(library.name.starts_with(':') ? 1 : 0);
            path = find_windows_library(resolver, tool, name, folders, usage.runtime_dirs, observer);
        } else {
            path = search.find(library, folders);
        }
        if (path.empty() && (index == 0 || is_absolute(library.name))) {
            return file_patterns(library, tool.os).front() + " is missing";
        }
        if (path.empty()) {
            continue;
        }
        usage.libs[index] = path;
        if (!path.ends_with(".a") && tool.os != "windows") {
            append(usage.runtime_dirs, {parent_of(real_path(path)), real_path(parent_of(path))});
        }
    }
    return "";
}

/// Returns the first header that the provider must have and lacks, if any.
std::string missing_header(const Provider& provider, const Strings& folders, Observer& observer) {
    Strings headers = split(provider.fields.text_at("probe.header"), " ");
    append(headers, provider.requirement.headers);
    const TomlValue* supplied = provider.fields.child("headers");
    for (const std::string& header : headers) {
        const auto holds = [&](const std::string& folder) { return observer.is_file(path_in(folder, header)); };
        if ((supplied == nullptr || supplied->child(header) == nullptr) && std::ranges::none_of(folders, holds)) {
            return header;
        }
    }
    return "";
}

} // namespace

void each_place(const Resolver& resolver, const Provider& provider, Observer& observer,
                const std::function<bool(Place)>& take) {
    const TomlValue& fields = provider.fields;
    const Usage common = common_usage(resolver, provider, observer);
    const auto under = [&](const std::string& root, const std::string& label, bool searches_system) {
        Place place{label, common, searches_system};
        append(place.usage.system_include_dirs, folders_at(resolver, provider, "include_dirs", root, observer));
        append(place.usage.lib_dirs, folders_at(resolver, provider, "lib_dirs", root, observer));
        return take(std::move(place));
    };
    const auto as_told = [&](std::optional<Place> place) {
        if (place) {
            Usage rest = common;
            rest.libs.clear();
            rest.link_flags_before.clear();
            merge(place->usage, rest, provider.library);
        }
        return place && take(std::move(*place));
    };

    // A place that the profile names is the only one.
    for (const char* key : {"root", "lib_dirs", "include_dirs"}) {
        if (const TomlValue* given = provider.profile == nullptr ? nullptr : provider.profile->child(key)) {
            const std::string root = given->items.empty() && given->key == "root"
                                         ? resolver.settings.profile.folder(*given, variables_of(observer))
                                         : "";
            observer.is_folder(root.empty() ? "/" : root);
            under(root, (root.empty() ? "as set" : "in " + root) + " (" + given->where.str() + ")", root.empty());
            return;
        }
    }
    Strings roots;
    for (const TomlValue& pattern : fields.items_at("roots")) {
        for (const std::string& root : roots_of(resolver, provider, pattern, observer)) {
            if (!has(roots, root) && under(roots.emplace_back(root), "in " + root, false)) {
                return;
            }
        }
    }
    if ((fields.child("pkg_config") != nullptr &&
         as_told(ask_pkg_config(resolver, fields.text_at("pkg_config"), observer))) ||
        (!fields.items_at("ask").empty() && as_told(ask_program(resolver, fields.texts_at("ask"), observer)))) {
        return;
    }
    // With no roots, a Library's file speaks of folders beside itself.
    const bool says_where = fields.child("include_dirs") != nullptr || fields.child("lib_dirs") != nullptr;
    if (fields.child("roots") == nullptr && says_where && !fields.base.empty()) {
        under(fields.base, "in " + fields.base, true);
    } else if (fields.text_at("system") != "false") {
        under("", common.lib_dirs.empty() ? "in the compiler's own folders" : "in " + common.lib_dirs.front(), true);
    }
}

std::optional<Rejection> locate_files(const Resolver& resolver, const Provider& provider, Place& place,
                                      Observer& observer) {
    const Tool* tool = provider.user.tool;
    Usage& usage = place.usage;
    if (tool == nullptr) {
        keep_device_parts(usage, observer);
    } else if (std::string problem = locate_libraries(resolver, provider, place, observer); !problem.empty()) {
        return Rejection{.why = problem, .cause = Rejection::Cause::missing_library};
    }

    const Strings implicit = tool == nullptr ? Strings{"/usr/local/include", "/usr/include"} : tool->include_dirs;
    Strings header_folders = usage.system_include_dirs;
    if (place.searches_system) {
        append(header_folders, provider.environment.of(tool == nullptr ? Language::cxx : tool->language).include_dirs);
        append(header_folders, implicit);
    }
    if (const std::string header = missing_header(provider, header_folders, observer); !header.empty()) {
        return Rejection{.why = header + " is missing", .cause = Rejection::Cause::missing_header};
    }

    // A library's own dependencies may lie in any of its folders.
    if (!usage.libs.empty() || !usage.link_flags.empty()) {
        append(usage.runtime_dirs, usage.lib_dirs);
    }
    drop_repeats(usage.runtime_dirs);
    std::erase_if(usage.runtime_dirs,
                  [&](const std::string& folder) { return !is_run_path(resolver, folder, observer); });
    if (tool != nullptr) {
        add_run_paths(resolver, *tool, provider.environment, usage, observer);
    }
    if (std::ranges::all_of(usage.libs, is_absolute) && usage.link_flags.empty()) {
        usage.lib_dirs.clear();
    }
    drop_implicit_folders(usage.system_include_dirs, implicit);
    drop_repeats(usage.system_include_dirs);
    return std::nullopt;
}

} // namespace kbuild
