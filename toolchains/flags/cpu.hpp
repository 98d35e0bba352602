// The flag that chooses a processor, which GCC, Clang and clang-cl spell alike.
#pragma once

#include <kbuild/compiler.hpp>

namespace kbuild {

/// Gives the -march or -mcpu for `target.cpu`, which must not be empty.
std::string gnu_cpu_flag(const Target& target);

} // namespace kbuild
