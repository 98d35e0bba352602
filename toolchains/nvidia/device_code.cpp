#include "toolchains/nvidia/device_code.hpp"

namespace kbuild {
namespace {

constexpr std::string_view marker = "kbuild_kernel_";
constexpr std::string_view address = " = &";

/// ".param .u64 .ptr .align 1 name" or ".param .align 8 .b8 name[24]".
KernelParameter parse_parameter(const std::string& text) {
    KernelParameter parameter;
    for (const std::string& word : split(text, " \t\r\n")) {
        if (word.size() > 2 && word[0] == '.' && has(std::string_view("bsuf"), word[1]) && is_digit(word[2])) {
            parameter.size = static_cast<std::size_t>(leading_number(word.substr(2))) / 8;
            parameter.type = word[1] == 'f'   ? Argument::Type::real
                             : word[1] == 'b' ? Argument::Type::other
                                              : Argument::Type::integer;
        } else if (const std::size_t open = word.find('['); open != std::string::npos) {
            parameter.size *= static_cast<std::size_t>(leading_number(word.substr(open + 1)));
        }
    }
    return parameter;
}

} // namespace

Strings device_code_flags(const Settings& settings) {
    Strings flags{"-std=" + settings.standard};
    append(flags, settings.fast_math && !settings.exact_math ? Strings{"--use_fast_math"} : Strings{});
    append(flags, settings.relocatable_device_code ? Strings{"-rdc=true"} : Strings{});
    if (settings.debug) {
        flags.emplace_back(settings.optimize == Optimize::none ? "-G" : "-lineinfo");
    }
    return flags;
}

Strings without_fast_math(const Strings& words) {
    Strings kept;
    for (std::size_t at = 0; at < words.size(); ++at) {
        const std::string& word = words[at];
        const std::size_t start = std::min(word.find_first_not_of('-'), word.size());
        const std::string name = start == 0 ? "" : word.substr(start, word.find('=') - start);
        if (name == "ftz" || name == "prec-div" || name == "prec-sqrt") {
            at += contains(word, "=") ? 0 : 1;
        } else if (name != "use_fast_math") {
            kept.push_back(word);
        }
    }
    return kept;
}

std::string instantiate_kernels(const Strings& kernels) {
    std::string text;
    for (std::size_t index = 0; index < kernels.size(); ++index) {
        text.append("extern \"C\" { __device__ auto ").append(marker).append(std::to_string(index)).append(address);
        text.append(kernels[index]).append("; }\n");
    }
    return text.empty() ? text : "\n#line 1 \"the list of kernels\"\n" + text;
}

std::vector<KernelEntry> parse_ptx_kernels(std::string_view ptx, std::string_view trailer) {
    std::vector<KernelEntry> kernels;
    for (std::size_t at = ptx.find(".entry "); at != std::string_view::npos; at = ptx.find(".entry ", at + 1)) {
        const std::size_t open = ptx.find('(', at);
        KernelEntry kernel{std::string(trim(ptx.substr(at + 7, open - at - 7)))};
        if (open == std::string_view::npos || std::ranges::count(kernels, kernel.symbol, &KernelEntry::symbol) > 0) {
            continue;
        }
        for (const std::string& parameter : split(trim(ptx.substr(open + 1, ptx.find(')', open) - open - 1)), ",")) {
            kernel.parameters.push_back(parse_parameter(parameter));
        }
        kernels.push_back(std::move(kernel));
    }
    for (const std::string& line : lines_of(trailer)) {
        const std::size_t first = line.find(marker);
        const std::size_t last = line.find(address);
        const std::string assignment =
            last == std::string::npos || first > last ? "" : line.substr(first, last - first) + " = ";
        const std::size_t at = assignment.empty() ? std::string_view::npos : ptx.find(assignment);
        if (at == std::string_view::npos) {
            continue;
        }
        const std::string_view symbol = ptx.substr(at + assignment.size(), ptx.find(';', at) - at - assignment.size());
        // A copy, since two names may turn out to be one kernel.
        if (const auto found = std::ranges::find(kernels, symbol, &KernelEntry::symbol); found != kernels.end()) {
            KernelEntry named = *found;
            named.alias = line.substr(last + address.size(), line.size() - last - address.size() - 3);
            kernels.push_back(std::move(named));
        }
    }
    return kernels;
}

} // namespace kbuild
