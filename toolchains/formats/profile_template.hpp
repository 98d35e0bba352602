// The commented profile that `kbuild profile init` writes.
#pragma once

#include "support/text.hpp"

namespace kbuild {

/// The Library whose provider the profile records.
inline constexpr const char* described_library = "blas";

/// What was found on a machine. Each value is in TOML.
struct MachineDescription {
    struct Choice {
        std::string value{};
        std::string label{};
        bool is_chosen = false;
    };

    std::vector<Choice> host_compilers{};
    Choice toolkit{};
    Strings gpus{};
    std::string provider{}; ///< Of `described_library`.
    std::string cache_size{};
};

std::string profile_text(const MachineDescription& machine);

} // namespace kbuild
