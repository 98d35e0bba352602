#include "cache/evidence.hpp"

#include <kbuild/error.hpp>

namespace kbuild {

using Expect = FileFact::Expect;

Digest Evidence::identity() const {
    Key key("evidence");
    for (const auto& [name, value] : values) {
        key.add(name).add(value);
    }
    for (const FileFact& fact : files) {
        key.add(fact.path).add(std::to_string(static_cast<int>(fact.expect))).add(fact.digest);
    }
    for (const FolderFact& fact : folders) {
        key.add(fact.path).add(fact.absent);
        for (const auto& [pattern, names] : fact.listings) {
            key.add(pattern).add(names);
        }
    }
    return key.digest();
}

void Evidence::forget_stamps() {
    const auto forget = [](auto& fact) {
        fact.settled = false;
        fact.stamp = {};
    };
    std::ranges::for_each(files, forget);
    std::ranges::for_each(folders, forget);
}

std::string Observer::value(const std::string& name) {
    std::string text = scene_.value(name);
    rest_.values.emplace(name, digest_of(text));
    return text;
}

FileFact Observer::file(const std::string& path) {
    const Time moment = now();
    const std::string located = scene_.locate(path);
    FileFact fact{path, Expect::content, false, stamp_of(located)};
    if (!fact.stamp.is_file()) {
        is_file(path);
        return {path};
    }
    fact.settled = fact.stamp.settled_by(moment);
    try {
        fact.digest = scene_.digest(located, fact.stamp);
    } catch (const Error& unreadable) {
        unrepeatable(unreadable.message());
    }
    add(fact);
    return fact;
}

std::optional<std::string> Observer::text(const std::string& path) {
    const FileFact fact = file(path);
    std::optional<std::string> bytes = fact.stamp.exists() ? try_read(scene_.locate(path)) : std::nullopt;
    if (bytes && digest_of(*bytes) != fact.digest) {
        disturbed(path);
    }
    return bytes;
}

bool Observer::is_file(const std::string& path) {
    const Stamp stamp = stamp_of(scene_.locate(path));
    if (stamp.exists()) {
        add({path, stamp.is_file() ? Expect::file : Expect::no_file});
    } else {
        missing(path);
    }
    return stamp.is_file();
}

bool Observer::is_folder(const std::string& path) {
    const Stamp stamp = stamp_of(scene_.locate(path));
    if (stamp.is_folder()) {
        add({path, Expect::folder});
    } else {
        is_file(path);
    }
    return stamp.is_folder();
}

std::pair<const std::string, Observer::Folder>& Observer::folder(const std::string& path) {
    auto found = folders_.find(path);
    if (found == folders_.end()) {
        const Time moment = now();
        const Stamp stamp = stamp_of(scene_.locate(path));
        found = folders_.emplace(path, Folder{stamp, stamp.settled_by(moment)}).first;
    }
    return *found;
}

Stamp Observer::missing(const std::string& path) {
    std::string first_missing = path;
    std::string parent = parent_of(path);
    while (!folder(parent).second.stamp.is_folder() && parent_of(parent) != parent) {
        first_missing = std::exchange(parent, parent_of(parent));
    }
    Folder& nearest = folder(parent).second;
    // The folder's stamp was taken first, so it vouches for this look. It cannot vouch for a dangling link.
    if (own_stamp_of(scene_.locate(first_missing)).exists()) {
        nearest.settled = false;
    }
    const std::size_t start = parent.empty() ? 0 : parent.size() + (parent.ends_with('/') ? 0 : 1);
    nearest.absent.insert(path.substr(start) + '\0');
    return nearest.stamp;
}

Strings Observer::list(const std::string& path, const std::string& pattern) {
    Folder& known = folder(path).second;
    Strings names = list_folder(scene_.locate(path));
    std::erase_if(names, [&](const std::string& name) { return !matches_pattern(pattern, name); });
    std::ranges::stable_sort(names,
                             [](const auto& left, const auto& right) { return compare_versions(left, right) > 0; });
    known.listings[pattern] = join(names, "/");
    return names;
}

Strings Observer::glob(const std::string& pattern) {
    const std::size_t wild = std::min(pattern.find('*'), pattern.find("[0-9]"));
    if (wild == std::string::npos) {
        return is_folder(pattern) || is_file(pattern) ? Strings{pattern} : Strings{};
    }
    const std::size_t end = std::min(pattern.find('/', wild), pattern.size());
    const std::string_view head = std::string_view(pattern).substr(0, end);
    Strings paths;
    for (const std::string& name : list(parent_of(head), name_of(head))) {
        append(paths, glob(path_in(parent_of(head), name) + pattern.substr(end)));
    }
    return paths;
}

void Observer::add(const FileFact& fact) {
    const auto [entry, added] = files_.try_emplace(fact.path, fact);
    FileFact& known = entry->second;
    if (added) {
        return;
    }
    const auto is_a_file = [](const FileFact& one) {
        return one.expect == Expect::content || one.expect == Expect::file;
    };
    const bool both_read = known.expect == Expect::content && fact.expect == Expect::content;
    if (is_a_file(known) != is_a_file(fact) || (both_read && known.digest != fact.digest)) {
        disturbed(fact.path);
    } else if (fact.expect == Expect::folder || (fact.expect == Expect::content && !known.settled)) {
        known = fact;
    }
}

void Observer::absorb(const Evidence& evidence) {
    for (const auto& [name, value] : evidence.values) {
        if (rest_.values.try_emplace(name, value).first->second != value) {
            disturbed(name);
        }
    }
    for (const FileFact& fact : evidence.files) {
        add(fact);
    }
    for (const FolderFact& fact : evidence.folders) {
        Folder& known = folders_.try_emplace(fact.path, Folder{fact.stamp, fact.settled}).first->second;
        known.settled = known.settled && fact.settled && known.stamp == fact.stamp;
        known.absent.insert(fact.absent);
        for (const auto& [pattern, names] : fact.listings) {
            if (known.listings.try_emplace(pattern, names).first->second != names) {
                disturbed(fact.path);
            }
        }
    }
    unrepeatable(evidence.unrepeatable);
    rest_.disturbed = rest_.disturbed || evidence.disturbed;
}

void Observer::unrepeatable(const std::string& why) {
    if (rest_.unrepeatable.empty()) {
        rest_.unrepeatable = why;
    }
}

void Observer::disturbed(const std::string& path) {
    unrepeatable(path + " changed during the build");
    rest_.disturbed = true;
}

void Observer::forget(const std::string& folder) {
    const auto inside = [&](const auto& entry) {
        const std::string& path = entry.first;
        return below(folder, path) && (!contains(path, "/../") || below(real_path(folder), real_path(path)));
    };
    std::erase_if(files_, inside);
    std::erase_if(folders_, inside);
}

Evidence Observer::evidence() const {
    Evidence result = rest_;
    for (const auto& [path, fact] : files_) {
        result.files.push_back(fact);
    }
    for (const auto& [path, known] : folders_) {
        std::set<std::string> names;
        for (const std::string& run : known.absent) {
            for (std::string& name : split(run, std::string_view("\0", 1))) {
                names.insert(std::move(name));
            }
        }
        FolderFact fact{path, known.settled, known.stamp, {}, known.listings};
        for (const std::string& name : names) {
            fact.absent.append(name).append(1, '\0');
        }
        if (!fact.absent.empty() || !fact.listings.empty()) {
            result.folders.push_back(std::move(fact));
        }
    }
    std::ranges::sort(result.files, {}, &FileFact::path);
    std::ranges::sort(result.folders, {}, &FolderFact::path);
    return result;
}

} // namespace kbuild
