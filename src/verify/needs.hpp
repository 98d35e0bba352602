// What a module's sources and Libraries mean for its check.
#pragma once

#include "session/state.hpp"

namespace kbuild {

/// Which kind of device a module's code runs on.
struct DeviceUse {
    const Backend* backend = nullptr; ///< Null if it is the host alone.
    /// It is built with an optional GPU Library, and so has code for the host as well.
    bool is_optional = false;
};
DeviceUse device_use(SessionState& state, const Spec& spec);

/// Some Libraries leave their symbols to the program that loads the module. The Library named NAME_embed then holds
/// the same symbols. Gives those shared libraries, in the order in which the worker should open them.
Strings embedded_hosts(SessionState& state, const Spec& spec);

} // namespace kbuild
