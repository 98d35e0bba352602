// The memory and the queue that a check of an OpenCL module uses.
#pragma once

#include "backends/opencl/devices.hpp"

#include <kbuild/backend.hpp>

namespace kbuild::opencl {

std::unique_ptr<TestDevice> open_test_device(std::shared_ptr<const DeviceList> devices, const Device& device);

} // namespace kbuild::opencl
