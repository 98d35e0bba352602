// Clang may run the dynamic initialisers of a precompiled header in another order than its text has.
// So a prefix must end before the first, the standard library's aside. Clang itself finds them, by a warning.
#pragma once

#include "support/text.hpp"

namespace kbuild {

/// These make Clang name each initialiser, and say nothing else.
Strings initializer_survey_flags();
/// Reads what it said of an `initializer_survey_text`, and gives how many of the includes can be precompiled.
std::size_t count_lines_before_initializer(std::string_view said);

} // namespace kbuild
