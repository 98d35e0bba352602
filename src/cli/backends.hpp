// What the command knows of the bundled back ends.
#pragma once

#include <kbuild/backend.hpp>

namespace kbuild::cli {

/// Gives the language of a source file, or null if the name is not a source's.
const LanguageTraits* language_of(const std::string& file);

/// Gives the values of --device, joined by "|".
const char* device_choices();

} // namespace kbuild::cli
