// The INI files that Python's configparser reads.
#pragma once

#include <map>
#include <string>

namespace kbuild {

/// Gives the values by "section.key", in lower case. Throws, with the line, on bad syntax.
std::map<std::string, std::string> read_ini(const std::string& path);

} // namespace kbuild
