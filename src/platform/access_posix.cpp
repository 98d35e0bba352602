// What this user, and others, may do with a path.
#include "platform/files.hpp"

#include <array>

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

namespace kbuild {
namespace {

/// A group that bears its one user's name, as `useradd` makes for a umask of 002.
bool is_private_group(gid_t id, uid_t owner) {
    std::array<char, 4096> user_text{};
    std::array<char, 4096> group_text{};
    passwd user_entry{};
    group group_entry{};
    passwd* user = nullptr;
    group* members = nullptr;
    getpwuid_r(owner, &user_entry, user_text.data(), user_text.size(), &user);
    getgrgid_r(id, &group_entry, group_text.data(), group_text.size(), &members);
    if (user == nullptr || members == nullptr) {
        return user == nullptr && members == nullptr && id == owner;
    }
    const std::string_view name = user->pw_name;
    char* const* member = members->gr_mem;
    return name == members->gr_name && (member[0] == nullptr || (name == member[0] && member[1] == nullptr));
}

} // namespace

bool can_execute(const std::string& path) { return faccessat(AT_FDCWD, path.c_str(), X_OK, AT_EACCESS) == 0; }

bool can_write(const std::string& folder) { return faccessat(AT_FDCWD, folder.c_str(), W_OK | X_OK, AT_EACCESS) == 0; }

bool forbids_code([[maybe_unused]] const std::string& folder) {
#ifdef __linux__
    struct statvfs status{};
    return statvfs(folder.c_str(), &status) == 0 && (status.f_flag & ST_NOEXEC) != 0;
#else
    return false;
#endif
}

bool is_nearly_full(const std::string& folder) {
    struct statvfs status{};
    return statvfs(folder.c_str(), &status) == 0 && status.f_blocks > 0 && status.f_bavail * status.f_frsize < 65536;
}

bool is_open_to_all(const std::string& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 && (status.st_mode & S_IWOTH) != 0;
}

std::string distrust_of(const std::string& folder) {
    struct stat status{};
    if (stat(folder.c_str(), &status) != 0) {
        return "";
    }
    if (status.st_uid != geteuid() && status.st_uid != 0) {
        return "it belongs to user " + std::to_string(status.st_uid);
    }
    if ((status.st_mode & S_IWOTH) != 0) {
        return "every user can write to it";
    }
    if ((status.st_mode & S_IWGRP) != 0 && !is_private_group(status.st_gid, status.st_uid)) {
        return "group " + std::to_string(status.st_gid) + " can write to it";
    }
    return "";
}

} // namespace kbuild
