// The one rule for how long code stays mapped.
//
// Code stays until the process ends if something may still point into it after its last call has returned: an
// exception, a thread or a handler. A library's imports tell whether it can make one of those. A library that needs
// such a library stays too, since it may have handed that one a callback. All other code is unloaded.
#pragma once

#include "platform/dynamic_library.hpp"

namespace kbuild {

/// Keeps what must stay of a module and of the libraries that it needs. Call it before the module is closed.
void keep_what_may_be_in_use(DynamicLibrary& module) noexcept;

} // namespace kbuild
