#pragma once

#include <kbuild/compiler.hpp>

namespace kbuild {

/// nvcc's `Compiler::spell`.
LibraryFlags spell_for_nvcc(const Usage& usage, const Target& target);

} // namespace kbuild
