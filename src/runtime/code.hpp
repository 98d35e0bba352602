// Loaded code, shared by the Modules, Functions and Kernels made from it.
#pragma once

#include <kbuild/backend.hpp>

namespace kbuild {

class Module::Code {
public:
    std::shared_ptr<const LoadedCode> loaded;
    std::vector<KernelEntry> kernels;
};

inline std::shared_ptr<const Module::Code> load_code(const Backend& backend, const Artifact& artifact,
                                                     std::vector<KernelEntry> kernels) {
    return std::make_shared<const Module::Code>(Module::Code{backend.load(artifact), std::move(kernels)});
}

} // namespace kbuild
