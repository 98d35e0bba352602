// The runtimes of sanitizers. Most work only in a process that started with them, and end any other as they load.
#pragma once

#include <kbuild/compiler.hpp>

namespace kbuild {

/// Says whether a library of this name must be in a process from its start.
bool must_be_preloaded(const std::string& library);
/// Says how to get such a library into the process.
std::string help_for_preloading(const std::string& library);

/// Some compilers leave the runtime out of a shared library. This gives the commands that ask `tool` where it keeps
/// the one that `module` lacks, best first. A command that finds it prints its absolute path.
std::vector<Command> sanitizer_runtime_queries(const Tool& tool, const std::string& module);
/// Says whether a module calls any sanitizer's runtime.
bool calls_sanitizer(const std::string& module);

/// Makes a process that runs a check start with these runtimes.
void preload_sanitizers(const Strings& runtimes, Environment& environment);
/// Some sanitizers only print what they find, and the check would then pass. This makes the first finding fatal.
void halt_on_findings(Environment& environment);

} // namespace kbuild
