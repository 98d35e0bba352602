// From a Library's name to the flags that use it.
#pragma once

#include "config/library_file.hpp"
#include "resolve/tools.hpp"

namespace kbuild {

struct ResolvedLibrary {
    bool found = false;
    std::string provider{};
    std::string version{};
    std::string origin{};                  ///< Where it was found.
    Usage usage{};                         ///< It includes that of the Libraries that it needs.
    std::map<std::string, Tree> headers{}; ///< The headers that each of those Libraries supplies.
    /// For each Library that a process should hold only one of, a symbol that shows which one it holds.
    std::map<std::string, std::string> exclusive_symbols{};
    std::vector<Rejection> tried{};
    std::string help{};

    template <class Archive> void serialize(Archive& archive) {
        archive(found, provider, version, origin, usage, headers, exclusive_symbols, tried, help);
    }
};

/// What Libraries are resolved for.
struct LibraryUser {
    /// It builds the probes. It is null for a device module, which only needs headers.
    const Tool* tool = nullptr;
    /// The toolkit of the module's device compiler, and its back end. Any other back end has its default toolkit.
    std::string toolkit{};
    std::string toolkit_backend{};
    std::string version{}; ///< The device compiler's version.
    bool takes_environment_flags = true;
};

/// Gives the first provider whose probe passes. The answer is cached, found or not.
/// Throws only for bad configuration.
ResolvedLibrary resolve_library(const Resolver& resolver, const LibraryName& wanted, const Requirement& requirement,
                                const LibraryUser& user, Observer& observer);
ErrorDetails library_not_found(const LibraryName& wanted, const ResolvedLibrary& result, const Location& where);

/// Names the bundled Libraries, and those that the profile or the embedding program declares.
Strings known_libraries(const Resolver& resolver);

/// Adds `more` to `usage`. Throws if they define one macro differently; `whose` names the newcomer.
void merge(Usage& usage, const Usage& more, const std::string& whose);
/// Adds a Library, and the folders of the headers that it supplies.
void use_library(Cache& cache, const ResolvedLibrary& library, const std::string& name, Usage& usage);

/// A Library that a module asks for.
struct LibraryRequest {
    LibraryName name;
    Location where{};
    bool optional = false;
    Requirement requirement{};
};

/// Resolves them side by side, and adds them in order. Returns their `exclusive_symbols`.
std::map<std::string, std::string> use_libraries(const Resolver& resolver, const std::vector<LibraryRequest>& wanted,
                                                 const LibraryUser& user, Usage& usage, Observer& observer);

/// Gives the settings that every build with `tool` starts from: its target, and the profile's raw flags.
Settings base_settings(const Resolver& resolver, const Tool* tool, Observer& observer);

} // namespace kbuild
