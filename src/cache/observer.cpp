#include "cache/evidence.hpp"

#include <kbuild/error.hpp>

#include <filesystem>

namespace kbuild {
namespace {

using Expect = FileFact::Expect;

/// Whatever its version, the loader's index holds each library's path as a string that ends in a NUL.
Strings loader_entries(const std::string& index, const Strings& names) {
    const std::string bytes = try_read(index).value_or("");
    Strings paths;
    for (std::size_t slash = bytes.find("/lib"); slash != std::string::npos; slash = bytes.find("/lib", slash + 1)) {
        const std::string_view name = bytes.c_str() + slash + 1;
        if (std::ranges::binary_search(names, name)) {
            paths.emplace_back(bytes.c_str() + bytes.rfind('\0', slash) + 1);
        }
    }
    std::ranges::sort(paths);
    return paths;
}

std::string answer_to(const Question& question, const std::string& folder) {
    switch (question.topic) {
    case Question::Topic::matching_names: {
        Strings names = list_folder(folder);
        std::erase_if(names, [&](const std::string& name) { return !matches_pattern(question.subject, name); });
        return join(names, "/");
    }
    case Question::Topic::all_names:
        return join(list_folder(folder), "/");
    case Question::Topic::link_target: {
        std::error_code no_link;
        return std::filesystem::read_symlink(path_in(folder, question.subject), no_link).string();
    }
    case Question::Topic::loader_entries:
        return join(loader_entries(folder, split(question.subject, "/")), "\n");
    }
    return "";
}

std::string with_slash(const std::string& folder) {
    return folder.empty() || folder.ends_with('/') ? folder : folder + "/";
}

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

Digest Evidence::identity() const {
    Key key("evidence");
    for (const auto& [fact, value] : values) {
        key.add(std::to_string(static_cast<int>(fact.topic))).add(fact.subject).add(value);
    }
    for (const FileFact& fact : files) {
        key.add(fact.path).add(std::to_string(static_cast<int>(fact.expect))).add(fact.digest);
    }
    for (const FolderFact& fact : folders) {
        key.add(fact.path).add(fact.absent);
        for (const auto& [question, answer] : fact.answers) {
            key.add(question.subject).add(answer);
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

Evidence observe(const World& world, const std::function<void(Observer&)>& work) {
    constexpr int most_attempts = 3;
    for (int attempt = 1;; ++attempt) {
        Observer observer(world);
        work(observer);
        Evidence evidence = observer.evidence();
        if (!evidence.disturbed || attempt == most_attempts) {
            evidence.disturbed = false;
            return evidence;
        }
        if (world.stamps) {
            const std::lock_guard guard(world.stamps->mutex);
            world.stamps->by_path.clear();
        }
    }
}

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
    FileFact fact{path, Expect::content, false, stamp};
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
    return found == files_.end() ? Digest{} : found->second.digest;
}

std::optional<std::string> Observer::text(const std::string& path) {
    const FileFact fact = file(path);
    std::optional<std::string> bytes = fact.stamp.exists() ? try_read(world_.locate(path)) : std::nullopt;
    if (bytes && digest_of(*bytes) != fact.digest) {
        disturbed(path);
    }
    return bytes;
}

bool Observer::is_file(const std::string& path) {
    const Stamp stamp = stamp_of(world_.locate(path));
    if (stamp.exists()) {
        add({path, stamp.is_file() ? Expect::file : Expect::no_file});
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
        add({path, stamp.is_file() ? Expect::file : Expect::no_file});
    } else {
        missing(path);
    }
}

std::pair<const std::string, Observer::Folder>& Observer::folder(const std::string& path) {
    auto found = folders_.find(path);
    if (found == folders_.end()) {
        const Time moment = now();
        const Stamp stamp = stamp_of(world_.locate(path));
        found = folders_.emplace(path, Folder{stamp, stamp.settled_by(moment)}).first;
    }
    return *found;
}

void Observer::missing(const std::string& path) {
    const std::string name = name_of(path);
    if (name.empty() && parent_of(path) != path) {
        missing(parent_of(path));
    } else if (!missing_in(parent_of(path), {name}).empty()) {
        disturbed(path);
    }
}

Strings Observer::missing_in(const std::string& path, std::vector<std::string_view> names) {
    std::ranges::sort(names);
    names.erase(std::unique(names.begin(), names.end()), names.end());
    std::string first_missing;
    std::string parent = path;
    while (!folder(parent).second.stamp.is_folder() && parent_of(parent) != parent) {
        first_missing = std::exchange(parent, parent_of(parent));
    }
    Folder& nearest = folder(parent).second;
    // The folder's stamp was taken first, so it vouches for these looks. It cannot vouch for a dangling link.
    if (!first_missing.empty() && own_stamp_of(world_.locate(first_missing)).exists()) {
        nearest.settled = false;
    }
    // A compiler may have sought thousands of names in a small folder, and then listing it is the quicker way.
    constexpr std::size_t bytes_per_entry = 64;
    const bool is_listed = first_missing.empty() && names.size() > 16 + nearest.stamp.size / bytes_per_entry;
    const Strings entries = is_listed ? list_folder(world_.locate(path)) : Strings{};
    const bool is_all_known = !first_missing.empty() || !entries.empty();

    const std::string way = with_slash(path).substr(with_slash(parent).size());
    std::string run;
    Strings present;
    for (const std::string_view name : names) {
        const bool may_exist = !is_all_known || std::ranges::binary_search(entries, name);
        if (may_exist && own_stamp_of(world_.locate(path_in(path, name))).exists()) {
            if (stamp_of(world_.locate(path_in(path, name))).exists()) {
                present.push_back(path_in(path, name));
                continue;
            }
            nearest.settled = false;
        }
        run.append(way).append(name).append(1, '\0');
    }
    nearest.absent.insert(std::move(run));
    return present;
}

std::string Observer::ask(const std::string& path, const Question& question) {
    Folder& known = folder(path).second;
    std::string answer;
    if (world_.stamps && known.settled) {
        const std::lock_guard guard(world_.stamps->mutex);
        auto& [stamp, remembered] = world_.stamps->answers[{path, question}];
        if (std::exchange(stamp, known.stamp) != known.stamp) {
            remembered = answer_to(question, world_.locate(path));
        }
        answer = remembered;
    } else {
        answer = answer_to(question, world_.locate(path));
    }
    known.answers[question] = digest_of(answer);
    return answer;
}

Strings Observer::list(const std::string& path, const std::string& pattern) {
    Strings names = split(ask(path, {Question::Topic::matching_names, pattern}), "/");
    std::ranges::stable_sort(names,
                             [](const auto& left, const auto& right) { return compare_versions(left, right) > 0; });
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
        return;
    }
    const std::optional<bool> runnable = known.runnable ? known.runnable : fact.runnable;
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
        FolderFact fact{path, known.settled, known.stamp, merged(known.absent), known.answers};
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
