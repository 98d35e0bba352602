// What the rest of kbuild may know of the OpenCL back end.
#pragma once

#include <kbuild/backend.hpp>

namespace kbuild {

std::shared_ptr<const Backend> make_opencl_backend();
std::shared_ptr<const Compiler> make_opencl_compiler();

/// Runs the worker's `opencl` task, which has a device's driver compile a program.
int run_opencl(const Strings& argv);

} // namespace kbuild
