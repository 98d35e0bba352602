#include "session/planner.hpp"

#include "base/bundled.hpp"
#include "resolve/libraries.hpp"

namespace kbuild {
namespace {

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
    const std::string runtime =
        cuda == nullptr || request.spec.kind == Kind::device ? "" : cuda->traits().runtime_library;
    if (!runtime.empty() &&
        std::ranges::none_of(wanted, [&](const Wanted& one) { return one.name.name == runtime && !one.optional; })) {
        wanted.push_back({{runtime, {}}});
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
    settings.relocatable_device_code =
        spec.relocatable_device_code || (spec.kind == Kind::device && request.units.size() > 1);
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
            context.cache.tree({{"kbuild/export.hpp", std::string(*bundled_file("include/kbuild/export.hpp"))}}));
    }
    merge(settings.usage, own, request.name);
    const LibraryUser user{linker, cuda.tool ? cuda.tool->root : "",
                           cuda.tool && linker == nullptr ? cuda.tool->version : ""};
    planned.exclusive_symbols = use_libraries(context, libraries_of(request, cuda.tool ? cuda.tool->compiler : nullptr),
                                              user, settings.usage, observer);
    plan.precompile = context.setting("compiler.precompile", observer).value_or(Node{}).text != "false";
    plan.launcher = spec.kind == Kind::shared ? find_launcher(context, observer) : Strings{};
    return planned;
}

/// Proving nvcc takes a whole compile, so meanwhile this fills the cache with the Libraries that will likely be asked
/// for.
void prefetch_libraries(Context& context, const Request& request, const Compiler& family) try {
    Observer aside(context.scene);
    const Tool host = host_tool(context, Language::cxx, aside);
    Usage unused;
    use_libraries(context, libraries_of(request, &family), {&host, default_toolkit(context, aside)}, unused, aside);
} catch (const Error&) { // NOLINT(bugprone-empty-catch): if it matters, the real request meets it too
}

bool is_host_header(Context& context, const std::string& name, Observer& observer) {
    const std::optional<Tool> host = choose_host(context, Language::cxx, observer).tool;
    return host && std::ranges::any_of(host->include_dirs, [&](const std::string& folder) {
               return observer.is_file(path_in(folder, name));
           });
}

} // namespace

Built try_plans(Context& context, const Request& request, const std::function<GpuNeeds()>& gpus, Observer& observer,
                const std::function<Built(const Planned&)>& attempt) {
    request.validate_files();
    if (!request.uses(Language::cuda)) {
        Built built = attempt(make_plan(context, request, {}, observer));
        return built.failure ? throw Error(*built.failure) : built;
    }
    const GpuNeeds needs = gpus();
    std::vector<Rejection> tried;
    Location origin;
    std::optional<ErrorDetails> failure;
    std::string handover;
    for (const Compiler* family : cuda_families(context, request.spec.kind, observer)) {
        CudaChoice choice;
        try {
            for_each_index(request.spec.kind == Kind::shared ? 2 : 1, context.workshop.jobs(), [&](std::size_t task) {
                if (task == 0) {
                    choice = choose_cuda(context, *family, needs, observer);
                } else {
                    prefetch_libraries(context, request, *family);
                }
            });
        } catch (const Error& error) {
            if (!failure || error.fault() != Fault::failure) {
                throw;
            }
            choice.tried.push_back({family->traits().name, error.message()});
        }
        tried.insert(tried.end(), choice.tried.begin(), choice.tried.end());
        origin = choice.origin;
        if (!choice.tool) {
            continue;
        }
        if (failure) {
            context.workshop.tell(Event::Type::progress,
                                  choice.tool->name + " takes over " + request.name + ": " + handover);
        }
        Built built = attempt(make_plan(context, request, choice, observer));
        if (!built.failure) {
            built.handover = failure ? choice.tool->name + " took over: " + handover : "";
            return built;
        }
        failure = std::move(built.failure);
        handover = built.handover;
        if (handover.empty() && !is_host_header(context, built.missing_header, observer)) {
            throw Error(*failure);
        }
        handover = handover.empty() ? "it includes the host header <" + built.missing_header + ">" : handover;
    }
    ErrorDetails error = no_cuda_compiler(context, tried, origin, observer);
    if (failure) {
        append(failure->notes, error.notes);
        failure->help = "no other CUDA compiler could take over, and " + handover;
    }
    throw Error(failure.value_or(error));
}

} // namespace kbuild
