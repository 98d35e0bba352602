// What this user, and others, may do with a path.
#include "platform/files.hpp"
#include "platform/system_windows.hpp"

#include <array>

#include <aclapi.h>
#include <sddl.h>

namespace kbuild {
namespace {

using Local = std::unique_ptr<void, decltype(&LocalFree)>;

std::string text_of(PSID id) {
    wchar_t* text = nullptr;
    if (id == nullptr || ConvertSidToStringSidW(id, &text) == 0) {
        return "";
    }
    const Local owned(text, LocalFree);
    return narrow(text);
}

/// This user, the system, the administrators, or a stand-in for the owner.
bool is_trusted(PSID id) {
    return has(Strings{host::user_id(), "S-1-5-18", "S-1-5-32-544", "S-1-3-0", "S-1-3-4"}, text_of(id));
}

} // namespace

std::string host::user_id() {
    HANDLE token = nullptr;
    OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token);
    alignas(TOKEN_USER) std::array<char, sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE> user{};
    DWORD size = user.size();
    GetTokenInformation(Handle(token).get(), TokenUser, user.data(), size, &size);
    return text_of(reinterpret_cast<const TOKEN_USER*>(user.data())->User.Sid);
}

bool make_private_folder(const std::string& path) {
    SECURITY_ATTRIBUTES attributes{sizeof attributes, nullptr, FALSE};
    if (ConvertStringSecurityDescriptorToSecurityDescriptorW(wide("D:P(A;OICI;FA;;;" + host::user_id() + ")").c_str(),
                                                             SDDL_REVISION_1, &attributes.lpSecurityDescriptor,
                                                             nullptr) != 0) {
        const Local owned(attributes.lpSecurityDescriptor, LocalFree);
        CreateDirectoryW(system_path(path).c_str(), &attributes);
    }
    return own_stamp_of(path).is_folder() && distrust_of(path).empty();
}

bool can_execute(const std::string& path) { return program_file(path) == path && stamp_of(path).is_file(); }

bool can_write(const std::string& folder) {
    return static_cast<bool>(
        open_path(path_in(folder, ".kbuild-" + random_name()), GENERIC_WRITE, CREATE_NEW, FILE_FLAG_DELETE_ON_CLOSE));
}

bool forbids_code(const std::string& /*folder*/) { return false; }

bool is_nearly_full(const std::string& folder) {
    ULARGE_INTEGER left{};
    return GetDiskFreeSpaceExW(system_path(folder + "/").c_str(), &left, nullptr, nullptr) != 0 &&
           left.QuadPart < 65536;
}

namespace {

struct Distrust {
    std::string reason{};
    bool is_open_to_all = false;
};

Distrust examine_access(const std::string& folder) {
    PSID owner = nullptr;
    PACL rules = nullptr;
    PSECURITY_DESCRIPTOR descriptor = nullptr;
    const Handle file = open_path(folder, READ_CONTROL, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
    if (!file || GetSecurityInfo(file.get(), SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
                                 &owner, nullptr, &rules, nullptr, &descriptor) != ERROR_SUCCESS) {
        return {};
    }
    const Local owned(descriptor, LocalFree);
    if (rules == nullptr) {
        return {"every user can write to it", true};
    }
    if (!is_trusted(owner)) {
        return {"it belongs to " + text_of(owner)};
    }
    constexpr ACCESS_MASK writing =
        FILE_ADD_FILE | FILE_ADD_SUBDIRECTORY | WRITE_DAC | WRITE_OWNER | GENERIC_WRITE | GENERIC_ALL;
    void* entry = nullptr;
    for (DWORD index = 0; GetAce(rules, index, &entry) != 0; ++index) {
        auto* rule = static_cast<ACCESS_ALLOWED_ACE*>(entry);
        if (rule->Header.AceType == ACCESS_ALLOWED_ACE_TYPE && (rule->Mask & writing) != 0 &&
            !is_trusted(&rule->SidStart)) {
            return {text_of(&rule->SidStart) + " can write to it", IsWellKnownSid(&rule->SidStart, WinWorldSid) != 0};
        }
    }
    return {};
}

} // namespace

bool is_open_to_all(const std::string& path) { return examine_access(path).is_open_to_all; }

std::string distrust_of(const std::string& folder) { return examine_access(folder).reason; }

} // namespace kbuild
