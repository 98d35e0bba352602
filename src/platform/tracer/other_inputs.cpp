// The stand-ins for inputs that are not files: variables, the clock, other processes and direct system calls.
#include "platform/tracer/tracer.hpp"

#include <cerrno>
#include <ctime>

#include <sys/socket.h>
#include <sys/syscall.h>

namespace kbuild::tracer {
namespace {

using enum TraceEvent;

/// Some runtimes convert made-up times as they start, to learn the time zone.
void log_if_now(const time_t* moment) {
    const time_t age = time(nullptr) - *moment;
    if (age >= -2 && age <= 2) {
        log(clock, "");
    }
}

// NOLINTNEXTLINE(performance-no-int-to-ptr)
const char* path(long word) { return reinterpret_cast<const char*>(word); }

int integer(long word) { return static_cast<int>(word); }

/// Logs a system call that a program made through `syscall`, as far as it looks at files.
/// Allocators do so as they start, since the C library's own functions might allocate.
void log_system_call(long number, long result, long first, long second, long third) {
    switch (number) {
    case SYS_openat:
        log_open(result >= 0, path(second), integer(third), integer(first));
        break;
    case SYS_statx:
    case SYS_newfstatat:
        log_status(result, path(second), integer(first));
        break;
#ifdef SYS_faccessat2
    case SYS_faccessat2:
#endif
    case SYS_faccessat:
        log_access(result, path(second), integer(third), integer(first));
        break;
    case SYS_readlinkat:
        log_resolution(result >= 0, path(second), integer(first));
        break;
#ifdef SYS_open
    case SYS_open:
        log_open(result >= 0, path(first), integer(second));
        break;
    case SYS_stat:
    case SYS_lstat:
        log_status(result, path(first));
        break;
    case SYS_access:
        log_access(result, path(first), integer(second));
        break;
    case SYS_readlink:
        log_resolution(result >= 0, path(first));
        break;
#endif
#ifdef SYS_openat2
    case SYS_openat2:
    case SYS_io_uring_setup:
#endif
    case SYS_getdents64:
    case SYS_execve:
    case SYS_execveat:
    case SYS_connect:
        log(gap, "makes its own system calls");
        break;
    default:
        break;
    }
}

} // namespace

// This does not look for the real function, since an allocator may call it from inside dlsym.
STAND_IN(char*, getenv, (const char* name)) {
    log(variable, name);
    return variable_value(name);
}
// No library is preloaded into a program for which these two would differ.
STAND_IN(char*, secure_getenv, (const char* name)) { return traced_getenv(name); }

// GCC and Clang call `localtime` only for __DATE__, __TIME__ and __TIMESTAMP__, which is the time of a file.
LOG_AFTER(void*, localtime, (const time_t* moment), (moment), log(clock, ""))
#define CONVERT_TIME(name)                                                                                             \
    LOG_AFTER(void*, name, (const time_t* moment, void* room), (moment, room), log_if_now(moment))
CONVERT_TIME(localtime_r)
CONVERT_TIME(gmtime)
CONVERT_TIME(gmtime_r)
CONVERT_TIME(ctime)
CONVERT_TIME(ctime_r)

// A server that is not there has done none of the work.
STAND_IN(int, connect, (int socket, const void* address, unsigned size)) {
    const int result = real_connect()(socket, address, size);
    if (result != 0 && errno != EINPROGRESS) {
        return result;
    }
    if (*static_cast<const sa_family_t*>(address) == AF_UNIX) {
        log(gap, "talks to another process");
    } else {
        log_network_use();
    }
    return result;
}

STAND_IN(long, syscall, (long number, long first, long second, long third, long fourth, long fifth, long sixth)) {
    const long result = real_syscall()(number, first, second, third, fourth, fifth, sixth);
    log_system_call(number, result, first, second, third);
    return result;
}

} // namespace kbuild::tracer
