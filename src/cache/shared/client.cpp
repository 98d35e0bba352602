// On the server, under names that only a holder of the key can compute:
//
//   kbuild:records:NAME   a list, newest first: what one build saw, and the name of the file that it gave
//   kbuild:file:NAME      a module
//   kbuild:lease:NAME     who is building; it expires unless it is renewed
//
// Records and files are encrypted with their names, so none can be read, changed, or moved under another name.
#include "cache/shared/client.hpp"

#include "cache/shared/server.hpp"
#include "support/archive.hpp"
#include "support/embedded.hpp"
#include "support/encryption.hpp"

#include <future>
#include <thread>

namespace kbuild {
namespace {

constexpr int most_records = 16;
/// After this many builders have left nothing of use, the fault is not theirs, and each machine builds for itself.
constexpr int most_builders_awaited = 3;
constexpr Time shunned_for = 60 * second;
constexpr std::string_view thirty_days = "2592000"; ///< Redis takes it in seconds.
/// Encryption lengthens a file by less than this.
constexpr std::size_t encryption_allowance = 1024;
constexpr Time shortest_poll = 4 * millisecond;
constexpr Time longest_poll = 500 * millisecond;
/// This is Redis's answer to PTTL for a key that never expires.
constexpr std::string_view never_expires = "-1";

/// Gives a digest that is the same on all machines that differ from a record alike, wherever the module's folder is.
Digest digest_of_change(Change change, const std::string& root) {
    for (std::string* path : {&change.path, &change.fact.subject}) {
        *path = below(root, *path).value_or(*path);
    }
    return digest_of(to_bytes(change));
}

/// Keeps a lease alive from a thread, which has the Server to itself for as long as this object lasts.
class Renewal {
public:
    Renewal(Time period, std::function<bool()> renew)
        : thread_([period, renew = std::move(renew), stopped = stop_.get_future()] {
              while (stopped.wait_for(std::chrono::nanoseconds(period)) == std::future_status::timeout && renew()) {
              }
          }) {}
    Renewal(const Renewal&) = delete;
    Renewal& operator=(const Renewal&) = delete;
    ~Renewal() {
        stop_.set_value();
        thread_.join();
    }

private:
    std::promise<void> stop_;
    std::thread thread_;
};

class RedisCacheClient final : public SharedCacheClient {
public:
    RedisCacheClient(SharedSettings settings, Cache& cache, ServerHealth& health)
        : settings_(std::move(settings)), cache_(cache), health_(health), cipher_(settings_.key),
          server_(
              settings_, [&cache] { cache.options().cancellation.throw_if_requested(); },
              [this](const std::string& why) { warn_of_failure(why); }) {}
    RedisCacheClient(const RedisCacheClient&) = delete;
    RedisCacheClient& operator=(const RedisCacheClient&) = delete;
    ~RedisCacheClient() override {
        renewal_.reset();
        try {
            tolerating_failure([&] { release(); });
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): cancelled, and the lease expires by itself
        }
    }

    std::optional<CacheEntry> fetch(const ActionId& request, const World& world, bool may_build) override {
        records_key_ = name("records", Key(build_id()).add(request).digest().hex());
        std::optional<CacheEntry> entry;
        tolerating_failure([&] { entry = find_or_claim(world, may_build); });
        if (!entry && !lease_.empty() && !failed_) {
            renewal_.emplace(settings_.timeout / 4, [this] { return renew(); });
        }
        return entry;
    }

