// One of nvcc's commands, with the files that it takes from other passes and gives them.
#pragma once

#include "toolchains/passes.hpp"

namespace kbuild {

/// Stands for the work folder in a command and in its files, until the pass has one.
inline constexpr const char* work_mark = "\x01the work folder\x01";

struct ListedCommand {
    Command command{};
    PassFiles files{}; ///< Those that kbuild wrote for nvcc, and that this command may read.
    /// For each input and each result, the name of its file in the work folder.
    std::map<std::string, std::string> inputs{};
    std::map<std::string, std::string> results{};
    bool is_worth_caching = false;

    [[nodiscard]] PassCommand with(const PassInputs& given) const;
    [[nodiscard]] Pass as_pass(const std::string& action) const;
};

} // namespace kbuild
