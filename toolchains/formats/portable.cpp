#include "toolchains/formats/portable.hpp"

#include "toolchains/formats/output.hpp"

namespace kbuild {

ResponseFile driver_response_file(const Strings& words) { return {gnu_response_file(words), "@"}; }

std::optional<ResponseFile> linker_response_file(const Option& option) {
    if (!is_for_linker(option) && !is_absolute(option.front()) && !operand_of(option, "-L") &&
        !operand_of(option, "-l")) {
        return std::nullopt;
    }
    return ResponseFile{gnu_response_file(linker_words(option)), "-Wl,@"};
}

std::optional<std::string> with_trailing_space(const std::string& flag) {
    if (!flag.starts_with("-D") && !flag.starts_with("/D")) {
        return std::nullopt;
    }
    return flag + " ";
}

} // namespace kbuild
