#include "verify/needs.hpp"

#include "resolve/planner.hpp"
#include "session/request_scope.hpp"

namespace kbuild {
namespace {

/// Resolves a Library as the module's own build does, so that the answer comes from the cache.
ResolvedLibrary resolve_for(const Resolver& resolver, const Request& request, const LibraryRequest& wanted) {
    Observer unused(resolver.builder.world);
    const bool is_plain_c = !request.uses(Language::cxx) && request.device_backend == nullptr;
    const Tool tool = host_tool(resolver, is_plain_c ? Language::c : Language::cxx, unused);
    return resolve_library(resolver, wanted.name, wanted.requirement, {&tool}, unused);
}

bool is_built_with(SessionState& state, const Request& request, const LibraryRequest& optional) {
    const RequestScope scope(state, request);
    try {
        return resolve_for(scope.resolver, request, optional).found;
    } catch (const Error& error) {
        if (error.fault() != Fault::failure) {
            throw;
        }
        // With no compiler to ask, the module comes from a bundle, which uses the GPU of a machine that has one.
        return !state.registry.gpu_backend().devices().list.empty();
    }
}

const Backend* device_backend_of_check(const Registry& registry, const Spec& spec) {
    const LanguageTraits* language = spec.check ? registry.language_of(spec.check->name) : nullptr;
    if (language == nullptr || is_host(registry.backend_of(language->language))) {
        return nullptr;
    }
    return &registry.backend_of(language->language);
}

} // namespace

DeviceUse device_use(SessionState& state, const Spec& spec) {
    const Request request(spec, state.registry);
    if (request.device_backend != nullptr) {
        return {request.device_backend};
    }
    if (const Backend* backend = device_backend_of_check(state.registry, spec)) {
        return {backend};
    }
    // The optional Libraries come last.
    for (const LibraryRequest& wanted : libraries_of(request, nullptr)) {
        if (is_gpu_library(wanted.name.name) && (!wanted.optional || is_built_with(state, request, wanted))) {
            return {.backend = &state.registry.gpu_backend(), .is_optional = wanted.optional};
        }
    }
    return {};
}

Strings embedded_hosts(SessionState& state, const Spec& spec) {
    if (spec.libraries.empty() && spec.optional_libraries.empty()) {
        return {};
    }
    const Request request(spec, state.registry);
    const RequestScope scope(state, request);
    const Strings known = known_libraries(scope.resolver);
    Strings paths;
    for (const LibraryRequest& wanted : libraries_of(request, nullptr)) {
        std::string name = wanted.name.name + "_embed";
        if (!has(known, name)) {
            continue;
        }
        const ResolvedLibrary library = resolve_for(scope.resolver, request, wanted);
        if (!library.found || !library.usage.undefined_symbols) {
            continue;
        }
        if (!library.version.empty()) {
            name += " == " + library.version;
        }
        const LibraryRequest twin{LibraryName::parse(name, wanted.where), wanted.where};
        const ResolvedLibrary host = resolve_for(scope.resolver, request, twin);
        if (!host.found) {
            throw Error(library_not_found(twin.name, host, twin.where));
        }
        std::copy_if(host.usage.libs.rbegin(), host.usage.libs.rend(), std::back_inserter(paths),
                     [](const std::string& path) { return is_absolute(path) && suffix_of(path) != ".a"; });
    }
    return paths;
}

} // namespace kbuild
