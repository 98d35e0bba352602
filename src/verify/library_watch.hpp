// Which shared libraries a check ran with: direct and indirect ones, and those that were opened along the way.
#pragma once

#include "build/builder.hpp"
#include "build/input_recorder.hpp"
#include "platform/trace_log.hpp"

namespace kbuild {

class LibraryWatch {
public:
    /// Make it before the worker starts. `work` is the worker's own folder.
    LibraryWatch(const Builder& builder, const std::string& work);

    /// Changes the worker's environment, so that it reports what it maps.
    void attach(Environment& environment) const;
    /// Records those libraries, and the places in which another could appear and be found first.
    void record(Observer& observer) const;

private:
    const Builder& builder_;
    StepSite site_;
    std::unique_ptr<TraceLog> log_;
};

} // namespace kbuild
