#include "backends/cuda/targets.hpp"

#include "backends/cuda/cuda.hpp"
#include "support/text.hpp"

#include <array>

namespace kbuild {
namespace {

/// NVIDIA promises no binary compatibility for its Tegra parts. CUDA 13 renamed 101 to 110.
bool is_embedded(long long capability) { return has(std::array<long long, 6>{53, 62, 72, 87, 101, 110}, capability); }

long long capability_of(const Device& device) {
    constexpr std::string_view prefix = "sm_";
    return leading_number(device.arch.substr(prefix.size()));
}

bool asks_for_all(const std::vector<GpuTarget>& listed) {
    return listed.size() == 1 && listed.front().arch.starts_with("all");
}

/// As nvcc reads "all" and "all-major": the oldest architecture counts as major, and the newest major one has PTX too.
std::vector<GpuTarget> all_targets(const Tool& tool, bool only_major) {
    Strings archs = tool.gpu_archs;
    std::ranges::sort(archs, {}, leading_number);
    std::vector<GpuTarget> targets;
    std::size_t newest_major = 0;
    for (const std::string& arch : archs) {
        const bool is_major = targets.empty() || arch.ends_with('0');
        if (is_major) {
            newest_major = targets.size();
        }
        if (is_major || !only_major) {
            targets.push_back({arch});
        }
    }
    if (!targets.empty()) {
        targets[newest_major].ptx = true;
    }
    return targets;
}

/// Gives the targets as the request has them, before the compiler's limits are considered.
std::vector<GpuTarget> wanted_targets(const Tool& tool, const TargetRequest& request) {
    if (request.devices.empty()) {
        if (asks_for_all(request.listed)) {
            return all_targets(tool, request.listed.front().arch == "all-major");
        }
        return request.listed;
    }
    std::vector<GpuTarget> targets;
    for (const Device& device : request.devices) {
        GpuTarget target{std::to_string(capability_of(device))};
        // A listed "sm_90a" is this GPU too, with more of its instructions.
        for (const GpuTarget& variant : request.listed) {
            if (leading_number(variant.arch) == capability_of(device)) {
                target.arch = variant.arch;
            }
        }
        targets.push_back(target);
    }
    std::ranges::sort(targets, {}, [](const GpuTarget& target) { return leading_number(target.arch); });
    return targets;
}

/// Names each architecture once. Two GPUs may have the same nearest one.
void add_target(const GpuTarget& target, std::vector<GpuTarget>& targets) {
    const auto known = std::ranges::find(targets, target.arch, &GpuTarget::arch);
    if (known == targets.end()) {
        targets.push_back(target);
        return;
    }
    known->cubin = known->cubin || target.cubin;
    known->ptx = known->ptx || target.ptx;
}

/// Says how to build for an architecture that a toolkit lacks.
std::string help_for_target(const std::string& arch, bool is_too_old, const TargetRequest& request) {
    std::string install = "install a newer toolkit";
    if (is_too_old) {
        install = "install an older toolkit: CUDA 12 serves sm_50 and later";
    }
    if (!request.devices.empty()) {
        return install;
    }
    return "remove sm_" + arch + " from target.gpus (" + request.listed_at.str() + "), or " + install;
}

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

Strings CudaBackend::names_of(const std::vector<GpuTarget>& targets) const {
    Strings names;
    for (const GpuTarget& target : targets) {
        if (target.cubin) {
            names.push_back("sm_" + target.arch);
        }
        if (target.ptx) {
            names.push_back("compute_" + target.arch);
        }
    }
    return names;
}

TargetChoice CudaBackend::choose_targets(const Tool& tool, const TargetRequest& request) const {
    const bool is_for_devices = !request.devices.empty();
    if (is_for_devices && leading_number(tool.version) > leading_number(request.devices.front().driver)) {
        const std::string& driver = request.devices.front().driver;
        return {.rejection = "the driver serves CUDA " + driver + " and no later major version",
                .help = "update the NVIDIA driver, or install a CUDA " + driver + " toolkit"};
    }
    TargetChoice choice;
    for (const GpuTarget& target : wanted_targets(tool, request)) {
        const long long wanted = leading_number(target.arch);
        if (tool.gpu_archs.empty() || has(tool.gpu_archs, std::to_string(wanted))) {
            add_target(target, choice.targets);
            continue;
        }
        // For a GPU that is present, the nearest that the compiler offers will do.
        const std::optional<GpuTarget> nearest = nearest_target(tool.gpu_archs, wanted);
        if (!nearest || !is_for_devices) {
            return {.rejection = "it cannot build for sm_" + target.arch + ", only for " + join(tool.gpu_archs, ", "),
                    .help = help_for_target(target.arch, !nearest, request)};
        }
        add_target(*nearest, choice.targets);
        const std::string code = nearest->cubin ? "for sm_" : "PTX for compute_";
        choice.notes.push_back(tool.label() + " does not know sm_" + std::to_string(wanted) + ", so it builds " + code +
                               nearest->arch);
    }
    return choice;
}

std::string CudaBackend::incompatibility(const std::vector<GpuTarget>& targets, const std::string& compiler_version,
                                         const TargetRequest& request) const {
    const Strings offered = names_of(targets);
    const std::string it_is = "it is for " + join(offered, ", ") + " under CUDA " + compiler_version;
    if (request.devices.empty() && !asks_for_all(request.listed)) {
        for (const std::string& name : names_of(request.listed)) {
            if (!has(offered, name)) {
                return it_is + ", and target.gpus asks for " + name;
            }
        }
    }
    Strings major_and_minor = split(compiler_version, ".");
    major_and_minor.resize(2);
    for (const Device& device : request.devices) {
        // Within a major version, an older driver runs newer cubins but not newer PTX.
        const bool reads_ptx = compare_versions(device.driver, join(major_and_minor, ".")) >= 0;
        const auto serves = [&](const GpuTarget& target) { return runs_on(target, capability_of(device), reads_ptx); };
        if (leading_number(device.driver) < leading_number(compiler_version) || std::ranges::none_of(targets, serves)) {
            return it_is + ", and this GPU is " + device.arch + " with a driver for CUDA " + device.driver;
        }
    }
    return "";
}

} // namespace kbuild
