// Keeps a fork from copying the system's loader in the middle of its work.
#pragma once

namespace kbuild {

/// While one exists, a fork on another thread waits. A child that was forked inside the loader would hang in it.
class ForkGate {
public:
    ForkGate();
    ForkGate(const ForkGate&) = delete;
    ForkGate& operator=(const ForkGate&) = delete;
    ~ForkGate();
};

} // namespace kbuild
