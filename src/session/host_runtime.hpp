// The process that loads a module may hold older copies of its libraries than those that it was linked against.
#pragma once

#include "resolve/planner.hpp"

namespace kbuild {

/// Checks a module that another program will load, such as an interpreter. Throws if the module in `file` needs a
/// version that the program's copy of a library lacks. If the module's run path holds a newer copy, it may still load,
/// so this only gives a warning.
std::string check_host_runtime(const Resolver& resolver, const Request& request, const Plan& plan,
                               const std::string& file);

/// Tells the user of each of the plan's libraries that has changed since this process loaded it.
void note_replaced_libraries(const Events& events, const Plan& plan);

} // namespace kbuild
