#include "platform/stream.hpp"

#include "platform/descriptor_posix.hpp"
#include "platform/file_faults.hpp"
#include "platform/files.hpp"

#include <csignal>
#include <filesystem>

#include <fcntl.h>
#include <sys/stat.h>

namespace kbuild {
namespace {

/// Gives the descriptor of this process that a path leads to. To open such a path afresh would lose the position
/// that the descriptor shares with the job's other programs.
std::optional<int> descriptor_named(std::string path) {
    constexpr int most_links = 40;
    const Strings folders{real_path("/dev/fd"), real_path("/proc/self/fd"), real_path("/proc/thread-self/fd")};
    path = absolute_path(path);
    for (int links = 0; links < most_links; ++links) {
        const std::string name = name_of(path);
        const bool is_number = !name.empty() && name.size() < 10 && std::ranges::all_of(name, is_digit);
        if (is_number && has(folders, real_path(parent_of(path)))) {
            return static_cast<int>(leading_number(name));
        }
        std::error_code not_a_link;
        const std::filesystem::path target = std::filesystem::read_symlink(path, not_a_link);
        if (not_a_link) {
            break;
        }
        path = path_in(parent_of(path), target.string());
    }
    return std::nullopt;
}

/// Keeps SIGPIPE from this thread, and takes away the one that a failed write leaves pending.
bool write_without_signal(int descriptor, std::string_view bytes) {
    sigset_t broken_pipe{};
    sigset_t before{};
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    const bool written = write_all(descriptor, bytes);
    const int code = errno;
    sigset_t pending{};
    if (!written && code == EPIPE && sigpending(&pending) == 0 && sigismember(&pending, SIGPIPE) == 1) {
        int taken = 0;
        sigwait(&broken_pipe, &taken);
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    errno = code;
    return written;
}

} // namespace

bool is_stream(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode))) {
        return true;
    }
    return descriptor_named(path).has_value();
}

bool is_standard_output(const std::string& path) { return descriptor_named(path) == STDOUT_FILENO; }

void write_stream(const std::string& path, std::string_view bytes) {
    Descriptor stream;
    if (const std::optional<int> own = descriptor_named(path)) {
        stream = Descriptor(fcntl(*own, F_DUPFD_CLOEXEC, 3));
    } else {
        stream = Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY));
    }
    if (!stream || !write_without_signal(stream.get(), bytes)) {
        fail_to("write", path);
    }
}

} // namespace kbuild
