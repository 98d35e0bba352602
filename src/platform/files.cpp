// The part of files.hpp that is the same on every system.
#include "platform/files.hpp"

#include "platform/file_faults.hpp"
#include "support/digest.hpp"

#include <kbuild/error.hpp>

#include <chrono>
#include <thread>

namespace kbuild {

void fail_to(const std::string& action, const std::string& path, const SystemFault& fault) {
    std::string help;
    if (fault.disk_is_full) {
        help = "free some space in " + parent_of(path) + ", or place the cache elsewhere with KBUILD_CACHE_DIR";
    }
    throw Error(Fault::failure, "cannot " + action + " " + path + ": " + fault.text, help);
}

Time now() { return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count(); }

Time write_fence(const std::string& scratch_folder) {
    // File times come from a clock that lags the real one by up to a tick, so ask the file system until it moves.
    // Linux 6.13 and later move it as soon as a stamp has been looked at.
    constexpr Time patience = 20 * millisecond;
    constexpr Time most_clock_skew = 40 * millisecond;
    const Time start = now();
    const auto stamp_now = [&] {
        touch(scratch_folder);
        return stamp_of(scratch_folder).changed;
    };
    const Time first = stamp_now();
    while (now() - start < patience) {
        const Time later = stamp_now();
        if (later > first && std::abs(later - start) < most_clock_skew) {
            return later;
        }
        std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    return start;
}

std::string read_file(const std::string& path) {
    std::optional<std::string> bytes = try_read(path);
    if (!bytes) {
        fail_to("read", path);
    }
    return std::move(*bytes);
}

std::string absolute_path(const std::string& path) {
    if (is_absolute(path)) {
        return path;
    }
    return path_in(working_folder(), path);
}

std::string random_name() {
    Digest bits;
    if (!fill_with_entropy(&bits, sizeof bits)) {
        fail_to("read", "random bytes");
    }
    return bits.hex().substr(0, 16);
}

Digest digest_of_file(const std::string& path, std::size_t skipped) {
    Hasher hasher;
    read_in_pieces(path, [&](std::string_view piece) {
        const std::size_t start = std::min(skipped, piece.size());
        skipped -= start;
        hasher.add(piece.substr(start));
    });
    return hasher.digest();
}

} // namespace kbuild
