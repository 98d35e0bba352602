// Reading the build logs of OpenCL's drivers.
#pragma once

#include <string>
#include <string_view>

namespace kbuild::opencl {

/// The name that logs give to the text which kbuild puts around a module's sources.
inline constexpr const char* wrapper_name = "<command line>";

/// Rewrites a log in the form "file:line:column: error: message", and drops the lines that tell a user nothing.
std::string tidy_build_log(std::string_view log);

} // namespace kbuild::opencl
