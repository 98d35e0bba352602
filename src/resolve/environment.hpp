// The flags that the environment asks of every build: CPPFLAGS, CFLAGS, CXXFLAGS and LDFLAGS.
#pragma once

#include "resolve/tools.hpp"

namespace kbuild {

/// Gives the flags for a build with these host compilers, of which there is one for each language at most.
EnvironmentFlags environment_flags(const SettingsReader& settings, const std::vector<const Tool*>& tools,
                                   Observer& observer);

/// Drops the folders that the compiler searches unasked. Named again, /usr/include would come before the C++ library's
/// own headers, and break its #include_next.
void drop_implicit_folders(Strings& folders, const Strings& implicit);

} // namespace kbuild
