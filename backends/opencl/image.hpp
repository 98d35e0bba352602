// The file of a built OpenCL module. It is the driver's own binary, followed by a few lines that kbuild loads it by.
#pragma once

#include <string>

namespace kbuild::opencl {

struct Image {
    std::string binary{};
    std::string arch{};    ///< The `Device::arch` that it was built for.
    std::string options{}; ///< Some drivers, such as NVIDIA's, finish compiling as they load, and then need these.
};

std::string image_bytes(const Image& image);
/// Throws if the file is not one that `image_bytes` made.
Image read_image(const std::string& path);

} // namespace kbuild::opencl
