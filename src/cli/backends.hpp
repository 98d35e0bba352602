// What the command knows of the bundled back ends and compilers.
#pragma once

#include <kbuild/backend.hpp>

namespace kbuild::cli {

/// Gives the language of a source file, or null if the name is not a source's.
const LanguageTraits* language_of(const std::string& file);

/// Gives the values of --device, joined by "|".
const char* device_choices();
/// Gives the values of --dialect, joined by "|". It makes all the bundled compilers, which takes time.
const char* dialect_choices();
/// Gives the word that must come before link flags on a command line of this dialect. It is empty if none must.
std::string link_separator_of(const std::string& dialect);

/// Lists the kinds of kernel for a sentence: "native", and then each device's back end.
std::string kernel_kinds();
/// Lists the usual suffixes of sources for a sentence.
std::string source_suffixes();
/// Gives the environment variables that stand for the back ends' settings.
Strings setting_variables();

} // namespace kbuild::cli
