#include "cache/local/build_lock.hpp"

#include "platform/host.hpp"
#include "support/embedded.hpp"
#include "support/serial.hpp"

namespace kbuild {
namespace {

/// What a builder that failed leaves in the lock's file, after a digest of it.
struct ReportedFailure {
    Time started = 0;
    Digest circumstances{};
    ErrorDetails error{};

    template <class Archive> void serialize(Archive& archive) { archive(started, circumstances, error); }
};

} // namespace

BuildLock::BuildLock(Cache& cache, const ActionId& id, const World& world, Time arrived)
    : cache_(cache), id_(id), world_(world), arrived_(arrived),
      lock_(cache.writable().lock(Key(build_id()).add(id).add(cache.options().settings()).digest())) {}

BuildLock::~BuildLock() {
    if (removes_file_) {
        remove_file(lock_.path());
    }
}

Digest BuildLock::circumstances() const {
    return Key(world_.root).add(cache_.options().environment()).add(host::name()).digest();
}

/// A failure is passed on only if its build began after this request did, since an earlier one may have read old files.
void BuildLock::throw_reported_failure() {
    constexpr std::size_t digest_size = 32;
    const std::string message = lock_.message();
    if (message.size() <= digest_size) {
        return;
    }
    const std::string_view bytes = std::string_view(message).substr(digest_size);
    if (!message.starts_with(digest_of(bytes).hex())) {
        return;
    }
    auto failure = from_bytes<ReportedFailure>(bytes);
    if (failure.started > arrived_ && failure.started < now() && failure.circumstances == circumstances()) {
        throw Error(std::move(failure.error));
    }
}

std::optional<CacheEntry> BuildLock::wait() {
    cache_.take(lock_);
    std::optional<CacheEntry> entry = cache_.find(id_, world_);
    if (!entry) {
        throw_reported_failure();
    }
    started_ = now();
    removes_file_ = true;
    return entry;
}

void BuildLock::report(const Error& error) {
    if (!removes_file_ || error.fault() == Fault::cancelled) {
        return;
    }
    const std::string bytes = to_bytes(ReportedFailure{started_, circumstances(), error.details()});
    lock_.leave_message(digest_of(bytes).hex() + bytes);
    removes_file_ = false;
}

} // namespace kbuild
