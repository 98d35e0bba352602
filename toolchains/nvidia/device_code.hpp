// What nvcc and NVRTC share.
#pragma once

#include "toolchains/formats/output.hpp"

namespace kbuild {

/// The flags that both take, in the same spelling.
Strings device_code_flags(const Settings& settings);
/// Drops --use_fast_math and its parts, for `exact_math`. No later flag undoes all that it does.
Strings without_fast_math(const Strings& words);

/// Source text that instantiates these kernels, and lets `parse_ptx_kernels` tell which symbol each became.
std::string instantiate_kernels(const Strings& kernels);
/// `trailer` is what `instantiate_kernels` gave.
std::vector<KernelEntry> parse_ptx_kernels(std::string_view ptx, std::string_view trailer);

} // namespace kbuild
