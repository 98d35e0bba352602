// Gathering the compilers, flags and Libraries in force, for another build system.

#include "resolve/device_compiler.hpp"
#include "resolve/environment.hpp"
#include "resolve/libraries.hpp"
#include "session/request_scope.hpp"

#include "toolchains/formats/exported_profile.hpp"

#include <kbuild/interop.hpp>

namespace kbuild {
namespace {

/// Gives the flags that `target.cpu` adds, if the user set it. The default, "native", would tie packages to this
/// machine.
Strings cpu_flags(const Resolver& resolver, const Tool& tool, Observer& observer) {
    if (!is_host(resolver.registry.backend_of(tool.language)) || !resolver.settings.demanded("target.cpu", observer)) {
        return {};
    }
    Settings settings{.target = {tool.os, tool.arch}};
    const Strings without = tool.compiler->code_flags(tool, settings, tool.language);
    settings.target.cpu = tool.cpu;
    Strings flags = tool.compiler->code_flags(tool, settings, tool.language);
    std::erase_if(flags, [&](const std::string& flag) { return has(without, flag); });
    return flags;
}

void add_language(const Resolver& resolver, const Tool& tool, ExportedProfile& profile, Observer& observer) {
    Usage usage = base_settings(resolver, &tool, observer).usage;
    const std::string& dialect = tool.compiler->traits().dialect;
    const LanguageTraits& language = resolver.registry.traits_of(tool.language);
    ExportedLanguage exported{.dialect = dialect,
                              .command = {tool.program},
                              .cmake_name = language.cmake_name,
                              .meson_name = language.meson_name};
    append(exported.command, tool.arguments);
    // Meson reads the environment's flags only where its machine file sets none, so they are exported too.
    EnvironmentFlags environment;
    if (is_host(resolver.registry.backend_of(tool.language))) {
        environment = environment_flags(resolver.settings, {&tool}, observer);
    }
    const LibraryFlags folders = tool.compiler->spell(
        {.system_include_dirs = environment.of(tool.language).include_dirs, .lib_dirs = environment.lib_dirs}, {});
    exported.flags = environment.of(tool.language).flags;
    append(exported.flags, cpu_flags(resolver, tool, observer));
    append(exported.flags, usage.flags[dialect]);
    append(exported.flags, folders.compile);
    exported.link_flags = environment.link_flags;
    append(exported.link_flags, usage.link_flags[dialect]);
    append(exported.link_flags, folders.link);
    profile.languages.emplace(tool.language, std::move(exported));
}

void add_gpu_compiler(const Resolver& resolver, ExportedProfile& profile, Observer& observer) {
    const Backend& backend = resolver.registry.gpu_backend();
    TargetRequest targets;
    if (resolver.settings.demanded("target.gpus", observer)) {
        targets = resolver.devices.required_targets(backend, observer);
    }
    for (const Compiler* family : device_families(resolver, backend, Kind::shared, observer)) {
        DeviceChoice choice = choose_device_compiler(resolver, backend, *family, targets, observer);
        if (choice.tool) {
            add_language(resolver, *choice.tool, profile, observer);
            profile.gpu_compiler = std::move(choice.tool);
            profile.target.gpus = choice.targets;
            return;
        }
        if (resolver.settings.profile.user().find("compiler." + device_language(backend).name) != nullptr) {
            throw Error(no_device_compiler(resolver, backend, choice.tried, choice.origin, observer));
        }
    }
}

ExportedProfile gather(const Session& session) {
    SessionState& state = state_of(session);
    const RequestScope scope(state, working_folder());
    const Resolver& resolver = scope.resolver;
    Observer observer(scope.world);
    const Tool cxx = host_tool(resolver, Language::cxx, observer);
    ExportedProfile profile{.target = {cxx.os, cxx.arch}};
    add_language(resolver, cxx, profile, observer);
    // kbuild can compile C with the C++ driver, since it names each source's language. CMake and Meson cannot.
    const bool has_own_c =
        resolver.settings.demanded("compiler.c", observer) || !resolver.settings.demanded("compiler.cxx", observer);
    if (has_own_c) {
        if (const std::optional<Tool> c = choose_host(resolver, Language::c, observer).tool) {
            add_language(resolver, *c, profile, observer);
        }
    }
    if (!profile.crosses()) {
        add_gpu_compiler(resolver, profile, observer);
    }
    for (const TomlValue& library : state.profile.user().items_at("library")) {
        std::string name = library.key;
        std::ranges::replace_if(name, std::not_fn(is_word_letter), '_');
        profile.libraries[name] = session.flags({library.key});
        if (const TomlValue* root = library.child("root")) {
            append_new(profile.roots, {state.profile.folder(*root, resolver.settings.variables())});
        }
    }
    return profile;
}

} // namespace

std::string export_profile(const Session& session, BuildSystem system) {
    const ExportedProfile profile = gather(session);
    if (system == BuildSystem::cmake) {
        return cmake_file(profile);
    }
    return meson_file(profile);
}

} // namespace kbuild
