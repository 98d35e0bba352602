// The back end of NVIDIA's GPUs. Its compilers, NVRTC and nvcc, are in toolchains/nvidia.
#pragma once

#include "backends/cuda/driver.hpp"

#include <kbuild/backend.hpp>

namespace kbuild {

class CudaBackend final : public Backend {
public:
    [[nodiscard]] const BackendTraits& traits() const override;
    [[nodiscard]] const Devices& devices() const override;
    [[nodiscard]] const Device& device_of(void* stream) const override;

    [[nodiscard]] TargetChoice choose_targets(const Tool& tool, const TargetRequest& request) const override;
    [[nodiscard]] std::string incompatibility(const std::vector<GpuTarget>& targets,
                                              const std::string& compiler_version,
                                              const TargetRequest& request) const override;
    [[nodiscard]] Strings names_of(const std::vector<GpuTarget>& targets) const override;

    [[nodiscard]] std::shared_ptr<const LoadedCode> load(const Artifact& artifact) const override;
    [[nodiscard]] std::unique_ptr<TestDevice> open(const Device& device) const override;

    /// Opens the driver on first use, so a CPU module never pays for CUDA.
    [[nodiscard]] const std::shared_ptr<const Driver>& driver() const;

private:
    mutable std::once_flag driver_opened_;
    mutable std::shared_ptr<const Driver> driver_;
    mutable std::once_flag devices_listed_;
    mutable Devices devices_;
};

std::shared_ptr<const Backend> make_cuda_backend();

} // namespace kbuild
