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

/// The user hears of a wait for a lock as progress after the first of these, and in a note after the second.
constexpr Time noticeable_wait = second;
constexpr Time worrying_wait = 120 * second;

/// Another build of kbuild may spell other flags and pack other fields.
ActionId for_this_build(const ActionId& id) { return Key(build_id()).add(id).id(); }

/// Starts the name of a record, so that those made in the same module folder are tried first.
std::string root_tag(const World& world) {
    constexpr std::size_t tag_length = 16;
    return digest_of(world.root).hex().substr(0, tag_length);
}

ActionId saved_digests_id() { return Key("known digests").id(); }

} // namespace

Cache::Cache(CacheOptions options, KnownDigests& digests)
    : options_(std::move(options)), digests_(digests),
      main_(options_.folder, options_.trusted ? Store::Access::shared : Store::Access::own),
      objection_(options_.folder.empty() ? "HOME is not set" : main_.objection()) {
    for (const std::string& path : options_.read_only) {
        const Store store(path, Store::Access::read_only);
        const Stamp stamp = stamp_of(path);
        const std::string reason = stamp.exists() ? store.objection() : "it does not exist";
        if (!reason.empty()) {
            options_.events.note("the read-only cache " + path + " is not used: " + reason);
        } else if (stamp.is_folder()) {
            read_only_stores_.push_back(store);
        } else {
            bundle_files_.push_back(path);
        }
    }
}

void Cache::pause(Time time) const {
    constexpr Time cancellation_period = 20 * millisecond;
    for (const Time end = now() + time; now() < end;) {
        options_.cancellation.throw_if_requested();
        std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(end - now(), cancellation_period)));
    }
}

void Cache::take(const FileLock& lock) const {
    const Time start = now();
    bool has_told = false;
    constexpr Time longest_pause = 10 * millisecond;
    Time wait = millisecond / 2;
    while (!lock.try_lock() && now() - start < longest_wait) {
        if (!has_told && now() - start > noticeable_wait) {
            has_told = true;
            options_.events.compile_progress("waiting for another process that is building the same");
        }
        if (now() - start > worrying_wait) {
            options_.events.note("still waiting for another process that is building the same in " + options_.folder +
                                 "; if it was stopped, resume or end it");
        }
        pause(wait);
        wait = std::min(wait * 5 / 4, longest_pause);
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
    if (writable_ != nullptr) {
        return *writable_;
    }
    std::string reason = objection_;
    if (reason.empty()) {
        reason = main_.prepare();
    }
    if (reason.empty()) {
        writable_ = &main_;
    } else {
        private_ = private_store(/*plain=*/false);
        std::string cache = "the cache";
        if (!options_.folder.empty()) {
            cache += " " + options_.folder;
        }
        options_.events.note("building in " + private_->folder() + ", since " + cache + " cannot be used: " + reason);
        writable_ = &*private_;
    }
    writable_->collect_leftovers();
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
    for (const Store& store : read_only_stores_) {
        stores.push_back(&store);
    }
    return stores;
}

std::string Cache::read_saved_digests() { return find(saved_digests_id(), World{}).value_or(CacheEntry{}).payload; }

Digest Cache::digest(const std::string& path, const Stamp& stamp) {
    if (const std::optional<Digest> known = digests_.find(path, stamp, [this] { return read_saved_digests(); })) {
        return *known;
    }
    const bool settled = stamp.settled_by(now());
    const Digest digest = digest_of_file(path);
    ++files_digested_;
    if (settled && stamp_of(path) == stamp) {
        digests_.keep(path, stamp, digest);
    }
    return digest;
}

void Cache::save_digests(const ActionId& id, const Strings& paths) {
    write_record(id, World{}, {{digests_.pack(paths)}});
}

void Cache::recall_digests(const ActionId& id) {
    if (const std::optional<CacheEntry> entry = find(id, World{})) {
        digests_.unpack(entry->payload);
    }
}

/// Gives the first Store that has the blob, and sets `stamp` to the blob's. A record may name another Store's blob.
const Store& Cache::holder_of(const std::string& blob_name, Stamp& stamp) {
    const std::vector<const Store*> stores = readable();
    for (const Store* store : stores) {
        stamp = stamp_of(store->blob_path(blob_name));
        if (stamp.exists()) {
            return *store;
        }
    }
    return *stores.back();
}

/// Says whether a blob whose stamp cannot vouch for it still has the content that was recorded.
bool Cache::has_content(const std::string& path, const Stamp& stamp, const FileFact& recorded) {
    if (recorded.stamp.exists() && stamp.size != recorded.stamp.size) {
        return false;
    }
    const World world{.digest = [this](const std::string& file, const Stamp& its) { return digest(file, its); }};
    return Observer(world).file(path).digest == recorded.digest;
}

/// Gives the entry of the record at `path`, or else sets `change` to why it cannot be used.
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
    if (validity.change) {
        change = describe(*validity.change, world);
        return std::nullopt;
    }

    bool restamp = validity.restamped.has_value();
    if (!record->blob.empty()) {
        const Time moment = now();
        Stamp stamp;
        const Store& holder = holder_of(record->blob, stamp);
        entry.blob = {holder.blob_path(record->blob), blob.digest};
        if (!blob.settled || stamp != blob.stamp) {
            if (!has_content(entry.blob.path, stamp, blob)) {
                change = stamp.exists() ? "its file in the cache was damaged" : "it was evicted from the cache";
                if (stamp.exists() && stamp_of(entry.blob.path) == stamp) {
                    holder.set_aside(entry.blob.path);
                }
                return std::nullopt;
            }
            restamp = restamp || stamp.settled_by(moment);
        }
        lend(entry.blob.path, stamp);
        entry.blob_stamp = stamp;
        entry.blob_settled = stamp.settled_by(moment);
        note_keeper(store, path, entry);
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
        write_record(saved_digests_id(), World{}, {{digests_.save(read_saved_digests())}});
    }
}

