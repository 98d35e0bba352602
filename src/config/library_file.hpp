// The TOML that declares a Library.
#pragma once

#include "config/document.hpp"
#include "model/library_name.hpp"

namespace kbuild {

/// Gives the keys of [library.NAME] in a profile.
Schema library_override_schema(const Strings& dialects);
/// Parses and validates a Library's file.
TomlValue parse_library(std::string_view text, const std::string& name, const std::string& base,
                        const Strings& dialects);

/// Says whether a bundled Library's functions work on a GPU.
bool is_gpu_library(const std::string& name);

} // namespace kbuild
