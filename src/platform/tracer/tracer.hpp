// The tracer is preloaded into every process of a step. It stands in for the C library's functions that look at the
// world, and logs each look. It runs inside other people's programs, also between their `vfork` and `exec`, so logging
// takes no lock, allocates nothing and leaves `errno` alone. It uses no part of the C++ library.
#pragma once

#include "platform/trace_format.hpp"

#include <dlfcn.h>
#include <fcntl.h>

namespace kbuild::tracer {

/// Opens the log, and says which program this is. Every function below calls it first. False if there is no log.
bool begin();

void log(TraceEvent event, const char* text);
/// Logs a gap even while a driver starts, since the other machine may do the compiling.
void log_network_use();
/// `folder` is the descriptor that a relative path starts at.
void log_path(TraceEvent event, const char* path, int folder = AT_FDCWD);
/// Logs `event` for a look-up that succeeded, and otherwise what `errno` says of the path.
void log_lookup(bool succeeded, TraceEvent event, const char* path, int folder = AT_FDCWD);
/// Logs a call of `open` with these flags.
void log_open(bool succeeded, const char* path, int flags, int folder = AT_FDCWD);
/// These log a call of `stat`, of `access` and of `readlink`, or of one like it.
void log_status(long result, const char* path, int folder = AT_FDCWD);
void log_access(long result, const char* path, int mode, int folder = AT_FDCWD);
void log_resolution(bool succeeded, const char* path, int folder = AT_FDCWD);
/// From now on a relative path may start somewhere else.
void note_change_of_folder();

/// Logs the libraries that are mapped, and where the loader looked for them.
void log_libraries();

/// The value of a variable, without logging that it was asked for.
char* variable_value(const char* name);
/// The path by which this program was run.
const char* program_path();
/// The real file that this process runs.
const char* executable_path();

/// The function that a stand-in hides. `found` remembers it.
template <class Function> Function* hidden_function(void*& found, const char* name) {
    if (__atomic_load_n(&found, __ATOMIC_RELAXED) == nullptr) {
        __atomic_store_n(&found, dlsym(RTLD_NEXT, name), __ATOMIC_RELAXED);
    }
    return reinterpret_cast<Function*>(__atomic_load_n(&found, __ATOMIC_RELAXED));
}

} // namespace kbuild::tracer

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists of parameters

/// Declares the stand-in for a function, and `real_NAME()`, which gives the function itself. A body must follow.
/// In C++ it has another name, since the C library's headers declare the real one and may redirect it.
#define STAND_IN(Result, name, parameters)                                                                             \
    extern "C" __attribute__((visibility("default"))) Result traced_##name parameters __asm__(#name);                  \
    [[maybe_unused]] static auto real_##name() {                                                                       \
        static void* found = nullptr;                                                                                  \
        return ::kbuild::tracer::hidden_function<decltype(traced_##name)>(found, #name);                               \
    }                                                                                                                  \
    Result traced_##name parameters

/// Defines a stand-in that calls the real function and then runs `logging`, which may use its `result`.
#define LOG_AFTER(Result, name, parameters, arguments, logging)                                                        \
    STAND_IN(Result, name, parameters) {                                                                               \
        Result result = real_##name() arguments;                                                                       \
        logging;                                                                                                       \
        return result;                                                                                                 \
    }

// NOLINTEND(bugprone-macro-parentheses)
