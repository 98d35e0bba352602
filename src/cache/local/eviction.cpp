// Measuring and shrinking a Store. Only names of the form that kbuild writes are ever touched.
#include "cache/local/store.hpp"
#include "platform/host.hpp"

namespace kbuild {
namespace {

constexpr Time day = 86400 * second;

/// The first line of a record, which names its blob, is shorter than this.
constexpr std::size_t record_head_size = 128;

/// kbuild's names start with a digest or with random hexadecimal digits, except for those of its drafts.
bool is_own_name(const std::string& name) {
    constexpr std::size_t fewest_digits = 16;
    const std::size_t digits = std::min(name.find_first_not_of("0123456789abcdef"), name.size());
    return digits >= fewest_digits || name.starts_with(".kbuild-");
}

Strings own_entries(const std::string& folder) {
    Strings paths;
    for (const std::string& name : list_folder(folder)) {
        if (is_own_name(name)) {
            paths.push_back(path_in(folder, name));
        }
    }
    return paths;
}

bool is_shortcut_blob(const std::string& path) { return has(Strings{".gch", ".pch", pass_suffix}, suffix_of(path)); }

} // namespace

struct Store::Inventory {
    struct Item {
        std::string path;
        Time used = 0;
        std::uint64_t bytes = 0;
        std::string blob{};       ///< The path of the blob that this record keeps.
        bool is_shortcut = false; ///< It only makes a later build quicker, and no module needs it.
    };
    struct Blob {
        Item item;
        std::size_t records = 0;
    };

    std::vector<Item> items; ///< Records, trees, logs, and blobs that no record keeps.
    std::map<std::string, Blob> blobs;
    CacheUsage usage;
    std::uint64_t shortcut_bytes = 0;

    static std::uint64_t size_of(const std::string& path, const Stamp& stamp) {
        if (!stamp.is_folder()) {
            return on_disk(stamp.size);
        }
        std::uint64_t bytes = block;
        for (const std::string& name : list_folder(path)) {
            bytes += size_of(path_in(path, name), own_stamp_of(path_in(path, name)));
        }
        return bytes;
    }
    Item measure(const std::string& path, std::uint64_t overhead = 0) {
        const Stamp stamp = own_stamp_of(path);
        Item item{path, stamp.modified, size_of(path, stamp) + overhead};
        usage.bytes += item.bytes;
        item.is_shortcut = is_shortcut_blob(path) || stamp_of(path + "/include/" + front_file_name).exists();
        if (item.is_shortcut) {
            shortcut_bytes += item.bytes;
        }
        return item;
    }
};

Store::Inventory Store::inventory() const {
    Inventory all;
    all.usage.folder = folder_;
    for (const std::string& path : own_entries(top_ + "/blobs")) {
        all.blobs[path] = {all.measure(path)};
        ++all.usage.files;
    }
    for (const std::string& request : own_entries(top_ + "/records")) {
        for (const std::string& path : own_entries(request)) {
            Inventory::Item item = all.measure(path, block);
            const Strings head = split(read_start(path, record_head_size), " \n");
            if (head.size() > 1 && all.blobs.contains(blob_path(head[1]))) {
                item.blob = blob_path(head[1]);
                item.is_shortcut = is_shortcut_blob(item.blob);
                ++all.blobs.at(item.blob).records;
            }
            all.items.push_back(std::move(item));
            ++all.usage.records;
        }
    }
    for (const char* kind : {"/trees", "/logs"}) {
        for (const std::string& path : own_entries(top_ + kind)) {
            all.items.push_back(all.measure(path));
        }
    }
    for (const auto& [path, blob] : all.blobs) {
        if (blob.records == 0) {
            all.items.push_back(blob.item);
        }
    }
    return all;
}

CacheUsage Store::usage() const {
    CacheUsage usage = inventory().usage;
    usage.bundles = own_entries(bundles_folder()).size();
    return usage;
}

void Store::remove_bundles() const {
    for (const std::string& path : own_entries(bundles_folder())) {
        set_aside(path);
    }
}

void Store::trim(std::uint64_t bytes) const {
    collect_leftovers();
    evict(inventory(), bytes, "");
}

void Store::evict(Inventory all, std::uint64_t bytes, const std::string& spared) const {
    std::ranges::sort(all.items, {},
                      [](const Inventory::Item& item) { return std::pair(!item.is_shortcut, item.used); });
    std::uint64_t remaining = all.usage.bytes;
    for (const Inventory::Item& item : all.items) {
        if (remaining <= bytes) {
            break;
        }
        if (!spared.empty() && (item.path == spared || item.blob == spared)) {
            continue;
        }
        // A tree goes all at once, so that no compiler sees half of it.
        set_aside(item.path);
        remove_tree(item.path);
        remaining -= item.bytes;
        if (below(top_ + "/records", item.path)) {
            remove_if_empty(parent_of(item.path));
        }
        const auto blob = all.blobs.find(item.blob);
        if (blob == all.blobs.end()) {
            continue;
        }
        --blob->second.records;
        if (blob->second.records == 0) {
            remove_file(blob->first);
            remaining -= blob->second.item.bytes;
        }
    }
    for (const std::string& path : own_entries(top_ + "/locks")) {
        if (const FileLock lock(path, shared_); lock.try_lock()) {
            remove_file(path);
        }
    }
    remove_file(top_ + "/ledger");
    if (remaining > 0) {
        account(remaining - 1);
    }
}

void Store::keep_within(std::uint64_t limit, Time started, const std::string& spared) const {
    // A log that another build has counted too only brings the next trim forward, and that measures everything.
    if (const std::string logs = top_ + "/logs"; !stamp_of(logs).settled_by(started)) {
        for (const std::string& path : own_entries(logs)) {
            if (const Stamp stamp = own_stamp_of(path); !stamp.settled_by(started)) {
                account(Inventory::size_of(path, stamp));
            }
        }
    }
    if (bytes_written() <= limit) {
        return;
    }
    collect_leftovers();
    Inventory all = inventory();
    // A fifth is left free, so that the next build need not trim. Shortcuts have only the room that the rest leaves.
    const std::uint64_t rest = all.usage.bytes - all.shortcut_bytes;
    const bool shortcuts_are_to_blame = rest < limit - limit / 20;
    const std::uint64_t kept = shortcuts_are_to_blame && all.shortcut_bytes > 0 ? rest : 0;
    evict(std::move(all), kept + (limit - kept) / 5 * 4, spared);
}

void Store::collect_leftovers() const {
    const std::string prefix = work_prefix();
    for (const std::string& path : own_entries(top_ + "/work")) {
        // A builder on another machine, or in another container, cannot be asked whether it lives.
        const std::string name = name_of(path);
        const bool died = name.starts_with(prefix) && !host::process_exists(leading_number(name.substr(prefix.size())));
        if (const Stamp stamp = own_stamp_of(path); died || (stamp.exists() && now() - stamp.changed > day)) {
            remove_tree(path);
        }
    }
}

} // namespace kbuild
