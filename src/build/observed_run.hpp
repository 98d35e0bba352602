// Runs a step under the tracer. All that its processes read, and all that they fail to find, is the step's evidence.
#pragma once

#include "build/builder.hpp"
#include "build/input_recorder.hpp"
#include "build/trace.hpp"
#include "support/side_task.hpp"

namespace kbuild {

class ObservedRun {
public:
    /// Says whether the cache is likely to know the step's programs. If not, they are digested while it runs.
    enum class Programs { known, new_to_cache };

    /// Runs `step`, which must outlast this object. A `limit` of 0 lets it take any time.
    ObservedRun(const Builder& builder, const Step& step, const std::string& work, Time limit = 0,
                Programs programs = Programs::known);

    [[nodiscard]] const Output& output() const { return output_; }
    [[nodiscard]] const StepSite& site() const { return site_; }
    [[nodiscard]] const std::vector<TracedProgram>& programs() const { return trace_.programs; }
    /// Why the step may have read more than was seen. It is empty if all was seen.
    [[nodiscard]] const std::string& gap() const { return trace_.gap; }

    /// Records all that was seen, and returns the files that were opened. The step's key holds the content of `keyed`.
    Strings record(Observer& observer, const Strings& keyed = {}) const;
    /// Records a step that has no other evidence, and so is not cached unless all of it was seen.
    void record_or_refuse(Observer& observer) const;

private:
    bool run_traced(Time limit, Programs programs);
    void digest_programs_until(const SideTask::EndsWithin& step_ends_within) const;

    const Builder& builder_;
    const Step& step_;
    StepSite site_;
    std::string tracer_;
    std::unique_ptr<TraceLog> log_;
    Trace trace_;
    Output output_;
};

} // namespace kbuild
