// kbuild's side of the tracer, a library that is preloaded into a tool and writes down what the tool looks at.
#pragma once

#include "platform/trace_format.hpp"

#include <kbuild/session.hpp>

#include <functional>
#include <memory>
#include <string_view>

namespace kbuild {

/// The tracer's file. It is empty on a system that has no tracer.
std::string_view tracer_bytes();

struct TraceEntry {
    TraceEvent event;
    std::uint32_t process;
    std::string_view text; ///< It lasts as long as the log does.
};

class TraceLog {
public:
    /// Makes a log for a step that starts in `folder`. Returns null if this system cannot.
    static std::unique_ptr<TraceLog> create(const std::string& folder);
    virtual ~TraceLog() = default;

    /// Sets the variables that make a program load the `tracer` and write to this log.
    virtual void attach(const std::string& tracer, Environment& environment) const = 0;
    /// Calls `take` with each entry, in order. Returns false if some were lost.
    virtual bool read(const std::function<void(const TraceEntry&)>& take) const = 0;
};

/// Has a traced step's programs use huge pages once they have grown large. With `is_surely_large`, their `malloc` uses
/// them from the start.
void prefer_huge_pages(Environment& environment, bool is_surely_large);

} // namespace kbuild
