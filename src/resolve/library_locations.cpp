// The locations where a provider of a Library may be.
#include "resolve/provider.hpp"
#include "resolve/toolkit.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

Strings roots_of(const Resolver& resolver, const Provider& provider, const TomlValue& pattern, Observer& observer) {
    std::string text = pattern.text;
    if (const Backend* backend = toolkit_named_in(text, resolver.registry)) {
        const bool is_modules =
            provider.user.toolkit_backend == backend->traits().name && !provider.user.toolkit.empty();
        std::string toolkit = provider.user.toolkit;
        if (!is_modules) {
            toolkit = default_toolkit(resolver, *backend, observer);
        }
        if (toolkit.empty()) {
            return {};
        }
        text.replace(0, toolkit_variable(*backend).size(), replace_all(toolkit, "$", "$$"));
    }
    if (!text.starts_with('$') && !text.starts_with('~')) {
        text = path_in(pattern.base, text);
    }
    return expand_folders(resolver.settings, text, observer);
}

/// Gives raw flags by dialect. A name that is not set stays as it is written, since the loader has its own ${ORIGIN}.
DialectFlags expanded_flags(const SettingsReader& settings, const TomlValue* table, Observer& observer) {
    DialectFlags flags = dialect_flags(table);
    for (auto& [dialect, words] : flags) {
        for (std::string& word : words) {
            word = settings.profile.try_expand(word, variables_of(observer)).value_or(word);
        }
    }
    return flags;
}

/// Sorts flags that are written as one text into fields. The folders that they name must exist.
Usage usage_of_flag_text(const SettingsReader& settings, const TomlValue& flags, Observer& observer) {
    const std::optional<Strings> words = split_words(settings.profile.expand(flags, variables_of(observer)));
    if (!words) {
        flags.fail("a quote in these flags is not closed", "close it, or put a backslash before it");
    }
    Usage usage = sort_flags(*words, false);
    for (Strings* folders : {&usage.system_include_dirs, &usage.lib_dirs}) {
        for (std::string& folder : *folders) {
            TomlValue value = flags;
            value.text = replace_all(folder, "$", "$$");
            folder = settings.profile.folder(value, settings.variables());
            observer.is_folder(folder);
        }
    }
    return usage;
}

/// Reads the provider's fields that are the same for every location.
Usage common_usage(const SettingsReader& settings, const Provider& provider, Observer& observer) {
    const TomlValue& fields = provider.fields;
    const TomlValue* flags = fields.child("flags");
    Usage usage;
    if (flags != nullptr && flags->type == TomlValue::Type::string) {
        usage = usage_of_flag_text(settings, *flags, observer);
    } else {
        usage.flags = expanded_flags(settings, flags, observer);
    }
    Usage own{.defines = defines_of(fields.child("defines")),
              .frameworks = fields.texts_at("frameworks"),
              .undefined_symbols = fields.is_true("undefined_symbols"),
              .link_flags = expanded_flags(settings, fields.child("link_flags"), observer)};
    for (const TomlValue& library : fields.items_at("libs")) {
        std::string name = settings.profile.expand(library, variables_of(observer));
        if (contains(name, "/")) {
            name = path_in(library.base, name);
        }
        own.libs.push_back(std::move(name));
    }
    merge(usage, own, provider.library);
    return usage;
}

/// Gives the patterns that a Library's file has for "include_dirs" or "lib_dirs", or else the usual ones.
Strings folder_patterns(const SettingsReader& settings, const Provider& provider, const std::string& key,
                        Observer& observer) {
    Strings usual{"include"};
    if (key == "lib_dirs") {
        usual = settings.list("search.lib_dirs", observer);
    }
    if (provider.fields.child(key) != nullptr) {
        return provider.fields.texts_at(key);
    }
    return usual;
}

/// A folder that the profile names must exist; one that a Library's file names is only a guess.
Strings folders_at(const SettingsReader& settings, const Provider& provider, const std::string& key,
                   const std::string& root, Observer& observer) {
    Strings folders;
    if (const TomlValue* given = provider.set_by_profile(key)) {
        for (TomlValue item : given->items) {
            if (provider.set_by_profile("root") != nullptr) {
                item.base = root;
            }
            folders.push_back(settings.profile.folder(item, variables_of(observer)));
            observer.is_folder(folders.back());
        }
        return folders;
    }
    for (const std::string& pattern : folder_patterns(settings, provider, key, observer)) {
        if (is_absolute(pattern) || pattern.starts_with('$')) {
            append_new(folders, expand_folders(settings, pattern, observer));
        } else if (!root.empty()) {
            append_new(folders, expand_folders(settings, path_in(replace_all(root, "$", "$$"), pattern), observer));
        }
    }
    return folders;
}

} // namespace

void each_location(const Resolver& resolver, const Provider& provider, Observer& observer,
                   const std::function<bool(LibraryLocation)>& take) {
    const TomlValue& fields = provider.fields;
    const Usage common = common_usage(resolver.settings, provider, observer);
    // These two offer a location, and say whether it was taken.
    const auto under = [&](const std::string& root, const std::string& label, bool searches_system) {
        LibraryLocation location{.label = label, .usage = common, .searches_system = searches_system};
        append(location.usage.system_include_dirs,
               folders_at(resolver.settings, provider, "include_dirs", root, observer));
        append(location.usage.lib_dirs, folders_at(resolver.settings, provider, "lib_dirs", root, observer));
        return take(std::move(location));
    };
    const auto as_told = [&](std::optional<LibraryLocation> location) {
        if (!location) {
            return false;
        }
        Usage rest = common;
        rest.libs.clear();
        rest.link_flags_before.clear();
        merge(location->usage, rest, provider.library);
        return take(std::move(*location));
    };

    // A location that the profile names is the only one.
    for (const char* key : {"root", "lib_dirs", "include_dirs"}) {
        const TomlValue* given = provider.set_by_profile(key);
        if (given == nullptr) {
            continue;
        }
        const std::string origin = " (" + given->where.str() + ")";
        if (given->key == "root") {
            const std::string root = resolver.settings.profile.folder(*given, variables_of(observer));
            observer.is_folder(root);
            under(root, "in " + root + origin, false);
        } else {
            observer.is_folder("/");
            under("", "as set" + origin, true);
        }
        return;
    }
    Strings roots;
    for (const TomlValue& pattern : fields.items_at("roots")) {
        for (const std::string& root : roots_of(resolver, provider, pattern, observer)) {
            if (!has(roots, root) && under(roots.emplace_back(root), "in " + root, false)) {
                return;
            }
        }
    }
    if (fields.child("pkg_config") != nullptr &&
        as_told(ask_pkg_config(resolver, fields.text_at("pkg_config"), observer))) {
        return;
    }
    if (!fields.items_at("ask").empty() && as_told(ask_program(resolver, fields.texts_at("ask"), observer))) {
        return;
    }
    // With no roots, a Library's file speaks of folders beside itself.
    const bool says_where = fields.child("include_dirs") != nullptr || fields.child("lib_dirs") != nullptr;
    if (fields.child("roots") == nullptr && says_where && !fields.base.empty()) {
        under(fields.base, "in " + fields.base, true);
        return;
    }
    if (fields.text_at("system") == "false") {
        return;
    }
    if (common.lib_dirs.empty()) {
        under("", "in the compiler's own folders", true);
    } else {
        under("", "in " + common.lib_dirs.front(), true);
    }
}

} // namespace kbuild
