// Which code runs on which GPU. A GPU is given by its compute capability, such as 90.
#pragma once

#include <kbuild/compiler.hpp>

#include <optional>

namespace kbuild {

/// Whether the GPU runs the target's code. A cubin runs on later GPUs of its generation, except that an embedded GPU
/// shares cubins with no other. PTX runs on any later GPU. "90a" is for one GPU, and "100f" for those that its cubin
/// would run on.
bool runs_on(const GpuTarget& target, long long device, bool driver_reads_ptx);

/// The best code for the GPU from a compiler that offers `archs`: the newest cubin that runs on it, or else the newest
/// PTX that does.
std::optional<GpuTarget> nearest_target(const Strings& archs, long long device);

} // namespace kbuild
