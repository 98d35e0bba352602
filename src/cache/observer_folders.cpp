// How an Observer records folders: the names that they lack, and the answers to questions about them.
#include "cache/evidence.hpp"

#include <filesystem>

namespace kbuild {
namespace {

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
    if (folder.empty() || folder.ends_with('/')) {
        return folder;
    }
    return folder + "/";
}

/// A compiler may have sought thousands of names in a small folder, and then one listing is quicker than the looks.
bool is_quicker_to_list(const Stamp& folder, std::size_t names) {
    constexpr std::size_t few_names = 16;
    constexpr std::size_t bytes_per_entry = 64;
    return names > few_names + folder.size / bytes_per_entry;
}

} // namespace

Observer::Folder& Observer::folder(const std::string& path) {
    auto found = folders_.find(path);
    if (found == folders_.end()) {
        const Time moment = now();
        const Stamp stamp = stamp_of(world_.locate(path));
        found = folders_.emplace(path, Folder{stamp, stamp.settled_by(moment)}).first;
    }
    return found->second;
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
    while (!folder(parent).stamp.is_folder() && parent_of(parent) != parent) {
        first_missing = std::move(parent);
        parent = parent_of(first_missing);
    }
    Folder& nearest = folder(parent);
    // The folder's stamp was taken first, so it vouches for these looks. It cannot vouch for a dangling link.
    if (!first_missing.empty() && own_stamp_of(world_.locate(first_missing)).exists()) {
        nearest.settled = false;
    }
    Strings entries;
    if (first_missing.empty() && is_quicker_to_list(nearest.stamp, names.size())) {
        entries = list_folder(world_.locate(path));
    }
    const bool is_all_known = !first_missing.empty() || !entries.empty();

    const std::string prefix = with_slash(path).substr(with_slash(parent).size());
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
        run.append(prefix).append(name).append(1, '\0');
    }
    nearest.absent.insert(std::move(run));
    return present;
}

std::string Observer::ask(const std::string& path, const Question& question) {
    Folder& known = folder(path);
    std::string answer;
    if (world_.stamps && known.settled) {
        const std::lock_guard guard(world_.stamps->mutex);
        auto& [stamp, remembered] = world_.stamps->answers[{path, question}];
        if (stamp != known.stamp) {
            stamp = known.stamp;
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
        if (is_folder(pattern) || is_file(pattern)) {
            return {pattern};
        }
        return {};
    }
    const std::size_t end = std::min(pattern.find('/', wild), pattern.size());
    const std::string_view head = std::string_view(pattern).substr(0, end);
    Strings paths;
    for (const std::string& name : list(parent_of(head), name_of(head))) {
        append(paths, glob(path_in(parent_of(head), name) + pattern.substr(end)));
    }
    return paths;
}

} // namespace kbuild
