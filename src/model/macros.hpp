#pragma once

#include <kbuild/error.hpp>

namespace kbuild {

/// Throws unless it can stand after -D and on one line of a header.
void check_define(const std::string& name, const std::string& value, const Location& where);

} // namespace kbuild
