#include "platform/dynamic_library.hpp"

#include "platform/fork_gate.hpp"

#include <cfenv>

#include <dlfcn.h>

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

} // namespace kbuild
