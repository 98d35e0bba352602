#include "cache/tier.hpp"

#include "support/serial.hpp"

namespace kbuild {

Artifact artifact_for(const Request& request) {
    Artifact artifact{.name = request.name, .kind = request.spec.kind};
    if (artifact.kind == Kind::device) {
        artifact.backend = request.device_backend->traits().name;
    }
    return artifact;
}

CachedValue cached_value_of(const BuiltModule& module) {
    const Artifact& artifact = module.artifact;
    return {to_bytes(artifact.compiler, artifact.warnings, module.kernels, module.exclusive_symbols, module.runs_here),
            {artifact.path.string(), module.digest}};
}

BuiltModule module_in(CacheEntry entry, const Request& request, BuiltModule::Origin origin) {
    BuiltModule module{.origin = origin,
                       .artifact = artifact_for(request),
                       .digest = entry.blob.digest,
                       .evidence = std::move(entry.evidence)};
    Artifact& artifact = module.artifact;
    artifact.path = std::move(entry.blob.path);
    artifact.digest = module.digest.hex();
    read_bytes_into(entry.payload, artifact.compiler, artifact.warnings, module.kernels, module.exclusive_symbols,
                    module.runs_here);
    return module;
}

} // namespace kbuild
