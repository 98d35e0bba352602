// Some compilers are not on PATH, and a program of their installer says where they are. Only Visual Studio has such a
// locator, vswhere, so these functions are in msvc/visual_studio.cpp.
#pragma once

#include "support/text.hpp"

namespace kbuild::locator {

/// In a search list such as `search.cxx`, this item stands for the compilers that the locator reports.
inline constexpr const char* search_item = "vswhere:";
/// This setting lists the places where the locator may be.
inline constexpr const char* programs_key = "search.vswhere";
/// This setting lists the folders in which the installer records what it has installed.
inline constexpr const char* records_key = "search.vswhere_instances";

/// Gives a pattern for the records in such a folder. The locator's answer holds while the same files match it.
std::string records_pattern(const std::string& folder);
/// Gives the command that prints the folder of each installation on a line of its own.
Strings command(const std::string& program);
/// Gives a pattern for the compilers of one installation.
std::string compilers_pattern(const std::string& installation);
/// Sorts paths that matched a `compilers_pattern`.
void sort_newest_first(Strings& compilers);

} // namespace kbuild::locator
