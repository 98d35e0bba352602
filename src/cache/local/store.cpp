#include "cache/local/store.hpp"

#include "platform/host.hpp"

namespace kbuild {
namespace {

constexpr std::size_t most_records = 32;
constexpr std::size_t checksum_size = 32;
/// A longer file is not read into memory before its length is known to be right.
constexpr std::uint64_t large_file = 1U << 20U;

/// Says whether a record's second line gives the length of all that follows it.
bool has_stated_size(const std::string& record, std::uint64_t size) {
    constexpr std::size_t longest_heading = 256;
    const std::string start = read_start(record, longest_heading);
    const std::size_t second_line = start.find('\n') + 1;
    const std::size_t body = start.find('\n', second_line) + 1;
    return body > 0 && start.substr(second_line, body - second_line) == std::to_string(size - body) + "\n";
}

/// Says whether the file has this size and digest. Gives nothing if it cannot be read.
std::optional<bool> holds(const std::string& path, std::uint64_t size, const Digest& digest) try {
    const Stamp stamp = stamp_of(path);
    if (!stamp.is_file()) {
        return std::nullopt;
    }
    return stamp.size == size && digest_of_file(path) == digest;
} catch (const Error&) {
    return std::nullopt;
}

} // namespace

Store::Store(std::string folder, Access access)
    : folder_(std::move(folder)), top_(path_in(folder_, "kbuild-v1")), shared_(access == Access::shared),
      read_only_(access == Access::read_only) {}

std::string Store::objection() const {
    if (forbids_code(top_)) {
        return "it is on a noexec mount";
    }
    for (const std::string* path : {&folder_, &top_}) {
        if (read_only_ && is_open_to_all(*path)) {
            return "every user can write to it";
        }
        if (shared_ || read_only_) {
            continue;
        }
        if (const std::string reason = distrust_of(*path); !reason.empty()) {
            return reason + "; set cache.trusted = true if all who can write there are trusted";
        }
    }
    return "";
}

std::string Store::prepare() const {
    try {
        make_folders(top_, shared_);
        if (std::string reason = objection(); !reason.empty()) {
            return reason;
        }
        for (const char* name : {"records", "blobs", "trees", "work", "logs", "locks", "tickets"}) {
            make_folders(path_in(top_, name), shared_);
            if (!can_write(path_in(top_, name))) {
                return "it is read-only";
            }
        }
    } catch (const Error& error) {
        return error.message();
    }
    return "";
}

Strings Store::records(const ActionId& id, const std::string& preferred) const {
    const std::string folder = top_ + "/records/" + id.hex() + "/";
    Strings names = list_folder(folder);
    std::erase_if(names, [](const std::string& name) { return name.starts_with('.'); });
    std::vector<std::tuple<bool, Time, std::string>> ranked;
    for (const std::string& name : names) {
        // A single record needs no ranking, which saves a warm load a system call.
        const Time used = names.size() > 1 ? stamp_of(folder + name).modified : 0;
        ranked.emplace_back(name.starts_with(preferred), used, folder + name);
    }
    std::ranges::sort(ranked, std::greater());
    std::ranges::transform(ranked, names.begin(),
                           [](auto& record) { return std::move(std::get<std::string>(record)); });
    return names;
}

// A record is "CHECKSUM BLOB\nSIZE\nBODY". Every release can read that first line, and so evict another's records.
std::optional<StoredRecord> Store::read_record(const std::string& path) {
    if (const std::uint64_t size = stamp_of(path).size; size > large_file && !has_stated_size(path, size)) {
        return std::nullopt;
    }
    std::optional<std::string> bytes = try_read(path);
    if (!bytes) {
        return std::nullopt;
    }
    const std::size_t end = bytes->find('\n');
    if (end == std::string::npos || end <= checksum_size ||
        !bytes->starts_with(digest_of(std::string_view(*bytes).substr(checksum_size)).hex())) {
        return std::nullopt;
    }
    std::string blob = bytes->substr(checksum_size + 1, end - checksum_size - 1);
    const std::size_t body_start = bytes->find('\n', end + 1) + 1;
    bytes->erase(0, body_start);
    return StoredRecord{std::move(blob), std::move(*bytes)};
}

void Store::write_record(const ActionId& id, const std::string& name, const StoredRecord& record) const {
    const std::string folder = top_ + "/records/" + id.hex();
    const std::string rest = " " + record.blob + "\n" + std::to_string(record.body.size()) + "\n" + record.body;
    make_folders(folder, shared_);
    replace_file(path_in(folder, name), digest_of(rest).hex() + rest);
    account(rest.size() + block);
    if (list_folder(folder).size() <= most_records) {
        return;
    }
    // Others' drafts count in that listing, and another process may have evicted the records since.
    const Strings all = records(id, "");
    for (std::size_t index = most_records; index < all.size(); ++index) {
        remove_file(all[index]);
    }
}

std::string Store::publish(const std::string& file, const Digest& digest) const {
    const std::uint64_t size = stamp_of(file).size;
    std::string name = digest.hex() + suffix_of(file);
    while (!publish_file(file, blob_path(name))) {
        const std::optional<bool> intact = holds(blob_path(name), size, digest);
        if (intact.value_or(false)) {
            return name;
        }
        // The blob is damaged, or is not yet visible, as on NFS. Either way a new name keeps this build's result.
        if (intact.has_value()) {
            set_aside(blob_path(name));
        }
        name = digest.hex() + "-" + random_name() + suffix_of(file);
    }
    account(size);
    return name;
}

void Store::set_aside(const std::string& path) const {
    if (read_only_) {
        return;
    }
    const Work aside(new_work_path());
    move_file(path, aside.path());
}

std::string Store::tree(const Tree& files) const {
    Key key("tree");
    for (const auto& [name, text] : files) {
        key.add(name).add(text);
    }
    // The outer folder's time says when it was last used. The inner one's must not move: evidence holds its stamp.
    const std::string outer = path_in(trees_folder(), key.digest().hex());
    place(outer, "include", files);
    return outer + "/include";
}

void Store::place(const std::string& folder, const std::string& inner, const Tree& files) const {
    const auto intact = [&] {
        return std::ranges::all_of(files, [&](const auto& file) {
            const std::string path = path_in(path_in(folder, inner), file.first);
            return stamp_of(path).size == file.second.size() && try_read(path) == file.second;
        });
    };
    constexpr int most_attempts = 3;
    for (int attempt = 0; attempt < most_attempts && !intact(); ++attempt) {
        const Work draft = work();
        for (const auto& [name, text] : files) {
            const std::string path = path_in(path_in(draft.path(), inner), name);
            make_folders(parent_of(path), shared_);
            write_file(path, text);
            account(text.size());
        }
        make_folders(parent_of(folder), shared_);
        if (!move_file(draft.path(), folder) && !intact()) {
            set_aside(folder);
        }
    }
    touch(folder);
}

std::string Store::work_prefix() { return digest_of(host::process_space()).hex() + "-"; }

std::string Store::new_work_path() const {
    return top_ + "/work/" + work_prefix() + std::to_string(host::process_id()) + "-" + random_name();
}

Work Store::work() const {
    std::string path = new_work_path();
    make_folders(path, shared_);
    return Work(std::move(path));
}

std::string Store::log_folder() const {
    std::string path = top_ + "/logs/" + random_name();
    make_folders(path, shared_);
    constexpr std::uint64_t estimated_log_size = 4 * block;
    account(estimated_log_size);
    return path;
}

FileLock Store::lock(const Digest& id) const {
    const std::string path = top_ + "/locks/" + id.hex();
    // Its file holds one short message, which the next holder reads whole.
    if (stamp_of(path).size > large_file) {
        remove_file(path);
    }
    return {path, shared_};
}

void Store::account(std::uint64_t bytes) const { grow_file(top_ + "/ledger", on_disk(bytes) / block, shared_); }

std::uint64_t Store::bytes_written() const { return stamp_of(top_ + "/ledger").size * block; }

} // namespace kbuild
