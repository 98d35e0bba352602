// What travels inside the library.
#pragma once

#include "support/text.hpp"

#include <span>

namespace kbuild {

struct EmbeddedFile {
    std::string_view name; ///< Its path in the source tree.
    std::string_view bytes;
};

/// Profiles, Libraries, the suite's sources and the headers that modules include.
std::span<const EmbeddedFile> embedded_files();

inline std::optional<std::string_view> embedded_file(std::string_view name) {
    for (const EmbeddedFile& file : embedded_files()) {
        if (file.name == name) {
            return file.bytes;
        }
    }
    return std::nullopt;
}

/// The names, without `.toml`, of the TOML files directly in a bundled folder.
inline Strings embedded_names(std::string_view folder) {
    Strings names;
    for (const EmbeddedFile& file : embedded_files()) {
        if (const auto name = below(folder, file.name); name && name->ends_with(".toml") && !contains(*name, "/")) {
            names.push_back(name->substr(0, name->size() - 5));
        }
    }
    return names;
}

/// The worker executable. The worker itself supplies these two in another way than the library does.
std::string_view worker_bytes();
/// A digest of the worker, and so of all of kbuild's code and data.
std::string_view build_id();

} // namespace kbuild
