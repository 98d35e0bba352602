#include "cache/local/cache.hpp"

#include "platform/host.hpp"
#include "support/embedded.hpp"
#include "support/serial.hpp"

#include <thread>

namespace kbuild {
namespace {

/// A builder that was stopped, not killed, keeps its lock. Past this the others build for themselves.
constexpr Time longest_wait = 600 * second;

/// Another build of kbuild may spell other flags and pack other fields.
Digest for_this_build(const Digest& request) { return Key(build_id()).add(request).digest(); }

std::string root_tag(const World& world) { return digest_of(world.root).hex().substr(0, 16); }

/// What a builder that failed leaves for those who wait.
struct Failure {
    Time started = 0;
    Digest circumstances{};
    ErrorDetails error{};

    template <class Archive> void serialize(Archive& archive) { archive(started, circumstances, error); }
};

Digest circumstances_of(const World& world) {
    return Key(world.root).add(world.value("environment")).add(host::name()).digest();
}

/// A failure is passed on only if its build began after this request did, so it saw nothing older than we would.
void rethrow_shared_failure(const FileLock& lock, Time arrived, const World& world) {
    const std::string message = lock.message();
    if (message.size() > 32 && message.starts_with(digest_of(std::string_view(message).substr(32)).hex())) {
        auto failure = from_bytes<Failure>(std::string_view(message).substr(32));
        if (failure.started > arrived && failure.started < now() && failure.circumstances == circumstances_of(world)) {
            throw Error(std::move(failure.error));
        }
    }
}

CacheEntry make_entry(const World& world, const std::function<CachedValue(Observer&)>& make) {
    for (int attempt = 1;; ++attempt) {
        Observer observer(world);
        CacheEntry entry{make(observer)};
        entry.evidence = observer.evidence();
        if (!entry.evidence.disturbed || attempt == 3) {
            entry.evidence.disturbed = false;
            return entry;
        }
        if (world.stamps) {
            const std::lock_guard guard(world.stamps->mutex);
            world.stamps->by_path.clear();
        }
    }
}

} // namespace

Cache::Cache(Place place, KnownDigests& digests)
    : place_(std::move(place)), digests_(digests),
      main_(place_.folder, place_.trusted ? Store::Access::shared : Store::Access::own),
      objection_(place_.folder.empty() ? "HOME is not set" : main_.objection()) {
    for (const std::string& path : place_.tiers) {
        const Store tier(path, Store::Access::read_only);
        const Stamp stamp = stamp_of(path);
        if (const std::string reason = stamp.exists() ? tier.objection() : "it does not exist"; !reason.empty()) {
            place_.note("the read-only cache " + path + " is not used: " + reason);
        } else if (stamp.is_folder()) {
            tiers_.push_back(tier);
        } else {
            bundle_files_.push_back(path);
        }
    }
}

void Cache::pause(Time time) const {
    for (const Time end = now() + time; now() < end;) {
        place_.check_cancel();
        std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(end - now(), 20 * millisecond)));
    }
}

void Cache::take(const FileLock& lock) const {
    const Time start = now();
    bool has_told = false;
    for (Time wait = millisecond / 2; !lock.try_lock() && now() - start < longest_wait;) {
        if (now() - start > second && !std::exchange(has_told, true)) {
            place_.progress("waiting for another process that is building the same");
        }
        if (now() - start > 120 * second) {
            place_.note("still waiting for another process that is building the same in " + place_.folder +
                        "; if it was stopped, resume or end it");
        }
        pause(wait);
        wait = std::min(wait * 5 / 4, 10 * millisecond);
    }
}

Store Cache::private_store(bool plain) const {
    for (const std::string& tail : {std::string(), "-" + digest_of(main_.folder()).hex(), "-" + random_name()}) {
        for (const std::string& base : place_.temporary_folders) {
            Store store(path_in(real_path(base), "kbuild-" + host::user_id() + tail), Store::Access::own);
            if ((!plain || is_plain(store.folder(), "./-")) && make_private_folder(store.folder()) &&
                store.prepare().empty()) {
                return store;
            }
        }
    }
    throw Error(Fault::failure, "there is no folder to build in: tried " + join(place_.temporary_folders, ", "),
                "set KBUILD_CACHE_DIR to a folder that you can write to and run programs from");
}

