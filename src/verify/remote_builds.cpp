#include "verify/remote_builds.hpp"

#include <thread>

namespace kbuild {

template <class Archive> void serialize(Archive& archive, Source& v) { archive(v.name, v.content); }

namespace {

struct RemoteBuild {
    std::string answer{}; ///< The name of the file for it.
    Spec spec{};          ///< With no sources, only the flags of its `libraries` are wanted.
    std::string folder{}; ///< The Spec's paths, as text.
    Strings include_dirs{};

    template <class Archive> void serialize(Archive& archive) {
        archive(answer, folder, include_dirs, spec.name, spec.kind, spec.sources, spec.headers, spec.defines,
                spec.libraries, spec.optional_libraries, spec.require, spec.standard, spec.c_standard, spec.optimize,
                spec.debug, spec.fast_math, spec.exact_math, spec.relocatable_device_code, spec.flags, spec.link_flags,
                spec.kernels);
    }
};

struct Answer {
    std::optional<ErrorDetails> error{};
    std::string name{};
    std::string path{};
    std::string compiler{};
    LibraryFlags flags{};

    template <class Archive> void serialize(Archive& archive) {
        archive(error, name, path, compiler, flags.compile, flags.link);
    }
};

std::string remote_build_bytes(const std::string& answer, const Spec& spec) {
    RemoteBuild remote_build{answer, spec, spec.folder.string()};
    for (const std::filesystem::path& path : spec.include_dirs) {
        remote_build.include_dirs.push_back(path.string());
    }
    return to_bytes(remote_build);
}

RemoteBuild remote_build_in(const Message& message) {
    auto remote_build = from_bytes<RemoteBuild>(message.text);
    remote_build.spec.folder = remote_build.folder;
    remote_build.spec.include_dirs.assign(remote_build.include_dirs.begin(), remote_build.include_dirs.end());
    return remote_build;
}

} // namespace

Message built_message(const Spec& spec) { return {Message::Type::built, remote_build_bytes("", spec)}; }

Spec spec_in(const Message& message) { return remote_build_in(message).spec; }

void build_remotely(const Session& session, const std::string& folder,
                    const std::function<void(const Message&)>& send) {
    const auto ask = [folder, send, cancel = session.state()->workshop.options.cancel](const Spec& spec) {
        const std::string name = random_name();
        send({Message::Type::remote_build, remote_build_bytes(name, spec)});
        std::optional<std::string> bytes;
        while (!(bytes = try_read(path_in(folder, name)))) {
            // The folder goes when the parent gives up, and an emulator may not pass its signal on.
            if (cancel.requested() || !stamp_of(folder).exists()) {
                throw Error(Fault::cancelled, "cancelled");
            }
            std::this_thread::sleep_for(std::chrono::milliseconds(5));
        }
        auto answer = from_bytes<Answer>(*bytes);
        return answer.error ? throw Error(*answer.error) : answer;
    };
    session.state()->build_elsewhere = [ask](const Spec& spec) {
        const Answer answer = ask(spec);
        return Artifact{answer.name, spec.kind, answer.path, "", answer.compiler};
    };
    session.state()->flags_elsewhere = [ask](const Strings& libraries) { return ask({.libraries = libraries}).flags; };
}

void serve_remote_build(const Session& session, const std::string& folder, const Message& message) {
    const RemoteBuild remote_build = remote_build_in(message);
    const Spec& spec = remote_build.spec;
    Answer answer;
    try {
        if (spec.sources.empty()) {
            answer.flags = session.flags(spec.libraries);
        } else {
            const Artifact artifact = session.build(spec);
            answer = {{}, artifact.name, artifact.path.string(), artifact.compiler};
        }
    } catch (const Error& error) {
        if (error.fault() != Fault::failure) {
            throw;
        }
        answer.error = error.details();
    }
    replace_file(path_in(folder, name_of(remote_build.answer)), to_bytes(answer));
}

} // namespace kbuild
