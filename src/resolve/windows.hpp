// Finding things for Windows: Visual Studio's compilers, and libraries that come as DLLs.
#pragma once

#include "resolve/tools.hpp"

namespace kbuild {

/// The cl.exe of every toolset of every Visual Studio that `search.vswhere` reports, newest first.
Strings visual_studio_compilers(const Resolver& resolver, Observer& observer);

/// The file to link for a library of that name. Where there is only a DLL, and the linker cannot take one, this is
/// an import library in the cache. Adds the folders of its DLLs to `runtime_dirs`. Empty if it is in none of `folders`.
std::string find_windows_library(const Resolver& resolver, const Tool& tool, const std::string& name,
                                 const Strings& folders, Strings& runtime_dirs, Observer& observer);

/// The DLLs that a Usage's libraries stand for: by full path, if they are in its `runtime_dirs`.
Strings dlls_of(const Usage& usage);

} // namespace kbuild
