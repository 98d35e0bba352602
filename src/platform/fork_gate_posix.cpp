#include "platform/fork_gate.hpp"

#include <atomic>
#include <chrono>
#include <thread>

#include <pthread.h>

namespace kbuild {
namespace {

// These are counters and not a lock. A library's constructor may itself fork or load, and a lock of kbuild's could
// deadlock against the loader's own.
std::atomic<int> threads_inside = 0;
std::atomic<int> forks_under_way = 0;
thread_local int own_gates = 0;

/// A library's constructor or destructor may be waiting for something that the forking thread holds.
constexpr std::chrono::seconds longest_wait(2);

void pause_briefly() { std::this_thread::sleep_for(std::chrono::microseconds(50)); }

int own_share() { return static_cast<int>(own_gates > 0); }

void before_fork() {
    ++forks_under_way;
    const auto deadline = std::chrono::steady_clock::now() + longest_wait;
    while (threads_inside > own_share() && std::chrono::steady_clock::now() < deadline) {
        pause_briefly();
    }
}

void after_fork_in_parent() { --forks_under_way; }

void after_fork_in_child() {
    forks_under_way = 0;
    threads_inside = own_share();
}

// This is not done on first use, since a fork could then interrupt it.
[[maybe_unused]] const int registered = pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);

} // namespace

ForkGate::ForkGate() {
    if (own_gates++ > 0) {
        return;
    }
    for (++threads_inside; forks_under_way > 0; ++threads_inside) {
        --threads_inside;
        while (forks_under_way > 0) {
            pause_briefly();
        }
    }
}

ForkGate::~ForkGate() {
    if (--own_gates == 0) {
        --threads_inside;
    }
}

} // namespace kbuild
