#include "verify/machine.hpp"

#include "resolve/device_compiler.hpp"
#include "resolve/libraries.hpp"
#include "session/request_scope.hpp"

#include "toolchains/formats/profile_template.hpp"

namespace kbuild {
namespace {

/// Gives the TOML value of `compiler.cxx` that chooses this tool.
std::string setting_value_for(const Tool& tool) {
    if (tool.name != tool.family) {
        return setting_text(tool.name);
    }
    if (tool.arguments.empty()) {
        return setting_text(tool.program);
    }
    Strings words{setting_text(tool.program)};
    std::ranges::transform(tool.arguments, std::back_inserter(words), setting_text);
    return "[" + join(words, ", ") + "]";
}

void set_problem(FoundCompiler& found, const ErrorDetails& error) {
    found.problem = error.message;
    if (!found.tried.empty()) {
        found.problem = found.tried.front().what + ": " + found.tried.front().why;
    }
    found.help = error.help;
}

FoundCompiler chosen_host_compiler(const Resolver& resolver, Observer& observer) {
    const ToolChoice choice = choose_host(resolver, Language::cxx, observer);
    FoundCompiler found{.name = choice.tool ? choice.tool->name : "C++",
                        .tool = choice.tool,
                        .chosen = true,
                        .demanded = true,
                        .origin = choice.origin,
                        .tried = choice.tried};
    if (!choice.tool) {
        set_problem(found, no_host_compiler(resolver, Language::cxx, choice, observer));
    }
    return found;
}

FoundCompiler other_host_compiler(const Candidate& candidate, const Identified& identified) {
    if (identified.tool) {
        const std::string value = setting_value_for(*identified.tool);
        return {.name = identified.tool->name,
                .tool = identified.tool,
                .settings = {"compiler.cxx=" + value, "compiler.c=" + value},
                .origin = candidate.origin};
    }
    const Rejection& rejection = identified.rejection;
    return {.name = name_of(rejection.what),
            .demanded = !candidate.name.empty(),
            .origin = candidate.origin,
            .problem = rejection.what + ": " + rejection.why,
            .help = rejection.help};
}

bool is_same_tool(const std::optional<Tool>& left, const std::optional<Tool>& right) {
    return left && right && left->name == right->name && real_path(left->program) == real_path(right->program);
}

FoundCompiler find_device_compiler(const Resolver& resolver, const Backend& backend, const Compiler& family,
                                   const TargetRequest& targets) {
    Observer observer(resolver.builder.world);
    const Traits& traits = family.traits();
    const TomlValue& user = resolver.settings.profile.user();
    const bool is_named = !traits.device_only && user.find("compiler." + device_language(backend).name) != nullptr;
    FoundCompiler found{.name = traits.name,
                        .settings = {"compiler.device=" + traits.name},
                        .demanded = is_named || user.text_at("compiler.device") == traits.name};
    try {
        DeviceChoice choice = choose_device_compiler(resolver, backend, family, targets, observer);
        found.tool = std::move(choice.tool);
        found.origin = choice.origin;
        found.tried = std::move(choice.tried);
        if (!found.tool) {
            set_problem(found, no_device_compiler(resolver, backend, found.tried, found.origin, observer));
        }
    } catch (const Error& error) {
        if (error.fault() != Fault::failure) {
            throw;
        }
        found.origin = error.details().location;
        found.demanded = found.demanded || user.find("compiler." + backend.traits().name + "_root") != nullptr;
        set_problem(found, error.details());
    }
    return found;
}

} // namespace

std::vector<FoundCompiler> host_compilers(SessionState& state) {
    const RequestScope scope(state);
    Observer observer(scope.world);
    std::vector<Candidate> candidates;
    each_host_candidate(scope.resolver, Language::cxx, observer, [&](const Candidate& candidate) {
        candidates.push_back(candidate);
        return false;
    });
    std::vector<Identified> identified(candidates.size());
    for_each_index(candidates.size(), state.jobs.limit(), [&](std::size_t index) {
        Observer own(scope.world);
        identified[index] = identify(scope.resolver, candidates[index], Language::cxx, own);
    });
    std::vector<FoundCompiler> all{chosen_host_compiler(scope.resolver, observer)};
    for (std::size_t index = 0; index < candidates.size(); ++index) {
        if (!is_same_tool(identified[index].tool, all.front().tool)) {
            all.push_back(other_host_compiler(candidates[index], identified[index]));
        }
    }
    return all;
}

std::string host_compiler_problem(SessionState& state) {
    const RequestScope scope(state);
    Observer observer(scope.world);
    const ToolChoice choice = choose_host(scope.resolver, Language::cxx, observer);
    if (choice.tool) {
        return "";
    }
    return Error(no_host_compiler(scope.resolver, Language::cxx, choice, observer)).what();
}

std::vector<FoundCompiler> device_compilers(SessionState& state, const Backend& backend,
                                            const std::optional<Device>& device) {
    const RequestScope scope(state, "/", Kind::device, {.to_load = true, .device = device});
    Observer observer(scope.world);
    TargetRequest targets;
    if (device) {
        targets = scope.devices.targets(backend, observer);
    }
    const std::vector<const Compiler*> families = device_families(scope.resolver, backend, Kind::device, observer);
    std::vector<FoundCompiler> all(families.size());
    for_each_index(families.size(), state.jobs.limit(), [&](std::size_t index) {
        all[index] = find_device_compiler(scope.resolver, backend, *families[index], targets);
    });
    const auto best = std::ranges::find_if(all, [](const FoundCompiler& found) { return found.tool.has_value(); });
    if (best != all.end()) {
        best->chosen = true;
    }
    return all;
}

std::string Session::describe_machine() const {
    MachineDescription machine;
    for (const FoundCompiler& found : host_compilers(*state_)) {
        if (found.tool && found.tool->name == found.tool->family) {
            machine.host_compilers.push_back({setting_value_for(*found.tool), found.tool->label(), found.chosen});
        }
    }
    const Backend& gpu_backend = state_->registry.gpu_backend();
    for (const FoundCompiler& found : device_compilers(*state_, gpu_backend, std::nullopt)) {
        if (found.chosen) {
            machine.toolkit = {setting_text(found.tool->root), found.tool->label(), true};
        }
    }
    for (const Device& device : distinct_devices(gpu_backend)) {
        machine.gpus.push_back(toml_string(device.arch));
    }
    const RequestScope scope(*state_);
    Observer observer(scope.world);
    if (const std::optional<Tool> tool = choose_host(scope.resolver, Language::cxx, observer).tool) {
        const ResolvedLibrary library =
            resolve_library(scope.resolver, {described_library, {}}, {}, {&*tool}, observer);
        if (library.found && !library.provider.empty()) {
            machine.provider = toml_string(library.provider);
        }
    }
    machine.cache_size = scope.settings.get("cache.max_size", observer).value().str();
    return profile_text(machine);
}

} // namespace kbuild
