#include "platform/files.hpp"

#include "platform/file_faults.hpp"
#include "platform/system_windows.hpp"

#include <ntsecapi.h>

namespace kbuild {
namespace {

/// The name that a loaded DLL is given when another takes its place.
constexpr std::string_view retired_prefix = ".kbuild-retired-";

Stamp stamp_of(const Handle& file) {
    BY_HANDLE_FILE_INFORMATION facts{};
    FILE_BASIC_INFO times{};
    if (!file || GetFileInformationByHandle(file.get(), &facts) == 0 ||
        GetFileInformationByHandleEx(file.get(), FileBasicInfo, &times, sizeof times) == 0) {
        return {};
    }
    const auto both = [](DWORD high, DWORD low) { return std::uint64_t{high} << 32U | low; };
    // The system counts tenths of a microsecond from 1601. Unsigned, so that a nonsensical date wraps.
    const auto time = [](LARGE_INTEGER at) {
        return static_cast<Time>((static_cast<std::uint64_t>(at.QuadPart) - 116'444'736'000'000'000U) * 100);
    };
    Stamp stamp{.type = Stamp::Type::file,
                .size = both(facts.nFileSizeHigh, facts.nFileSizeLow),
                .inode = both(facts.nFileIndexHigh, facts.nFileIndexLow),
                .modified = time(times.LastWriteTime),
                .changed = time(times.ChangeTime)};
    if ((facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0) {
        stamp.type = Stamp::Type::folder;
    }
    if (times.ChangeTime.QuadPart == 0) {
        stamp.changed = stamp.modified; // FAT keeps no time of change.
    }
    return stamp;
}

bool read_from(HANDLE file, std::uint64_t limit, const std::function<void(std::string_view)>& take) {
    constexpr std::size_t largest_piece = 1U << 17U;
    std::string piece(std::clamp<std::size_t>(limit, 1, largest_piece), '\0');
    for (DWORD count = 1; limit > 0 && count > 0; limit -= count) {
        if (ReadFile(file, piece.data(), static_cast<DWORD>(std::min(limit, piece.size())), &count, nullptr) == 0) {
            return false;
        }
        take({piece.data(), count});
    }
    return true;
}

std::optional<std::string> read_from(HANDLE file, std::uint64_t limit) {
    std::string bytes;
    if (!read_from(file, limit, [&](std::string_view piece) { bytes += piece; })) {
        return std::nullopt;
    }
    return bytes;
}

bool write_new(const std::string& path, std::string_view bytes) {
    const Handle file = open_path(path, GENERIC_WRITE, CREATE_ALWAYS);
    return file && write_all(file.get(), bytes);
}

/// A virus scanner or an indexer may hold a new file for a moment.
bool move_patiently(const std::string& from, const std::string& to, DWORD flags) {
    constexpr DWORD longest_pause = 128; // In milliseconds.
    for (DWORD pause = 1; MoveFileExW(system_path(from).c_str(), system_path(to).c_str(), flags) == 0; pause *= 2) {
        if (pause > longest_pause ||
            (GetLastError() != ERROR_SHARING_VIOLATION && GetLastError() != ERROR_ACCESS_DENIED)) {
            return false;
        }
        Sleep(pause);
    }
    return true;
}

/// A loaded DLL cannot be replaced or deleted, but it can be renamed.
bool replace_loaded(const std::string& draft, const std::string& path) {
    const std::string retired = path_in(parent_of(path), std::string(retired_prefix) + random_name());
    if (!own_stamp_of(path).is_file() || !move_file(path, retired)) {
        return false;
    }
    const bool replaced = move_file(draft, path);
    if (!replaced) {
        move_file(retired, path);
    }
    return replaced;
}

bool matches_rest(std::string_view pattern, std::string_view name) {
    if (pattern.starts_with('*')) {
        return matches_rest(pattern.substr(1), name) || (!name.empty() && matches_rest(pattern, name.substr(1)));
    }
    if (pattern.empty() || name.empty()) {
        return pattern.empty() && name.empty();
    }
    constexpr std::string_view any_digit = "[0-9]";
    if (pattern.starts_with(any_digit)) {
        return is_digit(name.front()) && matches_rest(pattern.substr(any_digit.size()), name.substr(1));
    }
    return pattern.front() == name.front() && matches_rest(pattern.substr(1), name.substr(1));
}

HANDLE handle_of(std::intptr_t number) { return reinterpret_cast<HANDLE>(number); }

/// Windows forbids reading a locked range, so the lock lies far beyond any message.
OVERLAPPED locked_range() {
    OVERLAPPED range{};
    range.OffsetHigh = 1;
    return range;
}

} // namespace

SystemFault last_fault() {
    const DWORD code = GetLastError();
    return {error_text(code), code == ERROR_DISK_FULL || code == ERROR_HANDLE_DISK_FULL};
}

bool fill_with_entropy(void* bytes, std::size_t count) { return RtlGenRandom(bytes, static_cast<ULONG>(count)) != 0; }

Stamp stamp_of(const std::string& path) {
    return stamp_of(open_path(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS));
}

Stamp Stamper::operator()(const std::string& path) { return stamp_of(path_in(root_, path)); }

Stamp own_stamp_of(const std::string& path) {
    const Handle file =
        open_path(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT);
    Stamp stamp = stamp_of(file);
    // Links and junctions stand for another name. A cloud file's reparse point does not.
    if (FILE_ATTRIBUTE_TAG_INFO tag{};
        file && GetFileInformationByHandleEx(file.get(), FileAttributeTagInfo, &tag, sizeof tag) != 0 &&
        (tag.FileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 && IsReparseTagNameSurrogate(tag.ReparseTag)) {
        stamp.type = Stamp::Type::link;
    }
    return stamp;
}

std::optional<std::string> try_read(const std::string& path) {
    const Handle file = open_path(path, GENERIC_READ);
    if (!file) {
        return std::nullopt;
    }
    return read_from(file.get(), stamp_of(file).size);
}

std::string read_start(const std::string& path, std::size_t bytes) {
    return read_from(open_path(path, GENERIC_READ).get(), bytes).value_or("");
}

std::FILE* open_c_file(const std::string& path, const char* mode) {
    return _wfopen(system_path(path).c_str(), wide(mode).c_str());
}

void read_in_pieces(const std::string& path, const std::function<void(std::string_view)>& take) {
    if (const Handle file = open_path(path, GENERIC_READ); !file || !read_from(file.get(), stamp_of(file).size, take)) {
        fail_to("read", path);
    }
}

// Who may write is inherited from the folder, so `shared` changes nothing here.
void write_file(const std::string& path, std::string_view bytes, bool /*shared*/) {
    if (!write_new(path, bytes)) {
        fail_to("write", path);
    }
}

void replace_file(const std::string& path, std::string_view bytes, bool executable) {
    const std::string folder = parent_of(absolute_path(path));
    const std::string draft = path_in(folder, ".kbuild-" + random_name());
    if (!write_new(draft, bytes) || !(move_file(draft, path) || replace_loaded(draft, path))) {
        const SystemFault fault = last_fault();
        remove_file(draft);
        fail_to("write", path, fault);
    }
    if (!executable) {
        return;
    }
    // DLLs that were retired earlier may have been unloaded by now.
    for (const std::string& name : list_folder(folder)) {
        if (name.starts_with(retired_prefix)) {
            remove_file(path_in(folder, name));
        }
    }
}

std::uint64_t grow_file(const std::string& path, std::uint64_t bytes, bool /*shared*/) {
    const Handle file = open_path(path, FILE_APPEND_DATA | FILE_READ_ATTRIBUTES, OPEN_ALWAYS);
    if (!file || !write_all(file.get(), std::string(bytes, '.'))) {
        return 0;
    }
    return stamp_of(file).size;
}

void make_link(const std::string& path, const std::string& target) {
    // Without developer mode only an administrator may make a symbolic link. For a file, a copy serves as well.
    constexpr DWORD unprivileged = 2;
    const std::string located = path_in(parent_of(path), target);
    const DWORD kind = stamp_of(located).is_folder() ? SYMBOLIC_LINK_FLAG_DIRECTORY : 0;
    CreateSymbolicLinkW(system_path(path).c_str(), system_path(located).c_str(), kind | unprivileged);
    if (!own_stamp_of(path).exists() && CopyFileW(system_path(located).c_str(), system_path(path).c_str(), TRUE) == 0) {
        fail_to("make the link", path);
    }
}

void make_folders(const std::string& path, bool shared) {
    if (path.empty() || stamp_of(path).is_folder()) {
        return;
    }
    if (parent_of(path) != path) {
        make_folders(parent_of(path), shared);
    }
    if (CreateDirectoryW(system_path(path).c_str(), nullptr) == 0 && GetLastError() != ERROR_ALREADY_EXISTS) {
        fail_to("make the folder", path);
    }
}

// Not marked read-only: on Windows that would also forbid evicting it.
bool publish_file(const std::string& from, const std::string& to) {
    if (move_patiently(from, to, 0)) {
        return true;
    }
    const bool elsewhere = GetLastError() == ERROR_NOT_SAME_DEVICE;
    const SystemFault fault = last_fault();
    if (stamp_of(to).exists()) {
        return false;
    }
    if (!elsewhere) {
        fail_to("write", to, fault);
    }
    replace_file(to, read_file(from));
    return true;
}

bool move_file(const std::string& from, const std::string& to) {
    if (stamp_of(from).is_folder()) {
        return move_patiently(from, to, 0);
    }
    return move_patiently(from, to, MOVEFILE_REPLACE_EXISTING);
}

void remove_file(const std::string& path) noexcept { DeleteFileW(system_path(path).c_str()); }

void remove_if_empty(const std::string& folder) noexcept { RemoveDirectoryW(system_path(folder).c_str()); }

void remove_tree(const std::string& path) noexcept {
    if (own_stamp_of(path).is_folder()) {
        for (const std::string& name : list_folder(path)) {
            remove_tree(path_in(path, name));
        }
    }
    remove_file(path);
    remove_if_empty(path);
}

void touch(const std::string& path) noexcept {
    FILETIME moment{};
    GetSystemTimeAsFileTime(&moment);
    SetFileTime(open_path(path, FILE_WRITE_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS).get(), nullptr,
                nullptr, &moment);
}

Strings list_folder(const std::string& path) {
    if (path.empty()) {
        return {};
    }
    Strings names;
    WIN32_FIND_DATAW entry{};
    HANDLE search = FindFirstFileW(system_path(path + "/*").c_str(), &entry);
    if (search != INVALID_HANDLE_VALUE) {
        do {
            if (std::string name = narrow(entry.cFileName); name != "." && name != "..") {
                names.push_back(std::move(name));
            }
        } while (FindNextFileW(search, &entry) != 0);
        FindClose(search);
    }
    std::ranges::sort(names);
    return names;
}

bool matches_pattern(const std::string& pattern, const std::string& name) {
    return (!name.starts_with('.') || pattern.starts_with('.')) && matches_rest(upper(pattern), upper(name));
}

std::string real_path(const std::string& path) {
    const Handle file = open_path(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
    if (!file || path == "/") {
        return path;
    }
    const std::wstring real =
        filled_by([&](wchar_t* buffer, DWORD size) { return GetFinalPathNameByHandleW(file.get(), buffer, size, 0); });
    if (real.empty()) {
        // Some volumes, such as RAM disks, cannot say what a file's final name is.
        return own_path(system_path(path));
    }
    return own_path(real);
}

std::string working_folder() {
    // The system keeps it as it was typed, perhaps with a short name or a link in it.
    return real_path(
        own_path(filled_by([](wchar_t* buffer, DWORD size) { return GetCurrentDirectoryW(size, buffer); })));
}

FileLock::FileLock(std::string path, bool /*shared*/)
    : path_(std::move(path)),
      handle_(reinterpret_cast<std::intptr_t>(open_path(path_, GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS).release())) {}

FileLock::~FileLock() {
    // Closing alone releases it only when the system gets round to that.
    OVERLAPPED range = locked_range();
    UnlockFileEx(Handle(handle_of(handle_)).get(), 0, 1, 0, &range);
}

bool FileLock::try_lock() const {
    OVERLAPPED range = locked_range();
    return LockFileEx(handle_of(handle_), LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &range) != 0 ||
           GetLastError() != ERROR_LOCK_VIOLATION;
}

std::string FileLock::message() const {
    SetFilePointer(handle_of(handle_), 0, nullptr, FILE_BEGIN);
    return read_from(handle_of(handle_), 1U << 24U).value_or("");
}

void FileLock::leave_message(std::string_view bytes) const {
    if (SetFilePointer(handle_of(handle_), 0, nullptr, FILE_BEGIN) == 0 && SetEndOfFile(handle_of(handle_)) != 0) {
        write_all(handle_of(handle_), bytes);
    }
}

} // namespace kbuild
