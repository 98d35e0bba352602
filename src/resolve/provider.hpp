// One way of supplying a Library: where it may be, and whether it works there.
#pragma once

#include "resolve/libraries.hpp"

namespace kbuild {

struct Provider {
    std::string library{};
    TomlValue fields{};                 ///< The file's defaults, then the provider's own, then the profile's.
    const TomlValue* profile = nullptr; ///< [library.NAME], if there is one.
    Requirement requirement{};
    LibraryUser user{};
    EnvironmentFlags environment{}; ///< These count for its search and its probe.

    /// Gives what the profile's [library.NAME] sets for `key`, or null.
    [[nodiscard]] const TomlValue* set_by_profile(std::string_view key) const {
        if (profile == nullptr) {
            return nullptr;
        }
        return profile->child(key);
    }
};

/// Gives the providers that apply when a bundle is packed, in order.
std::vector<Provider> bundle_providers(const Resolver& resolver, const std::string& library,
                                       const Requirement& requirement, const LibraryUser& user, Observer& observer);

/// A location where a Library may be. Its folders are absolute, and its `libs` are still names.
struct LibraryLocation {
    std::string label{};
    Usage usage{};
    bool searches_system = false; ///< The compiler's own folders count too.
    std::string version{};
    std::string problem{};
};

/// Calls `take` with each of the provider's locations, best first, until it returns true.
void each_location(const Resolver& resolver, const Provider& provider, Observer& observer,
                   const std::function<bool(LibraryLocation)>& take);
/// Finds the headers and the library files, and drops the folders that go without saying. Returns what is missing.
std::optional<Rejection> locate_files(const Resolver& resolver, const Provider& provider, LibraryLocation& location,
                                      Observer& observer);

/// Gives nothing if pkg-config does not know the package.
std::optional<LibraryLocation> ask_pkg_config(const Resolver& resolver, const std::string& package, Observer& observer);
/// Runs a Library's `ask` command. Gives nothing if there is no such program.
std::optional<LibraryLocation> ask_program(const Resolver& resolver, Strings argv, Observer& observer);

/// What a probe showed. `problem` is empty if the Library works.
struct Proof {
    std::string problem{};
    std::string version{};
    Defines defines{};
    bool wants_fallback_headers = false;
};
/// Builds the provider's probe with `usage`, and runs it in the worker.
Proof prove(const Resolver& resolver, const Provider& provider, const Usage& usage, Observer& observer);

} // namespace kbuild
