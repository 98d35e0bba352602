// Running a module's check in a child process, where a crash or a hang is only a failed verdict.
#pragma once

#include <kbuild/session.hpp>

namespace kbuild {

enum class Status {
    passed, ///< The code ran on that device, and values that it gave were compared and found right.
    failed,
    skipped,
    compiled, ///< Under `compile_only`: the module and its check were built, and nothing ran.
};

struct Timing {
    std::string name{};
    double seconds = 0;
    double bytes = 0;
    double flops = 0;
    double limit_seconds = 0; ///< What this device's measured bandwidth and arithmetic allow.
};

struct Verdict {
    std::string module{};
    std::string input{};  ///< As it was named to `verify`.
    std::string device{}; ///< A `Device::id`, or only the back end's name where it has no device.
    std::string device_name{};
    std::string compiler{};
    Status status = Status::skipped;
    std::string reason{};
    std::string failed_case{};
    std::vector<std::string> settings{}; ///< That set this row apart from the others of its module and device.
    std::size_t cases = 0;
    double error = 0;   ///< The largest, relative to the expected values.
    double seconds = 0; ///< The times of a check's parts are added up, even if they ran side by side.
    std::vector<Timing> timings{};
    std::string device_address{}; ///< See `Device::address`.
};

struct VerifyOptions {
    /// Demands one back end, as "cpu" and "opencl" do, or one device, as "cuda:1" does. Default: all that are present.
    std::string device{};
    bool full = false;
    bool all_compilers = false;
    bool bench = false; ///< Runs the suite's timings in place of its checks.
    std::uint64_t seed = 1;
    std::string only_case{};                          ///< Runs the cases whose names hold this text.
    double time_limit = 60;                           ///< Seconds, for each case. Compiling does not count.
    std::function<void(const Verdict&)> on_verdict{}; ///< Called one at a time, as each is reached.
    bool compile_only = false; ///< Builds each module and its check for the profile's targets, and runs nothing.
};

/// Reads a module that a person named. Unlike `Session::read_spec`, it throws if the name is both a bundled module's
/// and that of a module in the working folder. "./rng" and "bundled:rng" each mean only one of them.
KBUILD_API Spec read_named_spec(const Session& session, const std::string& input);

/// An input is what `read_named_spec` takes. None means the bundled suite.
KBUILD_API std::vector<Verdict> verify(const Session& session, const std::vector<std::string>& inputs,
                                       const VerifyOptions& options = {});
KBUILD_API std::vector<Verdict> verify(const Session& session, const Spec& spec, const VerifyOptions& options = {});
/// Without this, `verify(session, {"rng"})` could also mean a Spec of that name.
inline std::vector<Verdict> verify(const Session& session, std::initializer_list<std::string> inputs,
                                   const VerifyOptions& options = {}) {
    return verify(session, std::vector<std::string>(inputs), options);
}

/// Loads a module only if its check has passed on the device that will run it, and throws otherwise.
/// On Linux a pass is remembered for as long as the module, its check, every library, file and variable that
/// they read, the device and the driver stay the same.
KBUILD_API Module load_verified(const Session& session, const Spec& spec, const VerifyOptions& options = {});

/// One component of the machine, as `kbuild doctor` found it by using it.
struct Finding {
    enum class State {
        works,
        absent, ///< Not there, or not working, and nothing asked for it.
        failed, ///< The profile or the caller demands it.
    };
    /// "profile", "compiler", "library", "driver" or "cache". A CUDA device is a "gpu", and another device has the name
    /// of its back end, such as "opencl".
    std::string kind{};
    std::string name{};
    State state = State::absent;
    std::string summary{};
    std::vector<std::string> details{}; ///< Where it came from, and what was rejected and why.
    std::string help{};
    bool is_not_installed = false; ///< Nothing is wrong with it, except that it is not there.
};

/// `demands` are Libraries, or "gpu", that must work.
KBUILD_API std::vector<Finding> examine(const Session& session, const std::vector<std::string>& demands = {});

} // namespace kbuild
