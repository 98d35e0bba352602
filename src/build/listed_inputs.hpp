// The evidence of a step that could not be observed in full: the dependency list that its tool wrote.
// Such a list leaves much out, so the step is cached only if nothing about it could name a further input.
#pragma once

#include "build/input_recorder.hpp"

#include <kbuild/compiler.hpp>

namespace kbuild {

struct ListedInputs {
    Strings files{};
    std::string doubt{}; ///< What may have led the tool to a file that it did not list. It is empty if nothing did.
};

/// Records the files that the report lists, and every place where a new file could hide one of them.
/// `macros` is the text of the step's command. The step's key holds the content of `keyed`.
ListedInputs record_listed_inputs(const Report& report, const StepSite& site, const std::string& macros,
                                  const Strings& keyed, Observer& observer);

} // namespace kbuild
