// Reading the build logs of OpenCL's drivers.
#pragma once

#include <kbuild/error.hpp>

#include <string>
#include <string_view>

namespace kbuild::opencl {

/// The name that logs give to the text which kbuild puts around a module's sources.
inline constexpr const char* wrapper_name = "<command line>";

/// Rewrites a log in the form "file:line:column: error: message", and drops the lines that tell a user nothing.
std::string tidy_build_log(std::string_view log);

/// NVIDIA's driver takes no notice of `#line` in its log, and calls the `wrapper` text <kernel>. This gives such places
/// the names that other drivers do: `end` for the wrapper's last lines, and `wrapper_name` for the rest.
std::string with_wrapper_places(std::string_view log, std::string_view wrapper, const Location& end);

} // namespace kbuild::opencl
