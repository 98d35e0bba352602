// What src/ may know of the files that loaders take, and of the libraries that come with them.
#pragma once

#include "platform/unloading.hpp"

#include <string>

namespace kbuild {

/// The file by which a folder of the C library is known.
inline constexpr const char* c_library_file = "libc.so.6";

/// Says whether a file is a shared library or device code, for any system. A program is neither.
bool is_module_file(const std::string& path);

/// Gives what is known of the functions of the C and C++ runtimes and of common libraries.
const KnownImports& known_imports();

} // namespace kbuild
