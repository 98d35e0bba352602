// The copies of a Library that a machine has, found without a compiler. No probe runs, so a copy may not work.
#pragma once

#include "resolve/provider.hpp"

namespace kbuild {

/// One location that a provider leads to.
struct LibraryCopy {
    std::string provider{};
    std::string origin{};  ///< As `ResolvedLibrary::origin`.
    std::string version{}; ///< As pkg-config or the Library's file tells it. Empty if neither does.
    Strings flags{};       ///< Its macros, flags and libraries, sorted, and without their folders.
    Strings needs{};

    Strings include_dirs{}; ///< Its own.
    Strings header_dirs{};  ///< Those, and the compiler's if they count.
    Strings headers{};      ///< The names of those that it must have. Empty if they come with the compiler.
    Strings files{};        ///< The paths of its archives and shared libraries.

    bool complete = false;      ///< It has all the files that a build needs.
    bool asked = false;         ///< An `ask` command named its folders.
    bool bare = false;          ///< It is only a library file, of which nothing else is known.
    bool in_toolkit = false;    ///< It is part of a back end's toolkit.
    bool binds_to_host = false; ///< The process that loads a module supplies its symbols.
};

/// Calls `take` with each copy, in the order in which `resolve_library` would try them, until it returns true.
/// An incomplete copy is offered only if pkg-config or an `ask` command told of it.
void each_copy(const Resolver& resolver, const std::vector<Provider>& providers, Observer& observer,
               const std::function<bool(const LibraryCopy&)>& take);

} // namespace kbuild
