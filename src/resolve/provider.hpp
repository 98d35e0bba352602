// One way of supplying a Library: where it may be, and whether it works there.
#pragma once

#include "resolve/libraries.hpp"

namespace kbuild {

struct Provider {
    std::string library;
    TomlValue fields;                   ///< The file's defaults, then the provider's own, then the profile's.
    const TomlValue* profile = nullptr; ///< [library.NAME], if there is one.
    Requirement requirement;
    LibraryUser user;
    EnvironmentFlags environment{}; ///< For its search and its probe.
};

/// The providers that apply when a bundle is packed, in order.
std::vector<Provider> bundle_providers(const Resolver& resolver, const std::string& library,
                                       const Requirement& requirement, const LibraryUser& user, Observer& observer);

/// Where to look. Its folders are absolute and its `libs` are still names.
struct Place {
    std::string label{};
    Usage usage{};
    bool searches_system = false; ///< The compiler's own folders count too.
    std::string version{};
    std::string problem{};
};

/// Calls `take` with each of the provider's places, best first, until it returns true.
void each_place(const Resolver& resolver, const Provider& provider, Observer& observer,
                const std::function<bool(Place)>& take);
/// Finds the headers and the library files, and drops the folders that go without saying. Returns what is missing.
std::optional<Rejection> locate_files(const Resolver& resolver, const Provider& provider, Place& place,
                                      Observer& observer);

/// Nothing if pkg-config does not know the package.
std::optional<Place> ask_pkg_config(const Resolver& resolver, const std::string& package, Observer& observer);
/// Runs a Library's `ask` command. Nothing if there is no such program.
std::optional<Place> ask_program(const Resolver& resolver, Strings argv, Observer& observer);

struct Proof {
    std::string problem{};
    std::string version{};
    Defines defines{};
    bool wants_fallback_headers = false;
};
/// Builds the provider's probe with `usage`, and runs it in the worker.
Proof prove(const Resolver& resolver, const Provider& provider, const Usage& usage, Observer& observer);

} // namespace kbuild
