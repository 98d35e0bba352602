// What a shared library imports, defines and needs, read from its image in this process.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kbuild {

/// Its names point into the library, and so are valid only while that is loaded.
struct LoadedImage {
    std::vector<std::string_view> imports{};
    std::vector<std::string_view> needs{}; ///< The libraries that it names.
};

/// `handle` is the system's own. Gives nothing for a format that kbuild does not read.
std::optional<LoadedImage> read_image(void* handle);
/// Whether the library itself exports the symbol.
bool image_defines(void* handle, const char* symbol);

/// The handle of a library that a loaded one needs, valid while that one is loaded. Null if it is not found.
void* find_image(const std::string& name);
/// Keeps that library loaded until the process ends.
void pin_image(const std::string& name);

/// Whether this process holds a library that was loaded from this path, and whose file has since been replaced.
/// Only Linux tells.
bool holds_replaced_image(const std::string& path);

} // namespace kbuild
