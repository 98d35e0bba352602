#include "platform/process.hpp"

#include "platform/descriptor_posix.hpp"

// Boost's handle names this system call, in a constructor that is not used here.
#include <sys/syscall.h>
#ifndef SYS_pidfd_open
#define SYS_pidfd_open (-1)
#endif

// Before Boost 1.86, the handle's header compiles only after this one.
#include <boost/process/v2/error.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/process/v2/detail/process_handle_fd.hpp>

#include <csignal>
#include <thread>

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <unistd.h>

namespace kbuild {
namespace {

/// Boost's `process` holds this handle where the headers know of pidfds. Elsewhere it holds one that takes over SIGCHLD
/// and then resets it, which would harm the host. So this one is used everywhere.
using ProcessHandle = boost::process::v2::detail::basic_process_handle_fd<>;

/// Beyond this a stream's text is dropped, so that an endless talker cannot exhaust memory.
constexpr std::size_t most_output = 64U << 20U;

/// The first descriptor after those of the three standard streams.
constexpr int first_free_descriptor = 3;

struct Pipe {
    Descriptor reading;
    Descriptor writing;

    Pipe() {
        std::array<int, 2> ends{-1, -1};
#ifdef __linux__
        const int result = pipe2(ends.data(), O_CLOEXEC);
#else
        const int result = pipe(ends.data());
#endif
        if (result != 0) {
            throw Error(Fault::failure, "cannot make a pipe: " + std::generic_category().message(errno));
        }
        // A host that closed its standard streams would otherwise get those numbers here.
        reading = Descriptor(fcntl(Descriptor(ends[0]).get(), F_DUPFD_CLOEXEC, first_free_descriptor));
        writing = Descriptor(fcntl(Descriptor(ends[1]).get(), F_DUPFD_CLOEXEC, first_free_descriptor));
    }
};

// glibc gained these in 2.29 and 2.34, and kbuild runs on 2.28.
template <class Argument> auto file_action(const char* name) {
    return reinterpret_cast<int (*)(posix_spawn_file_actions_t*, Argument)>(dlsym(RTLD_DEFAULT, name));
}
auto change_folder_action() { return file_action<const char*>("posix_spawn_file_actions_addchdir_np"); }

std::vector<char*> pointers_to(const Strings& words) {
    std::vector<char*> pointers;
    for (const std::string& word : words) {
        pointers.push_back(const_cast<char*>(word.c_str()));
    }
    pointers.push_back(nullptr);
    return pointers;
}

/// Boost's own launchers fork, which takes as long as the host is large. Returns an errno.
int spawn(const Command& command, const Pipe& out, const Pipe& err, pid_t& id) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, out.writing.get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err.writing.get(), STDERR_FILENO);
    if (!command.folder.empty()) {
        change_folder_action()(&actions, command.folder.c_str());
    }
    if (const auto close_from = file_action<int>("posix_spawn_file_actions_addclosefrom_np")) {
        close_from(&actions, first_free_descriptor);
    }

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    // Its own group, so that stopping a driver stops the passes that it started.
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

