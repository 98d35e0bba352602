// Files and folders. A function that returns nothing throws an Error that names the path.
#pragma once

#include "support/digest.hpp"
#include "support/text.hpp"

#include <cstdint>
#include <cstdio>
#include <functional>
#include <memory>

namespace kbuild {

/// Nanoseconds since 1970.
using Time = std::int64_t;
constexpr Time millisecond = 1'000'000;
constexpr Time second = 1000 * millisecond;
Time now();

/// What the file system says of a path. While it stays the same, so do the contents.
struct Stamp {
    enum class Type : std::uint64_t { absent, file, folder, link, other };

    Type type = Type::absent;
    std::uint64_t size = 0;
    std::uint64_t inode = 0;
    Time modified = 0;
    Time changed = 0;

    [[nodiscard]] bool exists() const { return type != Type::absent; }
    [[nodiscard]] bool is_file() const { return type == Type::file; }
    [[nodiscard]] bool is_folder() const { return type == Type::folder; }
    /// How far apart two writes must be to get different stamps.
    [[nodiscard]] Time resolution() const {
        const bool counts_whole_seconds = changed % second == 0;
        return counts_whole_seconds ? 2 * second : 20 * millisecond;
    }
    /// Whether any write after `moment` is sure to change it.
    [[nodiscard]] bool settled_by(Time moment) const { return changed + resolution() < moment; }

    bool operator==(const Stamp&) const = default;
    template <class Archive> void serialize(Archive& archive) { archive(type, size, inode, modified, changed); }
};

Stamp stamp_of(const std::string& path);
/// Takes the stamps of many paths, in sorted order, and walks to each folder only once.
class Stamper {
public:
    /// Relative paths start at `root`.
    explicit Stamper(const std::string& root) : root_(root) {}
    Stamp operator()(const std::string& path);

private:
    const std::string& root_;
    std::string folder_;
    std::shared_ptr<void> handle_;
    int uses_ = 0;
};
/// Of a symbolic link itself.
Stamp own_stamp_of(const std::string& path);
/// A time that separates writes: all earlier ones are stamped before it, and all later ones at or after it.
Time write_fence(const std::string& scratch_folder);

std::optional<std::string> try_read(const std::string& path);
std::string read_file(const std::string& path);
std::string read_start(const std::string& path, std::size_t bytes);
/// Is `fopen`, for a name in UTF-8 on every system.
std::FILE* open_c_file(const std::string& path, const char* mode);
void read_in_pieces(const std::string& path, const std::function<void(std::string_view)>& take);
/// Digests a file without its first `skipped` bytes.
Digest digest_of_file(const std::string& path, std::size_t skipped = 0);

/// With `shared`, the umask alone decides who may write; otherwise only the owner may.
void write_file(const std::string& path, std::string_view bytes, bool shared = false);
/// Readers see the old file or the new one, never a part.
void replace_file(const std::string& path, std::string_view bytes, bool executable = false);
/// Appends, and returns the new size, or 0 if that failed.
std::uint64_t grow_file(const std::string& path, std::uint64_t bytes, bool shared);
void make_link(const std::string& path, const std::string& target);
void make_folders(const std::string& path, bool shared = false);
/// A folder for its owner alone. False if it cannot be made, or is someone else's.
bool make_private_folder(const std::string& path);

/// Gives the file a second name, read-only, unless that name is taken.
bool publish_file(const std::string& from, const std::string& to);
bool move_file(const std::string& from, const std::string& to);
void remove_file(const std::string& path) noexcept;
void remove_if_empty(const std::string& folder) noexcept;
void remove_tree(const std::string& path) noexcept;
void touch(const std::string& path) noexcept;

/// Sorted; empty if the folder cannot be read.
Strings list_folder(const std::string& path);
/// `pattern` may hold `*` and `[0-9]`.
bool matches_pattern(const std::string& pattern, const std::string& name);
/// With links resolved; unchanged if it does not exist.
std::string real_path(const std::string& path);
std::string working_folder();
std::string absolute_path(const std::string& path);
/// Sixteen random hexadecimal digits.
std::string random_name();

bool can_execute(const std::string& path);
bool can_write(const std::string& folder);
bool forbids_code(const std::string& folder);
bool is_nearly_full(const std::string& folder);
/// Why others could plant files there, or nothing if only this user and root can.
std::string distrust_of(const std::string& folder);
bool is_open_to_all(const std::string& path);

/// An advisory lock that ends with its process. Where the file system has none, it is simply granted.
class FileLock {
public:
    FileLock(std::string path, bool shared);
    FileLock(const FileLock&) = delete;
    FileLock& operator=(const FileLock&) = delete;
    ~FileLock();

    [[nodiscard]] bool try_lock() const;
    /// The lock's file carries one message from a holder to the next.
    [[nodiscard]] std::string message() const;
    void leave_message(std::string_view bytes) const;
    [[nodiscard]] const std::string& path() const { return path_; }

private:
    std::string path_;
    std::intptr_t handle_;
};

} // namespace kbuild
