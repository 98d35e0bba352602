// Finding compilers, and proving what they are.
#pragma once

#include "build/plan.hpp"
#include "resolve/resolver.hpp"

namespace kbuild {

/// A candidate that was tried and cannot be used.
struct Rejection {
    enum class Cause : std::uint8_t { other, missing_library, missing_header };

    std::string what{};
    std::string why{};
    std::string help{};
    Cause cause = Cause::other;

    template <class Archive> void serialize(Archive& archive) { archive(what, why, help, cause); }
};

/// Lists what was tried. The help is `help`, unless a rejection has better.
ErrorDetails not_found(const std::string& message, const std::vector<Rejection>& tried, const std::string& help,
                       const Location& where = {});

struct Candidate {
    Strings words{};      ///< The program and its first arguments.
    Location origin{};    ///< Where it was asked for; empty if it was merely found.
    std::string family{}; ///< If it is empty, any family that recognises the program will do.
    std::string name{};
};

struct Identified {
    std::optional<Tool> tool{};
    Rejection rejection{};
    bool blames_host = false;
};

struct ToolChoice {
    std::optional<Tool> tool{};
    std::vector<Rejection> tried{};
    Location origin{};
};

/// Gives the first executable of that name on PATH, passing over ccache and its like. It is empty if there is none.
std::string find_program(const SettingsReader& settings, const std::string& name, Observer& observer);
/// Says why `find_program` gave nothing.
Rejection missing_program(const std::string& name);
/// Gives the compiler that a setting names, without ccache or its like before it.
Candidate candidate_from(const Resolver& resolver, const TomlValue& setting, Observer& observer);
/// Gives the words of `compiler.launcher`, if it is set. Throws if it cannot be used.
Strings find_launcher(const SettingsReader& settings, Observer& observer);
/// Probes `seed`, of which the program, language and perhaps the root and host are given. The answer is cached.
Identified identify(const Resolver& resolver, const Tool& seed, Observer& observer);
Identified identify(const Resolver& resolver, const Candidate& candidate, Language language, Observer& observer);

/// Calls `take` with each C or C++ compiler that can be found, best first, until it returns true.
void each_host_candidate(const Resolver& resolver, Language language, Observer& observer,
                         const std::function<bool(const Candidate&)>& take);
/// Chooses the one that the settings name, or else the first that works.
ToolChoice choose_host(const Resolver& resolver, Language language, Observer& observer);
ErrorDetails no_host_compiler(const Resolver& resolver, Language language, const ToolChoice& choice,
                              Observer& observer);
/// Gives the chosen one, or throws the error of `no_host_compiler`.
Tool host_tool(const Resolver& resolver, Language language, Observer& observer);

/// Says whether the loader finds what is in this folder unaided.
bool is_system_folder(const Resolver& resolver, const std::string& folder, Observer& observer);
/// Gives each folder that a pattern of the search lists stands for.
Strings expand_folders(const SettingsReader& settings, const std::string& pattern, Observer& observer);

} // namespace kbuild
