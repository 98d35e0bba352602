// On the server, under names that only a holder of the key can compute:
//
//   kbuild:records:NAME   a list, newest first: what one build saw, and the name of the file that it gave
//   kbuild:file:NAME      a module
//   kbuild:lease:NAME     who is building; it expires unless it is renewed
//
// Records and files are sealed together with their names, so none can be read, changed, or moved under another name.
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
constexpr int most_turns = 3;
constexpr Time shunned_for = 60 * second;
constexpr std::string_view thirty_days = "2592000";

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

class Visit final : public SharedCacheClient {
public:
    Visit(SharedSettings settings, Cache& cache, ServerHealth& health)
        : settings_(std::move(settings)), cache_(cache), health_(health), seal_(settings_.key),
          server_(
              settings_, [&cache] { cache.options().cancellation.throw_if_requested(); },
              [this](const std::string& why) { warn_of_failure(why); }) {}
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit() override {
        renewal_.reset();
        try {
            guarded([&] { release(); });
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): cancelled, and the lease expires by itself
        }
    }

    std::optional<CacheEntry> fetch(const ActionId& request, const World& world, bool may_build) override {
        records_ = name("records", Key(build_id()).add(request).digest().hex());
        std::optional<CacheEntry> entry;
        guarded([&] { entry = find_or_claim(world, may_build); });
        if (!entry && !lease_.empty() && !failed_) {
            renewal_.emplace(settings_.timeout / 4, [this] { return renew(); });
        }
        return entry;
    }

    void offer(const CachedValue& result, Evidence evidence) override {
        renewal_.reset();
        if (!evidence.unrepeatable.empty() || stamp_of(result.blob.path).size > Redis::most_bytes - 1024) {
            return;
        }
        const std::optional<std::string> bytes = try_read(result.blob.path);
        if (!result.blob.path.empty() && (!bytes || digest_of(*bytes) != result.blob.digest)) {
            return;
        }
        // This machine's stamps say nothing of another's files.
        evidence.forget_stamps();
        const std::string file = bytes ? name("file", *bytes) : "";
        guarded([&] {
            if (bytes) {
                server_({"SET", file, seal_.close(*bytes, file), "EX", thirty_days});
            }
            server_({"LPUSH", records_,
                     seal_.close(to_bytes(evidence, result.payload, file, suffix_of(result.blob.path)), records_)});
            server_({"LTRIM", records_, "0", std::to_string(most_records - 1)});
            server_({"EXPIRE", records_, thirty_days});
        });
    }

