// Finding the log, and writing to it.
#include "platform/tracer/tracer.hpp"

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>

#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

namespace kbuild::tracer {
namespace {

TraceHeader* header = nullptr;
bool has_begun = false;
bool may_have_moved = false;
bool is_starting = false;
std::uint32_t process = 0;
char real_program[PATH_MAX];

class KeepErrno {
public:
    KeepErrno() = default;
    KeepErrno(const KeepErrno&) = delete;
    KeepErrno& operator=(const KeepErrno&) = delete;
    ~KeepErrno() { errno = code_; }

private:
    int code_ = errno;
};

/// The text is `folder`, a slash and `name`, or `name` alone if there is no folder.
void append(TraceEvent event, const char* folder, const char* name) {
    const std::size_t folder_length = std::strlen(folder);
    std::size_t name_start = 0;
    if (folder_length > 0) {
        name_start = folder_length + 1;
    }
    const std::size_t length = name_start + std::strlen(name);
    const std::uint64_t at = __atomic_fetch_add(&header->used, trace_entry_size(length), __ATOMIC_RELAXED);
    if (at + trace_entry_size(length) > header->size) {
        return;
    }
    if (event == TraceEvent::started) {
        process = static_cast<std::uint32_t>(at);
    }
    auto* entry = reinterpret_cast<TraceEntryHeader*>(reinterpret_cast<char*>(header) + at);
    char* text = reinterpret_cast<char*>(entry + 1);
    std::memcpy(text, folder, folder_length); // NOLINT(bugprone-not-null-terminated-result): it has a length
    std::memset(text + folder_length, '/', name_start - folder_length);
    std::memcpy(text + name_start, name, length - name_start);
    entry->process = process;
    entry->length = static_cast<std::uint32_t>(length);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    entry->event = event;
}

/// Calls the real function, so that the tracer's own looks stay out of the log.
bool read_link(const char* path, char (&target)[PATH_MAX]) {
    static void* found = nullptr;
    const ssize_t length = hidden_function<decltype(readlink)>(found, "readlink")(path, target, PATH_MAX - 1);
    if (length <= 0) {
        target[0] = '\0';
        return false;
    }
    target[length] = '\0';
    return true;
}

bool find_folder(int folder, char (&path)[PATH_MAX]) {
    if (folder == AT_FDCWD) {
        return getcwd(path, PATH_MAX) != nullptr;
    }
    char link[32];
    std::snprintf(link, sizeof link, "/proc/self/fd/%d", folder);
    return read_link(link, path);
}

TraceHeader* open_log(const char* address) {
    if (address == nullptr || std::strlen(address) <= TraceHeader::token_size) {
        return nullptr;
    }
    const int file = open(address + TraceHeader::token_size, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0) {
        return nullptr;
    }
    TraceHeader start{};
    void* memory = MAP_FAILED;
    if (pread(file, &start, sizeof start, 0) == sizeof start &&
        std::memcmp(start.token, address, TraceHeader::token_size) == 0) {
        memory = mmap(nullptr, start.size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    }
    close(file);
    if (memory == MAP_FAILED) {
        return nullptr;
    }
    return static_cast<TraceHeader*>(memory);
}

/// The C library passes these to every constructor.
__attribute__((constructor)) void log_start(int count, char** words) {
    if (!begin()) {
        return;
    }
    const KeepErrno keep;
    for (int index = 0; index < count; ++index) {
        log(TraceEvent::argument, words[index]);
    }
    log_libraries();
}

} // namespace

char* variable_value(const char* name) {
    const std::size_t length = std::strlen(name);
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        if (length > 0 && std::strncmp(*entry, name, length) == 0 && (*entry)[length] == '=') {
            return *entry + length + 1;
        }
    }
    return nullptr;
}

const char* program_path() {
    return reinterpret_cast<const char*>(getauxval(AT_EXECFN)); // NOLINT(performance-no-int-to-ptr)
}

const char* executable_path() { return real_program; }

// Other libraries' constructors run before this one's, and an allocator may run before there is an environment.
bool begin() {
    if (has_begun || environ == nullptr) {
        return header != nullptr;
    }
    has_begun = true;
    const KeepErrno keep;
    header = open_log(variable_value(trace_variable));
    if (header == nullptr) {
        return false;
    }
    char path[PATH_MAX];
    may_have_moved = !find_folder(AT_FDCWD, path) || std::strcmp(path, header->folder) != 0;
    log_path(TraceEvent::started, program_path());
    read_link("/proc/self/exe", real_program);
    log(TraceEvent::executable, real_program);
    return true;
}

void log(TraceEvent event, const char* text) {
    const bool may_be_gap = event == TraceEvent::gap || event == TraceEvent::exec || event == TraceEvent::exec_failed;
    if (may_be_gap && __atomic_load_n(&is_starting, __ATOMIC_RELAXED)) {
        return;
    }
    if (begin() && text != nullptr) {
        append(event, "", text);
    }
}

void log_network_use() {
    if (begin()) {
        append(TraceEvent::gap, "", "talks to another process");
    }
}

void log_path(TraceEvent event, const char* path, int folder) {
    if (!begin() || path == nullptr || path[0] == '\0') {
        return;
    }
    if (path[0] == '/' || (folder == AT_FDCWD && !may_have_moved)) {
        append(event, "", path);
        return;
    }
    const KeepErrno keep;
    char start[PATH_MAX];
    if (!find_folder(folder, start)) {
        append(TraceEvent::gap, "", "works in a folder that has no name");
        return;
    }
    if (std::strcmp(start, header->folder) == 0) {
        append(event, "", path);
    } else {
        append(event, start, path);
    }
}

void log_lookup(bool succeeded, TraceEvent event, const char* path, int folder) {
    if (succeeded) {
        log_path(event, path, folder);
    } else if (errno == ENOENT) {
        log_path(TraceEvent::missing, path, folder);
    } else if (errno == EACCES || errno == EPERM) {
        log_path(TraceEvent::denied, path, folder);
    } else if (errno != EFAULT && errno != EBADF) {
        log_path(TraceEvent::tested, path, folder);
    }
}

void note_change_of_folder() { may_have_moved = true; }

extern "C" __attribute__((visibility("default"))) void kbuild_trace_driver_start(bool has_started) {
    __atomic_store_n(&is_starting, !has_started, __ATOMIC_RELAXED);
}

} // namespace kbuild::tracer
