// A Usage's libraries and GNU link flags, as the one ordered list that the linker sees.
#pragma once

#include "toolchains/formats/gnu_options.hpp"

#include <kbuild/compiler.hpp>

namespace kbuild {

/// What the switches before an item ask of it.
struct LinkMode {
    bool whole_archive = false;
    bool archives_only = false;
    bool as_needed = false;
    bool in_group = false;
};

struct LinkItem {
    Option option{};
    /// The library that the item links, in the form of `Usage::libs`. Empty for any other option.
    std::string library{};
    bool in_libs = false; ///< It is one of `Usage::libs`, and not a raw flag.
    LinkMode mode{};
};

std::vector<LinkItem> link_list(const Usage& usage);
/// Replaces the libraries and the GNU link flags of `usage`.
void set_link_list(Usage& usage, const std::vector<LinkItem>& items);

/// The item for a raw option.
LinkItem link_item(const Option& option);
/// The item for one of `Usage::libs`.
LinkItem library_item(const std::string& library);
/// Fills in the mode of each item from the switches before it.
void follow_switches(std::vector<LinkItem>& items);

} // namespace kbuild
