// Windows' DLLs, objects and import libraries, on any host. Bytes that are not what they should be give empty answers.
#pragma once

#include "support/text.hpp"

namespace kbuild::pe {

struct Symbol {
    std::string name;
    bool data = false;
};

/// "x86_64", "aarch64" or "other" for a DLL or a program. Empty for anything else.
std::string arch_of(std::string_view image);
std::vector<Symbol> exports_of(std::string_view dll);
/// The `extern "C"` functions and variables that an object defines, and does not export by itself.
std::vector<Symbol> plain_definitions_of(std::string_view object);
/// A .def file. `dll` may be empty.
std::string module_definition(const std::string& dll, const std::vector<Symbol>& exports);
/// The DLLs that an import library stands for.
Strings dlls_behind(std::string_view library);

/// An object that does for a DLL what a run path does on Linux: DynamicLibrary looks in these folders.
std::string run_path_object(const Strings& folders, const std::string& arch);
struct Needs {
    Strings dlls{};
    Strings folders{}; ///< From `run_path_object`.
};
Needs needs_of(std::string_view dll);

} // namespace kbuild::pe
