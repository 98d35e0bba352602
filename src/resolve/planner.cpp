#include "resolve/planner.hpp"

#include "resolve/environment.hpp"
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

/// A device module of several sources needs relocatable code, unless its compiler takes them all at once.
bool is_relocatable(const Request& request, const Compiler* device_compiler) {
    if (device_compiler != nullptr && device_compiler->traits().joins_sources) {
        return false;
    }
    return request.spec.relocatable_device_code || (request.spec.kind == Kind::device && request.units.size() > 1);
}

void choose_host_tools(const Resolver& resolver, const Request& request, Plan& plan, Observer& observer) {
    const Tool* device_tool = plan.device_tool();
    // One C++ compiler makes all of a module, so where the device compiler needs an older one, that one does.
    if (device_tool != nullptr && !device_tool->host.empty()) {
        plan.tools[Language::cxx] = device_tool->host.front();
    } else if (device_tool != nullptr || request.uses(Language::cxx)) {
        plan.tools[Language::cxx] = host_tool(resolver, Language::cxx, observer);
    }
    if (request.uses(Language::c)) {
        plan.tools[Language::c] = host_tool(resolver, Language::c, observer);
    }
    plan.linker = plan.tools.contains(Language::cxx) ? Language::cxx : Language::c;
}

void copy_code_settings(const Spec& spec, Settings& settings) {
    settings.standard = spec.standard;
    settings.c_standard = spec.c_standard;
    settings.optimize = spec.optimize;
    settings.debug = spec.debug;
    settings.fast_math = spec.fast_math;
    settings.exact_math = spec.exact_math;
}

/// Gives the module's own macros, flags and include folders.
Usage own_usage(Cache& cache, const Request& request, Observer& observer) {
    const Spec& spec = request.spec;
    Usage usage{.defines = spec.defines, .flags = spec.flags, .link_flags = spec.link_flags};
    if (!request.headers.empty()) {
        usage.include_dirs.push_back(cache.tree(request.headers));
    }
    for (const std::string& folder : request.include_dirs) {
        usage.include_dirs.push_back(folder);
        observer.is_folder(folder);
    }
    if (spec.kind == Kind::shared) {
        const std::string export_header(*embedded_file("include/kbuild/export.hpp"));
        usage.system_include_dirs.push_back(cache.tree({{"kbuild/export.hpp", export_header}}));
    }
    return usage;
}

/// Adds a Library that the compiler needs, unless the module already asks for it at least as firmly.
void add_implied(const std::string& name, bool optional, std::vector<LibraryRequest>& wanted) {
    const auto covers_it = [&](const LibraryRequest& one) {
        return one.name.name == name && (optional || !one.optional);
    };
    if (!name.empty() && std::ranges::none_of(wanted, covers_it)) {
        wanted.push_back({.name = {name, {}}, .optional = optional});
    }
}

} // namespace

bool is_of_suite(const Request& request) {
    return std::ranges::all_of(request.units, [](const Unit& unit) {
        return unit.source.content && std::ranges::any_of(embedded_files(), [&](const EmbeddedFile& file) {
                   return below("kernels", file.name) && file.bytes == *unit.source.content;
               });
    });
}

std::vector<LibraryRequest> libraries_of(const Request& request, const Compiler* device_compiler) {
    const Spec& spec = request.spec;
    std::vector<LibraryRequest> wanted;
    const auto add_named = [&](const Strings& names, bool optional) {
        for (const std::string& text : names) {
            const Location where = request.origin(text);
            LibraryRequest one{.name = LibraryName::parse(text, where), .where = where, .optional = optional};
            if (const auto required = spec.require.find(one.name.name); required != spec.require.end()) {
                one.requirement = required->second;
            }
            wanted.push_back(std::move(one));
        }
    };
    add_named(spec.libraries, false);
    add_named(spec.optional_libraries, true);
    if (device_compiler == nullptr) {
        return wanted;
    }
    if (is_relocatable(request, device_compiler)) {
        add_implied(device_compiler->traits().device_runtime_library, true, wanted);
    }
    if (spec.kind == Kind::shared) {
        add_implied(device_compiler->traits().runtime_library, false, wanted);
    }
    return wanted;
}

LibraryUser library_user_of(const Request& request, const Plan& plan) {
    LibraryUser user{.takes_environment_flags = !is_of_suite(request)};
    if (plan.kind == Kind::shared) {
        user.tool = &plan.tools.at(plan.linker);
    }
    if (const Tool* device_tool = plan.device_tool(); device_tool != nullptr && !device_tool->root.empty()) {
        user.toolkit = device_tool->root;
        user.toolkit_backend = request.device_backend->traits().name;
        if (plan.kind == Kind::device) {
            user.version = device_tool->version;
        }
    }
    return user;
}

Plan make_plan(const Resolver& resolver, const Request& request, const DeviceChoice& device, Observer& observer) {
    const Spec& spec = request.spec;
    Plan plan{.name = request.name, .kind = spec.kind, .units = request.units, .kernels = spec.kernels};
    const Compiler* device_compiler = nullptr;
    if (device.tool) {
        device_compiler = device.tool->compiler;
        plan.device_language = device.tool->language;
        plan.tools[device.tool->language] = *device.tool;
    }
    if (spec.kind == Kind::shared) {
        choose_host_tools(resolver, request, plan, observer);
    }
    const LibraryUser user = library_user_of(request, plan);

    plan.settings = base_settings(resolver, user.tool, observer);
    copy_code_settings(spec, plan.settings);
    plan.settings.target.gpus = device.targets;
    plan.settings.relocatable_device_code = is_relocatable(request, device_compiler);

    Usage& usage = plan.settings.usage;
    if (user.takes_environment_flags) {
        usage.environment = environment_flags(resolver.settings, host_tools(plan), observer);
    }
    merge(usage, own_usage(resolver.builder.cache, request, observer), request.name);
    plan.exclusive_symbols = use_libraries(resolver, libraries_of(request, device_compiler), user, usage, observer);
    if (user.tool != nullptr) {
        add_run_paths(resolver, *user.tool, usage.environment, usage, observer);
        plan.launcher = find_launcher(resolver.settings, observer);
    }
    plan.precompile = resolver.settings.text("compiler.precompile", observer) != "false";
    plan.worth_precompiling = spec.precompile;
    if (plan.device_language) {
        plan.runs_passes = resolver.settings.text("compiler.passes", observer) != "false";
    }
    return plan;
}

} // namespace kbuild
