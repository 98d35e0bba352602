// What all of a Session's requests share.
#pragma once

#include "build/background.hpp"
#include "cache/shared/client.hpp"
#include "config/profile.hpp"
#include "runtime/code.hpp"
#include "session/library_conflicts.hpp"
#include "support/job_pool.hpp"

namespace kbuild {

struct Session::State {
    /// See Registry for `vocabulary`.
    explicit State(Options given, Vocabulary vocabulary = {});

    /// Loads a module's file, or gives the copy that is loaded already.
    std::shared_ptr<const Module::Code> code_of(const Artifact& artifact, const std::vector<KernelEntry>& kernels);

    const Options options;
    const Variables variables;
    const Registry registry;
    const Profile profile;
    const Events events;
    const JobPool jobs;
    KnownDigests digests;
    ServerHealth server;
    LibraryConflicts library_conflicts;
    BackgroundWatch background_watch;
    std::shared_ptr<TaskQueue> background = std::make_shared<TaskQueue>();

    /// These are set in a worker that runs on another system: see verify/remote_builds.hpp.
    std::function<Artifact(const Spec&)> build_elsewhere;
    std::function<LibraryFlags(const Strings&)> flags_elsewhere;

private:
    [[nodiscard]] unsigned find_job_limit() const;

    std::mutex loading_;
    std::map<std::string, std::weak_ptr<const Module::Code>> device_code_;
};

using SessionState = Session::State;

/// The functions of the public API start with this. All else takes the state, or only the parts that it needs.
inline SessionState& state_of(const Session& session) { return *session.state(); }

/// Gives the Options for a Session that is like this one, and reports through it.
Options options_like(const Session& session);
/// Gives the same Session, with more settings.
Session with_settings(const Session& session, const Strings& settings);

} // namespace kbuild
