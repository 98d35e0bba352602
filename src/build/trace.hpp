// What the processes of one step did, gathered from the tracer's log.
#pragma once

#include "platform/trace_log.hpp"
#include "support/text.hpp"

#include <set>
#include <unordered_map>

namespace kbuild {

/// One run of one program, with its forks.
struct TracedProgram {
    std::string path{};       ///< By which it was run.
    std::string executable{}; ///< The real file that ran, which for a script is the interpreter.
    Strings arguments{};
    std::vector<std::string_view> files_read{};
    std::vector<std::string_view> paths_examined{};
    std::set<std::string_view> libraries{};        ///< The paths that the loader mapped,
    std::set<std::string_view> libraries_sought{}; ///< the names that the program asked it for,
    std::set<std::string_view> library_folders{};  ///< and where it looks first.
    bool ran_another = false;
    bool read_clock = false;
};

/// All that a step did with one path that existed.
class PathUses {
public:
    void add(TraceEvent event) { bits_ |= bit(event); }
    [[nodiscard]] bool has(TraceEvent event) const { return (bits_ & bit(event)) != 0; }

private:
    static std::uint32_t bit(TraceEvent event) { return 1U << static_cast<unsigned>(event); }
    std::uint32_t bits_ = 0;
};

/// Its views point into the log.
struct Trace {
    std::vector<TracedProgram> programs{};
    /// `TraceEvent::created` is among a path's uses only if the step had not read or run it before.
    std::unordered_map<std::string_view, PathUses> paths{};
    /// The names that were not found, under the folders that they were sought in. A folder ends in its slash.
    std::unordered_map<std::string_view, std::vector<std::string_view>> missing{};
    std::set<std::string_view> variables{};
    /// Why the trace may lack something. It is empty if the trace is complete.
    std::string gap{};
};

/// `program` is the one that the step started.
Trace read_trace(const TraceLog& log, const std::string& program);

} // namespace kbuild
