// Asks vswhere for the cl.exe of every toolset of every Visual Studio.
#include "platform/host.hpp"
#include "platform/windows_text.hpp"
#include "toolchains/compiler_locator.hpp"

namespace kbuild::locator {

std::string records_pattern(const std::string& folder) { return folder + "/*/state.json"; }

Strings command(const std::string& program) {
    std::string component = "Microsoft.VisualStudio.Component.VC.Tools.";
    component += host::arch() == "aarch64" ? "ARM64" : "x86.x64";
    return {program, "-products", "*", "-prerelease", "-requires", component, "-property", "installationPath", "-utf8"};
}

std::string compilers_pattern(const std::string& installation) {
    const std::string folder = host::arch() == "aarch64" ? "Hostarm64/arm64" : "Hostx64/x64";
    return with_slashes(installation) + "/VC/Tools/MSVC/[0-9]*/bin/" + folder + "/cl.exe";
}

void sort_newest_first(Strings& compilers) {
    const auto toolset = [](const std::string& path) { return path.substr(path.rfind("/MSVC/")); };
    const auto is_newer = [](const std::string& left, const std::string& right) {
        return compare_versions(left, right) > 0;
    };
    std::ranges::stable_sort(compilers, is_newer, toolset);
}

} // namespace kbuild::locator
