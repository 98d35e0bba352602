// Finds the headers and the library files at one location.
#include "resolve/environment.hpp"
#include "resolve/library_search.hpp"
#include "resolve/provider.hpp"
#include "resolve/windows.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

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
    drop_host_link_flags(kept);
    usage = std::move(kept);
}

/// Puts each library's path in place of its name. Returns what is missing.
std::string locate_libraries(const Resolver& resolver, const Provider& provider, LibraryLocation& location,
                             Observer& observer) {
    const Tool& tool = *provider.user.tool;
    Usage& usage = location.usage;
    Strings all_folders = usage.lib_dirs;
    if (location.searches_system && provider.set_by_profile("lib_dirs") == nullptr) {
        append(all_folders, default_library_folders(resolver.settings, tool, provider.environment, observer));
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
            std::string name = library.name;
            if (name.starts_with(':')) {
                name.erase(0, 1);
            }
            path = find_windows_library(resolver.builder, tool, name, folders, usage.runtime_dirs, observer);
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

std::optional<Rejection> locate_files(const Resolver& resolver, const Provider& provider, LibraryLocation& location,
                                      Observer& observer) {
    const Tool* tool = provider.user.tool;
    Usage& usage = location.usage;
    if (tool == nullptr) {
        keep_device_parts(usage, observer);
    } else if (std::string problem = locate_libraries(resolver, provider, location, observer); !problem.empty()) {
        return Rejection{.why = problem, .cause = Rejection::Cause::missing_library};
    }

    Strings implicit{"/usr/local/include", "/usr/include"};
    Language language = Language::cxx;
    if (tool != nullptr) {
        implicit = tool->include_dirs;
        language = tool->language;
    }
    Strings header_folders = usage.system_include_dirs;
    if (location.searches_system) {
        append(header_folders, provider.environment.of(language).include_dirs);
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
