// Every compiler on the machine, not just the ones that a build would choose.
#pragma once

#include "resolve/tools.hpp"
#include "session/state.hpp"

namespace kbuild {

struct FoundCompiler {
    std::string name{};
    std::optional<Tool> tool{};
    Strings settings{}; ///< These make a Session use it.
    bool chosen = false;
    bool demanded = false;
    Location origin{};
    std::string problem{};
    std::string help{};
    std::vector<Rejection> tried{};
};

/// Gives the chosen C++ compiler, or the failure to choose one, and then all the others.
std::vector<FoundCompiler> host_compilers(SessionState& state);
/// Gives the whole report of why no C++ compiler can be chosen. It is empty if one can.
std::string host_compiler_problem(SessionState& state);
/// Gives one for each of the back end's families that the settings allow. Without a `device`, any will do.
std::vector<FoundCompiler> device_compilers(SessionState& state, const Backend& backend,
                                            const std::optional<Device>& device);

} // namespace kbuild
