#include "verify/remote_builds.hpp"

#include "model/spec_fields.hpp"

#include <thread>

namespace kbuild {
namespace {

struct RemoteBuild {
    std::string answer_file{};
    Spec spec{}; ///< With no sources, only the flags of its `libraries` are wanted.

    template <class Archive> void serialize(Archive& archive) { archive(answer_file, spec); }
};

struct RemoteAnswer {
    std::optional<ErrorDetails> error{};
    std::string name{};
    std::string path{};
    std::string compiler{};
    std::string backend{};
    LibraryFlags flags{};

    template <class Archive> void serialize(Archive& archive) {
        archive(error, name, path, compiler, backend, flags.compile, flags.link);
    }
};

RemoteAnswer wait_for_answer(const std::string& folder, const std::string& file, const Cancel& cancel) {
    while (true) {
        if (const std::optional<std::string> bytes = try_read(path_in(folder, file))) {
            return from_bytes<RemoteAnswer>(*bytes);
        }
        // The folder goes when the parent gives up, and an emulator may not pass its signal on.
        if (cancel.requested() || !stamp_of(folder).exists()) {
            throw Error(Fault::cancelled, "cancelled");
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
}

} // namespace

Message built_message(const Spec& spec) { return {Message::Type::built, to_bytes(spec)}; }

Spec spec_in(const Message& message) { return from_bytes<Spec>(message.text); }

void build_remotely(SessionState& state, const std::string& folder, const std::function<void(const Message&)>& send) {
    const auto ask = [folder, send, cancel = state.options.cancel](const Spec& spec) {
        const RemoteBuild build{random_name(), spec};
        send({Message::Type::remote_build, to_bytes(build)});
        RemoteAnswer answer = wait_for_answer(folder, build.answer_file, cancel);
        if (answer.error) {
            throw Error(*answer.error);
        }
        return answer;
    };
    state.build_elsewhere = [ask](const Spec& spec) {
        const RemoteAnswer answer = ask(spec);
        return Artifact{.name = answer.name,
                        .kind = spec.kind,
                        .path = answer.path,
                        .compiler = answer.compiler,
                        .backend = answer.backend};
    };
    state.flags_elsewhere = [ask](const Strings& libraries) { return ask({.libraries = libraries}).flags; };
}

void serve_remote_build(const Session& session, const std::string& folder, const Message& message) {
    const auto build = from_bytes<RemoteBuild>(message.text);
    RemoteAnswer answer;
    try {
        if (build.spec.sources.empty()) {
            answer.flags = session.flags(build.spec.libraries);
        } else {
            const Artifact artifact = session.build(build.spec);
            answer = {.name = artifact.name,
                      .path = artifact.path.string(),
                      .compiler = artifact.compiler,
                      .backend = artifact.backend};
        }
    } catch (const Error& error) {
        if (error.fault() != Fault::failure) {
            throw;
        }
        answer.error = error.details();
    }
    replace_file(path_in(folder, name_of(build.answer_file)), to_bytes(answer));
}

} // namespace kbuild
