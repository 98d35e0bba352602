// Turns NVRTC's log into what the user should see.
#pragma once

#include "toolchains/nvidia/nvrtc.hpp"

namespace kbuild::nvrtc {

struct LogRules {
    Strings trusted_dirs{};
    Strings libraries{}; ///< As in `Survey`.
    bool hides_warnings = false;
};

struct SiftedLog {
    std::string text{};
    bool has_host_code = false; ///< A function outside the libraries is the host's. The text has that as an error.
};

/// Drops the warnings of the libraries, and those that kbuild's own headers cause.
SiftedLog sift_log(std::string_view log, const LogRules& rules);

} // namespace kbuild::nvrtc
