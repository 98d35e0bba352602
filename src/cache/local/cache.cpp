#include "cache/local/cache.hpp"

#include "cache/local/build_lock.hpp"
#include "platform/host.hpp"
#include "support/embedded.hpp"
#include "support/serial.hpp"

#include <thread>

namespace kbuild {
namespace {

/// A builder that was stopped, not killed, keeps its lock. Past this the others build for themselves.
constexpr Time longest_wait = 600 * second;

/// Another build of kbuild may spell other flags and pack other fields.
ActionId for_this_build(const ActionId& id) { return Key(build_id()).add(id).id(); }

std::string root_tag(const World& world) { return digest_of(world.root).hex().substr(0, 16); }

} // namespace

Cache::Cache(CacheOptions options, KnownDigests& digests)
    : options_(std::move(options)), digests_(digests),
      main_(options_.folder, options_.trusted ? Store::Access::shared : Store::Access::own),
      objection_(options_.folder.empty() ? "HOME is not set" : main_.objection()) {
    for (const std::string& path : options_.read_only) {
        const Store tier(path, Store::Access::read_only);
        const Stamp stamp = stamp_of(path);
        if (const std::string reason = stamp.exists() ? tier.objection() : "it does not exist"; !reason.empty()) {
            options_.events.note("the read-only cache " + path + " is not used: " + reason);
        } else if (stamp.is_folder()) {
            tiers_.push_back(tier);
        } else {
            bundle_files_.push_back(path);
        }
    }
}

void Cache::pause(Time time) const {
    for (const Time end = now() + time; now() < end;) {
        options_.cancellation.throw_if_requested();
        std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(end - now(), 20 * millisecond)));
    }
}

void Cache::take(const FileLock& lock) const {
    const Time start = now();
    bool has_told = false;
    for (Time wait = millisecond / 2; !lock.try_lock() && now() - start < longest_wait;) {
        if (now() - start > second && !std::exchange(has_told, true)) {
            options_.events.compile_progress("waiting for another process that is building the same");
        }
        if (now() - start > 120 * second) {
            options_.events.note("still waiting for another process that is building the same in " + options_.folder +
                                 "; if it was stopped, resume or end it");
        }
        pause(wait);
        wait = std::min(wait * 5 / 4, 10 * millisecond);
    }
}

Store Cache::private_store(bool plain) const {
    for (const std::string& tail : {std::string(), "-" + digest_of(main_.folder()).hex(), "-" + random_name()}) {
        for (const std::string& base : options_.temporary_folders) {
            Store store(path_in(real_path(base), "kbuild-" + host::user_id() + tail), Store::Access::own);
            if ((!plain || is_plain(store.folder(), "./-")) && make_private_folder(store.folder()) &&
                store.prepare().empty()) {
                return store;
            }
        }
    }
    throw Error(Fault::failure, "there is no folder to build in: tried " + join(options_.temporary_folders, ", "),
                "set KBUILD_CACHE_DIR to a folder that you can write to and run programs from");
}

const Store& Cache::writable() {
    const std::lock_guard guard(mutex_);
    if (writable_ == nullptr) {
        const std::string reason = objection_.empty() ? main_.prepare() : objection_;
        if (!reason.empty()) {
            private_ = private_store(false);
            options_.events.note("building in " + private_->folder() + ", since the cache " +
                                 (options_.folder.empty() ? "" : options_.folder + " ") + "cannot be used: " + reason);
        }
        writable_ = private_ ? &*private_ : &main_;
        writable_->collect_leftovers();
    }
    return *writable_;
}

std::vector<const Store*> Cache::readable() {
    const std::lock_guard guard(mutex_);
    std::vector<const Store*> stores;
    if (private_) {
        stores.push_back(&*private_);
    }
    if (objection_.empty()) {
        stores.push_back(&main_);
    }
    for (const Store& tier : tiers_) {
        stores.push_back(&tier);
    }
    return stores;
}

std::string Cache::read_saved_digests() {
    return find(Key("known digests").id(), World{}).value_or(CacheEntry{}).payload;
}

Digest Cache::digest(const std::string& path, const Stamp& stamp) {
    if (const std::optional<Digest> known = digests_.find(path, stamp, [this] { return read_saved_digests(); })) {
        return *known;
    }
    const bool settled = stamp.settled_by(now());
    const Digest digest = digest_of_file(path);
    if (settled && stamp_of(path) == stamp) {
        digests_.keep(path, stamp, digest);
    }
    return digest;
}