void Cache::write_record(const ActionId& id, const World& world, const CacheEntry& entry) {
    // This avoids `writable()`, since a hit that restamps its record must not start a private folder.
    const std::vector<const Store*> stores = readable();
    if (stores.empty() || stores.front()->is_read_only() || !entry.evidence.unrepeatable.empty()) {
        return;
    }
    const FileFact blob{
        .path = "", .settled = entry.blob_settled, .stamp = entry.blob_stamp, .digest = entry.blob.digest};
    const Store& store = *stores.front();
    const std::string name = root_tag(world) + entry.evidence.identity().hex();
    try {
        store.write_record(for_this_build(id), name,
                           {name_of(entry.blob.path), to_bytes(entry.evidence, entry.payload, blob)});
        if (!entry.blob.path.empty()) {
            note_keeper(store, store.record_path(for_this_build(id), name), entry);
        }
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

void Cache::note_keeper(const Store& store, const std::string& path, const CacheEntry& entry) {
    const std::lock_guard guard(mutex_);
    BlobReceipt& receipt = receipts_[entry.blob.path];
    receipt.settled = entry.blob_settled;
    receipt.stamp = entry.blob_stamp;
    // One record is enough to keep the blob, and a read-only Store evicts nothing.
    if (!store.is_read_only()) {
        receipt.record = below(store.top(), path).value_or("");
    }
}

BlobReceipt Cache::receipt_for(const Blob& blob) {
    const std::lock_guard guard(mutex_);
    BlobReceipt receipt = receipts_[blob.path];
    receipt.name = name_of(blob.path);
    receipt.digest = blob.digest;
    return receipt;
}

std::optional<Blob> Cache::redeem(BlobReceipt& receipt) {
    const Time moment = now();
    Stamp stamp;
    Blob blob{holder_of(receipt.name, stamp).blob_path(receipt.name), receipt.digest};
    if (!receipt.settled || stamp != receipt.stamp) {
        if (!has_content(blob.path, stamp, {.path = "", .stamp = receipt.stamp, .digest = receipt.digest})) {
            return std::nullopt;
        }
        receipt.settled = stamp.settled_by(moment);
        receipt.stamp = stamp;
    }
    lend(blob.path, stamp);
    return blob;
}

void Cache::mark_as_used(const BlobReceipt& receipt) {
    for (const Store* store : readable()) {
        if (!store->is_read_only() && !receipt.record.empty()) {
            touch(path_in(store->top(), receipt.record));
        }
    }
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
    return std::ranges::any_of(lent_, [](const auto& file) {
        const auto& [path, stamp] = file;
        return !stamp.exists() || stamp_of(path) != stamp;
    });
}

} // namespace kbuild
