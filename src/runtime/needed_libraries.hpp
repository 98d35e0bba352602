// The libraries that the loader would bring in with a shared library, found without loading any. Only ELF is read.
#pragma once

#include "support/text.hpp"

#include <functional>

namespace kbuild {

struct NeededLibrary {
    std::string name{};
    Strings paths{}; ///< The files of that name in the folders that were searched, with the likeliest first.
};

struct NeededLibrarySearch {
    /// These come after the run paths of the libraries themselves.
    Strings folders{};
    /// If it is set, a name for which it is true is left out, and so is all that only that library needs.
    std::function<bool(const std::string& name)> skips{};
};

/// Gives what these files need, directly or through other libraries. A file that is no library needs nothing.
std::vector<NeededLibrary> needed_libraries(const Strings& files, const NeededLibrarySearch& search);

} // namespace kbuild
