// One cache folder. Every file appears whole, by a link or a rename, and none is changed in place.
//
//   kbuild-v1/records/REQUEST/NAME   what one build saw, and the blob that it gave
//             blobs/DIGEST.SUFFIX    objects, modules, precompiled headers and the worker
//             trees/DIGEST/          in-memory headers, written out for compilers
//             bundles/CHECKSUM/      unpacked bundles, which only `clear` removes: see cache/bundle/format.hpp
//             work/, logs/, locks/   builds under way, failed ones, and who is building what
//             tickets/               jobs that run in the background: see build/background.hpp
//             ledger                 one byte for every 4 KB written, so a stat tells when to trim
#pragma once

#include "platform/files.hpp"
#include "support/digest.hpp"

#include <kbuild/session.hpp>

namespace kbuild {

using Tree = std::map<std::string, std::string>;

/// The ending of a blob that holds the results of a pass, and the name of the one file in a tree that holds the start
/// of a pass's input. Like precompiled headers, these are large and only save time, so they are evicted first.
inline constexpr const char* pass_suffix = ".pass";
inline constexpr const char* front_file_name = "kbuild-front.h";

/// A folder for one step, removed with this object.
class Work {
public:
    explicit Work(std::string path) : path_(std::move(path)) {}
    Work(const Work&) = delete;
    Work& operator=(const Work&) = delete;
    ~Work() { remove_tree(path_); }

    [[nodiscard]] const std::string& path() const { return path_; }

private:
    std::string path_;
};

struct StoredRecord {
    std::string blob; ///< Its name, or empty.
    std::string body;
};

class Store {
public:
    enum class Access {
        own,
        shared,    ///< Others may write to it, and what it writes is as open to them as the umask allows.
        read_only, ///< A tier that the profile names, and whose owner it thereby trusts.
    };
    Store(std::string folder, Access access);

    [[nodiscard]] bool is_read_only() const { return read_only_; }

    [[nodiscard]] const std::string& folder() const { return folder_; }
    /// Gives the folder that holds all that kbuild writes.
    [[nodiscard]] const std::string& top() const { return top_; }
    /// Says why code must not or cannot be loaded from here, if that is so.
    [[nodiscard]] std::string objection() const;
    /// Makes the folders. Returns why nothing can be written, if that is so.
    [[nodiscard]] std::string prepare() const;

    /// Gives the paths of an action's records. Names that start with `preferred` come first, then the latest used.
    [[nodiscard]] Strings records(const ActionId& id, const std::string& preferred) const;
    [[nodiscard]] std::string record_path(const ActionId& id, const std::string& name) const {
        return top_ + "/records/" + id.hex() + "/" + name;
    }
    /// Gives nothing if the record is gone or damaged.
    [[nodiscard]] static std::optional<StoredRecord> read_record(const std::string& path);
    void write_record(const ActionId& id, const std::string& name, const StoredRecord& record) const;

    [[nodiscard]] std::string blob_path(const std::string& name) const { return top_ + "/blobs/" + name; }
    /// Moves `file` in, and returns its name. An intact blob is never replaced.
    [[nodiscard]] std::string publish(const std::string& file, const Digest& digest) const;
    /// Takes a damaged file or folder out of use, without disturbing a process that has it open.
    void set_aside(const std::string& path) const;

    /// Gives a folder that holds exactly these files.
    [[nodiscard]] std::string tree(const Tree& files) const;
    [[nodiscard]] std::string trees_folder() const { return top_ + "/trees"; }
    [[nodiscard]] std::string tickets_folder() const { return top_ + "/tickets"; }
    [[nodiscard]] std::string bundles_folder() const { return top_ + "/bundles"; }
    /// Makes `folder` hold exactly these files, under `inner`. It appears whole.
    void place(const std::string& folder, const std::string& inner, const Tree& files) const;
    [[nodiscard]] Work work() const;
    /// Makes a folder that stays until it is evicted.
    [[nodiscard]] std::string log_folder() const;
    [[nodiscard]] FileLock lock(const Digest& id) const;

    [[nodiscard]] CacheUsage usage() const;
    /// Estimates the Store's size from the ledger.
    [[nodiscard]] std::uint64_t bytes_written() const;
    /// Evicts down to `bytes`.
    void trim(std::uint64_t bytes) const;
    /// Ends a build that began at `started`: counts the logs that it left, and trims if the Store has passed `limit`.
    void keep_within(std::uint64_t limit, Time started, const std::string& spared) const;
    void remove_bundles() const;
    /// Removes the work folders of builders that died.
    void collect_leftovers() const;

private:
    static constexpr std::uint64_t block = 4096;
    static std::uint64_t on_disk(std::uint64_t bytes) { return (bytes / block + 1) * block; }
    static std::string work_prefix();
    /// Gives a path under work/ that names this process, so that `collect_leftovers` can tell when it has died.
    [[nodiscard]] std::string new_work_path() const;
    /// Adds to the ledger.
    void account(std::uint64_t bytes) const;

    struct Inventory;
    [[nodiscard]] Inventory inventory() const;
    /// Evicts down to `bytes`, but not the blob or the log folder `spared`.
    void evict(Inventory all, std::uint64_t bytes, const std::string& spared) const;

    std::string folder_;
    std::string top_;
    bool shared_;
    bool read_only_;
};

} // namespace kbuild
