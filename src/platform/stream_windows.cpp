#include "platform/stream.hpp"

#include "support/text.hpp"

#include <kbuild/error.hpp>

#include <algorithm>
#include <cstdio>

namespace kbuild {

bool is_stream(const std::string& path) {
    std::string name = upper(path);
    std::ranges::replace(name, '\\', '/');
    return name == "NUL" || name == "CON" || name.starts_with("//./PIPE/");
}

bool is_standard_output(const std::string& /*path*/) { return false; }

void write_stream(const std::string& path, std::string_view bytes) {
    std::FILE* stream = std::fopen(path.c_str(), "wb");
    const bool written = stream != nullptr && std::fwrite(bytes.data(), 1, bytes.size(), stream) == bytes.size();
    if (stream == nullptr || std::fclose(stream) != 0 || !written) {
        throw Error(Fault::failure, "cannot write " + path, "check that something reads it");
    }
}

} // namespace kbuild
