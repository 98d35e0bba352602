#include "cache/bundle/folders.hpp"

#include "platform/host.hpp"

namespace kbuild {
namespace {

/// The spelling under which paths are compared. It has the path's own length.
std::string comparable(const std::string& path) {
    static const bool on_windows = host::os() == "windows";
    if (on_windows) {
        return replace_all(upper(path), "\\", "/");
    }
    return path;
}

} // namespace

void FolderSet::add(const Strings& folders) {
    for (const std::string& folder : folders) {
        std::string key = comparable(folder);
        key.erase(key.find_last_not_of('/') + 1);
        if (key.size() > 1) {
            folders_.insert(std::move(key));
        }
    }
}

Strings FolderSet::names_of(const std::string& path) const {
    Strings names;
    std::string folder = comparable(path);
    for (std::size_t end = folder.rfind('/'); end != std::string::npos; end = folder.rfind('/')) {
        const std::size_t start = path.find_first_not_of('/', end + 1);
        folder.resize(end);
        if (start != std::string::npos && folders_.contains(folder)) {
            names.push_back(path.substr(start));
        }
    }
    return names;
}

std::size_t FolderSet::depth_of(const std::string& path) const {
    const Strings names = names_of(path);
    if (names.empty()) {
        return 0;
    }
    return path.size() - names.front().size() - 1;
}

SearchPath::SearchPath(Strings folders, Observer& observer) : folders_(std::move(folders)), observer_(observer) {
    for (std::size_t index = 0; index < folders_.size(); ++index) {
        if (!observer.is_folder(folders_[index])) {
            continue;
        }
        for (const std::string& entry : observer.list(folders_[index], "*")) {
            folders_by_entry_[comparable(entry)].push_back(index);
        }
    }
}

std::size_t SearchPath::first_with(const std::string& name) const {
    const auto indices = folders_by_entry_.find(comparable(name.substr(0, name.find('/'))));
    if (indices != folders_by_entry_.end()) {
        for (const std::size_t index : indices->second) {
            if (observer_.is_file(path_in(folders_[index], name))) {
                return index;
            }
        }
    }
    return folders_.size();
}

std::optional<FileFact> SearchPath::find(const std::string& name) const {
    const std::size_t index = first_with(name);
    if (index == folders_.size()) {
        return std::nullopt;
    }
    return observer_.file(path_in(folders_[index], name));
}

} // namespace kbuild
