#include "resolve/planner.hpp"
#include "session/request_scope.hpp"

#include "toolchains/flags/environment.hpp"
#include "toolchains/gnu/clangd.hpp"

#include <kbuild/interop.hpp>

namespace kbuild {
namespace {

/// The settings with the environment's flags among the rest, where a compile has them.
Settings for_editor(Settings settings, Language language) {
    Usage& usage = settings.usage;
    const Strings flags = gnu_environment_flags(settings, language);
    Strings& raw = usage.flags["gnu"];
    raw.insert(raw.begin(), flags.begin(), flags.end());
    append(raw, gnu_environment_folders(settings, language));
    return settings;
}

void add_commands(const Session& session, const Spec& spec, std::vector<EditorCommand>& commands) {
    const Request request(spec, state_of(session).registry);
    const RequestScope scope(state_of(session), request);
    Observer observer(scope.world);
    const auto add = [&](const Plan& plan) {
        for (const Unit& unit : plan.units) {
            if (!unit.source.content) {
                const std::string file = path_in(request.root, unit.source.name);
                commands.push_back(
                    {file,
                     {clangd_arguments(plan.tools.at(unit.language), for_editor(plan.settings, unit.language), file),
                      request.root}});
            }
        }
        return BuildOutput{};
    };
    // An editor needs no GPU.
    try_plans(scope.resolver, request, Targets::none, observer, add);
}

} // namespace

std::vector<EditorCommand> editor_commands(const Session& session, const Spec& spec) {
    std::vector<EditorCommand> commands;
    add_commands(session, spec, commands);
    if (spec.check) {
        add_commands(session, check_spec(spec), commands);
    }
    return commands;
}

} // namespace kbuild
