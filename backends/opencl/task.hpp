// What the Compiler and the worker's task agree on. The task's command line is
//
//     opencl ARCH WORK SOURCE... -- OPTION...
//
// where a macro or an include folder is one option, as in "-DNAME=VALUE" and "-Ifolder".
#pragma once

#include <kbuild/compiler.hpp>

namespace kbuild::opencl {

// The files that the task writes in the work folder.
inline constexpr const char* image_file = "/output.bin";
/// Each line has a kernel's name, and then four numbers for each parameter: the fields of a KernelParameter.
inline constexpr const char* kernels_file = "/kernels";
/// It lists the sources, one to a line. It exists only if they cannot have named another file.
inline constexpr const char* sole_inputs_file = "/sole-inputs";

} // namespace kbuild::opencl
