#include "session/pipeline.hpp"

#include "platform/dynamic_library.hpp"
#include "session/module_build.hpp"

namespace kbuild {
namespace {

/// Another process may evict a file between its look-up and its use. That is only a miss, found late.
constexpr int most_attempts = 8;

/// The file that an attempt gave, as it was before it was used.
struct ObtainedFile {
    std::string path;
    std::string digest;
    Stamp stamp;
    bool is_from_bundle = false;

    [[nodiscard]] bool is_intact() const { return stamp.exists() && stamp_of(path) == stamp; }
};

void check_device_fits(const Request& request, const BuildGoal& goal) {
    const bool is_device_module = request.spec.kind == Kind::device;
    if (goal.device && is_device_module && goal.device->backend != request.device_backend->traits().name) {
        const BackendTraits& needed = request.device_backend->traits();
        throw Error(Fault::usage,
                    "module " + in_quotes(request.name) + " is " + needed.title + " code, which " + goal.device->id() +
                        " does not run",
                    "choose a device of the back end " + in_quotes(needed.name));
    }
}

Module open_module(SessionState& state, BuiltModule& module) {
    const Artifact& artifact = module.artifact;
    if (!module.runs_here) {
        throw Error(Fault::usage, "module " + in_quotes(artifact.name) + " was built by " + artifact.compiler +
                                      " for another system, and cannot be loaded here");
    }
    // The loader gives a module the libraries that are open already, and the module then keeps them open.
    const std::vector<DynamicLibrary> moved(module.moved_libraries.begin(), module.moved_libraries.end());
    std::shared_ptr<const Module::Code> code = state.code_of(artifact, module.kernels);
    state.library_conflicts.report(state.events, artifact.name, module.exclusive_symbols, *code->loaded);
    state.events.tell(Event::Type::loaded, artifact.compiler);
    return {std::move(module.artifact), std::move(code)};
}

} // namespace

void use_module(SessionState& state, const Spec& spec, const BuildGoal& goal, const Cancel& cancel,
                const std::function<void(BuiltModule&)>& use) {
    if (state.build_elsewhere) {
        BuiltModule module{.artifact = state.build_elsewhere(spec)};
        use(module);
        return;
    }
    const Request request(spec, state.registry);
    check_device_fits(request, goal);
    UnloadableFiles unloadable;
    for (int attempt = 1;; ++attempt) {
        ModuleBuild build(state, request, goal, cancel, unloadable);
        std::optional<ObtainedFile> file;
        try {
            BuiltModule module = build.obtain();
            state.events.obtained(spec);
            const std::string path = module.artifact.path.string();
            file = {path, module.artifact.digest, stamp_of(path), module.origin == BuiltModule::Origin::bundle};
            use(module);
            return;
        } catch (const Error& error) {
            const bool was_evicted = file ? !file->is_intact() : build.lost_a_file();
            // A bundle's module may need a library, or a version of one, that this machine lacks.
            const bool is_unloadable = !was_evicted && file && file->is_from_bundle && goal.to_load;
            if ((!was_evicted && !is_unloadable) || attempt == most_attempts) {
                throw;
            }
            if (is_unloadable) {
                unloadable[file->digest] = error.message();
            }
        }
    }
}

BuiltModule build_module(SessionState& state, const Spec& spec, const BuildGoal& goal, const Cancel& cancel) {
    BuiltModule result;
    use_module(state, spec, goal, cancel, [&](BuiltModule& module) { result = std::move(module); });
    return result;
}

Module load_module(SessionState& state, const Spec& spec, const BuildGoal& goal, const Cancel& cancel) {
    std::optional<Module> result;
    use_module(state, spec, goal, cancel, [&](BuiltModule& module) { result = open_module(state, module); });
    return std::move(*result);
}

} // namespace kbuild
