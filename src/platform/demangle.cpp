#include "platform/dynamic_library.hpp"

#include <cstdlib>

#include <cxxabi.h>

namespace kbuild {

std::string demangle(const std::string& symbol) {
    // The demangler would read a plain name such as "f" as the type float.
    if (!symbol.starts_with("_Z")) {
        return symbol;
    }
    const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                      std::free);
    if (!name) {
        return symbol;
    }
    return name.get();
}

} // namespace kbuild