private:
    [[nodiscard]] std::string name(const std::string& kind, std::string_view text) const {
        return "kbuild:" + kind + ":" + seal_.name(text);
    }
    [[nodiscard]] std::string lease_time() const { return std::to_string(3 * settings_.timeout / millisecond); }

    void warn_of_failure(const std::string& why) {
        warn_of_server(settings_, cache_, health_, "failed, so machines may compile for themselves: " + why);
    }

    void guarded(const std::function<void()>& work) {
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
            return server_(words);
        } catch (const Redis::Failure& failure) {
            if (failure.type != Redis::Failure::Type::wrong_type) {
                throw;
            }
        }
        reject({"DEL", words[1]});
        return std::nullopt;
    }

    void reject(const std::vector<std::string_view>& removal) {
        warn_of_server(settings_, cache_, health_, "held an entry that was damaged or forged, and it was not used");
        if (!removal.empty()) {
            server_(removal);
        }
    }

    std::optional<CacheEntry> open(const std::string& record, const World& world, Digest& difference) {
        CacheEntry entry;
        std::string file;
        std::string suffix;
        read_bytes_into(record, entry.evidence, entry.payload, file, suffix);
        Validity validity = validity_of(entry.evidence, world);
        if (!validity.change.empty()) {
            difference = Key(replace_all(validity.change, world.root, "")).add(validity.seen).digest();
            return std::nullopt;
        }
        if (validity.restamped) {
            entry.evidence = std::move(*validity.restamped);
        }
        if (file.empty()) {
            return entry;
        }
        const std::optional<std::string> sealed = read({"GET", file});
        const std::optional<std::string> bytes = sealed ? seal_.open(*sealed, file) : std::nullopt;
        if (!bytes) {
            if (sealed) {
                reject({}); // The next builder writes over it.
            }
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
            std::optional<std::string> sealed = read({"LINDEX", records_, std::to_string(index)});
            if (!sealed) {
                break;
            }
            const auto [known, is_new] = differences_.try_emplace(digest_of(*sealed));
            if (const auto record = is_new ? seal_.open(*sealed, records_) : std::nullopt) {
                entry = open(*record, world, known->second);
            } else if (is_new) {
                forged.push_back(std::move(*sealed));
            }
            first_difference = first_difference == Digest{} ? known->second : first_difference;
        }
        for (const std::string& sealed : entry ? Strings{} : forged) {
            reject({"LREM", records_, "0", sealed});
        }
        lease = name("lease", records_ + first_difference.hex());
        return entry;
    }

    std::optional<CacheEntry> find_or_claim(const World& world, bool may_build) {
        const Time end = now() + settings_.wait;
        std::map<std::string, int> turns;
        for (int round = 0;; ++round) {
            std::string lease;
            std::optional<CacheEntry> entry = find(world, lease);
            if (entry || lease == lease_ || turns[lease]++ == most_turns || round == most_records || now() >= end) {
                return entry;
            }
            release();
            if (may_build && server_({"SET", lease, token_, "NX", "PX", lease_time()})) {
                lease_ = lease; // Look once more, since its last holder may have finished a moment ago.
            } else if (!wait_for(lease, end) && !may_build) {
                return find(world, lease);
            }
        }
    }

    /// Until it changes hands. False if nobody held it.
    bool wait_for(const std::string& lease, Time end) {
        const std::optional<std::string> holder = read({"GET", lease});
        if (holder && server_({"PTTL", lease}) == "-1") {
            reject({"DEL", lease});
        } else if (holder) {
            cache_.options().events.compile_progress("waiting for another machine's build");
            for (const Time start = now(); now() < end;) {
                // Thousands may be asking, so ask less often as the build goes on.
                cache_.pause(std::clamp((now() - start) / 16, 4 * millisecond, 500 * millisecond));
                server_.refill();
                if (read({"GET", lease}) != holder && !server_.just_restarted()) {
                    break;
                }
            }
        }
        return holder.has_value();
    }

    bool renew() try {
        guarded([&] {
            // A server that restarted has forgotten it.
            if (!server_({"SET", lease_, token_, "NX", "PX", lease_time()}) && read({"GET", lease_}) == token_) {
                server_({"PEXPIRE", lease_, lease_time()});
            }
        });
        return !failed_;
    } catch (const Error&) {
        return false;
    }

    /// Not atomic, and it need not be: a lease only saves work.
    void release() {
        if (const std::string lease = std::exchange(lease_, ""); !lease.empty() && read({"GET", lease}) == token_) {
            server_({"DEL", lease});
        }
    }

    const SharedSettings settings_;
    Cache& cache_;
    ServerHealth& health_;
    const Seal seal_;
    Server server_;
    const std::string token_ = random_name();
    std::string records_;
    std::string lease_; ///< The one that this holds.
    /// For each record that was looked at, how this machine differs from it.
    std::map<Digest, Digest> differences_;
    bool failed_ = false;
    std::optional<Renewal> renewal_;
};

} // namespace

std::unique_ptr<SharedCacheClient> connect_shared_cache(const SharedSettings& settings, Cache& cache,
                                                        ServerHealth& health) {
    return now() < health.shunned_until ? nullptr : std::make_unique<Visit>(settings, cache, health);
}

std::string shared_problem(const SharedSettings& settings, const Cache& cache) try {
    Server server(settings, [&cache] { cache.options().cancellation.throw_if_requested(); }, [](const std::string&) {});
    const std::string name = "kbuild:trial:" + random_name();
    server({"SET", name, name, "EX", "60"});
    const bool kept = server({"GET", name}) == name;
    server({"DEL", name});
    return kept ? "" : "it does not keep what is written to it";
} catch (const Redis::Failure& failure) {
    return failure.what();
}

} // namespace kbuild
