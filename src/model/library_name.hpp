// A Library's name, with the versions that will do.
#pragma once

#include <kbuild/error.hpp>

namespace kbuild {

/// Such as "cuda >= 12.4, < 14".
struct LibraryName {
    struct Bound {
        std::string relation;
        std::string version;
    };
    std::string name;
    std::vector<Bound> bounds;

    static LibraryName parse(const std::string& text, const Location& where);
    [[nodiscard]] bool admits(const std::string& version) const;
    [[nodiscard]] std::string constraint() const;
};

} // namespace kbuild
