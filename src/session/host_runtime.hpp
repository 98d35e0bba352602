// The process that loads a module may hold older copies of its libraries than those that it was linked against.
#pragma once

#include "resolve/planner.hpp"

namespace kbuild {

/// For a module that another program loads, such as an interpreter. Throws if the module in `file` needs a version that
/// the program's copy lacks. If the module's run path holds a newer copy, it may still load, and this gives a warning.
std::string check_host_runtime(const Resolver& resolver, const Request& request, const Plan& plan,
                               const std::string& file);

/// For a module that this process loads. Tells the user of each library that has changed since the process loaded it.
void note_replaced_libraries(const Events& events, const Plan& plan);

} // namespace kbuild
