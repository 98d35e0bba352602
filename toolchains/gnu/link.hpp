// Linking through the GCC and Clang drivers: GNU ld, gold, lld and Apple's ld.
#pragma once

#include "toolchains/formats/output.hpp"

namespace kbuild {

Strings gnu_library_flags(const Usage& usage, const Target& target);
/// All of a module's link but its output.
Strings gnu_module_flags(const Tool& tool, const Settings& settings, const LinkJob& job);
/// Adds the file and the variables that those flags need if there are many objects. They do not change the module.
void prepare_large_link(const Tool& tool, const Settings& settings, const LinkJob& job, Step& step);
/// Where Apple's linker lists its inputs.
inline std::string gnu_link_record(const std::string& work) { return work + "/inputs"; }
void read_gnu_link(const Tool& tool, const Output& output, Report& report);

} // namespace kbuild
