// What the worker is asked to check, and what it says back.
#pragma once

#include "model/registry.hpp"
#include "support/serial.hpp"
#include "verify/check_share.hpp"

#include <kbuild/verify.hpp>

namespace kbuild {

/// A worker for another system is built apart, and may be of another release. Raise this with any change here.
inline constexpr std::uint32_t protocol_version = 6;

struct CheckJob {
    // For the worker's own Session.
    std::string profile{};
    Strings settings{};
    unsigned jobs = 0;
    bool no_compile = false;
    std::map<std::string, std::string> libraries{};
    Vocabulary vocabulary{};

    std::string suite{}; ///< A bundled module, or else:
    std::string name{};
    Kind kind = Kind::shared;
    std::string module{};
    std::vector<KernelEntry> kernels{};
    std::string check{};   ///< Empty: only load the module.
    Strings hosts{};       ///< Shared libraries that stand in for the program which would load the module.
    bool is_probe = false; ///< See `Trial::is_probe`.

    Device device{};
    bool full = false;
    bool bench = false;
    std::uint64_t seed = 1;
    std::string only_case{};
    CheckShare share{};

    bool builds_remotely = false; ///< It runs on another system, and asks its parent for builds.
    bool report_builds = false;

    template <class Archive> void serialize(Archive& archive) {
        archive(profile, settings, jobs, no_compile, libraries, suite, name, kind, module, kernels, check, device,
                is_probe, vocabulary, full, bench, seed, only_case, builds_remotely, report_builds, hosts, share);
    }
};

struct Message {
    enum class Type {
        building,
        loaded,
        note,
        reached_part,
        began,
        passed,
        passed_empty, ///< The case went well, but all that it compared was empty.
        failed,
        device_busy,
        timed,
        remote_build,
        built,
        finished,
    };

    Type type = Type::note;
    std::string text{};
    double error = 0;
    Timing timing{};
    bool is_compile = false; ///< For `building`, this is `Event::is_compile`.

    template <class Archive> void serialize(Archive& archive) {
        archive(type, text, error, timing.seconds, timing.bytes, timing.flops, timing.limit_seconds, is_compile);
    }
};

inline std::string frame(const Message& message) { return to_bytes(to_bytes(message)); }

/// Removes the first message from `bytes`, if all of it has come.
inline std::optional<Message> take_message(std::string& bytes) {
    constexpr std::size_t head = sizeof(std::uint64_t);
    if (bytes.size() < head || bytes.size() - head < from_bytes<std::uint64_t>(bytes)) {
        return std::nullopt;
    }
    const auto body = from_bytes<std::string>(bytes);
    bytes.erase(0, head + body.size());
    return from_bytes<Message>(body);
}

} // namespace kbuild
