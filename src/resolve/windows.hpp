// Finding libraries for Windows, which come as DLLs.
#pragma once

#include "resolve/tools.hpp"

namespace kbuild {

/// Gives the file to link for a library of that name, and adds the folders of its DLLs to `runtime_dirs`. Where there
/// is only a DLL, and the linker cannot take one, the file is an import library in the cache. It is empty if the
/// library is in none of `folders`.
std::string find_windows_library(const Builder& builder, const Tool& tool, const std::string& name,
                                 const Strings& folders, Strings& runtime_dirs, Observer& observer);

/// Gives the DLLs that a Usage's libraries stand for: by full path, if they are in its `runtime_dirs`.
Strings dlls_of(const Usage& usage);

} // namespace kbuild
