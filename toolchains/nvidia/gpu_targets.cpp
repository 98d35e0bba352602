#include "support/text.hpp"
#include "toolchains/toolchains.hpp"

namespace kbuild {

std::vector<GpuTarget> parse_gpu_targets(const Strings& words, const Location& where) {
    static const std::map<std::string, std::string> generations{
        {"MAXWELL", "5.0;5.2+PTX"}, {"PASCAL", "6.0;6.1+PTX"}, {"VOLTA", "7.0+PTX"},  {"TURING", "7.5+PTX"},
        {"AMPERE", "8.0;8.6+PTX"},  {"ADA", "8.9+PTX"},        {"HOPPER", "9.0+PTX"}, {"BLACKWELL", "10.0;12.0+PTX"}};
    std::vector<GpuTarget> targets;
    Strings pending = split(join(words, ";"), ";, ");
    for (std::size_t at = 0; at < pending.size(); ++at) {
        const std::string word = pending[at];
        if (const auto named = generations.find(upper(word)); named != generations.end()) {
            append(pending, split(named->second, ";"));
            continue;
        }
        if (word == "all" || word == "all-major") {
            return {{word}};
        }
        std::string_view rest = word;
        const auto take = [&](std::string_view part) {
            const bool front = rest.starts_with(part);
            const bool back = !front && rest.ends_with(part);
            rest = front ? rest.substr(part.size()) : back ? rest.substr(0, rest.size() - part.size()) : rest;
            return front || back;
        };
        const bool only_ptx = take("compute_") || take("-virtual");
        const bool only_cubin = take("sm_") || take("-real") || contains(rest, ".");
        const bool plus_ptx = take("+PTX");
        // A bare number is CMake's spelling, and means both.
        const GpuTarget target{replace_all(std::string(rest), ".", ""), !only_ptx, only_ptx || plus_ptx || !only_cubin};
        const std::size_t digits = std::min(target.arch.find_first_not_of("0123456789"), target.arch.size());
        if (word == "native") {
            continue;
        }
        if (digits < 2 || digits > 3 || !has(Strings{"", "a", "f"}, target.arch.substr(digits))) {
            throw Error(Fault::usage, in_quotes(word) + " is not a GPU architecture",
                        R"(name each one, as in "sm_80" or "9.0+PTX")", where);
        }
        const auto known = std::ranges::find(targets, target.arch, &GpuTarget::arch);
        if (known == targets.end()) {
            targets.push_back(target);
        } else {
            *known = {target.arch, known->cubin || target.cubin, known->ptx || target.ptx};
        }
    }
    std::ranges::sort(targets, {}, [](const GpuTarget& one) { return std::pair(leading_number(one.arch), one.arch); });
    return targets;
}

} // namespace kbuild
