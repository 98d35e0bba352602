// Loaded code, shared by the Modules, Functions and Kernels made from it.
#pragma once

#include "backends/cuda/driver.hpp"

#include <kbuild/compiler.hpp>

namespace kbuild {

class Module::Code {
public:
    /// A shared module.
    explicit Code(const Artifact& artifact);
    /// A device module. The driver loads it into each context as that first uses it.
    Code(const Artifact& artifact, std::shared_ptr<const Driver> its_driver, std::vector<KernelEntry> its_kernels);
    Code(const Code&) = delete;
    Code& operator=(const Code&) = delete;
    ~Code();

    std::optional<DynamicLibrary> library;

    std::shared_ptr<const Driver> driver;
    std::vector<KernelEntry> kernels;
    void* image = nullptr; ///< A CUlibrary.

private:
    int (*unload_)(void*) = nullptr;
};

} // namespace kbuild
