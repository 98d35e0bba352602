// Listing a back end's devices in the worker, where a driver that crashes or hangs does no harm.
#pragma once

#include "session/state.hpp"

namespace kbuild {

/// The name of the worker's task, which takes a back end's name and a file for the list.
inline constexpr const char* devices_task = "devices";
int run_devices_task(const Strings& argv);

/// A back end whose drivers come from many vendors is asked in the worker, and any other in this process.
Devices list_devices_safely(SessionState& state, const Backend& backend);

/// Says how a process that the worker ran went wrong.
std::string describe_failure(const Output& output);

} // namespace kbuild
