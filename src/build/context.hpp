// What one request works with.
#pragma once

#include "cache/shared/client.hpp"
#include "config/profile.hpp"
#include "platform/process.hpp"
#include "support/jobs.hpp"

#include <set>

namespace kbuild {

/// The value that stands in the evidence of every tool's run.
inline constexpr const char* observing_setting = "setting cache.observe";

/// What all of a Session's requests share.
class Workshop {
public:
    explicit Workshop(Options given);

    [[nodiscard]] unsigned jobs() const;
    /// A note is given once.
    void tell(Event::Type type, const std::string& text) const;
    void tell(const Spec& obtained) const;

    const Options options;
    const Variables variables;
    const Profile profile;
    mutable KnownDigests digests;
    mutable Slots slots;
    mutable ServerHealth server;

private:
    mutable std::once_flag jobs_known_;
    mutable unsigned jobs_ = 1;
    mutable std::mutex telling_;
    mutable std::set<std::string> noted_;
};

/// One request. Its threads may share it.
class Context {
public:
    /// Relative paths start at `root`. `gpus` describes the GPUs that a build would be for, and is asked lazily.
    Context(const Workshop& workshop, Cancel cancel, std::string root, std::function<std::string()> gpus = {});
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;

    /// Environment variables, without a record of having read them.
    [[nodiscard]] ReadVariable variables() const;
    /// The value in force. What it rests on becomes part of the observer's evidence.
    std::optional<TomlValue> setting(const std::string& key, Observer& observer) const;
    std::optional<TomlValue> demanded(const std::string& key, Observer& observer) const;
    /// A list, expanded. Items that name an unset variable are dropped.
    Strings setting_list(const std::string& key, Observer& observer) const;

    void check_cancel() const;
    /// Announces and counts a compile or a link of the module itself. Throws if compiling is forbidden.
    void begin_step(const std::string& action);
    [[nodiscard]] std::uint64_t cache_limit() const;
    /// The Store for the work folders of `compiler`.
    Store store_for(const Compiler& compiler);

    /// Has the last word on a command's whole environment.
    using AdjustEnvironment = std::function<void(Environment&)>;
    /// Writes the step's files, runs it in one of the Session's job slots, and gathers its side outputs.
    Output run(const Step& step, const std::string& work, Time limit = 0, const AdjustEnvironment& adjust = {});
    /// Runs a command outside the job pool. `argv[0]` may be `worker_program`.
    Output run(Command command, Supervision supervision, const AdjustEnvironment& adjust = {});
    /// Puts the worker's path in place of `worker_program`. False if the command runs something else.
    bool find_worker(Command& command);
    /// The path of the library that observes tools.
    const std::string& tracer();

    const Workshop& workshop;
    Cache cache;
    World world;
    bool for_bundle = false;
    /// How many compile and link steps have run.
    std::atomic<int> steps_run = 0;
    const Time started = now();

private:
    [[nodiscard]] std::string value(const std::string& name) const;
    std::string worker();

    Cancel cancel_;
    std::function<std::string()> gpus_;
    std::once_flag worker_ready_;
    std::string worker_;
    std::once_flag tracer_ready_;
    std::string tracer_;
};

inline ReadVariable variables_of(Observer& observer) {
    return [&observer](const std::string& name) { return observer.variable(name); };
}

/// Writes a step's files and links.
void lay_out(const Step& step);

} // namespace kbuild
