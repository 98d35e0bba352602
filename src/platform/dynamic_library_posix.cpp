#include "platform/dynamic_library.hpp"

#include "platform/files.hpp"
#include "platform/fork_gate.hpp"
#include "platform/loaded_image.hpp"

#include <cfenv>

#include <dlfcn.h>
#ifdef __linux__
#include <sys/auxv.h>
#endif

namespace kbuild {

DynamicLibrary::DynamicLibrary(const std::string& path, Scope scope) {
    const ForkGate gate;
    // A library linked with fast math turns on flush-to-zero as it loads.
    std::fenv_t state{};
    std::fegetenv(&state);
    int visibility = RTLD_LOCAL;
    if (scope == Scope::global) {
        visibility = RTLD_GLOBAL;
    }
    handle_.reset(dlopen(path.c_str(), RTLD_NOW | visibility));
    std::fesetenv(&state);
    if (handle_) {
        return;
    }
    if (const char* text = dlerror()) {
        error_ = text;
    }
}

void* DynamicLibrary::symbol(const std::string& name) const {
    if (!handle_) {
        return nullptr;
    }
    return dlsym(handle_.get(), name.c_str());
}

void DynamicLibrary::Close::operator()(void* handle) const {
    const ForkGate gate;
    dlclose(handle);
}

void* global_symbol(const std::string& name) { return dlsym(RTLD_DEFAULT, name.c_str()); }

std::string library_of(const void* address) {
    Dl_info info{};
    if (dladdr(address, &info) == 0 || info.dli_fname == nullptr) {
        return "";
    }
    return info.dli_fname;
}

std::string loaded_file_of(const void* address) {
#ifdef __linux__
    Dl_info program{};
    Dl_info holder{};
    const auto* entry_point = reinterpret_cast<void*>(getauxval(AT_ENTRY)); // NOLINT(performance-no-int-to-ptr)
    const bool are_known = dladdr(entry_point, &program) != 0 && dladdr(address, &holder) != 0;
    // A program that was run through the loader has no interpreter's address, and /proc/self/exe is the loader.
    if (are_known && program.dli_fbase == holder.dli_fbase && getauxval(AT_BASE) != 0) {
        return "/proc/self/exe";
    }
#endif
    std::string file = library_of(address);
    if (!stamp_of(file).is_file() || holds_replaced_image(file)) {
        return "";
    }
    return file;
}

} // namespace kbuild
