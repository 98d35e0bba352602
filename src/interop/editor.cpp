#include "resolve/planner.hpp"
#include "session/state.hpp"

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
    const Request request(spec);
    Context context(session.state()->workshop, {}, request.root);
    Observer observer(context.world);
    const auto add = [&](const Planned& planned) {
        for (const Unit& unit : planned.plan.units) {
            if (!unit.source.content) {
                const std::string file = path_in(request.root, unit.source.name);
                commands.push_back({file,
                                    {clangd_arguments(planned.plan.tools.at(unit.language),
                                                      for_editor(planned.plan.settings, unit.language), file),
                                     request.root}});
            }
        }
        return BuildOutput{};
    };
    // An editor needs no GPU.
    try_plans(context, request, [] { return GpuNeeds{}; }, observer, add);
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
