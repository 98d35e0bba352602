// The keys of a profile.
#pragma once

#include "config/document.hpp"
#include "model/registry.hpp"

namespace kbuild {

Schema profile_schema(const Vocabulary& vocabulary);

} // namespace kbuild
