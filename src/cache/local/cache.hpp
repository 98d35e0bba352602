// Remembers the results of work, each with the evidence that it rests on.
// Detection, objects, links, precompiled headers and whole modules all go through `remember`.
#pragma once

#include "cache/evidence.hpp"
#include "cache/local/known_digests.hpp"
#include "cache/local/store.hpp"

namespace kbuild {

/// A file in a Store.
struct Blob {
    std::string path{};
    Digest digest{};
};

struct CachedValue {
    std::string payload{};
    Blob blob{};
};

struct CacheEntry : CachedValue {
    Evidence evidence{};
    bool hit = false;
    Strings changes{}; ///< After a miss: what differs from the nearest record.
    Stamp blob_stamp{};
    bool blob_settled = false;
};

/// One request's use of the cache. Its threads may share it.
class Cache {
public:
    struct Place {
        std::string folder; ///< Empty where the user has no home.
        bool trusted = false;
        Strings tiers{}; ///< Other cache folders, and bundle files, that are only read.
        Strings temporary_folders{};
        std::function<void(const std::string&)> note{};
        std::function<void(const std::string&)> progress{};
        std::function<void()> check_cancel{};
    };

    Cache(Place place, KnownDigests& digests);

    [[nodiscard]] const Place& place() const { return place_; }

    /// The entry of a record that still holds. `changes` learns why the nearest does not.
    std::optional<CacheEntry> find(const Digest& request, const World& world, Strings* changes = nullptr);
    /// Files `entry` under `request`, unless it is unrepeatable. A failure to write costs only a later miss.
    void keep(const Digest& request, const World& world, const CacheEntry& entry);
    /// Finds, or else makes and keeps. Of many who ask at once, one makes it.
    /// `after_miss` runs before anything is written, and may give the answer instead.
    CacheEntry remember(const Digest& request, const World& world, const std::function<CachedValue(Observer&)>& make,
                        const std::function<std::optional<CacheEntry>(const Strings& changes)>& after_miss = {});

    /// Moves a file from a work folder into the cache.
    Blob publish(const std::string& file);
    Blob publish(std::string_view bytes, const std::string& suffix);
    /// Every Store that is looked in, nearest first.
    std::vector<const Store*> readable();
    /// The tiers that are bundle files.
    [[nodiscard]] const Strings& bundle_files() const { return bundle_files_; }
    /// Sleeps, unless the request is cancelled.
    void pause(Time time) const;
    /// Waits until this process holds the lock, or has waited too long for that to be worth it.
    void take(const FileLock& lock) const;
    /// Where new things go: the cache folder, or a private one if that cannot be used.
    const Store& writable();
    /// The Store that `kbuild cache` speaks of: the cache folder, or the private one if there is no such folder.
    const Store& configured() { return place_.folder.empty() ? writable() : main_; }
    /// The folder that holds exactly these files.
    std::string tree(const Tree& files);
    /// Whether something that this request was given has since been evicted, which would explain a failure.
    bool lost_a_file();
    /// A private Store. With `plain`, one whose path needs no quoting.
    Store private_store(bool plain) const;
    Digest digest(const std::string& path, const Stamp& stamp);

private:
    /// The record that holds `KnownDigests::saved`.
    std::string read_saved_digests();
    void write_record(const Digest& request, const World& world, const CacheEntry& entry);
    void lend(const std::string& path, const Stamp& stamp);
    std::optional<CacheEntry> open(const Store& store, const std::string& path, const Digest& request,
                                   const World& world, std::string& change);

    Place place_;
    KnownDigests& digests_;
    Store main_;
    std::string objection_;
    std::vector<Store> tiers_;
    Strings bundle_files_;
    std::mutex mutex_;
    const Store* writable_ = nullptr;
    std::optional<Store> private_;
    std::map<std::string, Stamp> lent_;
};

} // namespace kbuild
