// The stand-ins for the functions that look at files and folders.
#include "platform/tracer/tracer.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include <unistd.h>

namespace kbuild::tracer {
namespace {

using enum TraceEvent;
using Path = const char*;

void log_creation(bool succeeded, Path path, int folder = AT_FDCWD) {
    if (succeeded) {
        log_path(created, path, folder);
    } else {
        log_lookup(false, tested, path, folder);
    }
}

void log_stream(const void* stream, Path path, const char* mode) {
    if (mode[0] == 'w') {
        log_creation(stream != nullptr, path);
    } else if (mode[0] == 'r' || std::strchr(mode, '+') != nullptr) {
        log_lookup(stream != nullptr, read, path);
    }
}

void log_entry(int result, Path path, int folder = AT_FDCWD) {
    note_change_of_folder();
    if (result == 0) {
        log_path(entered, ".");
    } else {
        log_lookup(false, tested, path, folder);
    }
}

/// What is later read under the new name is the old file.
void log_new_name(int result, Path old_path, int old_folder, Path new_path, int new_folder) {
    if (result == 0) {
        log_path(examined, old_path, old_folder);
    }
    log_creation(result == 0, new_path, new_folder);
}

} // namespace

void log_status(long result, Path path, int folder) { log_lookup(result == 0, examined, path, folder); }

void log_access(long result, Path path, int mode, int folder) {
    if ((mode & X_OK) != 0) {
        log_lookup(result == 0, runnable, path, folder);
    } else {
        log_lookup(result == 0, tested, path, folder);
    }
}

void log_resolution(bool succeeded, Path path, int folder) {
    // A program that asks where it is itself goes on to look beside that file.
    if (path != nullptr && std::strcmp(path, "/proc/self/exe") == 0) {
        path = program_path();
    }
    log_lookup(succeeded, resolved, path, folder);
}

void log_open(bool succeeded, Path path, int flags, int folder) {
    if ((flags & (O_TRUNC | O_EXCL)) != 0) {
        log_creation(succeeded, path, folder);
    } else if ((flags & O_ACCMODE) != O_WRONLY) {
        log_lookup(succeeded, read, path, folder);
    }
}

// The third parameter of `open` is optional. On every system that kbuild runs on, it is passed like a declared one.
#define OPEN(name)                                                                                                     \
    LOG_AFTER(int, name, (Path path, int flags, int mode), (path, flags, mode), log_open(result >= 0, path, flags))
#define OPEN_AT(name)                                                                                                  \
    LOG_AFTER(int, name, (int folder, Path path, int flags, int mode), (folder, path, flags, mode),                    \
              log_open(result >= 0, path, flags, folder))
OPEN(open)
OPEN(open64)
OPEN(__open_2)
OPEN(__open64_2)
OPEN_AT(openat)
OPEN_AT(openat64)
OPEN_AT(__openat_2)
OPEN_AT(__openat64_2)

#define OPEN_STREAM(name)                                                                                              \
    LOG_AFTER(void*, name, (Path path, const char* mode), (path, mode), log_stream(result, path, mode))
#define REOPEN_STREAM(name)                                                                                            \
    LOG_AFTER(void*, name, (Path path, const char* mode, void* old), (path, mode, old), log_stream(result, path, mode))
OPEN_STREAM(fopen)
OPEN_STREAM(fopen64)
REOPEN_STREAM(freopen)
REOPEN_STREAM(freopen64)

#define STATUS(name) LOG_AFTER(int, name, (Path path, void* status), (path, status), log_status(result, path))
#define STATUS_AT(name)                                                                                                \
    LOG_AFTER(int, name, (int folder, Path path, void* status, int flags), (folder, path, status, flags),              \
              log_status(result, path, folder))
STATUS(stat)
STATUS(stat64)
STATUS(lstat)
STATUS(lstat64)
STATUS_AT(fstatat)
STATUS_AT(fstatat64)
LOG_AFTER(int, statx, (int folder, Path path, int flags, unsigned mask, void* status),
          (folder, path, flags, mask, status), log_status(result, path, folder))

// Programs that were built for a glibc before 2.33 call these.
#define OLD_STATUS(name)                                                                                               \
    LOG_AFTER(int, name, (int version, Path path, void* status), (version, path, status), log_status(result, path))
#define OLD_STATUS_AT(name)                                                                                            \
    LOG_AFTER(int, name, (int version, int folder, Path path, void* status, int flags),                                \
              (version, folder, path, status, flags), log_status(result, path, folder))
OLD_STATUS(__xstat)
OLD_STATUS(__xstat64)
OLD_STATUS(__lxstat)
OLD_STATUS(__lxstat64)
OLD_STATUS_AT(__fxstatat)
OLD_STATUS_AT(__fxstatat64)

#define ACCESS(name) LOG_AFTER(int, name, (Path path, int mode), (path, mode), log_access(result, path, mode))
ACCESS(access)
ACCESS(eaccess)
ACCESS(euidaccess)
LOG_AFTER(int, faccessat, (int folder, Path path, int mode, int flags), (folder, path, mode, flags),
          log_access(result, path, mode, folder))

LOG_AFTER(long, readlink, (Path path, char* target, size_t size), (path, target, size),
          log_resolution(result >= 0, path))
LOG_AFTER(long, __readlink_chk, (Path path, char* target, size_t size, size_t room), (path, target, size, room),
          log_resolution(result >= 0, path))
LOG_AFTER(long, readlinkat, (int folder, Path path, char* target, size_t size), (folder, path, target, size),
          log_resolution(result >= 0, path, folder))
LOG_AFTER(char*, canonicalize_file_name, (Path path), (path), log_resolution(result != nullptr, path))
LOG_AFTER(char*, __realpath_chk, (Path path, char* target, size_t room), (path, target, room),
          log_resolution(result != nullptr, path))

// Before glibc 2.36, dlsym gives the oldest version of `realpath`, which needs a target.
STAND_IN(char*, realpath, (Path path, char* target)) {
    char* result = nullptr;
    if (target == nullptr) {
        result = real_canonicalize_file_name()(path);
    } else {
        result = real_realpath()(path, target);
    }
    log_resolution(result != nullptr, path);
    return result;
}

#define SCAN(name)                                                                                                     \
    LOG_AFTER(int, name, (Path path, void* names, void* filter, void* order), (path, names, filter, order),            \
              log_lookup(result >= 0, listed, path))
#define MATCH(name)                                                                                                    \
    LOG_AFTER(int, name, (Path pattern, int flags, void* handler, void* paths), (pattern, flags, handler, paths),      \
              log_path(matched, pattern))
LOG_AFTER(void*, opendir, (Path path), (path), log_lookup(result != nullptr, listed, path))
LOG_AFTER(void*, fdopendir, (int folder), (folder), log_lookup(result != nullptr, listed, ".", folder))
SCAN(scandir)
SCAN(scandir64)
MATCH(glob)
MATCH(glob64)

// The C library walks the tree itself, out of the tracer's sight.
#define WALK(name)                                                                                                     \
    LOG_AFTER(void*, name, (void* first, void* second, void* third, void* fourth), (first, second, third, fourth),     \
              log(gap, "walks a tree of folders"))
WALK(ftw)
WALK(ftw64)
WALK(nftw)
WALK(nftw64)
WALK(fts_open)
WALK(fts64_open)

LOG_AFTER(int, chdir, (Path path), (path), log_entry(result, path))
LOG_AFTER(int, fchdir, (int folder), (folder), log_entry(result, ".", folder))

// These take up to two numbers after the path.
#define CREATE(name)                                                                                                   \
    LOG_AFTER(int, name, (char* path, int first, int second), (path, first, second), log_creation(result >= 0, path))
CREATE(creat)
CREATE(creat64)
CREATE(mkdir)
CREATE(mkfifo)
CREATE(mkstemp)
CREATE(mkstemp64)
CREATE(mkstemps)
CREATE(mkstemps64)
CREATE(mkostemp)
CREATE(mkostemp64)
CREATE(mkostemps)
CREATE(mkostemps64)
LOG_AFTER(char*, mkdtemp, (char* path), (path), log_creation(result != nullptr, path))
LOG_AFTER(int, mkdirat, (int folder, Path path, int mode), (folder, path, mode),
          log_creation(result == 0, path, folder))

#define NAME(name)                                                                                                     \
    LOG_AFTER(int, name, (Path from, Path to), (from, to), log_new_name(result, from, AT_FDCWD, to, AT_FDCWD))
#define NAME_AT(name)                                                                                                  \
    LOG_AFTER(int, name, (int old_folder, Path from, int new_folder, Path to, int flags),                              \
              (old_folder, from, new_folder, to, flags), log_new_name(result, from, old_folder, to, new_folder))
NAME(rename)
NAME(link)
NAME_AT(renameat)
NAME_AT(renameat2)
NAME_AT(linkat)

// A link that a tool makes among its temporary files, and removes again, would hide what it read through the link.
LOG_AFTER(int, symlink, (Path target, Path path), (target, path), log(gap, "makes a symbolic link"))
LOG_AFTER(int, symlinkat, (Path target, int folder, Path path), (target, folder, path),
          log(gap, "makes a symbolic link"))

} // namespace kbuild::tracer
