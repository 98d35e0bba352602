// What a kernel is called in its source, and which arguments it takes.
#pragma once

#include <kbuild/compiler.hpp>

namespace kbuild {

/// Gives "scale<float>" for the symbol of `void scale<float>(float*)`.
std::string source_name(const std::string& symbol);

/// Describes each parameter as the argument that would suit it. A mangled name tells more than the compiler reported.
std::vector<Argument> expected_arguments(const KernelEntry& entry);

bool fits(const Argument& given, const Argument& expected);
/// Words an argument's type for users, as in "pointer to float".
std::string describe(const Argument& argument);

} // namespace kbuild