    void offer(const CachedValue& result, Evidence evidence) override {
        renewal_.reset();
        if (!evidence.unrepeatable.empty() ||
            stamp_of(result.blob.path).size > Redis::most_bytes - encryption_allowance) {
            return;
        }
        const std::optional<std::string> bytes = try_read(result.blob.path);
        if (!result.blob.path.empty() && (!bytes || digest_of(*bytes) != result.blob.digest)) {
            return;
        }
        // This machine's stamps say nothing of another's files.
        evidence.forget_stamps();
        std::string file;
        if (bytes) {
            file = name("file", *bytes);
        }
        tolerating_failure([&] {
            if (bytes) {
                server_.call({"SET", file, cipher_.close(*bytes, file), "EX", thirty_days});
            }
            const std::string record = to_bytes(evidence, result.payload, file, suffix_of(result.blob.path));
            server_.call({"LPUSH", records_key_, cipher_.close(record, records_key_)});
            server_.call({"LTRIM", records_key_, "0", std::to_string(most_records - 1)});
            server_.call({"EXPIRE", records_key_, thirty_days});
        });
    }

private:
    [[nodiscard]] std::string name(const std::string& kind, std::string_view text) const {
        return "kbuild:" + kind + ":" + cipher_.name(text);
    }
    [[nodiscard]] std::string lease_time() const { return std::to_string(3 * settings_.timeout / millisecond); }

    void warn_of_failure(const std::string& why) {
        warn_of_server(settings_, cache_, health_, "failed, so machines may compile for themselves: " + why);
    }

    /// Does `work` with a fresh budget of time, unless the server was lost. A failure becomes a note.
    void tolerating_failure(const std::function<void()>& work) {
        try {
            server_.refill();
            if (!failed_) {
                work();
            }
        } catch (const Redis::Failure& failure) {
            warn_of_failure(failure.what());
            // A server that is full or read-only answers at once, and still has entries to give.
            if (failure.type == Redis::Failure::Type::lost) {
                failed_ = true;
                health_.shunned_until = now() + shunned_for;
            }
        }
    }

    /// A value that kbuild did not write is removed, since it would stand in the way of the next entry.
    std::optional<std::string> read(const std::vector<std::string_view>& words) {
        try {
            return server_.call(words);
        } catch (const Redis::Failure& failure) {
            if (failure.type != Redis::Failure::Type::wrong_type) {
                throw;
            }
        }
        reject({"DEL", words[1]});
        return std::nullopt;
    }

    void warn_of_damage() {
        warn_of_server(settings_, cache_, health_, "held an entry that was damaged or forged, and it was not used");
    }

    /// Warns of a bad value, and removes it with this command.
    void reject(const std::vector<std::string_view>& removal) {
        warn_of_damage();
        server_.call(removal);
    }

    std::optional<CacheEntry> open(const std::string& record, const World& world, Digest& difference) {
        CacheEntry entry;
        std::string file;
        std::string suffix;
        read_bytes_into(record, entry.evidence, entry.payload, file, suffix);
        Validity validity = validity_of(entry.evidence, world);
        if (validity.change) {
            difference = digest_of_change(*validity.change, world.root);
            return std::nullopt;
        }
        if (validity.restamped) {
            entry.evidence = std::move(*validity.restamped);
        }
        if (file.empty()) {
            return entry;
        }
        const std::optional<std::string> encrypted = read({"GET", file});
        if (!encrypted) {
            return std::nullopt;
        }
        const std::optional<std::string> bytes = cipher_.open(*encrypted, file);
        if (!bytes) {
            warn_of_damage(); // The next builder writes over it.
            return std::nullopt;
        }
        entry.blob = cache_.publish(*bytes, suffix);
        return entry;
    }

    /// After a miss, `lease` is named for how this machine differs from the newest record. So machines that are
    /// alike wait for each other, and not for those whose result could not serve them.
    std::optional<CacheEntry> find(const World& world, std::string& lease) {
        Digest first_difference;
        Strings forged;
        std::optional<CacheEntry> entry;
        for (int index = 0; index < most_records && !entry; ++index) {
            std::optional<std::string> encrypted = read({"LINDEX", records_key_, std::to_string(index)});
            if (!encrypted) {
                break;
            }
            const auto [known, is_new] = differences_.try_emplace(digest_of(*encrypted));
            Digest& difference = known->second;
            if (is_new) {
                if (const std::optional<std::string> record = cipher_.open(*encrypted, records_key_)) {
                    entry = open(*record, world, difference);
                } else {
                    forged.push_back(std::move(*encrypted));
                }
            }
            if (first_difference == Digest{}) {
                first_difference = difference;
            }
        }
        if (!entry) {
            for (const std::string& encrypted : forged) {
                reject({"LREM", records_key_, "0", encrypted});
            }
        }
        lease = name("lease", records_key_ + first_difference.hex());
        return entry;
    }

