#include "resolve/planner.hpp"

#include "resolve/environment.hpp"
#include "resolve/libraries.hpp"
#include "resolve/library_search.hpp"
#include "support/embedded.hpp"

namespace kbuild {
namespace {

/// The linker comes first.
std::vector<const Tool*> host_tools(const Plan& plan) {
    std::vector<const Tool*> tools;
    for (const Language language : {Language::cxx, Language::c}) {
        if (plan.tools.contains(language)) {
            tools.push_back(&plan.tools.at(language));
        }
    }
    return tools;
}

bool is_relocatable(const Request& request) {
    return request.spec.relocatable_device_code || (request.spec.kind == Kind::device && request.units.size() > 1);
}

} // namespace

bool is_of_suite(const Request& request) {
    return std::ranges::all_of(request.units, [](const Unit& unit) {
        return unit.source.content && std::ranges::any_of(embedded_files(), [&](const EmbeddedFile& file) {
                   return below("kernels", file.name) && file.bytes == *unit.source.content;
               });
    });
}

std::vector<Wanted> libraries_of(const Request& request, const Compiler* cuda) {
    std::vector<Wanted> wanted;
    for (const Strings* list : {&request.spec.libraries, &request.spec.optional_libraries}) {
        for (const std::string& text : *list) {
            Wanted one{LibraryName::parse(text, request.origin(text)), request.origin(text),
                       list != &request.spec.libraries};
            if (const auto required = request.spec.require.find(one.name.name);
                required != request.spec.require.end()) {
                one.requirement = required->second;
            }
            wanted.push_back(std::move(one));
        }
    }
    if (cuda == nullptr) {
        return wanted;
    }
    const auto add = [&](const std::string& name, bool optional) {
        const auto is_it = [&](const Wanted& one) { return one.name.name == name && (optional || !one.optional); };
        if (!name.empty() && std::ranges::none_of(wanted, is_it)) {
            wanted.push_back({.name = {name, {}}, .optional = optional});
        }
    };
    if (is_relocatable(request)) {
        add(cuda->traits().device_runtime_library, true);
    }
    if (request.spec.kind == Kind::shared) {
        add(cuda->traits().runtime_library, false);
    }
    return wanted;
}

Planned make_plan(Context& context, const Request& request, const CudaChoice& cuda, Observer& observer) {
    const Spec& spec = request.spec;
    Planned planned{{.name = request.name, .kind = spec.kind, .units = request.units, .kernels = spec.kernels}};
    Plan& plan = planned.plan;
    if (cuda.tool) {
        plan.tools[Language::cuda] = *cuda.tool;
    }
    if (spec.kind == Kind::shared) {
        // One C++ compiler makes all of a module, so where nvcc needs an older one, that one does.
        if (cuda.tool && !cuda.tool->host.empty()) {
            plan.tools[Language::cxx] = cuda.tool->host.front();
        } else if (cuda.tool || request.uses(Language::cxx)) {
            plan.tools[Language::cxx] = host_tool(context, Language::cxx, observer);
        }
        if (request.uses(Language::c)) {
            plan.tools[Language::c] = host_tool(context, Language::c, observer);
        }
        plan.linker = plan.tools.contains(Language::cxx) ? Language::cxx : Language::c;
    }
    const Tool* linker = spec.kind == Kind::shared ? &plan.tools.at(plan.linker) : nullptr;

    Settings& settings = plan.settings = base_settings(context, linker, observer);
    settings.target.gpus = cuda.targets;
    settings.standard = spec.standard;
    settings.c_standard = spec.c_standard;
    settings.optimize = spec.optimize;
    settings.debug = spec.debug;
    settings.fast_math = spec.fast_math;
    settings.exact_math = spec.exact_math;
    settings.relocatable_device_code = is_relocatable(request);
    const bool takes_environment_flags = !is_of_suite(request);
    if (takes_environment_flags) {
        settings.usage.environment = environment_flags(context, host_tools(plan), observer);
    }
    Usage own{.defines = spec.defines, .flags = spec.flags, .link_flags = spec.link_flags};
    if (!request.headers.empty()) {
        own.include_dirs.push_back(context.cache.tree(request.headers));
    }
    append(own.include_dirs, request.include_dirs);
    for (const std::string& folder : request.include_dirs) {
        observer.is_folder(folder);
    }
    if (spec.kind == Kind::shared) {
        own.system_include_dirs.push_back(
            context.cache.tree({{"kbuild/export.hpp", std::string(*embedded_file("include/kbuild/export.hpp"))}}));
    }
    merge(settings.usage, own, request.name);
    const LibraryUser user{linker, cuda.tool ? cuda.tool->root : "",
                           cuda.tool && linker == nullptr ? cuda.tool->version : "", takes_environment_flags};
    planned.exclusive_symbols = use_libraries(context, libraries_of(request, cuda.tool ? cuda.tool->compiler : nullptr),
                                              user, settings.usage, observer);
    if (linker != nullptr) {
        add_run_paths(context, *linker, settings.usage.environment, settings.usage, observer);
    }
    plan.precompile = context.setting("compiler.precompile", observer).value_or(TomlValue{}).text != "false";
    plan.launcher = spec.kind == Kind::shared ? find_launcher(context, observer) : Strings{};
    return planned;
}

} // namespace kbuild
