#include "toolchains/flags/cpu.hpp"

namespace kbuild {

std::string gnu_cpu_flag(const Target& target) {
    const bool names_arm_core = target.arch == "aarch64" && !target.cpu.starts_with("armv");
    if (names_arm_core) {
        return "-mcpu=" + target.cpu;
    }
    return "-march=" + target.cpu;
}

} // namespace kbuild
