#include "backends/opencl/image.hpp"

#include "platform/files.hpp"
#include "toolchains/formats/opencl_marker.hpp"

#include <kbuild/error.hpp>

namespace kbuild::opencl {

std::string image_bytes(const Image& image) {
    return image.binary + std::string(opencl_marker) + image.arch + "\n" + image.options;
}

Image read_image(const std::string& path) {
    std::string bytes = read_file(path);
    const std::size_t marker = bytes.rfind(opencl_marker);
    if (marker == std::string::npos) {
        throw Error(Fault::failure, path + " is not an OpenCL module that kbuild built");
    }
    const std::string notes = bytes.substr(marker + opencl_marker.size());
    const std::size_t line_end = notes.find('\n');
    bytes.resize(marker);
    return {.binary = std::move(bytes), .arch = notes.substr(0, line_end), .options = notes.substr(line_end + 1)};
}

} // namespace kbuild::opencl
