// Loading an OpenCL module, and launching its kernels.
#pragma once

#include "backends/opencl/devices.hpp"

#include <kbuild/backend.hpp>

namespace kbuild::opencl {

/// Reads a built module. It becomes a program of each context when a queue of that context first uses it.
std::shared_ptr<const LoadedCode> load_code(std::shared_ptr<const DeviceList> devices, const Artifact& artifact);

} // namespace kbuild::opencl
