#include "resolve/planner.hpp"
#include "session/request_scope.hpp"

#include "toolchains/toolchains.hpp"

#include <kbuild/interop.hpp>

namespace kbuild {
namespace {

void add_commands_of_plan(const Plan& plan, const std::string& root, std::vector<EditorCommand>& commands) {
    for (const Unit& unit : plan.units) {
        // A source that was given as text has no file for an editor to open.
        if (unit.source.content) {
            continue;
        }
        const std::string file = path_in(root, unit.source.name);
        if (std::optional<Strings> arguments = editor_arguments(plan.tools.at(unit.language), plan.settings, file)) {
            commands.push_back({.file = file, .command = {std::move(*arguments), root}});
        }
    }
}

void add_commands(const Session& session, const Spec& spec, std::vector<EditorCommand>& commands) {
    const Request request(spec, state_of(session).registry);
    const RequestScope scope(state_of(session), request);
    Observer observer(scope.world);
    const auto add = [&](const Plan& plan) {
        add_commands_of_plan(plan, request.root, commands);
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
