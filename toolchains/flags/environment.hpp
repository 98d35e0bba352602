// How the flags of CPPFLAGS, CFLAGS, CXXFLAGS and LDFLAGS give way to a build's own settings.
#pragma once

#include <kbuild/compiler.hpp>

namespace kbuild {

/// The environment's flags that compile `language`, in the GNU dialect. They go before all others.
Strings gnu_environment_flags(const Settings& settings, Language language);

/// Gives the environment's include folders. They follow the rest of the command, since the first of two folders wins.
Strings gnu_environment_folders(const Settings& settings, Language language);

/// Libraries' folders are given as system folders, which silences their warnings but puts them after those of CPATH.
/// So where the job has that variable, or the tool has system folders among its own arguments, this turns them into
/// ordinary folders.
Settings ahead_of_cpath(Settings settings, const Tool& tool, const CompileJob& job);

} // namespace kbuild
