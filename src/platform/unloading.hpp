// The one rule for how long code stays mapped.
//
// Code is unloaded only if nothing can point into it after its last call has returned, as an exception, a thread, a
// handler or a stream's buffer may. That is so if each of its imports is known to keep no such pointer, or comes from
// a library that can be unloaded by this same rule. All other code stays until the process ends.
#pragma once

#include "platform/dynamic_library.hpp"

#include <span>
#include <string_view>

namespace kbuild {

struct KnownImports {
    /// Says whether a function keeps no pointer that it is given, once it has returned.
    bool (*is_harmless)(std::string_view name);
    /// A library that defines one of these is a part of the system's runtime. It stays, whatever it imports.
    std::span<const char* const> runtime_symbols;
};

/// Keeps what must stay of a module and of the libraries that it needs. Call it before the module is closed.
void keep_what_may_be_in_use(DynamicLibrary& module, const KnownImports& known) noexcept;

} // namespace kbuild