const Store& Cache::writable() {
    const std::lock_guard guard(mutex_);
    if (writable_ == nullptr) {
        const std::string reason = objection_.empty() ? main_.prepare() : objection_;
        if (!reason.empty()) {
            private_ = private_store(false);
            place_.note("building in " + private_->folder() + ", since the cache " +
                        (place_.folder.empty() ? "" : place_.folder + " ") + "cannot be used: " + reason);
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
    return find(digest_of("known digests"), World{}).value_or(CacheEntry{}).payload;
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

std::optional<CacheEntry> Cache::open(const Store& store, const std::string& path, const Digest& request,
                                      const World& world, std::string& change) {
    const std::optional<StoredRecord> record = Store::read_record(path);
    if (!record) {
        change = "its record in the cache was damaged";
        store.set_aside(path);
        return std::nullopt;
    }
    CacheEntry entry;
    entry.hit = true;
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
        keep(request, world, entry);
    }
    if (!store.is_read_only()) {
        touch(path);
    }
    return entry;
}

std::optional<CacheEntry> Cache::find(const Digest& request, const World& world, Strings* changes) {
    for (const Store* store : readable()) {
        for (const std::string& path : store->records(for_this_build(request), root_tag(world))) {
            std::string change;
            if (std::optional<CacheEntry> entry = open(*store, path, request, world, change)) {
                return entry;
            }
            if (changes != nullptr && changes->empty()) {
                changes->push_back(change);
            }
        }
    }
    return std::nullopt;
}

void Cache::keep(const Digest& request, const World& world, const CacheEntry& entry) {
    write_record(request, world, entry);
    if (digests_.has_unsaved()) {
        write_record(digest_of("known digests"), World{}, {{digests_.save(read_saved_digests())}});
    }
}

void Cache::write_record(const Digest& request, const World& world, const CacheEntry& entry) {
    // Not `writable()`: a hit that restamps its record must not start a private folder.
    const std::vector<const Store*> stores = readable();
    if (stores.empty() || stores.front()->is_read_only() || !entry.evidence.unrepeatable.empty()) {
        return;
    }
    const FileFact blob{"", FileFact::Expect::content, entry.blob_settled, entry.blob_stamp, entry.blob.digest};
    try {
        stores.front()->write_record(for_this_build(request), root_tag(world) + entry.evidence.identity().hex(),
                                     {name_of(entry.blob.path), to_bytes(entry.evidence, entry.payload, blob)});
    } catch (const Error&) { // NOLINT(bugprone-empty-catch)
        // The result is still right, and the next request rebuilds it.
    }
}

CacheEntry Cache::remember(const Digest& request, const World& world, const std::function<CachedValue(Observer&)>& make,
                           const std::function<std::optional<CacheEntry>(const Strings&)>& after_miss) {
    const Time arrived = now();
    Strings changes;
    if (std::optional<CacheEntry> entry = find(request, world, &changes)) {
        return std::move(*entry);
    }
    if (std::optional<CacheEntry> entry = after_miss ? after_miss(changes) : std::nullopt) {
        return std::move(*entry);
    }
    const FileLock lock = writable().lock(Key(build_id()).add(request).add(world.value("profile")).digest());
    take(lock);
    std::optional<CacheEntry> entry = find(request, world);
    if (!entry) {
        rethrow_shared_failure(lock, arrived, world);
        const Time started = now();
        try {
            entry = make_entry(world, make);
        } catch (const Error& error) {
            if (error.fault() == Fault::cancelled) {
                remove_file(lock.path());
            } else {
                const std::string failure = to_bytes(Failure{started, circumstances_of(world), error.details()});
                lock.leave_message(digest_of(failure).hex() + failure);
            }
            throw;
        }
        entry->changes = std::move(changes);
        keep(request, world, *entry);
    }
    remove_file(lock.path());
    return std::move(*entry);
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