    std::optional<CacheEntry> find_or_claim(const World& world, bool may_build) {
        const Time end = now() + settings_.wait;
        std::map<std::string, int> builders_awaited;
        for (int round = 0;; ++round) {
            std::string lease;
            std::optional<CacheEntry> entry = find(world, lease);
            if (entry || lease == lease_) {
                return entry;
            }
            if (builders_awaited[lease] == most_builders_awaited || round == most_records || now() >= end) {
                return std::nullopt;
            }
            ++builders_awaited[lease];
            release();
            if (may_build && server_.call({"SET", lease, token_, "NX", "PX", lease_time()})) {
                lease_ = lease; // Look once more, since its last holder may have finished a moment ago.
            } else if (!wait_for(lease, end) && !may_build) {
                return find(world, lease);
            }
        }
    }

    /// Waits until the lease changes hands, or until `end`. Returns false if nobody held it.
    bool wait_for(const std::string& lease, Time end) {
        const std::optional<std::string> holder = read({"GET", lease});
        if (!holder) {
            return false;
        }
        if (server_.call({"PTTL", lease}) == never_expires) {
            reject({"DEL", lease});
            return true;
        }
        cache_.options().events.compile_progress("waiting for another machine's build");
        const Time start = now();
        while (now() < end) {
            // Thousands may be asking, so ask less often as the build goes on.
            cache_.pause(std::clamp((now() - start) / 16, shortest_poll, longest_poll));
            server_.refill();
            if (read({"GET", lease}) != holder && !server_.just_restarted()) {
                break;
            }
        }
        return true;
    }

    bool renew() try {
        tolerating_failure([&] {
            // A server that restarted has forgotten it.
            if (!server_.call({"SET", lease_, token_, "NX", "PX", lease_time()}) && read({"GET", lease_}) == token_) {
                server_.call({"PEXPIRE", lease_, lease_time()});
            }
        });
        return !failed_;
    } catch (const Error&) {
        return false;
    }

    /// This is not atomic, and it need not be, since a lease only saves work.
    void release() {
        const std::string lease = std::exchange(lease_, "");
        if (!lease.empty() && read({"GET", lease}) == token_) {
            server_.call({"DEL", lease});
        }
    }

    const SharedSettings settings_;
    Cache& cache_;
    ServerHealth& health_;
    const Seal cipher_;
    Server server_;
    const std::string token_ = random_name();
    std::string records_key_;
    std::string lease_; ///< The key of the lease that this client holds, if it holds one.
    /// For each record that was looked at, how this machine differs from it.
    std::map<Digest, Digest> differences_;
    bool failed_ = false;
    std::optional<Renewal> renewal_;
};

} // namespace

std::unique_ptr<SharedCacheClient> connect_shared_cache(const SharedSettings& settings, Cache& cache,
                                                        ServerHealth& health) {
    if (now() < health.shunned_until) {
        return nullptr;
    }
    return std::make_unique<RedisCacheClient>(settings, cache, health);
}

std::string shared_problem(const SharedSettings& settings, const Cache& cache) try {
    Server server(settings, [&cache] { cache.options().cancellation.throw_if_requested(); }, [](const std::string&) {});
    const std::string name = "kbuild:trial:" + random_name();
    server.call({"SET", name, name, "EX", "60"});
    const bool kept = server.call({"GET", name}) == name;
    server.call({"DEL", name});
    if (!kept) {
        return "it does not keep what is written to it";
    }
    return "";
} catch (const Redis::Failure& failure) {
    return failure.what();
}

} // namespace kbuild
