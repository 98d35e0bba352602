// Finding a library's file as the linker would, so that the loader can be told where it is.
#pragma once

#include "resolve/tools.hpp"

namespace kbuild {

struct LinkedLibrary;

/// Gives the names that a library's file may have, best first.
Strings file_patterns(const LinkedLibrary& library, const std::string& os);

class LibrarySearch {
public:
    LibrarySearch(std::string os, Observer& observer) : os_(std::move(os)), observer_(observer) {}

    /// Gives the library's file in the first of `folders` that has one. It is empty if none has.
    std::string find(const LinkedLibrary& library, const Strings& folders);

private:
    struct Folder {
        int listings = 0;
        std::set<std::string> names{};
    };

    std::string first_file(const Strings& patterns, const Strings& folders);
    bool may_match(const std::string& folder, const std::string& pattern);

    std::string os_;
    Observer& observer_;
    std::map<std::string, Folder> folders_;
};

/// Gives the folders that the linker searches without being told by `usage` itself, in order.
Strings default_library_folders(const SettingsReader& settings, const Tool& tool, const EnvironmentFlags& environment,
                                Observer& observer);

/// Adds a run path for each shared library that is left to the linker, and that it will find outside the system's and
/// the compiler's folders: through a raw flag, LDFLAGS or LIBRARY_PATH.
void add_run_paths(const Resolver& resolver, const Tool& tool, const EnvironmentFlags& environment, Usage& usage,
                   Observer& observer);

/// Says whether the loader may be told of this folder, and needs to be. A stub is for linking only.
bool is_run_path(const Resolver& resolver, const std::string& folder, Observer& observer);

} // namespace kbuild
