#pragma once

#include <kbuild/device.hpp>
#include <kbuild/module.hpp>
#include <kbuild/spec.hpp>

#include <atomic>
#include <cstdint>
#include <functional>
#include <future>

namespace kbuild {

class Backend;
class Compiler;
struct Command;

/// Stops the calls that were given a copy of it. They throw an Error with `Fault::cancelled`.
class Cancel {
public:
    /// Safe in a signal handler.
    void request() const noexcept { flag_->store(true); }
    [[nodiscard]] bool requested() const noexcept { return flag_->load(); }

private:
    std::shared_ptr<std::atomic<bool>> flag_ = std::make_shared<std::atomic<bool>>(false);
};

struct Event {
    enum class Type {
        progress,   ///< Work begins: "compiling axpy.cpp".
        note,       ///< Something that the user should know, said once in a Session.
        command,    ///< A process starts.
        loaded,     ///< A module was loaded; the text names its compiler.
        step_ended, ///< The text is that of the progress event that began the step.
    };
    Type type = Type::progress;
    std::string text{};
    /// This progress is a compile, or a wait for a build by another process or machine.
    bool is_compile = false;
    bool is_step = false; ///< This progress begins a step of a build, and a `step_ended` event will follow.
};

using Environment = std::map<std::string, std::string>;

struct Options {
    std::string profile{};               ///< A file or a bundled name. Default: found as the command finds it.
    std::vector<std::string> settings{}; ///< "key=value", as `--set` takes them.
    unsigned jobs = 0;                   ///< Default: what the cores, the cgroup and the memory allow.
    bool no_compile = false;             ///< A cache miss is an error.
    /// Stands in for the process's environment, which is otherwise read afresh for each request.
    std::optional<Environment> environment{};
    /// Called from any thread, one call at a time. It must not call the Session.
    std::function<void(const Event&)> on_event{};
    Cancel cancel{}; ///< Stops everything that this Session does, for good.
    /// Further Compilers, tried before the bundled ones.
    std::vector<std::shared_ptr<const Compiler>> compilers{};
    /// Further Libraries: each name with the TOML text that declares it.
    std::map<std::string, std::string> libraries{};
    /// Hears of each module that is built or found, as `pack_bundle` takes it. It is called as `on_event` is.
    std::function<void(const Spec&)> on_module{};
    /// Further kinds of device. The compilers of their languages go in `compilers`.
    std::vector<std::shared_ptr<const Backend>> backends{};
};

/// A CUDA device, with the facts that choosing a launch needs.
struct Gpu {
    int index = 0;
    std::string name{};
    std::string arch{}; ///< Such as "sm_90".
    int capability = 0; ///< Such as 90.
    int multiprocessors = 0;
    int max_shared_bytes = 0; ///< The most that one block can ask for.
    std::size_t memory_bytes = 0;
};

struct Gpus {
    std::vector<Gpu> devices{};
    std::string driver{};  ///< The newest CUDA version that the driver serves, such as "13.0".
    std::string absence{}; ///< Why there are no devices.
};

/// A Library as one compiler spells it.
struct LibraryFlags {
    std::vector<std::string> compile{};
    std::vector<std::string> link{};
};

struct Setting {
    std::string key{};
    std::string value{}; ///< In TOML. A secret is left out.
    Location origin{};
    bool holds_secret = false; ///< Some or all of `value` was left out.
    bool is_bundled = false;   ///< It comes from a bundled profile, and not from the user.
};

struct CacheUsage {
    std::filesystem::path folder{};
    std::uint64_t bytes = 0;
    std::uint64_t max_bytes = 0;
    std::uint64_t records = 0;
    std::uint64_t files = 0;
    std::uint64_t bundles = 0; ///< Unpacked ones. They are not evicted, and are no part of `bytes`.
};

/// Owns all of kbuild's state. Any number of threads may share one; copies share it too.
/// Modules may outlive it. Every call reports faults by throwing Error.
class KBUILD_API Session {
public:
    struct State;

    /// Reads the profile. Starts no process and writes nothing.
    explicit Session(Options options = {});

    /// The Spec of a module.toml, of its folder, or of a bundled module ("rng", "rng-cuda").
    [[nodiscard]] Spec read_spec(const std::string& input) const;

    /// Builds for the profile's targets, unless the cache holds the result.
    [[nodiscard]] Artifact build(const Spec& spec, const Cancel& cancel = {}) const;
    /// The same, and replaces `file` atomically with a copy that works without kbuild.
    Artifact build_to(const Spec& spec, const std::filesystem::path& file, const Cancel& cancel = {}) const;
    /// Builds for this machine, and loads. A device module is built for `target.device`, or else for the device that
    /// `device_of` gives without a stream.
    [[nodiscard]] Module load(const Spec& spec, const Cancel& cancel = {}) const;
    /// The same, with a device module built for this device.
    [[nodiscard]] Module load_for(const Spec& spec, const Device& device, const Cancel& cancel = {}) const;
    /// The same, in the background. All of a Session's builds share one pool of jobs.
    [[nodiscard]] std::future<Artifact> build_async(Spec spec, Cancel cancel = {}) const;
    [[nodiscard]] std::future<Module> load_async(Spec spec, Cancel cancel = {}) const;

    /// The commands of a clean build, none of which is run. See <kbuild/compiler.hpp>.
    [[nodiscard]] std::vector<Command> commands(const Spec& spec) const;
    /// Resolves Libraries for another build system. The default dialect is the C++ compiler's.
    [[nodiscard]] LibraryFlags flags(const std::vector<std::string>& libraries, const std::string& dialect = {}) const;

    /// The names of the back ends, such as "cpu", "cuda" and "opencl".
    [[nodiscard]] std::vector<std::string> backends() const;
    [[nodiscard]] Devices devices(const std::string& backend) const;
    /// The device that runs the work of a CUDA stream or an OpenCL queue. Without one it is the calling thread's GPU
    /// for CUDA, and the first GPU or else the first device for OpenCL. Throws if there is none.
    [[nodiscard]] Device device_of(const std::string& backend, void* stream = nullptr) const;

    /// The CUDA devices.
    [[nodiscard]] Gpus gpus() const;
    /// The GPU of the calling thread's context, or the first where it has none.
    [[nodiscard]] Gpu current_gpu() const;
    /// A CUDA driver function in its CUDA 12.0 form, such as "cuMemsetD8Async".
    [[nodiscard]] void* driver_function(const std::string& name) const;

    /// How many compilers may run at once.
    [[nodiscard]] unsigned jobs() const;
    /// The settings in force.
    [[nodiscard]] std::vector<Setting> settings() const;
    /// A commented profile of this machine, and the place where such a file is found by default.
    [[nodiscard]] std::string describe_machine() const;
    [[nodiscard]] std::filesystem::path default_profile_path() const;

    [[nodiscard]] CacheUsage cache_usage() const;
    /// Removes the least recently used entries until at most `bytes` remain. The default is `cache.max_size`.
    /// 0 removes the unpacked bundles too.
    void trim_cache(std::optional<std::uint64_t> bytes = {}) const;
    /// Returns once the precompiled headers that are being made in the background, for any program, are in the cache.
    void wait_for_precompiling(const Cancel& cancel = {}) const;

    // These two are for kbuild's own use.
    static Session of_state(std::shared_ptr<State> state) { return Session(std::move(state), nullptr); }
    [[nodiscard]] const std::shared_ptr<State>& state() const noexcept { return state_; }

private:
    Session(std::shared_ptr<State> state, std::nullptr_t) : state_(std::move(state)) {}

    std::shared_ptr<State> state_;
};

} // namespace kbuild
