// The loader opens files out of the tracer's sight, so the tracer asks it what it has mapped.
#include "platform/tracer/tracer.hpp"

#include <climits>
#include <cstdio>
#include <cstring>
#include <initializer_list>

#include <link.h>
#include <unistd.h>

namespace kbuild::tracer {
namespace {

using enum TraceEvent;

bool has_logged = false;
/// The process that has opened a library since the last log. Its forks must not take the loader's lock.
pid_t opener = 0;

/// Go's runtime calls the kernel without the C library.
bool is_written_in_go(const dl_phdr_info& object) {
    for (int index = 0; index < object.dlpi_phnum; ++index) {
        const ElfW(Phdr)& segment = object.dlpi_phdr[index];
        if (segment.p_type != PT_NOTE) {
            continue;
        }
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        const auto* notes = reinterpret_cast<const void*>(object.dlpi_addr + segment.p_vaddr);
        if (memmem(notes, segment.p_memsz, "\4\0\0\0Go\0\0", 8) != nullptr) {
            return true;
        }
    }
    return false;
}

/// Logs each folder in a list like that of PATH. `origin` is the file that $ORIGIN speaks of.
void log_folders(const char* list, const char* origin) {
    for (const char* entry = list; entry != nullptr;) {
        const char* end = entry + std::strcspn(entry, ":");
        int origin_length = 0;
        for (const char* word : {"$ORIGIN", "${ORIGIN}"}) {
            if (std::strncmp(entry, word, std::strlen(word)) == 0 && std::strchr(origin, '/') != nullptr) {
                entry += std::strlen(word);
                origin_length = static_cast<int>(std::strrchr(origin, '/') - origin);
            }
        }
        char folder[PATH_MAX];
        std::snprintf(folder, sizeof folder, "%.*s%.*s", origin_length, origin, static_cast<int>(end - entry), entry);
        if (folder[0] == '\0') {
            log_path(library_folder, ".");
        } else {
            log_path(library_folder, folder);
        }
        if (*end == '\0') {
            return;
        }
        entry = end + 1;
    }
}

/// Gives null if the object has none.
const char* run_path_of(const link_map& object) {
    const ElfW(Dyn)* run_path = nullptr;
    ElfW(Addr) strings = 0;
    for (const ElfW(Dyn)* entry = object.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == DT_RPATH || entry->d_tag == DT_RUNPATH) {
            run_path = entry;
        } else if (entry->d_tag == DT_STRTAB) {
            // The loader relocates this address only where the table of entries is writable.
            strings = entry->d_un.d_ptr;
            if (strings < object.l_addr) {
                strings += object.l_addr;
            }
        }
    }
    if (run_path == nullptr) {
        return nullptr;
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<const char*>(strings + run_path->d_un.d_val);
}

int log_object(dl_phdr_info* object, size_t /*size*/, void* /*data*/) {
    // The program itself has no name here, and the kernel's own library has no folder.
    if (std::strchr(object->dlpi_name, '/') != nullptr) {
        log_path(library, object->dlpi_name);
    }
    if (is_written_in_go(*object)) {
        log(gap, "makes its own system calls");
    }
    return 0;
}

/// This is apart from `dlopen`'s stand-in so that nothing keeps that from ending in a jump.
__attribute__((noinline)) void log_request(const char* name) {
    opener = getpid();
    if (name != nullptr && std::strchr(name, '/') != nullptr) {
        log_lookup(access(name, F_OK) == 0, read, name);
    } else {
        log(library_sought, name);
    }
}

__attribute__((destructor)) void log_end() { log_libraries(); }

} // namespace

void log_libraries() {
    if (!begin() || (has_logged && (opener == 0 || opener != getpid()))) {
        return;
    }
    has_logged = true;
    opener = 0;
    dl_iterate_phdr(log_object, nullptr);
    if (const char* folders = variable_value("LD_LIBRARY_PATH"); folders != nullptr && folders[0] != '\0') {
        log_folders(folders, executable_path());
    }
    for (const link_map* object = _r_debug.r_map; object != nullptr; object = object->l_next) {
        const char* run_path = run_path_of(*object);
        if (run_path == nullptr) {
            continue;
        }
        const bool is_program = object == _r_debug.r_map;
        if (is_program) {
            log_folders(run_path, executable_path());
            log_path(resolved, program_path());
        } else {
            log_folders(run_path, object->l_name);
        }
    }
}

// The loader searches the run path of whoever called it, which it knows by the return address. So the real function
// must be reached by a tail call, and the tracer is always optimised.
STAND_IN(void*, dlopen, (const char* name, int flags)) {
    log_request(name);
    return real_dlopen()(name, flags);
}

STAND_IN(int, dlclose, (void* handle)) {
    log_libraries();
    return real_dlclose()(handle);
}

// These end the process without running its destructors.
#define END(name)                                                                                                      \
    STAND_IN(void, name, (int status)) {                                                                               \
        log_libraries();                                                                                               \
        real_##name()(status);                                                                                         \
    }
END(_exit)
END(_Exit)
END(quick_exit)

} // namespace kbuild::tracer
