// For code that can do without the working folder, which may have been deleted.
#pragma once

#include "platform/files.hpp"

#include <kbuild/error.hpp>

namespace kbuild {

/// Gives nothing where `working_folder` would throw.
inline std::optional<std::string> try_working_folder() try { return working_folder(); } catch (const Error&) {
    return std::nullopt;
}

} // namespace kbuild
