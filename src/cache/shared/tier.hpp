// One module's use of the shared cache.
//
// A module is looked for before any detection, so a hit starts no process. Where detection must be done afresh, as
// for a script that may read any variable, it is looked for after that, under what was detected.
#pragma once

#include "build/plan.hpp"

namespace kbuild {

class Sharing {
public:
    /// Does nothing unless the profile names a server.
    Sharing(Context& context, const Digest& request);

    std::optional<CacheEntry> fetch();
    /// In place of `run_plan`. `observer` must have seen all of detection.
    BuildOutput run(const Plan& plan, Observer& observer);
    void offer(const CachedValue& result, const Observer& observer);

private:
    [[nodiscard]] std::unique_ptr<SharedCacheClient> visit() const;
    /// While the evidence holds, this machine does not look before detection.
    void detect_first(const Evidence& evidence);

    Context& context_;
    Digest request_;
    std::optional<SharedSettings> settings_;
    bool after_detection_ = false;
    std::unique_ptr<SharedCacheClient> visit_;
};

} // namespace kbuild
