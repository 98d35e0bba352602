// What a check's verdict rests on: the libraries that it ran with, and the files and variables that it read.
#pragma once

#include "build/builder.hpp"
#include "build/input_recorder.hpp"
#include "platform/trace_log.hpp"

namespace kbuild {

class CheckWatch {
public:
    /// Make it before the worker starts. `work` is the worker's own folder.
    CheckWatch(const Builder& builder, const std::string& work);

    /// Changes the worker's environment, so that it reports what it maps and reads.
    void attach(Environment& environment);
    /// Records those, and the places in which a file could appear and be found. A driver's own files do not count.
    void record(Observer& observer) const;

private:
    const Builder& builder_;
    StepSite site_;
    std::unique_ptr<TraceLog> log_;
    Strings driver_prefixes_;
};

} // namespace kbuild