std::optional<CacheEntry> Cache::open(const Store& store, const std::string& path, const ActionId& id,
                                      const World& world, std::string& change) {
    const std::optional<StoredRecord> record = Store::read_record(path);
    if (!record) {
        change = "its record in the cache was damaged";
        store.set_aside(path);
        return std::nullopt;
    }
    CacheEntry entry;
    FileFact blob;
    read_bytes_into(record->body, entry.evidence, entry.payload, blob);
    Validity validity = validity_of(entry.evidence, world);
    if (!validity.change.empty()) {
        change = std::move(validity.change);
        return std::nullopt;
    }

    bool restamp = validity.restamped.has_value();
    if (!record->blob.empty()) {
        const Time moment = now();
        Stamp stamp;
        const Store* holder = &store;
        for (const Store* candidate : readable()) {
            if (!stamp.exists()) {
                holder = candidate;
                stamp = stamp_of(holder->blob_path(record->blob));
            }
        }
        entry.blob = {holder->blob_path(record->blob), blob.digest};
        if (!blob.settled || stamp != blob.stamp) {
            const World bare{"", {}, [this](const std::string& file, const Stamp& its) { return digest(file, its); }};
            const bool has_other_size = blob.stamp.exists() && stamp.size != blob.stamp.size;
            if (has_other_size || Observer(bare).file(entry.blob.path).digest != blob.digest) {
                change = stamp.exists() ? "its file in the cache was damaged" : "it was evicted from the cache";
                if (stamp.exists() && stamp_of(entry.blob.path) == stamp) {
                    holder->set_aside(entry.blob.path);
                }
                return std::nullopt;
            }
            restamp = restamp || stamp.settled_by(moment);
        }
        lend(entry.blob.path, stamp);
        entry.blob_stamp = stamp;
        entry.blob_settled = stamp.settled_by(moment);
    }
    if (validity.restamped) {
        entry.evidence = std::move(*validity.restamped);
    }
    if (restamp) {
        keep(id, world, entry);
    }
    if (!store.is_read_only()) {
        touch(path);
    }
    return entry;
}

std::optional<CacheEntry> Cache::find(const ActionId& id, const World& world, Strings* changes) {
    for (const Store* store : readable()) {
        for (const std::string& path : store->records(for_this_build(id), root_tag(world))) {
            std::string change;
            if (std::optional<CacheEntry> entry = open(*store, path, id, world, change)) {
                return entry;
            }
            if (changes != nullptr && changes->empty()) {
                changes->push_back(change);
            }
        }
    }
    return std::nullopt;
}

void Cache::keep(const ActionId& id, const World& world, const CacheEntry& entry) {
    write_record(id, world, entry);
    if (digests_.has_unsaved()) {
        write_record(Key("known digests").id(), World{}, {{digests_.save(read_saved_digests())}});
    }
}

void Cache::write_record(const ActionId& id, const World& world, const CacheEntry& entry) {
    // Not `writable()`: a hit that restamps its record must not start a private folder.
    const std::vector<const Store*> stores = readable();
    if (stores.empty() || stores.front()->is_read_only() || !entry.evidence.unrepeatable.empty()) {
        return;
    }
    const FileFact blob{"", FileFact::Expect::content, entry.blob_settled, entry.blob_stamp, entry.blob.digest};
    try {
        stores.front()->write_record(for_this_build(id), root_tag(world) + entry.evidence.identity().hex(),
                                     {name_of(entry.blob.path), to_bytes(entry.evidence, entry.payload, blob)});
    } catch (const Error&) { // NOLINT(bugprone-empty-catch)
        // The result is still right, and the next request rebuilds it.
    }
}

CacheEntry Cache::remember(const ActionId& id, const World& world, const Make& make) {
    const Time arrived = now();
    Strings changes;
    if (std::optional<CacheEntry> entry = find(id, world, &changes)) {
        return std::move(*entry);
    }
    CacheEntry entry = make_once(id, world, arrived, make);
    entry.changes = std::move(changes);
    return entry;
}

CacheEntry Cache::make_once(const ActionId& id, const World& world, Time arrived, const Make& make) {
    BuildLock lock(*this, id, world, arrived);
    if (std::optional<CacheEntry> entry = lock.wait()) {
        return std::move(*entry);
    }
    try {
        CachedValue value;
        Evidence evidence = observe(world, [&](Observer& observer) { value = make(observer); });
        CacheEntry entry{std::move(value), std::move(evidence)};
        keep(id, world, entry);
        return entry;
    } catch (const Error& error) {
        lock.report(error);
        throw;
    }
}

Blob Cache::publish(const std::string& file) {
    const Digest digest = digest_of_file(file);
    Blob blob{writable().blob_path(writable().publish(file, digest)), digest};
    lend(blob.path, stamp_of(blob.path));
    return blob;
}

Blob Cache::publish(std::string_view bytes, const std::string& suffix) {
    const Work work = writable().work();
    write_file(work.path() + "/file" + suffix, bytes);
    return publish(work.path() + "/file" + suffix);
}

std::string Cache::tree(const Tree& files) {
    std::string folder = writable().tree(files);
    lend(folder, stamp_of(folder));
    return folder;
}

void Cache::lend(const std::string& path, const Stamp& stamp) {
    const std::lock_guard guard(mutex_);
    lent_.emplace(path, stamp);
}

bool Cache::lost_a_file() {
    const std::lock_guard guard(mutex_);
    return std::ranges::any_of(
        lent_, [](const auto& entry) { return !entry.second.exists() || stamp_of(entry.first) != entry.second; });
}

} // namespace kbuild
