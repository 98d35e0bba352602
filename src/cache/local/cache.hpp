// Remembers the results of work, each with the evidence that it rests on.
// Detection, objects, links and precompiled headers go through `remember`, and whole modules through LocalTier.
#pragma once

#include "cache/entry.hpp"
#include "cache/local/known_digests.hpp"
#include "cache/local/store.hpp"
#include "support/cancellation.hpp"
#include "support/events.hpp"

#include <atomic>

namespace kbuild {

struct CacheOptions {
    std::string folder; ///< Empty where the user has no home.
    bool trusted = false;
    Strings read_only{}; ///< Other cache folders, and bundle files.
    Strings temporary_folders{};
    const Events& events;
    const Cancellation& cancellation;
    /// These describe the request's settings and its environment. Requests wait for each other only if the first
    /// agree, and share a failure only if both do.
    std::function<std::string()> settings{};
    std::function<std::string()> environment{};
};

/// Lets a later request take a blob without opening the record that gave it.
struct BlobReceipt {
    std::string name{};
    Digest digest{};
    bool settled = false; ///< The stamp alone can vouch for the content.
    Stamp stamp{};
    std::string record{}; ///< The record that keeps it from being evicted, as a path below the top of a Store.

    template <class Archive> void serialize(Archive& archive) { archive(name, digest, settled, stamp, record); }
};

/// One request's use of the cache. Its threads may share it.
class Cache {
public:
    Cache(CacheOptions options, KnownDigests& digests);

    [[nodiscard]] const CacheOptions& options() const { return options_; }

    /// Gives the entry of a record that still holds. If none does, `changes` receives why the nearest one does not.
    std::optional<CacheEntry> find(const ActionId& id, const World& world, Strings* changes = nullptr);
    /// Files `entry` under `id`, unless it is unrepeatable. A failure to write costs only a later miss.
    void keep(const ActionId& id, const World& world, const CacheEntry& entry);

    using Make = std::function<CachedValue(Observer&)>;
    /// Finds, or else makes and keeps. Of many who ask at once, one makes it.
    CacheEntry remember(const ActionId& id, const World& world, const Make& make);
    /// The second half of `remember`, for a caller whose `find` at the time `arrived` gave nothing.
    CacheEntry make_once(const ActionId& id, const World& world, Time arrived, const Make& make);

    /// Moves a file from a work folder into the cache.
    Blob publish(const std::string& file);
    Blob publish(std::string_view bytes, const std::string& suffix);
    /// `blob` must have come from this object.
    BlobReceipt receipt_for(const Blob& blob);
    /// Gives the blob, unless it is gone or damaged, and brings the receipt's stamp up to date.
    std::optional<Blob> redeem(BlobReceipt& receipt);
    /// Puts off the blob's eviction, as a hit on its record would.
    void mark_as_used(const BlobReceipt& receipt);

    /// Gives every Store that is looked in, nearest first.
    std::vector<const Store*> readable();
    /// Gives the read-only caches that are bundle files.
    [[nodiscard]] const Strings& bundle_files() const { return bundle_files_; }
    /// Sleeps, unless the request is cancelled.
    void pause(Time time) const;
    /// Waits until this process holds the lock, or has waited too long for that to be worth it.
    void take(const FileLock& lock) const;
    /// Gives the Store for new things: the cache folder, or a private one if that cannot be used.
    const Store& writable();
    /// Gives the Store that `kbuild cache` works on: the cache folder, or the private one if none is set.
    const Store& configured() { return options_.folder.empty() ? writable() : main_; }
    /// Gives a folder that holds exactly these files.
    std::string tree(const Tree& files);
    /// Says whether something that this request was given has since been evicted, which would explain a failure.
    bool lost_a_file();
    /// Gives a Store in a temporary folder that only this user can use. With `plain`, its path needs no quoting.
    Store private_store(bool plain) const;
    Digest digest(const std::string& path, const Stamp& stamp);
    /// Saves what is known of these files' digests, so that another process need not read them.
    void save_digests(const ActionId& id, const Strings& paths);
    /// Takes in what `save_digests` saved.
    void recall_digests(const ActionId& id);
    /// Counts the files that `digest` has had to read.
    [[nodiscard]] std::size_t files_digested() const { return files_digested_; }

private:
    /// Reads the record that holds what `KnownDigests::save` last gave.
    std::string read_saved_digests();
    void write_record(const ActionId& id, const World& world, const CacheEntry& entry);
    /// Notes a file or a folder that this request was given, for `lost_a_file`.
    void lend(const std::string& path, const Stamp& stamp);
    /// Notes that the record at `path` names the entry's blob, for `receipt_for`.
    void note_keeper(const Store& store, const std::string& path, const CacheEntry& entry);
    std::optional<CacheEntry> open(const Store& store, const std::string& path, const ActionId& id, const World& world,
                                   std::string& change);
    const Store& holder_of(const std::string& blob_name, Stamp& stamp);
    bool has_content(const std::string& path, const Stamp& stamp, const FileFact& recorded);

    CacheOptions options_;
    KnownDigests& digests_;
    Store main_;
    std::string objection_;
    std::vector<Store> read_only_stores_;
    Strings bundle_files_;
    std::mutex mutex_;
    const Store* writable_ = nullptr;
    std::optional<Store> private_;
    std::unordered_map<std::string, Stamp> lent_;
    std::unordered_map<std::string, BlobReceipt> receipts_; ///< By the path of the blob.
    std::atomic<std::size_t> files_digested_ = 0;
};

} // namespace kbuild
