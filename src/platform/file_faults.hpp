// What files.cpp and each system's half of it share.
#pragma once

#include <string>

namespace kbuild {

struct SystemFault {
    std::string text;
    bool disk_is_full = false;
};
/// Of the calling thread's last call to the system.
SystemFault last_fault();

/// Throws "cannot ACTION PATH", with the reason.
[[noreturn]] void fail_to(const std::string& action, const std::string& path, const SystemFault& fault = last_fault());

/// Fills the bytes from the system's generator.
bool fill_with_entropy(void* bytes, std::size_t count);

} // namespace kbuild
