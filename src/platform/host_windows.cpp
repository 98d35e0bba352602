#include "platform/files.hpp"
#include "platform/system_windows.hpp"

#include <array>
#include <cstdio>
#include <ctime>

namespace kbuild {

// Windows ignores the case of a variable's name. It calls the home folder USERPROFILE.
std::string Variables::get(const std::string& name) const {
    std::string value;
    if (fixed_) {
        value = all()[upper(name)];
    } else {
        const std::wstring key = wide(name);
        value = narrow(
            filled_by([&](wchar_t* buffer, DWORD size) { return GetEnvironmentVariableW(key.c_str(), buffer, size); }));
    }
    if (value.empty() && name == "HOME") {
        return get("USERPROFILE");
    }
    return value;
}

Environment Variables::all() const {
    Environment all;
    if (fixed_) {
        for (const auto& [name, value] : *fixed_) {
            all.emplace(upper(name), value);
        }
        return all;
    }
    const std::unique_ptr<wchar_t, decltype(&FreeEnvironmentStringsW)> block(GetEnvironmentStringsW(),
                                                                             FreeEnvironmentStringsW);
    for (const wchar_t* entry = block.get(); entry != nullptr && *entry != 0; entry += wcslen(entry) + 1) {
        // Names that start with "=" are the shell's record of each drive's working folder.
        const std::string text = narrow(entry);
        if (const std::size_t equals = text.find('='); equals != 0 && equals != std::string::npos) {
            all.emplace(upper(text.substr(0, equals)), text.substr(equals + 1));
        }
    }
    return all;
}

namespace host {
namespace {

std::string folder_in(const Variables& variables, const std::string& name, const std::string& below_it = "") {
    const std::string folder = with_slashes(variables.get(name));
    if (!is_absolute(folder)) {
        return "";
    }
    return path_in(real_path(folder), below_it);
}

} // namespace

std::string os() { return "windows"; }

std::string name() {
    std::array<wchar_t, 256> text{};
    DWORD size = text.size() - 1;
    GetComputerNameExW(ComputerNameDnsHostname, text.data(), &size);
    return narrow(text.data());
}

char list_separator() { return ';'; }

unsigned cores() { return std::max<DWORD>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1); }

std::uint64_t free_memory() {
    MEMORYSTATUSEX memory{};
    memory.dwLength = sizeof memory;
    GlobalMemoryStatusEx(&memory);
    return memory.ullAvailPhys;
}

std::string process_space() { return name() + " windows"; }

long process_id() { return static_cast<long>(GetCurrentProcessId()); }

bool process_exists(long id) {
    const Handle process(OpenProcess(SYNCHRONIZE, FALSE, static_cast<DWORD>(id)));
    if (!process) {
        // A process of another user exists, and cannot be opened.
        return GetLastError() != ERROR_INVALID_PARAMETER;
    }
    return WaitForSingleObject(process.get(), 0) == WAIT_TIMEOUT;
}

std::string day_of(Time time) {
    const std::time_t moment = time / second;
    std::tm local{};
    localtime_s(&local, &moment);
    return std::to_string(local.tm_year) + "-" + std::to_string(local.tm_yday);
}

// Windows has no signals. The code of the exception that ended a process stands in for one.
std::string signal_name(int signal) {
    static const std::map<DWORD, std::string> names{{EXCEPTION_ACCESS_VIOLATION, " (access violation)"},
                                                    {EXCEPTION_ILLEGAL_INSTRUCTION, " (illegal instruction)"},
                                                    {EXCEPTION_INT_DIVIDE_BY_ZERO, " (division by zero)"},
                                                    {EXCEPTION_STACK_OVERFLOW, " (stack overflow)"},
                                                    {STATUS_DLL_NOT_FOUND, " (a DLL was not found)"}};
    std::array<char, 32> text{};
    std::snprintf(text.data(), text.size(), "exception 0x%08X", static_cast<unsigned>(signal));
    const auto known = names.find(static_cast<DWORD>(signal));
    if (known == names.end()) {
        return text.data();
    }
    return text.data() + known->second;
}

bool is_kill_signal(int signal) { return static_cast<DWORD>(signal) == STATUS_NO_MEMORY; }

std::string home_folder(const Variables& variables) { return folder_in(variables, "HOME"); }

std::string config_folder(const Variables& variables) { return folder_in(variables, "APPDATA", "kbuild"); }

std::string cache_folder(const Variables& variables) { return folder_in(variables, "LOCALAPPDATA", "kbuild"); }

std::string machine_config_folder() {
    // Every user may make a folder in ProgramData, and a profile names programs to run.
    const std::string folder = folder_in(Variables(), "ProgramData", "kbuild");
    if (!distrust_of(folder).empty()) {
        return "";
    }
    return folder;
}

Strings temporary_folders(const Variables& variables) {
    Strings folders;
    append_new(folders, {folder_in(variables, "TMP"), folder_in(variables, "TEMP"),
                         own_path(filled_by([](wchar_t* buffer, DWORD size) { return GetTempPathW(size, buffer); }))});
    std::erase(folders, "");
    return folders;
}

} // namespace host
} // namespace kbuild
