// Other ways to write a GNU flag, for a build system that cannot pass it on as it is.
#pragma once

#include "toolchains/formats/gnu_options.hpp"

namespace kbuild {

/// Words that are to be put in a file, and the flag that reads them from it.
struct ResponseFile {
    std::string text{};
    std::string flag{}; ///< The file's path follows at once.
};

ResponseFile driver_response_file(const Strings& words);
/// The same with a flag that starts with a dash. Nothing if the option is not one for the linker itself.
std::optional<ResponseFile> linker_response_file(const Option& option);

/// A flag of the same meaning that ends in a space. Nothing if there is none.
std::optional<std::string> with_trailing_space(const std::string& flag);

} // namespace kbuild
