// module.toml.
#pragma once

#include "support/text.hpp"

#include <kbuild/spec.hpp>

#include <functional>

namespace kbuild {

/// `input` is a file, a folder with a module.toml, or a bundled name. `os` is asked only if the file has
/// sections for platforms.
Spec read_module(const std::string& input, const Strings& dialects, const std::function<std::string()>& os);

/// Throws if `input` is a bundled name, and also the path of a module.
void refuse_ambiguous_name(const std::string& input);
/// Gives a name for a bundled module that `refuse_ambiguous_name` takes.
std::string unambiguous_name(const std::string& bundled);
/// Gives "rng" for both "rng" and "bundled:rng", and nothing for an input that is not one of `bundled_modules`.
std::optional<std::string> suite_name(const std::string& input);

/// Gives the name of the bundled module that holds the code of `name` for a back end, if there is one.
std::optional<std::string> suite_module_for(const std::string& name, const std::string& backend);

/// Gives the names of the bundled modules that have checks.
Strings bundled_modules();

} // namespace kbuild
