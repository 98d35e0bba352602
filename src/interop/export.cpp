// Gathering the compilers, flags and Libraries in force, for another build system.
#include "interop/export.hpp"

#include "resolve/environment.hpp"
#include "resolve/libraries.hpp"
#include "session/state.hpp"

#include <kbuild/interop.hpp>

namespace kbuild {
namespace {

/// The flags that `target.cpu` adds, if the profile sets it. A default of "native" would tie packages to this machine.
Strings cpu_flags(Context& context, const Tool& tool, Observer& observer) {
    if (tool.language == Language::cuda || !context.demanded("target.cpu", observer)) {
        return {};
    }
    Settings settings{.target = {tool.os, tool.arch}};
    const Strings without = tool.compiler->code_flags(tool, settings, tool.language);
    settings.target.cpu = tool.cpu;
    Strings flags = tool.compiler->code_flags(tool, settings, tool.language);
    std::erase_if(flags, [&](const std::string& flag) { return has(without, flag); });
    return flags;
}

void add_language(Context& context, const Tool& tool, ExportedProfile& choices, Observer& observer) {
    Usage usage = base_settings(context, &tool, observer).usage;
    const std::string& dialect = tool.compiler->traits().dialect;
    ExportedLanguage exported{dialect, {tool.program}, {}, {}};
    append(exported.command, tool.arguments);
    // Meson reads the environment's flags only where its machine file sets none, so they are exported too.
    const EnvironmentFlags environment =
        tool.language == Language::cuda ? EnvironmentFlags{} : environment_flags(context, {&tool}, observer);
    const LibraryFlags folders = tool.compiler->spell(
        {.system_include_dirs = environment.of(tool.language).include_dirs, .lib_dirs = environment.lib_dirs}, {});
    exported.flags = environment.of(tool.language).flags;
    append(exported.flags, cpu_flags(context, tool, observer));
    append(exported.flags, usage.flags[dialect]);
    append(exported.flags, folders.compile);
    exported.link_flags = environment.link_flags;
    append(exported.link_flags, usage.link_flags[dialect]);
    append(exported.link_flags, folders.link);
    choices.languages.emplace(tool.language, std::move(exported));
}

void add_cuda(Session::State& state, Context& context, ExportedProfile& choices, Observer& observer) {
    const bool targeted = context.demanded("target.gpus", observer).has_value();
    const GpuNeeds needs = targeted ? gpu_needs(state, context, Kind::shared, {}, observer) : GpuNeeds{};
    for (const Compiler* family : cuda_families(context, Kind::shared, observer)) {
        CudaChoice choice = choose_cuda(context, *family, needs, observer);
        if (choice.tool) {
            add_language(context, *choice.tool, choices, observer);
            choices.cuda = std::move(choice.tool);
            choices.target.gpus = targeted ? choice.targets : std::vector<GpuTarget>{};
            return;
        }
        if (context.workshop.profile.user().find("compiler.cuda") != nullptr) {
            throw Error(no_cuda_compiler(context, choice.tried, choice.origin, observer));
        }
    }
}

ExportedProfile gather(const Session& session) {
    Session::State& state = *session.state();
    Context context(state.workshop, {}, working_folder(), [&] { return describe_gpus(state, Kind::shared, {}); });
    Observer observer(context.world);
    const Tool cxx = host_tool(context, Language::cxx, observer);
    ExportedProfile choices{.target = {cxx.os, cxx.arch}};
    add_language(context, cxx, choices, observer);
    // kbuild can compile C with the C++ driver, since it names each source's language. CMake and Meson cannot.
    const bool has_own_c = context.demanded("compiler.c", observer) || !context.demanded("compiler.cxx", observer);
    if (const std::optional<Tool> c = has_own_c ? choose_host(context, Language::c, observer).tool : std::nullopt) {
        add_language(context, *c, choices, observer);
    }
    if (!choices.crosses()) {
        add_cuda(state, context, choices, observer);
    }
    for (const TomlValue& library : state.workshop.profile.user().items_at("library")) {
        std::string name = library.key;
        std::ranges::replace_if(name, std::not_fn(is_word_letter), '_');
        choices.libraries[name] = session.flags({library.key});
        if (const TomlValue* root = library.child("root")) {
            append_new(choices.roots, {state.workshop.profile.folder(*root, context.variables())});
        }
    }
    return choices;
}

} // namespace

std::string export_profile(const Session& session, BuildSystem system) {
    const ExportedProfile choices = gather(session);
    return system == BuildSystem::cmake ? cmake_file(choices) : meson_file(choices);
}

} // namespace kbuild
