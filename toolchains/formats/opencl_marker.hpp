#pragma once

#include <string_view>

namespace kbuild {

/// In the file of an OpenCL module, this stands between the driver's binary and a few lines of kbuild's own.
/// The NUL ends a binary that is text, such as PTX, so that a driver can also take the file as it is.
inline constexpr std::string_view opencl_marker{"\0kbuild opencl 1\n", 17};

} // namespace kbuild
