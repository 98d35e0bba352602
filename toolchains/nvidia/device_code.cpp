#include "toolchains/nvidia/device_code.hpp"

namespace kbuild {
namespace {

// Each line that `instantiate_kernels` writes is: extern "C" { __device__ auto kbuild_kernel_0 = &NAME; }
constexpr std::string_view marker = "kbuild_kernel_";
constexpr std::string_view address = " = &";
constexpr std::string_view line_end = "; }";

/// A PTX type is a dot, a letter for its kind, and its number of bits, as in ".u64". Any other word gives nothing.
std::optional<KernelParameter> parse_ptx_type(std::string_view word) {
    if (word.size() < 3 || word[0] != '.' || !is_digit(word[2])) {
        return std::nullopt;
    }
    const std::size_t bytes = static_cast<std::size_t>(leading_number(word.substr(2))) / 8;
    switch (word[1]) {
    case 's':
    case 'u':
        return KernelParameter{.size = bytes, .type = Argument::Type::integer};
    case 'f':
        return KernelParameter{.size = bytes, .type = Argument::Type::real};
    case 'b':
        return KernelParameter{.size = bytes, .type = Argument::Type::other};
    default:
        return std::nullopt;
    }
}

/// Reads ".param .u64 .ptr .align 1 name" or ".param .align 8 .b8 name[24]".
KernelParameter parse_parameter(const std::string& text) {
    KernelParameter parameter;
    for (const std::string& word : split(text, " \t\r\n")) {
        if (const std::optional<KernelParameter> typed = parse_ptx_type(word)) {
            parameter = *typed;
        } else if (const std::optional<std::string_view> count = text_after(word, "[")) {
            parameter.size *= static_cast<std::size_t>(leading_number(*count));
        }
    }
    return parameter;
}

/// Reads each ".entry symbol(parameters)". A kernel that is declared and then defined is listed once.
std::vector<KernelEntry> parse_ptx_entries(std::string_view ptx) {
    std::vector<KernelEntry> kernels;
    for (auto entry = text_after(ptx, ".entry "); entry; entry = text_after(*entry, ".entry ")) {
        const std::optional<std::string_view> list = text_after(*entry, "(");
        KernelEntry kernel{.symbol = std::string(trim(text_before(*entry, "(")))};
        if (!list || std::ranges::count(kernels, kernel.symbol, &KernelEntry::symbol) > 0) {
            continue;
        }
        for (const std::string& parameter : split(trim(text_before(*list, ")")), ",")) {
            kernel.parameters.push_back(parse_parameter(parameter));
        }
        kernels.push_back(std::move(kernel));
    }
    return kernels;
}

/// Adds the kernel that a line of `instantiate_kernels` names. The PTX sets that line's variable to its symbol.
void add_named_kernel(std::string_view ptx, std::string_view line, std::vector<KernelEntry>& kernels) {
    const std::optional<std::string_view> name = text_after(line, address);
    const std::optional<std::string_view> number = text_after(text_before(line, address), marker);
    if (!name || !number) {
        return;
    }
    const std::optional<std::string_view> value = text_after(ptx, std::string(marker).append(*number).append(" = "));
    if (!value) {
        return;
    }
    const auto found = std::ranges::find(kernels, text_before(*value, ";"), &KernelEntry::symbol);
    if (found != kernels.end()) {
        // It is copied, since two names may turn out to be one kernel.
        KernelEntry named = *found;
        named.alias = name->substr(0, name->size() - line_end.size());
        kernels.push_back(std::move(named));
    }
}

/// Gives "ftz" for "--ftz=true", and nothing for a word that is no option.
std::string_view nvcc_option_name(std::string_view word) {
    if (!word.starts_with('-')) {
        return "";
    }
    word.remove_prefix(std::min(word.find_first_not_of('-'), word.size()));
    return text_before(word, "=");
}

} // namespace

Strings device_code_flags(const Settings& settings) {
    Strings flags{"-std=" + settings.standard};
    if (settings.fast_math && !settings.exact_math) {
        flags.emplace_back("--use_fast_math");
    }
    if (settings.relocatable_device_code) {
        flags.emplace_back("-rdc=true");
    }
    if (settings.debug) {
        flags.emplace_back(settings.optimize == Optimize::none ? "-G" : "-lineinfo");
    }
    return flags;
}

Strings without_fast_math(const Strings& words) {
    Strings kept;
    for (std::size_t at = 0; at < words.size(); ++at) {
        const std::string& word = words[at];
        const std::string_view name = nvcc_option_name(word);
        if (name == "ftz" || name == "prec-div" || name == "prec-sqrt") {
            if (!contains(word, "=")) {
                ++at; // Its value is the next word.
            }
        } else if (name != "use_fast_math") {
            kept.push_back(word);
        }
    }
    return kept;
}

std::string instantiate_kernels(const Strings& kernels) {
    if (kernels.empty()) {
        return "";
    }
    std::string text = "\n#line 1 \"the list of kernels\"\n";
    for (std::size_t index = 0; index < kernels.size(); ++index) {
        text.append("extern \"C\" { __device__ auto ").append(marker).append(std::to_string(index)).append(address);
        text.append(kernels[index]).append(line_end).append("\n");
    }
    return text;
}

std::vector<KernelEntry> parse_ptx_kernels(std::string_view ptx, std::string_view trailer) {
    std::vector<KernelEntry> kernels = parse_ptx_entries(ptx);
    for (const std::string& line : lines_of(trailer)) {
        add_named_kernel(ptx, line, kernels);
    }
    return kernels;
}

} // namespace kbuild
