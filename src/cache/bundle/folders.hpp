// Questions about long lists of folders, answered in a time that does not grow with the list.
#pragma once

#include "cache/evidence.hpp"

#include <unordered_set>

namespace kbuild {

/// Tells which of its folders hold a path, by comparing text alone. The root folder holds nothing.
class FolderSet {
public:
    FolderSet() = default;
    explicit FolderSet(const Strings& folders) { add(folders); }

    void add(const Strings& folders);
    /// Gives the path's name below each folder that holds it, the nearest folder first.
    [[nodiscard]] Strings names_of(const std::string& path) const;
    /// Gives the length of the nearest folder that holds the path, or 0.
    [[nodiscard]] std::size_t depth_of(const std::string& path) const;

private:
    std::unordered_set<std::string> folders_;
};

/// Finds files by name in a search path. Each folder is listed once.
class SearchPath {
public:
    SearchPath(Strings folders, Observer& observer);

    /// Gives the index of the first folder that has a file of that name, or else the number of folders.
    [[nodiscard]] std::size_t first_with(const std::string& name) const;
    /// Gives that file, with its digest.
    [[nodiscard]] std::optional<FileFact> find(const std::string& name) const;

private:
    Strings folders_;
    Observer& observer_;
    std::unordered_map<std::string, std::vector<std::size_t>> folders_by_entry_;
};

} // namespace kbuild
