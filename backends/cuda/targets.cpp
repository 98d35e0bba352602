#include "backends/cuda/targets.hpp"

#include "support/text.hpp"

#include <array>

namespace kbuild {
namespace {

/// NVIDIA promises no binary compatibility for its Tegra parts. CUDA 13 renamed 101 to 110.
bool is_embedded(long long capability) { return has(std::array<long long, 6>{53, 62, 72, 87, 101, 110}, capability); }

} // namespace

bool runs_on(const GpuTarget& target, long long device, bool driver_reads_ptx) {
    const long long built = leading_number(target.arch);
    const bool ptx = target.ptx && driver_reads_ptx;
    if (built == device) {
        return target.cubin || ptx;
    }
    if (built > device || target.arch.ends_with('a')) {
        return false;
    }
    if (built / 10 == device / 10 && !is_embedded(built) && !is_embedded(device)) {
        return target.cubin || ptx;
    }
    return ptx && !target.arch.ends_with('f');
}

std::optional<GpuTarget> nearest_target(const Strings& archs, long long device) {
    Strings newest_first = archs;
    std::ranges::sort(newest_first, std::greater{}, leading_number);
    for (const bool cubin : {true, false}) {
        for (const std::string& arch : newest_first) {
            GpuTarget target{.arch = arch, .cubin = cubin, .ptx = !cubin};
            // A driver that knows a GPU is no older than a compiler that does not, and so reads its PTX.
            if (runs_on(target, device, true)) {
                return target;
            }
        }
    }
    return std::nullopt;
}

} // namespace kbuild
