#include "platform/files.hpp"

#include "platform/descriptor_posix.hpp"
#include "platform/file_faults.hpp"

#include <filesystem>
#include <memory>

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>

namespace kbuild {
namespace {

Stamp::Type stamp_type_of(mode_t mode) {
    if (S_ISREG(mode)) {
        return Stamp::Type::file;
    }
    if (S_ISDIR(mode)) {
        return Stamp::Type::folder;
    }
    if (S_ISLNK(mode)) {
        return Stamp::Type::link;
    }
    return Stamp::Type::other;
}

Stamp stamp_from(const struct stat& status) {
#ifdef __APPLE__
    const timespec modified = status.st_mtimespec;
    const timespec changed = status.st_ctimespec;
#else
    const timespec modified = status.st_mtim;
    const timespec changed = status.st_ctim;
#endif
    // The sum is unsigned, so that a nonsensical date wraps instead of overflowing.
    const auto time = [](timespec at) {
        return static_cast<Time>(static_cast<std::uint64_t>(at.tv_sec) * second +
                                 static_cast<std::uint64_t>(at.tv_nsec));
    };
    return {.type = stamp_type_of(status.st_mode),
            .size = static_cast<std::uint64_t>(status.st_size),
            .inode = status.st_ino,
            .modified = time(modified),
            .changed = time(changed)};
}

Stamp stamp_of(const Descriptor& file) {
    struct stat status{};
    if (fstat(file.get(), &status) != 0) {
        return {};
    }
    return stamp_from(status);
}

/// Opening a named pipe must not wait for a writer.
Descriptor open_to_read(const std::string& path) {
    return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

std::optional<std::string> read_from(int file, std::size_t limit) {
    std::string bytes(limit, '\0');
    std::size_t size = 0;
    while (size < limit) {
        const ssize_t count = pread(file, bytes.data() + size, limit - size, static_cast<off_t>(size));
        if (count == 0) {
            break;
        }
        if (count < 0 && errno != EINTR) {
            return std::nullopt;
        }
        size += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    }
    bytes.resize(size);
    return bytes;
}

bool write_new(const std::string& path, std::string_view bytes, mode_t mode) {
    Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode));
    return file && write_all(file.get(), bytes) && file.close();
}

mode_t file_mode(bool shared) { return shared ? 0666 : 0644; }

} // namespace

SystemFault last_fault() {
    const int code = errno;
    return {std::generic_category().message(code), code == ENOSPC || code == EDQUOT};
}

bool fill_with_entropy(void* bytes, std::size_t count) { return getentropy(bytes, count) == 0; }

Stamp stamp_of(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) {
        return {};
    }
    return stamp_from(status);
}

Stamp Stamper::operator()(const std::string& path) {
    const std::size_t name = path.rfind('/') + 1;
    if (std::string_view(path).substr(0, name) != folder_) {
        folder_.assign(path, 0, name);
        handle_.reset();
        uses_ = 0;
    }
    // Opening a folder costs as much as several walks to it, so that waits until it has been used a few times.
    constexpr int uses_before_opening = 3;
    ++uses_;
    if (uses_ == uses_before_opening) {
        handle_ =
            std::make_shared<Descriptor>(open(path_in(root_, folder_).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    }
    const auto* folder = static_cast<const Descriptor*>(handle_.get());
    if (folder == nullptr || !*folder || name == path.size()) {
        return stamp_of(path_in(root_, path));
    }
    struct stat status{};
    if (fstatat(folder->get(), path.c_str() + name, &status, 0) != 0) {
        return {};
    }
    return stamp_from(status);
}

Stamp own_stamp_of(const std::string& path) {
    struct stat status{};
    if (lstat(path.c_str(), &status) != 0) {
        return {};
    }
    return stamp_from(status);
}

std::optional<std::string> try_read(const std::string& path) {
    const Descriptor file = open_to_read(path);
    if (!file) {
        return std::nullopt;
    }
    const Stamp stamp = stamp_of(file);
    if (!stamp.is_file()) {
        errno = stamp.is_folder() ? EISDIR : EINVAL;
        return std::nullopt;
    }
    // Files under /proc and /sys state no size.
    constexpr std::size_t limit_without_size = 16384;
    if (stamp.size == 0) {
        return read_from(file.get(), limit_without_size);
    }
    return read_from(file.get(), stamp.size);
}

std::string read_start(const std::string& path, std::size_t bytes) {
    return read_from(open_to_read(path).get(), bytes).value_or("");
}

std::FILE* open_c_file(const std::string& path, const char* mode) { return std::fopen(path.c_str(), mode); }

void read_in_pieces(const std::string& path, const std::function<void(std::string_view)>& take) {
    const Descriptor file = open_to_read(path);
    if (!file) {
        fail_to("read", path);
    }
    constexpr std::size_t largest_piece = 1U << 17U;
    std::string piece(std::clamp<std::size_t>(stamp_of(file).size, 1, largest_piece), '\0');
    while (const ssize_t count = read(file.get(), piece.data(), piece.size())) {
        if (count > 0) {
            take({piece.data(), static_cast<std::size_t>(count)});
        } else if (errno != EINTR) {
            fail_to("read", path);
        }
    }
}

void write_file(const std::string& path, std::string_view bytes, bool shared) {
    if (!write_new(path, bytes, file_mode(shared))) {
        fail_to("write", path);
    }
}

void replace_file(const std::string& path, std::string_view bytes, bool executable) {
    const std::string draft = path_in(parent_of(path), ".kbuild-" + random_name());
    if (!write_new(draft, bytes, executable ? 0755 : 0644) || !move_file(draft, path)) {
        const SystemFault fault = last_fault();
        remove_file(draft);
        fail_to("write", path, fault);
    }
}

std::uint64_t grow_file(const std::string& path, std::uint64_t bytes, bool shared) {
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, file_mode(shared)));
    if (!file || !write_all(file.get(), std::string(bytes, '.'))) {
        return 0;
    }
    return stamp_of(file).size;
}

