// The stand-ins for the functions that run programs. kbuild expects each program that is run to log its own start.
#include "platform/tracer/tracer.hpp"

#include <cerrno>
#include <climits>
#include <cstdarg>
#include <cstring>

#include <alloca.h>
#include <unistd.h>

namespace kbuild::tracer {
namespace {

using enum TraceEvent;
using Path = const char*;
using Words = char* const*;

/// The C library searches PATH out of the tracer's sight, so this repeats the search through the stand-ins.
void log_search(Path name) {
    if (name == nullptr || std::strchr(name, '/') != nullptr) {
        return;
    }
    log(variable, "PATH");
    const char* rest = variable_value("PATH");
    if (rest == nullptr) {
        rest = "/bin:/usr/bin";
    }
    while (true) {
        const std::size_t length = std::strcspn(rest, ":");
        char path[PATH_MAX];
        if (length + std::strlen(name) + 2 <= sizeof path) {
            char* end = static_cast<char*>(mempcpy(path, rest, length));
            if (length > 0) {
                end = stpcpy(end, "/");
            }
            stpcpy(end, name);
            if (access(path, X_OK) == 0) {
                return;
            }
        }
        if (rest[length] == '\0') {
            return;
        }
        rest += length + 1;
    }
}

/// `run` returns 0, or the reason why the program did not start. An `exec` that succeeds does not return at all.
template <class Run> int run_logged(Path path, bool searches, Run run) {
    if (searches) {
        log_search(path);
    }
    log_libraries();
    log(exec, path);
    const int code = run();
    if (code != 0) {
        log(exec_failed, path);
        errno = code;
        if (!searches || std::strchr(path, '/') != nullptr) {
            log_lookup(false, tested, path);
        }
    }
    return code;
}

template <class Exec> int exec_logged(Path path, bool searches, Exec replace_process) {
    errno = run_logged(path, searches, [&] {
        replace_process();
        return errno;
    });
    return -1;
}

/// Gathers the arguments of `execl` and its like, and calls `run` with them. `rest` is left after the null one.
template <class Run> int with_listed_words(const char* first, va_list& rest, Run run) {
    std::size_t count = 1;
    va_list counted;
    va_copy(counted, rest);
    for (const char* word = first; word != nullptr; word = va_arg(counted, const char*)) {
        ++count;
    }
    va_end(counted);
    auto** words = static_cast<char**>(alloca(count * sizeof(char*)));
    words[0] = const_cast<char*>(first);
    for (std::size_t index = 1; index < count; ++index) {
        words[index] = va_arg(rest, char*);
    }
    return run(words);
}

} // namespace

STAND_IN(int, execve, (Path path, Words words, Words variables)) {
    return exec_logged(path, false, [&] { real_execve()(path, words, variables); });
}
STAND_IN(int, execvpe, (Path name, Words words, Words variables)) {
    return exec_logged(name, true, [&] { real_execvpe()(name, words, variables); });
}
STAND_IN(int, execv, (Path path, Words words)) { return traced_execve(path, words, environ); }
STAND_IN(int, execvp, (Path name, Words words)) { return traced_execvpe(name, words, environ); }

#define EXEC_LIST(name, call)                                                                                          \
    STAND_IN(int, name, (Path path, const char* first, ...)) {                                                         \
        va_list rest;                                                                                                  \
        va_start(rest, first);                                                                                         \
        const int result = with_listed_words(first, rest, [&](Words words) { return call; });                          \
        va_end(rest);                                                                                                  \
        return result;                                                                                                 \
    }
EXEC_LIST(execl, traced_execv(path, words))
EXEC_LIST(execlp, traced_execvp(path, words))
EXEC_LIST(execle, traced_execve(path, words, va_arg(rest, Words)))

#define SPAWN(name, searches)                                                                                          \
    STAND_IN(int, name, (int* id, Path path, void* actions, void* attributes, Words words, Words variables)) {         \
        return run_logged(path, searches,                                                                              \
                          [&] { return real_##name()(id, path, actions, attributes, words, variables); });             \
    }
SPAWN(posix_spawn, false)
SPAWN(posix_spawnp, true)

// The file is opened later, in the child, where it is out of the tracer's sight.
STAND_IN(int, posix_spawn_file_actions_addopen, (void* actions, int number, Path path, int flags, int mode)) {
    if ((flags & O_TRUNC) != 0) {
        log_path(created, path);
    } else if ((flags & O_ACCMODE) != O_WRONLY) {
        log_lookup(access(path, F_OK) == 0, read, path);
    }
    return real_posix_spawn_file_actions_addopen()(actions, number, path, flags, mode);
}

LOG_AFTER(int, system, (const char* command), (command), log(exec, "/bin/sh"))
LOG_AFTER(void*, popen, (const char* command, const char* mode), (command, mode), log(exec, "/bin/sh"))

STAND_IN(int, fexecve, (int file, Words words, Words variables)) {
    log(gap, "runs a program by its descriptor");
    return real_fexecve()(file, words, variables);
}
STAND_IN(int, execveat, (int folder, Path path, Words words, Words variables, int flags)) {
    log(gap, "runs a program by its descriptor");
    return real_execveat()(folder, path, words, variables, flags);
}

} // namespace kbuild::tracer
