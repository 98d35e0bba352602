#include "backends/opencl/image.hpp"

#include "platform/files.hpp"

#include <kbuild/error.hpp>

namespace kbuild::opencl {
namespace {

using namespace std::string_view_literals;

/// The NUL ends a binary that is text, such as PTX, so that a driver can also take the file as it is.
constexpr std::string_view image_marker = "\0kbuild opencl 1\n"sv;

} // namespace

std::string image_bytes(const Image& image) {
    return image.binary + std::string(image_marker) + image.arch + "\n" + image.options;
}

Image read_image(const std::string& path) {
    std::string bytes = read_file(path);
    const std::size_t marker = bytes.rfind(image_marker);
    if (marker == std::string::npos) {
        throw Error(Fault::failure, path + " is not an OpenCL module that kbuild built");
    }
    const std::string notes = bytes.substr(marker + image_marker.size());
    const std::size_t line_end = notes.find('\n');
    bytes.resize(marker);
    return {.binary = std::move(bytes), .arch = notes.substr(0, line_end), .options = notes.substr(line_end + 1)};
}

} // namespace kbuild::opencl
