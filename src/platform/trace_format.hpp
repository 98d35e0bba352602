// The log that the tracer writes from inside a tool's processes, and that kbuild reads when the tool has ended.
// It is one piece of shared memory: a TraceHeader, and then entries, each a TraceEntryHeader and its text.
#pragma once

#include <cstdint>

namespace kbuild {

/// Holds the log's token, followed by the path at which the log can be opened.
inline constexpr const char* trace_variable = "KBUILD_TRACE";
/// If this is set, the tracer asks for huge pages for a large program.
inline constexpr const char* huge_pages_variable = "KBUILD_HUGE_PAGES";

/// The tracer's `void(bool has_started)` function, which `start_driver` calls.
inline constexpr const char* driver_start_function = "kbuild_trace_driver_start";

/// A path is relative only if it starts at the folder in which the step was started.
enum class TraceEvent : std::uint8_t {
    unfinished, ///< The process died while it wrote this entry.

    read,     ///< It opened a path for reading.
    examined, ///< It learnt a path's size and times.
    tested,   ///< It learnt only that a path exists.
    runnable, ///< It learnt that it may run a path.
    resolved, ///< It learnt where the symbolic links on a path lead.
    listed,   ///< It read the names in a folder.
    entered,  ///< It made a folder its working one.
    matched,  ///< It expanded a pattern.
    missing,  ///< It found that a path does not exist.
    denied,   ///< It was refused a path.
    created,  ///< It made a file or a folder, or replaced all that a file held.

    started,     ///< A program began. The text is the path by which it was run.
    executable,  ///< The file that the process runs, which for a script is the interpreter.
    argument,    ///< One word of its command.
    exec,        ///< It is about to run another program.
    exec_failed, ///< That program did not start.

    library,        ///< The loader mapped this file.
    library_sought, ///< It asked the loader for this name.
    library_folder, ///< The loader searches this folder before the system's.

    variable, ///< It asked for an environment variable.
    clock,    ///< It asked for the date or the time of day.
    gap,      ///< It did something that cannot be followed. The text says what.
};

struct TraceHeader {
    static constexpr unsigned token_size = 16;

    char token[token_size]; ///< Keeps a process that outlives its step from writing to some other file.
    std::uint64_t size;     ///< Of the whole log.
    std::uint64_t used;     ///< It passes `size` if entries were lost.
    char folder[4096];      ///< Where the step was started, with links resolved.
};

struct TraceEntryHeader {
    std::uint32_t process; ///< The same for all that one run of a program writes, in its forks too.
    std::uint32_t length;
    TraceEvent event;
};

/// The room that an entry takes, with its text.
constexpr std::uint64_t trace_entry_size(std::uint64_t length) {
    return (sizeof(TraceEntryHeader) + length + 3) / 4 * 4;
}

} // namespace kbuild
