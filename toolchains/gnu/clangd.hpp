// Commands for clangd and clang-tidy, which reject another compiler's own flags and cannot see into nvcc's.
#pragma once

#include <kbuild/compiler.hpp>

namespace kbuild {

/// What makes those tools read `source` as `tool` does.
Strings clangd_arguments(const Tool& tool, const Settings& settings, const std::string& source);

} // namespace kbuild
