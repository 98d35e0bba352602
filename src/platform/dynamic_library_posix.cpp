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
    handle_.reset(dlopen(path.c_str(), RTLD_NOW | (scope == Scope::global ? RTLD_GLOBAL : RTLD_LOCAL)));
    std::fesetenv(&state);
    if (const char* text = handle_ ? nullptr : dlerror()) {
        error_ = text;
    }
}

void* DynamicLibrary::symbol(const std::string& name) const {
    return handle_ ? dlsym(handle_.get(), name.c_str()) : nullptr;
}

void DynamicLibrary::Close::operator()(void* handle) const {
    const ForkGate gate;
    dlclose(handle);
}

void* global_symbol(const std::string& name) { return dlsym(RTLD_DEFAULT, name.c_str()); }

std::string library_of(const void* address) {
    Dl_info info{};
    return dladdr(address, &info) != 0 && info.dli_fname != nullptr ? info.dli_fname : "";
}

} // namespace kbuild
