// What the loader reads from an ELF shared library before it maps it.
#pragma once

#include "support/text.hpp"

namespace kbuild {

struct ElfLibrary {
    Strings needs{};    ///< The names of the libraries that it needs.
    Strings run_path{}; ///< The folders in which it has the loader look for them, with $ORIGIN filled in.
};

/// Gives nothing unless the file is a 64-bit little-endian shared library. A program is not one.
std::optional<ElfLibrary> read_elf_library(const std::string& path);
/// Says whether such a library imports or exports a symbol whose name starts so.
bool elf_library_mentions(const std::string& path, std::string_view start);

} // namespace kbuild
