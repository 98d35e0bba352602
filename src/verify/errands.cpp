#include "verify/errands.hpp"

#include <thread>

namespace kbuild {

template <class Archive> void serialize(Archive& archive, Source& v) { archive(v.name, v.content); }

namespace {

struct Errand {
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

std::string pack_errand(const std::string& answer, const Spec& spec) {
    Errand errand{answer, spec, spec.folder.string()};
    for (const std::filesystem::path& path : spec.include_dirs) {
        errand.include_dirs.push_back(path.string());
    }
    return pack(errand);
}

Errand unpack_errand(const Message& message) {
    auto errand = unpack<Errand>(message.text);
    errand.spec.folder = errand.folder;
    errand.spec.include_dirs.assign(errand.include_dirs.begin(), errand.include_dirs.end());
    return errand;
}

} // namespace

Message built_message(const Spec& spec) { return {Message::Type::built, pack_errand("", spec)}; }

Spec spec_in(const Message& message) { return unpack_errand(message).spec; }

void send_errands(const Session& session, const std::string& folder, const std::function<void(const Message&)>& send) {
    const auto ask = [folder, send, cancel = session.state()->workshop.options.cancel](const Spec& spec) {
        const std::string name = random_name();
        send({Message::Type::errand, pack_errand(name, spec)});
        std::optional<std::string> bytes;
        while (!(bytes = try_read(path_in(folder, name)))) {
            // The folder goes when the parent gives up, and an emulator may not pass its signal on.
            if (cancel.requested() || !stamp_of(folder).exists()) {
                throw Error(Fault::cancelled, "cancelled");
            }
            std::this_thread::sleep_for(std::chrono::milliseconds(5));
        }
        auto answer = unpack<Answer>(*bytes);
        return answer.error ? throw Error(*answer.error) : answer;
    };
    session.state()->build_elsewhere = [ask](const Spec& spec) {
        const Answer answer = ask(spec);
        return Artifact{answer.name, spec.kind, answer.path, "", answer.compiler};
    };
    session.state()->flags_elsewhere = [ask](const Strings& libraries) { return ask({.libraries = libraries}).flags; };
}

void run_errand(const Session& session, const std::string& folder, const Message& message) {
    const Errand errand = unpack_errand(message);
    const Spec& spec = errand.spec;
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
    replace_file(path_in(folder, name_of(errand.answer)), pack(answer));
}

} // namespace kbuild
