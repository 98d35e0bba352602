// Running a program, with no shell and no fork.
#pragma once

#include "platform/files.hpp"

#include <kbuild/compiler.hpp>

namespace kbuild {

struct Supervision {
    /// Asked often. True stops the program and all that it started, and `run_process` then throws.
    std::function<bool()> cancelled{};
    /// Gives the time at which it is stopped as hung. It may move.
    std::function<Time()> deadline{};
    /// Takes standard output as it comes, instead of `Output::out`.
    std::function<void(std::string_view)> on_output{};
    /// False for a program that reports through its output alone.
    bool needs_status = true;
    /// Is told now and then the most bytes that the program and its children have used, where the system says.
    /// It may never be called for a program that ends quickly.
    std::function<void(std::uint64_t)> on_memory{};
};

/// `command.environment` is the whole environment, and `argv[0]` a path. A program that cannot start has status 127.
/// Returns nothing where this process cannot do the job itself, and should relay it through the worker:
/// it ignores or reaps its children, or its C library cannot start one in another folder.
std::optional<Output> run_process(const Command& command, const Supervision& supervision);

} // namespace kbuild
