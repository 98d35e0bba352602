// How an Observer records values and files, and puts its evidence together. See also observer_folders.cpp.
#include "cache/evidence.hpp"

#include <kbuild/error.hpp>

namespace kbuild {
namespace {

using Expect = FileFact::Expect;

/// Joins runs of sorted names, each of which ends in a NUL, into one such run.
std::string merged(const std::set<std::string>& runs) {
    if (runs.size() == 1) {
        return *runs.begin();
    }
    std::vector<std::string_view> names;
    for (std::string_view run : runs) {
        while (!run.empty()) {
            names.push_back(run.substr(0, run.find('\0') + 1));
            run.remove_prefix(names.back().size());
        }
    }
    std::ranges::sort(names);
    names.erase(std::unique(names.begin(), names.end()), names.end());
    std::string all;
    for (const std::string_view name : names) {
        all += name;
    }
    return all;
}

Expect file_or_not(const Stamp& stamp) { return stamp.is_file() ? Expect::file : Expect::no_file; }

/// A file that must be there shows that its folders are. The facts are sorted by path.
void drop_implied_folders(std::vector<FileFact>& facts) {
    std::vector<FileFact> kept;
    for (auto fact = facts.begin(); fact != facts.end(); ++fact) {
        if (fact->expect == Expect::folder) {
            const std::string inside = fact->path + "/";
            const auto next = std::ranges::lower_bound(fact, facts.end(), inside, {}, &FileFact::path);
            if (next != facts.end() && next->path.starts_with(inside)) {
                continue;
            }
        }
        kept.push_back(std::move(*fact));
    }
    facts = std::move(kept);
}

} // namespace

std::string Observer::value(const Fact& fact) {
    std::string text = world_.value(fact);
    rest_.values.emplace(fact, digest_of(text));
    return text;
}

FileFact Observer::file(const std::string& path) {
    const Time moment = now();
    return file(path, stamp_of(world_.locate(path)), moment, false);
}

FileFact Observer::file(const std::string& path, const Stamp& stamp, Time moment, bool to_run) {
    const std::string located = world_.locate(path);
    FileFact fact{.path = path, .expect = Expect::content, .stamp = stamp};
    if (!fact.stamp.is_file()) {
        is_file(path);
        return {path};
    }
    fact.settled = fact.stamp.settled_by(moment);
    if (to_run) {
        fact.runnable = can_execute(located);
    }
    try {
        fact.digest = world_.digest(located, fact.stamp);
    } catch (const Error& unreadable) {
        unrepeatable(unreadable.message());
    }
    add(fact);
    return fact;
}

Digest Observer::digest_seen(const std::string& path) const {
    const auto found = files_.find(path);
    if (found == files_.end()) {
        return {};
    }
    return found->second.digest;
}

std::optional<std::string> Observer::text(const std::string& path) {
    const FileFact fact = file(path);
    if (!fact.stamp.exists()) {
        return std::nullopt;
    }
    std::optional<std::string> bytes = try_read(world_.locate(path));
    if (bytes && digest_of(*bytes) != fact.digest) {
        disturbed(path);
    }
    return bytes;
}

bool Observer::is_file(const std::string& path) {
    const Stamp stamp = stamp_of(world_.locate(path));
    if (stamp.exists()) {
        add({path, file_or_not(stamp)});
    } else {
        missing(path);
    }
    return stamp.is_file();
}

bool Observer::is_folder(const std::string& path) {
    const Stamp stamp = stamp_of(world_.locate(path));
    type_of(path, stamp);
    return stamp.is_folder();
}

void Observer::type_of(const std::string& path, const Stamp& stamp) {
    if (stamp.is_folder()) {
        add({path, Expect::folder});
    } else if (stamp.exists()) {
        add({path, file_or_not(stamp)});
    } else {
        missing(path);
    }
}

void Observer::add(const FileFact& fact) {
    const auto [slot, added] = files_.try_emplace(fact.path, fact);
    FileFact& known = slot->second;
    if (added) {
        return;
    }
    const auto is_a_file = [](const FileFact& one) {
        return one.expect == Expect::content || one.expect == Expect::file;
    };
    const bool both_read = known.expect == Expect::content && fact.expect == Expect::content;
    if (is_a_file(known) != is_a_file(fact) || (both_read && known.digest != fact.digest)) {
        disturbed(fact.path);
        return;
    }
    const std::optional<bool> runnable = known.runnable ? known.runnable : fact.runnable;
    // Of two facts that agree, the one that says more is kept.
    if (fact.expect == Expect::folder || (fact.expect == Expect::content && !known.settled)) {
        known = fact;
    }
    known.runnable = runnable;
}

void Observer::absorb(const Evidence& evidence) {
    for (const auto& [fact, value] : evidence.values) {
        if (rest_.values.try_emplace(fact, value).first->second != value) {
            disturbed(describe(fact));
        }
    }
    for (const FileFact& fact : evidence.files) {
        add(fact);
    }
    for (const FolderFact& fact : evidence.folders) {
        Folder& known = folders_.try_emplace(fact.path, Folder{fact.stamp, fact.settled}).first->second;
        known.settled = known.settled && fact.settled && known.stamp == fact.stamp;
        known.absent.insert(fact.absent);
        for (const auto& [question, answer] : fact.answers) {
            if (known.answers.try_emplace(question, answer).first->second != answer) {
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
    const auto inside = [&](const auto& seen) {
        const std::string& path = seen.first;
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
        FolderFact fact{.path = path,
                        .settled = known.settled,
                        .stamp = known.stamp,
                        .absent = merged(known.absent),
                        .answers = known.answers};
        if (!fact.absent.empty() || !fact.answers.empty()) {
            result.folders.push_back(std::move(fact));
        }
    }
    std::ranges::sort(result.files, {}, &FileFact::path);
    drop_implied_folders(result.files);
    std::ranges::sort(result.folders, {}, &FolderFact::path);
    return result;
}

} // namespace kbuild
