// Learning the true types of a program's kernel parameters.
#pragma once

#include "backends/opencl/source_build.hpp"

#include <kbuild/compiler.hpp>

namespace kbuild::opencl {

/// Lists the kernels of `program`, which `builder` made from `text` with `options` and -cl-kernel-arg-info.
std::vector<KernelEntry> list_kernels(const SourceBuilder& builder, void* program, const std::string& text,
                                      const std::string& options);

} // namespace kbuild::opencl
