// What kbuild adds to the end of a precompiled header: the state of its survey, the state's size, and a seal.
#include "toolchains/nvidia/nvrtc.hpp"

#include <kbuild/error.hpp>

#include <fstream>

namespace kbuild::nvrtc {
namespace {

constexpr std::string_view seal = "kbuild survey";
constexpr std::size_t size_width = 16;

/// Gives the bytes that start so far before the end of the file. It gives none if the file is shorter.
std::string read_back(std::ifstream& file, std::size_t distance, std::size_t count) {
    if (!file.seekg(-static_cast<std::streamoff>(distance), std::ios::end)) {
        return "";
    }
    std::string bytes(count, '\0');
    if (!file.read(bytes.data(), static_cast<std::streamsize>(count))) {
        return "";
    }
    return bytes;
}

} // namespace

void attach_survey_state(const std::string& precompiled, const std::string& state) {
    std::string size = std::to_string(state.size());
    size.resize(size_width, ' ');
    // This mode fails if NVRTC made no file.
    std::fstream file(precompiled, std::ios::in | std::ios::out | std::ios::ate | std::ios::binary);
    if (!(file << state << size << seal << std::flush)) {
        throw Error(Fault::failure, "cannot add to " + precompiled);
    }
}

std::string attached_survey_state(const std::string& precompiled) {
    constexpr std::size_t footer_size = size_width + seal.size();
    std::ifstream file(precompiled, std::ios::binary);
    const std::string footer = read_back(file, footer_size, footer_size);
    if (!footer.ends_with(seal)) {
        return "";
    }
    const auto size = static_cast<std::size_t>(leading_number(footer));
    return read_back(file, footer_size + size, size);
}

} // namespace kbuild::nvrtc
