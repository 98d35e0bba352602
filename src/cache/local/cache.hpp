// Remembers the results of work, each with the evidence that it rests on.
// Detection, objects, links and precompiled headers go through `remember`, and whole modules through LocalTier.
#pragma once

#include "cache/entry.hpp"
#include "cache/local/known_digests.hpp"
#include "cache/local/store.hpp"
#include "support/cancellation.hpp"
#include "support/events.hpp"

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

/// One request's use of the cache. Its threads may share it.
class Cache {
public:
    Cache(CacheOptions options, KnownDigests& digests);

    [[nodiscard]] const CacheOptions& options() const { return options_; }

    /// The entry of a record that still holds. `changes` learns why the nearest does not.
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
    const Store& configured() { return options_.folder.empty() ? writable() : main_; }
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
    void write_record(const ActionId& id, const World& world, const CacheEntry& entry);
    void lend(const std::string& path, const Stamp& stamp);
    std::optional<CacheEntry> open(const Store& store, const std::string& path, const ActionId& id, const World& world,
                                   std::string& change);

    CacheOptions options_;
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
