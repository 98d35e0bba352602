#include "resolve/library_search.hpp"

#include "toolchains/formats/loading.hpp"
#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

/// A relative path in a raw flag starts at the module's folder.
std::string from_module(const std::string& path, Observer& observer) {
    if (is_absolute(path)) {
        return path;
    }
    return path_in(observer.module_folder(), path);
}

/// Gives the libraries that `usage` and LDFLAGS leave to the linker.
std::vector<LinkedLibrary> unresolved_libraries(const Usage& usage, const EnvironmentFlags& environment) {
    std::vector<LinkedLibrary> libraries = linked_by_environment(environment);
    std::ranges::move(linked_libraries(usage), std::back_inserter(libraries));
    std::erase_if(libraries, [](const LinkedLibrary& library) {
        return library.archives_only || (library.in_libs && is_absolute(library.name));
    });
    return libraries;
}

} // namespace

Strings file_patterns(const LinkedLibrary& library, const std::string& os) {
    const std::string& name = library.name;
    if (name.starts_with(':')) {
        return {name.substr(1)};
    }
    if (is_absolute(name) || has(Strings{".a", ".o", ".so", ".lib", ".dylib"}, suffix_of(name)) ||
        contains(name, ".so.")) {
        return {name};
    }
    const std::string stem = "lib" + name;
    if (os == "windows") {
        return {name + ".lib", stem + ".lib", stem + ".dll.a", stem + ".a"};
    }
    if (library.archives_only) {
        return {stem + ".a"};
    }
    // A wheel, or a package without its -dev part, has only the versioned name.
    if (os == "macos") {
        return {stem + ".dylib", stem + ".tbd", stem + ".[0-9]*.dylib", stem + ".a"};
    }
    return {stem + ".so", stem + ".so.[0-9]*", stem + ".a"};
}

std::string LibrarySearch::find(const LinkedLibrary& library, const Strings& folders) {
    if (is_absolute(library.name)) {
        return first_file(file_patterns(library, os_), {""});
    }
    return first_file(file_patterns(library, os_), folders);
}

std::string LibrarySearch::first_file(const Strings& patterns, const Strings& folders) {
    for (const std::string& folder : folders) {
        for (const std::string& pattern : patterns) {
            if (!may_match(folder, pattern)) {
                continue;
            }
            if (const Strings found = observer_.glob(path_in(folder, pattern)); !found.empty()) {
                return found.front();
            }
        }
    }
    return "";
}

/// Each pattern lists its folder again, so a folder that is asked often is listed once and for all. That is not done
/// from the start, since the result then depends on every name in the folder.
bool LibrarySearch::may_match(const std::string& folder, const std::string& pattern) {
    constexpr int most_listings = 32;
    const std::size_t wild = pattern.find("[0-9]");
    if (wild == std::string::npos || folder.empty()) {
        return true;
    }
    Folder& known = folders_[folder];
    if (++known.listings < most_listings) {
        return true;
    }
    if (known.listings == most_listings) {
        const Strings names = observer_.list(folder, "lib*");
        known.names.insert(names.begin(), names.end());
    }
    const std::string start = pattern.substr(0, wild);
    const auto next = known.names.lower_bound(start);
    return next != known.names.end() && next->starts_with(start);
}

Strings default_library_folders(const SettingsReader& settings, const Tool& tool, const EnvironmentFlags& environment,
                                Observer& observer) {
    Strings folders = environment.lib_dirs;
    append(folders, tool.lib_dirs);
    for (const std::string& folder : settings.list("search.system_lib_dirs", observer)) {
        folders.push_back(replace_all(folder, "{arch}", tool.arch));
    }
    // GCC has listed these among its own already. Clang searches them last.
    if (has(tool.compiler->traits().path_variables, "LIBRARY_PATH")) {
        append(folders, folders_in_variable("LIBRARY_PATH", observer));
    }
    return folders;
}

void add_run_paths(const Resolver& resolver, const Tool& tool, const EnvironmentFlags& environment, Usage& usage,
                   Observer& observer) {
    std::vector<LinkedLibrary> libraries = unresolved_libraries(usage, environment);
    if (libraries.empty() || tool.os == "windows") {
        return;
    }
    const Usage raw = sort_host_link_flags(usage);
    Strings given = usage.lib_dirs;
    for (const std::string& folder : raw.lib_dirs) {
        given.push_back(resolver.builder.world.locate(folder));
    }
    Strings searched = given;
    append(searched, default_library_folders(resolver.settings, tool, environment, observer));
    append(given, environment.lib_dirs);
    append(given, folders_in_variable("LIBRARY_PATH", observer));
    std::set<std::string> named;
    for (const std::string& folder : given) {
        named.insert(real_path(folder));
    }
    if (!std::ranges::all_of(raw.lib_dirs, is_absolute)) {
        observer.module_folder();
    }

    LibrarySearch search(tool.os, observer);
    Strings found;
    for (LinkedLibrary& library : libraries) {
        const bool by_path = name_of(library.name) != library.name;
        if (by_path) {
            library.name = from_module(library.name, observer);
        }
        const std::string path = search.find(library, searched);
        if (path.empty() || has(Strings{".a", ".o"}, suffix_of(path))) {
            continue;
        }
        const std::string folder = real_path(parent_of(path));
        if ((by_path || named.contains(folder)) && is_run_path(resolver, folder, observer)) {
            found.push_back(folder);
        }
    }
    // A run path that the user wrote, such as $ORIGIN, stays ahead of these.
    if (!found.empty()) {
        append_new(usage.runtime_dirs, raw.runtime_dirs);
        append_new(usage.runtime_dirs, sort_flags(environment.link_flags, true).runtime_dirs);
        append_new(usage.runtime_dirs, found);
    }
}

bool is_run_path(const Resolver& resolver, const std::string& folder, Observer& observer) {
    if (name_of(real_path(folder)) == "stubs" || is_system_folder(resolver, folder, observer)) {
        return false;
    }
    // The parts of a compiler's own C library are for linking. They must not be loaded beside the system's.
    return !observer.is_file(path_in(folder, c_library_file));
}

} // namespace kbuild
