// Facts about this machine and this process.
#pragma once

#include "support/text.hpp"

#include <kbuild/session.hpp>

namespace kbuild {

/// The environment that a Session was given, or else the process's. Empty and unset are the same.
class Variables {
public:
    explicit Variables(std::optional<Environment> fixed = {}) : fixed_(std::move(fixed)) {}

    [[nodiscard]] std::string get(const std::string& name) const;
    [[nodiscard]] Environment all() const;

private:
    std::optional<Environment> fixed_;
};

namespace host {

/// "linux", "macos" or "windows"; "x86_64" or "aarch64".
std::string os();
std::string arch();
std::string name();
/// Between the folders of PATH.
char list_separator();

struct Processor {
    std::string identity;     ///< Equal for two processes only if the same native code suits both.
    Strings features;         ///< Of `cpu_features`, those that this process can use.
    Strings missing_features; ///< See `Target::missing_features`.
};
const Processor& processor();

/// An instruction set, and the macro that compilers define when they may use it.
struct CpuFeature {
    std::string name;
    std::string macro;
};
std::vector<CpuFeature> cpu_features(const std::string& arch);

unsigned cores();
/// The bytes that new processes can use, within the machine and the cgroup. It is huge where that cannot be known.
std::uint64_t free_memory();

/// Two processes with the same space can see each other's ids.
std::string process_space();
long process_id();
bool process_exists(long id);
std::string user_id();
/// The local date of a Time.
std::string day_of(std::int64_t time);
std::string signal_name(int signal);
bool is_kill_signal(int signal);

/// Empty where the user has no home.
std::string home_folder(const Variables& variables);
std::string config_folder(const Variables& variables);
std::string cache_folder(const Variables& variables);
std::string machine_config_folder();
/// In order of preference.
Strings temporary_folders(const Variables& variables);

} // namespace host

/// The ending of a shared library on `os`.
inline std::string shared_suffix(const std::string& os) {
    if (os == "windows") {
        return ".dll";
    }
    if (os == "macos") {
        return ".dylib";
    }
    return ".so";
}

} // namespace kbuild
