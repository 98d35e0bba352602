// Which parts of a profile must never be shown.
#pragma once

#include "config/document.hpp"

#include <kbuild/session.hpp>

namespace kbuild {

inline constexpr const char* key_variable = "KBUILD_CACHE_KEY";
inline constexpr const char* password_variable = "KBUILD_CACHE_PASSWORD";
inline bool is_secret_variable(const std::string& name) { return name == key_variable || name == password_variable; }

/// Says for each line whether an error must not quote it. It goes by the text alone, which may not be valid TOML.
std::vector<bool> secret_lines(std::span<const std::string_view> lines);

/// Puts "(hidden)" in place of the shared cache's key and password, and of the variables that they are made from.
void hide_secrets(std::map<std::string, Setting>& settings);

} // namespace kbuild
