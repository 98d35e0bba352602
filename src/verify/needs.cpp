#include "verify/needs.hpp"

#include "resolve/libraries.hpp"
#include "resolve/planner.hpp"

namespace kbuild {
namespace {

/// Resolves a Library as the module's own build does, so that the answer comes from the cache.
ResolvedLibrary resolve_for(Context& context, const Request& request, const Wanted& wanted) {
    Observer unused(context.world);
    Language language = Language::c;
    if (request.uses(Language::cxx) || request.uses(Language::cuda)) {
        language = Language::cxx;
    }
    const Tool tool = host_tool(context, language, unused);
    return resolve_library(context, wanted.name, wanted.requirement, {&tool}, unused);
}

bool is_built_with(const Session& session, const Request& request, const Wanted& optional) {
    Context context(session.state()->workshop, {}, request.root);
    try {
        return resolve_for(context, request, optional).found;
    } catch (const Error& error) {
        if (error.fault() != Fault::failure) {
            throw;
        }
        // With no compiler to ask, the module comes from a bundle, which uses the GPU of a machine that has one.
        return !session.gpus().devices.empty();
    }
}

} // namespace

GpuUse gpu_use(const Session& session, const Spec& spec) {
    const auto is_cuda = [](const Source& source) { return language_of(source.name) == Language::cuda; };
    if (std::ranges::any_of(spec.sources, is_cuda) || (spec.check && is_cuda(*spec.check))) {
        return GpuUse::required;
    }
    const Request request(spec);
    // The optional Libraries come last.
    for (const Wanted& wanted : libraries_of(request, nullptr)) {
        if (!is_gpu_library(wanted.name.name)) {
            continue;
        }
        if (!wanted.optional) {
            return GpuUse::required;
        }
        if (is_built_with(session, request, wanted)) {
            return GpuUse::optional;
        }
    }
    return GpuUse::none;
}

Strings embedded_hosts(const Session& session, const Spec& spec) {
    if (spec.libraries.empty() && spec.optional_libraries.empty()) {
        return {};
    }
    const Request request(spec);
    Context context(session.state()->workshop, {}, request.root);
    const Strings known = known_libraries(context);
    Strings paths;
    for (const Wanted& wanted : libraries_of(request, nullptr)) {
        std::string name = wanted.name.name + "_embed";
        if (!has(known, name)) {
            continue;
        }
        const ResolvedLibrary library = resolve_for(context, request, wanted);
        if (!library.found || !library.usage.undefined_symbols) {
            continue;
        }
        if (!library.version.empty()) {
            name += " == " + library.version;
        }
        const Wanted twin{LibraryName::parse(name, wanted.where), wanted.where};
        const ResolvedLibrary host = resolve_for(context, request, twin);
        if (!host.found) {
            throw Error(library_not_found(twin.name, host, twin.where));
        }
        std::copy_if(host.usage.libs.rbegin(), host.usage.libs.rend(), std::back_inserter(paths),
                     [](const std::string& path) { return is_absolute(path) && suffix_of(path) != ".a"; });
    }
    return paths;
}

} // namespace kbuild
