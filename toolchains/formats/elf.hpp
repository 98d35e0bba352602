#pragma once

#include <string>
#include <string_view>

namespace kbuild {

/// False only for a 64-bit little-endian ELF object that leaves no symbol undefined that a C++ library could supply.
bool may_need_cxx_library(std::string_view object);

/// The compiler that such an object names, and on the next line the options that it records. Empty if it names none.
std::string producer_of(std::string_view object);

} // namespace kbuild