    Strings variables;
    for (const auto& [name, value] : command.environment) {
        variables.push_back(name + "=" + value);
    }
    const int code = posix_spawn(&id, command.argv.front().c_str(), &actions, &attributes,
                                 pointers_to(command.argv).data(), pointers_to(variables).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

class Child {
public:
    /// Only the handle's asynchronous wait needs a pidfd, which Linux has from 5.3. A copy of `any` stands in for it.
    Child(pid_t id, const Descriptor& any)
        : id_(id), process_(context_.get_executor(), id, fcntl(any.get(), F_DUPFD_CLOEXEC, first_free_descriptor)) {}
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child() { stop(); }

    bool running() {
        boost::system::error_code error;
        running_ = running_ && process_.running(status_, error) && !error;
        lost_ = lost_ || error;
        return running_;
    }
    /// Asks first, so that the worker can stop its own compilers.
    void stop() {
        if (!running()) {
            return;
        }
        kill(-id_, SIGTERM);
        wait_up_to(300 * millisecond);
        kill(-id_, SIGKILL);
        wait_up_to(10 * second);
    }
    [[nodiscard]] bool lost() const { return lost_; }
    [[nodiscard]] int native_status() const { return status_; }

private:
    void wait_up_to(Time patience) {
        const Time deadline = now() + patience;
        while (running() && now() < deadline) {
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
    }

    pid_t id_;
    boost::asio::io_context context_{1};
    ProcessHandle process_;
    int status_ = 0;
    bool running_ = true;
    bool lost_ = false;
};

/// Waits a little for text on either stream. False if none came.
bool pump(std::array<pollfd, 2>& streams, int milliseconds, Output& output, const Supervision& supervision) {
    if (poll(streams.data(), streams.size(), milliseconds) <= 0) {
        return false;
    }
    for (pollfd& stream : streams) {
        if (stream.revents == 0) {
            continue;
        }
        std::array<char, 16384> buffer;
        const ssize_t count = read(stream.fd, buffer.data(), buffer.size());
        const bool is_out = &stream == streams.data();
        std::string& text = is_out ? output.out : output.err;
        if (count == 0) {
            stream.fd = -1;
        } else if (count > 0 && is_out && supervision.on_output) {
            supervision.on_output({buffer.data(), static_cast<std::size_t>(count)});
        } else if (count > 0 && text.size() < most_output) {
            text.append(buffer.data(), static_cast<std::size_t>(count));
        }
    }
    return true;
}

/// Samples the memory of a group of processes. The figure that `wait4` gives would not do, since a program that is
/// started without a fork inherits the peak of its host.
class MemoryWatch {
public:
    MemoryWatch(pid_t group, const Supervision& supervision) : group_(group), supervision_(supervision) {}

    void sample_if_due() {
        if (!supervision_.on_memory || now() < due_) {
            return;
        }
        std::uint64_t kilobytes = 0;
        for (const std::string& name : list_folder("/proc")) {
            if (is_digit(name.front()) && getpgid(static_cast<pid_t>(leading_number(name))) == group_) {
                const std::string status = try_read("/proc/" + name + "/status").value_or("");
                kilobytes += static_cast<std::uint64_t>(leading_number(line_after(status, "VmHWM:").value_or("")));
            }
        }
        if (kilobytes > most_kilobytes_) {
            most_kilobytes_ = kilobytes;
            supervision_.on_memory(kilobytes * 1024);
        }
        constexpr Time share_of_age = 16;
        due_ = now() + std::clamp((now() - start_) / share_of_age, shortest_period, second);
    }

private:
    static constexpr Time shortest_period = 200 * millisecond;

    pid_t group_;
    const Supervision& supervision_;
    Time start_ = now();
    Time due_ = start_ + shortest_period;
    std::uint64_t most_kilobytes_ = 0;
};

bool children_are_discarded() {
    struct sigaction action{};
    sigaction(SIGCHLD, nullptr, &action);
    return action.sa_handler == SIG_IGN || (action.sa_flags & SA_NOCLDWAIT) != 0;
}

} // namespace

std::optional<Output> run_process(const Command& command, const Supervision& supervision) {
    if (supervision.needs_status &&
        (children_are_discarded() || (!command.folder.empty() && change_folder_action() == nullptr))) {
        return std::nullopt;
    }
    Pipe out;
    Pipe err;
    pid_t id = 0;
    Output output;
    if (const int code = spawn(command, out, err, id); code != 0) {
        output.status = 127;
        output.err = "cannot start " + command.argv.front() + ": " + std::generic_category().message(code);
        return output;
    }
    out.writing.close();
    err.writing.close();

    Child child(id, out.reading);
    MemoryWatch memory(id, supervision);
    std::array<pollfd, 2> streams{{{out.reading.get(), POLLIN, 0}, {err.reading.get(), POLLIN, 0}}};
    // The end of the streams is no proof of an exit, nor the reverse: a daemon may inherit them.
    for (std::chrono::microseconds pause(20); child.running();) {
        if (supervision.cancelled && supervision.cancelled()) {
            throw Error(Fault::cancelled, "cancelled");
        }
        if (supervision.deadline && now() > supervision.deadline()) {
            output.timed_out = true;
            child.stop();
            break;
        }
        memory.sample_if_due();
        if (streams[0].fd >= 0 || streams[1].fd >= 0) {
            const std::size_t before = output.out.size() + output.err.size();
            pump(streams, 20, output, supervision);
            // A compiler writes its search path line by line, and a linker its inputs. Waking for each line slows
            // both processes.
            constexpr std::size_t few_lines = 1024;
            const std::size_t said = output.out.size() + output.err.size() - before;
            if (said > 0 && said < few_lines) {
                std::this_thread::sleep_for(std::chrono::microseconds(200));
            }
        } else {
            std::this_thread::sleep_for(pause);
            pause = std::min<std::chrono::microseconds>(pause * 5 / 4, std::chrono::milliseconds(20));
        }
    }
    // What is left in the pipes is read for at most a second, since a daemon may go on writing.
    const Time deadline = now() + second;
    while (pump(streams, 0, output, supervision) && now() < deadline) {
    }

    if (child.lost()) {
        if (supervision.needs_status) {
            return std::nullopt;
        }
        return output;
    }
    const int status = child.native_status();
    if (WIFSIGNALED(status)) {
        output.signal = WTERMSIG(status);
    }
    output.status = WIFEXITED(status) ? WEXITSTATUS(status) : 1;
    return output;
}

} // namespace kbuild
