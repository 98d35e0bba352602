#pragma once

#include "build/context.hpp"
#include "resolve/toolkit.hpp"
#include "session/library_conflicts.hpp"

namespace kbuild {

struct Session::State {
    explicit State(Options options) : workshop(std::move(options)) {}

    /// Opened on first use, so a CPU module never pays for CUDA.
    std::shared_ptr<const Driver> driver();
    /// The code of an artifact: the copy that is loaded already, if there is one.
    std::shared_ptr<const Module::Code> code_of(const Artifact& artifact, const std::vector<KernelEntry>& kernels);

    Workshop workshop;
    LibraryConflicts library_conflicts;
    std::shared_ptr<TaskQueue> background = std::make_shared<TaskQueue>();
    /// Set in a worker that runs on another system: see verify/builds_remotely.hpp.
    std::function<Artifact(const Spec&)> build_elsewhere;
    std::function<LibraryFlags(const Strings&)> flags_elsewhere;

private:
    std::once_flag driver_opened_;
    std::shared_ptr<const Driver> driver_;
    std::mutex loading_;
    std::map<std::string, std::weak_ptr<const Module::Code>> loaded_;
};

/// Whom a module is built for.
struct BuildGoal {
    bool to_load = false;
    std::optional<Gpu> gpu{};                        ///< For a device module; default: the calling thread's.
    std::map<std::string, std::string> unloadable{}; ///< Bundles' files, by digest, that failed to load, and why.
};

struct BuiltModule {
    Artifact artifact;
    std::vector<KernelEntry> kernels{};
    std::map<std::string, std::string> exclusive_symbols{};
    bool runs_here = true;
    Evidence evidence{};
    bool from_bundle = false;
    Strings moved_libraries{}; ///< Shared libraries of a bundle's module that lie where it will not look for them.
};

/// For a Session that is like this one, and reports through it.
Options options_like(const Session& session);
/// The same Session, with more settings.
Session with_settings(const Session& session, const Strings& settings);

/// The whole road from a Spec to a file in the cache.
BuiltModule build_module(Session::State& state, const Spec& spec, const BuildGoal& goal, const Cancel& cancel);
/// Builds, and calls `use`. If that fails because the file has gone, or is a bundle's that cannot be loaded, tries
/// again.
void use_module(Session::State& state, const Spec& spec, BuildGoal goal, const Cancel& cancel,
                const std::function<void(BuiltModule&)>& use);
Module load_module(Session::State& state, const Spec& spec, const BuildGoal& goal, const Cancel& cancel);

/// The driver, and the GPUs that count for a purpose. A record holds only while this stays the same.
std::string describe_gpus(Session::State& state, Kind kind, const BuildGoal& goal);
GpuNeeds gpu_needs(Session::State& state, Context& context, Kind kind, const BuildGoal& goal, Observer& observer);

} // namespace kbuild
