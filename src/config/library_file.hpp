// The TOML that declares a Library.
#pragma once

#include "config/document.hpp"

namespace kbuild {

/// The keys of [library.NAME] in a profile.
Schema library_override_schema();
/// Parses and validates a Library's file.
TomlValue parse_library(std::string_view text, const std::string& name, const std::string& base);

/// Whether a bundled Library's functions work on a GPU.
bool is_gpu_library(const std::string& name);

/// "cuda >= 12.4, < 14".
struct LibraryName {
    struct Bound {
        std::string relation;
        std::string version;
    };
    std::string name;
    std::vector<Bound> bounds;

    static LibraryName parse(const std::string& text, const Location& where);
    [[nodiscard]] bool admits(const std::string& version) const;
    [[nodiscard]] std::string constraint() const;
};

} // namespace kbuild
