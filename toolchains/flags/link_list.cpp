#include "toolchains/flags/link_list.hpp"

#include "toolchains/formats/output.hpp"

namespace kbuild {
namespace {

/// `saved` is the stack that --push-state keeps.
void apply(LinkSwitch change, LinkMode& mode, std::vector<LinkMode>& saved) {
    switch (change) {
    case LinkSwitch::whole_archive:
    case LinkSwitch::no_whole_archive:
        mode.whole_archive = change == LinkSwitch::whole_archive;
        break;
    case LinkSwitch::archives_only:
    case LinkSwitch::shared_too:
        mode.archives_only = change == LinkSwitch::archives_only;
        break;
    case LinkSwitch::as_needed:
    case LinkSwitch::no_as_needed:
        mode.as_needed = change == LinkSwitch::as_needed;
        break;
    case LinkSwitch::start_group:
    case LinkSwitch::end_group:
        mode.in_group = change == LinkSwitch::start_group;
        break;
    case LinkSwitch::push_state:
        saved.push_back(mode);
        break;
    case LinkSwitch::pop_state:
        if (!saved.empty()) {
            saved.back().in_group = mode.in_group;
            mode = saved.back();
            saved.pop_back();
        }
        break;
    }
}

} // namespace

LinkItem link_item(const Option& option) {
    const Strings words = unwrapped(option);
    LinkItem item{.option = option};
    if (const std::optional<std::string> name = operand_of(words, "-l")) {
        item.library = *name;
    } else if (words.size() == 1 && is_library_file(words.front())) {
        // A slash tells a file from a name that the linker searches for.
        item.library = words.front();
        if (name_of(item.library) == item.library) {
            item.library.insert(0, "./");
        }
    }
    return item;
}

LinkItem library_item(const std::string& library) {
    LinkItem item{.option = {"-l" + library}, .library = library, .in_libs = true};
    if (library.starts_with(':')) {
        return item;
    }
    if (name_of(library) != library) {
        item.option = {library};
    } else if (library.starts_with("lib") && is_library_file(library)) {
        item.option = {"-l:" + library};
    }
    return item;
}

void follow_switches(std::vector<LinkItem>& items) {
    LinkMode mode;
    std::vector<LinkMode> saved;
    for (LinkItem& item : items) {
        if (const std::optional<LinkSwitch> change = link_switch(item.option)) {
            apply(*change, mode, saved);
        }
        item.mode = mode;
    }
}

std::vector<LinkItem> link_list(const Usage& usage) {
    const Strings flags = raw_flags(usage.link_flags, "gnu");
    std::vector<LinkItem> items;
    auto next = flags.begin();
    const auto add_flags_up_to = [&](std::size_t count) {
        const auto end = std::max(next, flags.begin() + static_cast<std::ptrdiff_t>(std::min(count, flags.size())));
        std::ranges::transform(split_options({next, end}), std::back_inserter(items), link_item);
        next = end;
    };
    for (std::size_t index = 0; index < usage.libs.size(); ++index) {
        if (index < usage.link_flags_before.size()) {
            add_flags_up_to(usage.link_flags_before[index]);
        }
        items.push_back(library_item(usage.libs[index]));
    }
    add_flags_up_to(flags.size());
    follow_switches(items);
    return items;
}

void set_link_list(Usage& usage, const std::vector<LinkItem>& items) {
    Strings flags;
    usage.libs.clear();
    usage.link_flags_before.clear();
    for (const LinkItem& item : items) {
        if (item.in_libs) {
            usage.libs.push_back(item.library);
            usage.link_flags_before.push_back(flags.size());
        } else {
            append(flags, item.option);
        }
    }
    usage.link_flags.erase("gnu");
    if (!flags.empty()) {
        usage.link_flags["gnu"] = std::move(flags);
    }
}

} // namespace kbuild