void make_link(const std::string& path, const std::string& target) {
    if (symlink(target.c_str(), path.c_str()) != 0 && errno != EEXIST) {
        fail_to("make the link", path);
    }
}

void make_folders(const std::string& path, bool shared) {
    const auto made = [&] { return mkdir(path.c_str(), shared ? 0777 : 0755) == 0 || errno == EEXIST; };
    if (path.empty() || made()) {
        return;
    }
    if (errno == ENOENT && parent_of(path) != path) {
        make_folders(parent_of(path), shared);
    }
    if (!made()) {
        fail_to("make the folder", path);
    }
}

bool make_private_folder(const std::string& path) {
    mkdir(path.c_str(), 0700);
    struct stat status{};
    return lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           (status.st_mode & 077U) == 0;
}

bool publish_file(const std::string& from, const std::string& to) {
    struct stat status{};
    stat(from.c_str(), &status);
    // Whoever may read the file may also run it, and nobody may write it.
    const mode_t readers = status.st_mode & 0444U;
    chmod(from.c_str(), readers | (readers >> 2U));
    if (link(from.c_str(), to.c_str()) == 0) {
        remove_file(from);
        return true;
    }
    if (errno == EEXIST) {
        return false;
    }
    if (errno == EXDEV) {
        replace_file(to, read_file(from), true);
    } else if (!move_file(from, to)) {
        fail_to("write", to);
    }
    return true;
}

bool move_file(const std::string& from, const std::string& to) { return rename(from.c_str(), to.c_str()) == 0; }

void remove_file(const std::string& path) noexcept { unlink(path.c_str()); }

void remove_if_empty(const std::string& folder) noexcept { rmdir(folder.c_str()); }

void remove_tree(const std::string& path) noexcept {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
}

void touch(const std::string& path) noexcept { utimensat(AT_FDCWD, path.c_str(), nullptr, 0); }

Strings list_folder(const std::string& path) {
    Strings names;
    if (DIR* folder = opendir(path.c_str())) {
        while (const dirent* entry = readdir(folder)) {
            if (const std::string_view name = entry->d_name; name != "." && name != "..") {
                names.emplace_back(name);
            }
        }
        closedir(folder);
    }
    std::ranges::sort(names);
    return names;
}

bool matches_pattern(const std::string& pattern, const std::string& name) {
    return fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD) == 0;
}

std::string real_path(const std::string& path) {
    const std::unique_ptr<char, void (*)(void*)> resolved(realpath(path.c_str(), nullptr), std::free);
    if (!resolved) {
        return path;
    }
    return resolved.get();
}

std::string working_folder() {
    const std::unique_ptr<char, void (*)(void*)> folder(getcwd(nullptr, 0), std::free);
    if (!folder) {
        fail_to("find", "the working folder");
    }
    return folder.get();
}

FileLock::FileLock(std::string path, bool shared)
    : path_(std::move(path)), handle_(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, file_mode(shared))) {}

FileLock::~FileLock() {
    // A child that the host forked shares the descriptor, so closing alone would not release the lock.
    const Descriptor file(static_cast<int>(handle_));
    flock(file.get(), LOCK_UN);
}

bool FileLock::try_lock() const {
    return flock(static_cast<int>(handle_), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

std::string FileLock::message() const {
    const int file = static_cast<int>(handle_);
    return read_from(file, static_cast<std::size_t>(std::max<off_t>(lseek(file, 0, SEEK_END), 0))).value_or("");
}

void FileLock::leave_message(std::string_view bytes) const {
    const int file = static_cast<int>(handle_);
    if (ftruncate(file, 0) == 0 && lseek(file, 0, SEEK_SET) == 0) {
        write_all(file, bytes);
    }
}

} // namespace kbuild
