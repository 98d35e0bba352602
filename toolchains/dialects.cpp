// The answers to what src/ asks about dialects and drivers.
#include "support/text.hpp"
#include "toolchains/toolchains.hpp"

namespace kbuild {

std::vector<LinkedLibrary> linked_by_environment(const EnvironmentFlags& environment) {
    return linked_libraries({.link_flags = {{"gnu", environment.link_flags}}});
}

Usage sort_host_link_flags(const Usage& usage) {
    const auto found = usage.link_flags.find("gnu");
    if (found == usage.link_flags.end()) {
        return {};
    }
    return sort_flags(found->second, true);
}

void drop_host_link_flags(Usage& usage) { usage.link_flags.erase("gnu"); }

bool names_a_library(const std::string& flags) { return contains(" " + flags, " -l"); }

std::string default_dialect() { return "gnu"; }

bool needs_import_library(const Tool& tool) { return tool.compiler->traits().dialect == "msvc"; }

std::string driver_mode_of(const std::string& program_name) {
    // clang and clang-cl are two compilers, but g++ and g++-12 are one.
    if (contains(program_name, "-cl")) {
        return "cl";
    }
    return "";
}

} // namespace kbuild
