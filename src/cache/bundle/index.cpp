#include "cache/bundle/index.hpp"

#include "cache/bundle/format.hpp"

namespace kbuild {

/// Code is loaded from a file of its own, so a bundle file is unpacked too, but as something that may be evicted.
std::string BundleIndex::unpack(const std::string& file, bool again) {
    const std::string checksum = bundle_checksum(file);
    const Store& store = cache_.writable();
    std::string folder = path_in(store.trees_folder(), checksum);
    if (again || !stamp_of(folder).exists()) {
        const FileLock lock = store.lock(digest_of(checksum));
        cache_.take(lock);
        if (again || !stamp_of(folder).exists()) {
            Bundle bundle = read_bundle(file);
            folder = path_in(store.trees_folder(), bundle.checksum);
            store.place(folder, "", unpacked(std::move(bundle)));
        }
    }
    touch(folder);
    return folder;
}

void BundleIndex::list_folders(bool unpack_again) {
    folders_.emplace();
    for (const Store* store : cache_.readable()) {
        Strings paths;
        for (const std::string& name : list_folder(store->bundles_folder())) {
            paths.push_back(path_in(store->bundles_folder(), name));
        }
        std::ranges::sort(paths, std::greater(), [](const std::string& path) { return stamp_of(path).modified; });
        append(*folders_, paths);
    }
    for (const std::string& file : cache_.bundle_files()) {
        try {
            folders_->push_back(unpack(file, unpack_again));
        } catch (const Error& error) {
            cache_.options().cancellation.throw_if_requested();
            cache_.options().events.note("a read-only cache is not used: " + error.message());
        }
    }
}

const Strings& BundleIndex::folders() {
    if (!folders_) {
        list_folders(false);
    }
    return *folders_;
}

bool BundleIndex::repair() {
    if (cache_.bundle_files().empty()) {
        return false;
    }
    list_folders(true);
    return true;
}

bool BundleIndex::holds(const std::string& name) {
    return std::ranges::any_of(folders(),
                               [&](const std::string& folder) { return !entries_named(folder, name).empty(); });
}

} // namespace kbuild
