#include "platform/host.hpp"

#include "platform/files.hpp"
#include "platform/windows_text.hpp"

#include <array>
#include <csignal>
#include <cstring>
#include <ctime>
#include <limits>
#include <thread>

#include <sched.h>
#include <unistd.h>

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#endif

namespace kbuild {

std::string Variables::get(const std::string& name) const {
    if (fixed_) {
        if (const auto found = fixed_->find(name); found != fixed_->end()) {
            return found->second;
        }
    } else if (const char* value = std::getenv(name.c_str())) {
        return value;
    }
    return "";
}

Environment Variables::all() const {
    if (fixed_) {
        return *fixed_;
    }
    Environment all;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        if (const char* equals = std::strchr(*entry, '=')) {
            all.emplace(std::string(*entry, static_cast<std::size_t>(equals - *entry)), equals + 1);
        }
    }
    return all;
}

std::string from_host_encoding(std::string text) { return text; }

namespace host {
namespace {

constexpr long long unlimited = std::numeric_limits<long long>::max();

/// Gives the limit in a cgroup's file. One that is absent, or says "max", sets none.
long long number_in(const std::string& path) {
    const long long number = leading_number(try_read(path).value_or(""));
    if (number <= 0) {
        return unlimited;
    }
    return number;
}

/// The tightest limit from this process's cgroup up to the root, under version 2 or version 1.
template <class Limit> long long cgroup_limit(const std::string& controller, Limit limit) {
    long long tightest = unlimited;
    for (const std::string& line : lines_of(try_read("/proc/self/cgroup").value_or(""))) {
        // Each line is "number:controllers:group". Under version 2 it names no controllers.
        const std::size_t first = line.find(':');
        const std::size_t second_colon = line.find(':', first + 1);
        const std::string controllers = line.substr(first + 1, second_colon - first - 1);
        if (second_colon == std::string::npos || !(controllers.empty() || has(split(controllers, ","), controller))) {
            continue;
        }
        const std::string mount = path_in("/sys/fs/cgroup", controllers);
        for (std::string group = line.substr(second_colon + 1); !group.empty(); group = parent_of(group)) {
            tightest = std::min(tightest, limit(mount + group + "/"));
            if (group == "/") {
                break;
            }
        }
    }
    return tightest;
}

long long cpu_quota(const std::string& group) {
    Strings quota = split(try_read(group + "cpu.max").value_or(""), " ");
    if (quota.size() != 2) {
        quota = {try_read(group + "cpu.cfs_quota_us").value_or(""), try_read(group + "cpu.cfs_period_us").value_or("")};
    }
    const long long time = leading_number(quota[0]);
    const long long period = leading_number(quota[1]);
    if (time <= 0 || period <= 0) {
        return unlimited;
    }
    return (time + period - 1) / period; // A part of a core counts as a whole one.
}

/// Gives what a cgroup's limit leaves free. The files that it has cached count as free, since the kernel can drop them.
long long memory_left_in(const std::string& group) {
    const long long limit = std::min(number_in(group + "memory.max"), number_in(group + "memory.limit_in_bytes"));
    // Version 1 writes a number near the largest for no limit.
    if (limit > unlimited / 2) {
        return unlimited;
    }
    std::optional<std::string> usage = try_read(group + "memory.current");
    std::string prefix;
    if (!usage) {
        usage = try_read(group + "memory.usage_in_bytes");
        prefix = "total_";
    }
    long long used = leading_number(usage.value_or(""));
    const std::string statistics = try_read(group + "memory.stat").value_or("");
    for (const char* name : {"active_file ", "inactive_file "}) {
        used -= leading_number(line_after(statistics, prefix + name).value_or(""));
    }
    return limit - std::clamp(used, 0LL, limit);
}

std::string user_folder(const Variables& variables, const std::string& variable, const std::string& usual) {
    if (const std::string folder = variables.get(variable); is_absolute(folder)) {
        return path_in(folder, "kbuild");
    }
    const std::string home = home_folder(variables);
    if (home.empty()) {
        return "";
    }
    return path_in(path_in(home, usual), "kbuild");
}

} // namespace

std::string os() {
#ifdef __APPLE__
    return "macos";
#else
    return "linux";
#endif
}

std::string name() {
    std::array<char, 256> text{};
    gethostname(text.data(), text.size() - 1);
    return text.data();
}

char list_separator() { return ':'; }

unsigned cores() {
    long long count = std::thread::hardware_concurrency();
#ifdef __linux__
    if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        count = CPU_COUNT(&allowed);
    }
#endif
    return static_cast<unsigned>(std::max(1LL, std::min(count, cgroup_limit("cpu", cpu_quota))));
}

std::uint64_t free_memory() {
    long long bytes = cgroup_limit("memory", memory_left_in);
    if (const std::optional<std::string> kilobytes =
            line_after(try_read("/proc/meminfo").value_or(""), "MemAvailable:")) {
        bytes = std::min(bytes, leading_number(*kilobytes) * 1024);
    }
    return static_cast<std::uint64_t>(bytes);
}

std::string process_space() { return name() + " " + std::to_string(stamp_of("/proc/self/ns/pid").inode); }

long process_id() { return getpid(); }

bool process_exists(long id) { return kill(static_cast<pid_t>(id), 0) == 0 || errno != ESRCH; }

std::string user_id() { return std::to_string(geteuid()); }

std::string day_of(Time time) {
    const std::time_t moment = time / second;
    std::tm local{};
    localtime_r(&moment, &local);
    return std::to_string(local.tm_year) + "-" + std::to_string(local.tm_yday);
}

std::string signal_name(int signal) { return "signal " + std::to_string(signal) + " (" + strsignal(signal) + ")"; }

bool is_kill_signal(int signal) { return signal == SIGKILL; }

std::string home_folder(const Variables& variables) {
    std::string home = variables.get("HOME");
    if (!is_absolute(home)) {
        return "";
    }
    return home;
}

std::string config_folder(const Variables& variables) { return user_folder(variables, "XDG_CONFIG_HOME", ".config"); }

std::string cache_folder(const Variables& variables) {
    return user_folder(variables, "XDG_CACHE_HOME", os() == "macos" ? "Library/Caches" : ".cache");
}

std::string machine_config_folder() { return "/etc/kbuild"; }

Strings temporary_folders(const Variables& variables) {
    Strings folders{variables.get("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
    std::erase_if(folders, [](const std::string& folder) { return !is_absolute(folder); });
    return folders;
}

} // namespace host
} // namespace kbuild
