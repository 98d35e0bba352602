// Finding a back end's toolkits: the folders that hold its compilers and libraries.
#pragma once

#include "resolve/tools.hpp"

namespace kbuild {

struct Toolkit {
    std::string root;
    Strings compiler{}; ///< The one that a setting names, with its arguments.
    Location origin{};  ///< Where it was asked for. Empty if it was merely found.
};

/// Calls `take` with each toolkit, best first, until it returns true. One that was asked for is the only one.
void each_toolkit(const Resolver& resolver, const Backend& backend, Observer& observer,
                  const std::function<bool(const Toolkit&)>& take);

/// Gives the path of the family's program under a toolkit's root. It is empty if there is none.
std::string program_in_toolkit(const std::string& root, const Compiler& family, Observer& observer);

/// Gives the toolkit that Libraries come from when no source has chosen one. It is empty if there is none.
std::string default_toolkit(const Resolver& resolver, const Backend& backend, Observer& observer);

/// A Library's root may start with `${NAME_root}`, which stands for the toolkit of the back end NAME.
std::string toolkit_variable(const Backend& backend);
/// Gives the back end whose variable starts `root`, or null.
const Backend* toolkit_named_in(const std::string& root, const Registry& registry);

/// Gives the compilers of a back end's language, in the order in which they are tried.
std::vector<const Compiler*> families_of(const Backend& backend, const Registry& registry);

} // namespace kbuild
