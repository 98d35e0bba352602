// Running a program leaves the host's signals alone, whatever the system's headers offer.

// This compiles a second copy of `run_process`, as it is on macOS or with the headers of a Linux before 5.3.
#include <sys/syscall.h>
#undef SYS_pidfd_open
#define run_process run_process_without_pidfd
#include "platform/process_posix.cpp" // NOLINT(bugprone-suspicious-include)
#undef run_process

#include "common/sandbox.hpp"

namespace kbuild {

// The header has been read already, with the copy's name in place of this one.
std::optional<Output> run_process(const Command& command, const Supervision& supervision);

namespace test {
namespace {

void on_child(int /*signal*/) {}

/// Describes how this thread treats each signal.
Strings signal_settings() {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    Strings settings;
    for (int number = 1; number < 32; ++number) {
        struct sigaction action{};
        sigaction(number, nullptr, &action);
        settings.push_back(std::to_string(reinterpret_cast<std::uintptr_t>(action.sa_handler)) + " " +
                           std::to_string(action.sa_flags) + " " + std::to_string(sigismember(&blocked, number)));
    }
    return settings;
}

TEST_CASE("portability: a host's signal handlers stay in place, during a program and after it") {
    auto* run = &run_process;
    SUBCASE("as built") {}
    SUBCASE("without pidfd_open") { run = &run_process_without_pidfd; }

    const auto previous = std::signal(SIGCHLD, on_child);
    const Strings before = signal_settings();
    Strings during;
    const std::optional<Output> output = run({{"/bin/sh", "-c", "echo running; exit 3"}},
                                             {.on_output = [&](std::string_view) { during = signal_settings(); }});
    const Strings after = signal_settings();
    std::signal(SIGCHLD, previous);

    CHECK(output.value_or(Output{}).status == 3);
    CHECK(during == before);
    CHECK(after == before);
}

} // namespace
} // namespace test
} // namespace kbuild
