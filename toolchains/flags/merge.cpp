// Joining two lists of flags. Two Libraries often need a third, and some of its flags fail if they are given twice:
// a whole archive, a version script, a forced include. So a repeat is dropped wherever that changes nothing else.
#include "toolchains/flags/link_list.hpp"
#include "toolchains/formats/output.hpp"
#include "toolchains/toolchains.hpp"

#include <unordered_set>

namespace kbuild {
namespace {

/// Which of two equal options has an effect.
enum class Counts { first, last, both };

struct Identity {
    std::string text;
    Counts counts = Counts::last;
};

/// Joins the lists. Repeats within either one are their author's, and stay.
template <class Item, class Identify>
std::vector<Item> join_lists(const std::vector<Item>& items, std::size_t first_count, Identify identify) {
    std::vector<Identity> identities;
    std::unordered_set<std::string> in_first;
    std::unordered_set<std::string> in_second;
    for (const Item& item : items) {
        auto& seen = identities.size() < first_count ? in_first : in_second;
        identities.push_back(identify(item));
        seen.insert(identities.back().text);
    }
    std::vector<Item> joined;
    for (std::size_t index = 0; index < items.size(); ++index) {
        const auto& [text, counts] = identities[index];
        const bool overruled = index < first_count && counts == Counts::last && in_second.contains(text);
        const bool redundant = index >= first_count && counts == Counts::first && in_first.contains(text);
        if (!overruled && !redundant) {
            joined.push_back(items[index]);
        }
    }
    return joined;
}

/// Gives the start of the option as the program that reads it sees it: "-rpath /x" for "-Wl,-rpath,/x".
std::string unwrapped_name(const Option& option) {
    if (is_for_linker(option)) {
        return join(linker_words(option), " ");
    }
    return option.front();
}

Identity identify_option(const Option& option) {
    const std::string name = unwrapped_name(option);
    Identity identity{join(option, "\n")};
    // These add to a list that is read from its start.
    for (const char* start : {"-I", "-i", "--include", "-L", "-B", "-F", "-R", "-rpath", "--rpath"}) {
        if (name.starts_with(start)) {
            identity.counts = Counts::first;
        }
    }
    return identity;
}

Identity identify_link_item(const LinkItem& item) {
    if (link_switch(item.option) || (item.mode.in_group && !item.mode.whole_archive)) {
        return {"", Counts::both};
    }
    if (item.library.empty()) {
        return identify_option(item.option);
    }
    if (item.mode.whole_archive) {
        return {"whole\n" + item.library, Counts::first};
    }
    // A library must follow all that need it, so its last place is the one that counts.
    return {std::to_string(int(item.mode.archives_only)) + std::to_string(int(item.mode.as_needed)) + item.library};
}

void merge_link_lists(Usage& usage, const Usage& more) {
    const std::vector<LinkItem> added = link_list(more);
    if (added.empty()) {
        return;
    }
    std::vector<LinkItem> items = link_list(usage);
    const std::size_t first_count = items.size();
    items.insert(items.end(), added.begin(), added.end());
    follow_switches(items);
    set_link_list(usage, join_lists(items, first_count, identify_link_item));
}

void merge_gnu_options(Strings& words, const Strings& more) {
    std::vector<Option> options = split_options(words);
    const std::size_t first_count = options.size();
    std::ranges::move(split_options(more), std::back_inserter(options));
    words = words_of(join_lists(options, first_count, identify_option));
}

/// For a dialect whose operands are not known, a run is dropped only if the list ends with it already.
void merge_words(Strings& words, const Strings& more) {
    if (more.size() > words.size() || !std::equal(more.rbegin(), more.rend(), words.rbegin())) {
        append(words, more);
    }
}

} // namespace

void merge_flags(Usage& usage, const Usage& more) {
    merge_link_lists(usage, more);
    for (const auto& [dialect, words] : more.link_flags) {
        if (dialect != "gnu" && !words.empty()) {
            merge_words(usage.link_flags[dialect], words);
        }
    }
    for (const auto& [dialect, words] : more.flags) {
        if (words.empty()) {
            continue;
        }
        if (dialect == "gnu") {
            merge_gnu_options(usage.flags[dialect], words);
        } else {
            merge_words(usage.flags[dialect], words);
        }
    }
}

} // namespace kbuild
