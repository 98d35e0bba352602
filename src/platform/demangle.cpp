#include "platform/dynamic_library.hpp"

#include <cstdlib>

#include <cxxabi.h>

namespace kbuild {

std::string demangle(const std::string& symbol) {
    const std::unique_ptr<char, void (*)(void*)> name(
        symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr) : nullptr, std::free);
    return name ? name.get() : symbol;
}

} // namespace kbuild
