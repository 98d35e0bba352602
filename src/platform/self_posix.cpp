#include "platform/self.hpp"

#include "platform/descriptor_posix.hpp"

#include <csignal>

#include <fcntl.h>
#include <sys/resource.h>

#ifdef __linux__
#include <sys/personality.h>
#include <sys/prctl.h>
#endif

namespace kbuild::self {
namespace {

const Cancel* to_cancel = nullptr;
std::atomic<int> received = 0;

} // namespace

Strings begin(int count, char** words) { return {words, words + count}; }

void cancel_on_interrupt(const Cancel& cancel) {
    static const Cancel* const kept = new Cancel(cancel); // A signal may come while statics are destroyed.
    to_cancel = kept;
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
        struct sigaction action{};
        if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN && signal == SIGHUP) {
            continue; // Under nohup.
        }
        action.sa_handler = [](int number) {
            received = number;
            to_cancel->request();
        };
        action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
        sigaction(signal, &action, nullptr);
    }
}

void end_if_interrupted() {
    if (received != 0) {
        std::raise(received);
    }
}

std::function<void(std::string_view)> take_standard_output() {
    const int original = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    return [original](std::string_view bytes) { write_all(original, bytes); };
}

void change_folder(const std::string& folder) {
    if (!folder.empty() && chdir(folder.c_str()) != 0) {
        throw Error(Fault::failure, "cannot enter " + folder + ": " + std::generic_category().message(errno));
    }
}

void become_disposable() {
    const rlimit none{0, 0};
    setrlimit(RLIMIT_CORE, &none);
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
}

void continue_in_background() {
    const pid_t child = fork();
    if (child < 0) {
        throw Error(Fault::failure, "cannot fork: " + std::generic_category().message(errno));
    }
    if (child > 0) {
        std::_Exit(0);
    }
    const Descriptor nowhere(open("/dev/null", O_RDWR | O_CLOEXEC));
    dup2(nowhere.get(), STDOUT_FILENO);
    dup2(nowhere.get(), STDERR_FILENO);
    constexpr int low_priority = 10;
    setpriority(PRIO_PROCESS, 0, std::max(getpriority(PRIO_PROCESS, 0), low_priority));
}

bool fix_addresses([[maybe_unused]] const Strings& argv) {
#ifdef __linux__
    const int current = personality(0xFFFFFFFF);
    if (current >= 0 && (current & ADDR_NO_RANDOMIZE) != 0) {
        return true;
    }
    if (current < 0 || personality(current | ADDR_NO_RANDOMIZE) < 0 ||
        (personality(0xFFFFFFFF) & ADDR_NO_RANDOMIZE) == 0) {
        return false;
    }
    std::vector<const char*> words;
    for (const std::string& word : argv) {
        words.push_back(word.c_str());
    }
    words.push_back(nullptr);
    execv("/proc/self/exe", const_cast<char* const*>(words.data()));
#endif
    return false;
}

bool errors_go_to_terminal() { return isatty(STDERR_FILENO) != 0; }

} // namespace kbuild::self
