#include "cache/local/known_digests.hpp"

#include "support/archive.hpp"

#include <cereal/types/utility.hpp>

namespace kbuild {
namespace {

constexpr std::uint64_t large_file = 96U << 10U;
constexpr std::size_t most_saved = 1000;
constexpr std::size_t most_paths = 20000;

template <class Known> std::vector<Known> unpack_saved(const std::string& saved) {
    if (saved.empty()) {
        return {};
    }
    return from_bytes<std::vector<Known>>(saved);
}

} // namespace

std::optional<Digest> KnownDigests::find(const std::string& path, const Stamp& stamp,
                                         const std::function<std::string()>& read_saved) {
    const std::lock_guard guard(mutex_);
    if (const auto found = by_path_.find(path); found != by_path_.end() && found->second.stamp == stamp) {
        return found->second.digest;
    }
    if (stamp.size < large_file) {
        return std::nullopt;
    }
    if (!large_) {
        large_ = unpack_saved<Known>(read_saved());
    }
    // A large file is known by its stamp alone, under any of its names.
    const auto found = std::ranges::find(*large_, stamp, &Known::stamp);
    if (found == large_->end()) {
        return std::nullopt;
    }
    return found->digest;
}

void KnownDigests::keep(const std::string& path, const Stamp& stamp, const Digest& digest) {
    const std::lock_guard guard(mutex_);
    if (by_path_.size() > most_paths) {
        by_path_.clear();
    }
    by_path_[path] = {stamp, digest};
    if (stamp.size >= large_file && large_ && large_->size() < 2 * most_saved) {
        large_->push_back({stamp, digest});
        unsaved_.push_back({stamp, digest});
    }
}

bool KnownDigests::has_unsaved() {
    const std::lock_guard guard(mutex_);
    return !unsaved_.empty();
}

std::string KnownDigests::save(const std::string& saved) {
    std::vector<Known> all = unpack_saved<Known>(saved);
    const std::lock_guard guard(mutex_);
    all.insert(all.end(), unsaved_.begin(), unsaved_.end());
    unsaved_.clear();
    all.erase(all.begin(), all.end() - static_cast<std::ptrdiff_t>(std::min(all.size(), most_saved)));
    return to_bytes(all);
}

std::string KnownDigests::pack(const Strings& paths) {
    std::vector<std::pair<std::string, Known>> files;
    const std::lock_guard guard(mutex_);
    for (const std::string& path : paths) {
        if (const auto found = by_path_.find(path); found != by_path_.end()) {
            files.emplace_back(*found);
        }
    }
    return to_bytes(files);
}

void KnownDigests::unpack(const std::string& packed) {
    auto files = from_bytes<std::vector<std::pair<std::string, Known>>>(packed);
    const std::lock_guard guard(mutex_);
    by_path_.insert(std::make_move_iterator(files.begin()), std::make_move_iterator(files.end()));
}

} // namespace kbuild
