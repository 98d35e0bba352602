// What an exported profile says, before it is put into one build system's words.
#pragma once

#include "platform/host.hpp"

#include <kbuild/compiler.hpp>

namespace kbuild {

struct ExportedLanguage {
    std::string dialect{};
    Strings command{};
    Strings flags{};
    Strings link_flags{};
    std::string cmake_name{};
    std::string meson_name{};
};

struct ExportedProfile {
    std::map<Language, ExportedLanguage> languages{};
    Target target{};
    std::optional<Tool> gpu_compiler{};
    Strings roots{};
    std::map<std::string, LibraryFlags> libraries{};

    [[nodiscard]] bool crosses() const { return target.os != host::os() || target.arch != host::arch(); }
};

std::string cmake_file(const ExportedProfile& profile);
std::string meson_file(const ExportedProfile& profile);

} // namespace kbuild
