#include "support/text.hpp"
#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

/// Removes `part` from the start or the end of `text`, and says whether it was there.
bool take_affix(std::string_view& text, std::string_view part) {
    if (text.starts_with(part)) {
        text.remove_prefix(part.size());
        return true;
    }
    if (text.ends_with(part)) {
        text.remove_suffix(part.size());
        return true;
    }
    return false;
}

/// An architecture is two or three digits, perhaps with a letter that asks for its special features.
bool is_gpu_arch(const std::string& arch) {
    const std::size_t digits = std::min(arch.find_first_not_of("0123456789"), arch.size());
    return digits >= 2 && digits <= 3 && has(Strings{"", "a", "f"}, arch.substr(digits));
}

GpuTarget parse_gpu_target(const std::string& word, const Location& where) {
    std::string_view rest = word;
    const bool only_ptx = take_affix(rest, "compute_") || take_affix(rest, "-virtual");
    const bool only_cubin = take_affix(rest, "sm_") || take_affix(rest, "-real") || contains(rest, ".");
    const bool plus_ptx = take_affix(rest, "+PTX");
    const std::string arch = replace_all(std::string(rest), ".", "");
    if (!is_gpu_arch(arch)) {
        throw Error(Fault::usage, in_quotes(word) + " is not a GPU architecture",
                    R"(name each one, as in "sm_80" or "9.0+PTX")", where);
    }
    // A bare number is CMake's spelling, and means both.
    return {.arch = arch, .cubin = !only_ptx, .ptx = only_ptx || plus_ptx || !only_cubin};
}

} // namespace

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
        if (word == "native") {
            continue;
        }
        const GpuTarget target = parse_gpu_target(word, where);
        const auto known = std::ranges::find(targets, target.arch, &GpuTarget::arch);
        if (known == targets.end()) {
            targets.push_back(target);
        } else {
            known->cubin = known->cubin || target.cubin;
            known->ptx = known->ptx || target.ptx;
        }
    }
    std::ranges::sort(targets, {}, [](const GpuTarget& one) { return std::pair(leading_number(one.arch), one.arch); });
    return targets;
}

} // namespace kbuild
