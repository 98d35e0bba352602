// Paths that are written through and never replaced: pipes, terminals, and this process's own descriptors.
#pragma once

#include <string>
#include <string_view>

namespace kbuild {

bool is_stream(const std::string& path);
/// Says whether the path is a name for this process's standard output, as /dev/stdout is.
bool is_standard_output(const std::string& path);
/// Adds the bytes after what the stream has had so far. A reader that has gone gives an Error, and no signal.
void write_stream(const std::string& path, std::string_view bytes);

} // namespace kbuild
