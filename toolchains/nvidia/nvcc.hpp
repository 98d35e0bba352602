// What the parts of the nvcc Compiler share.
#pragma once

#include "toolchains/formats/output.hpp"

namespace kbuild {

/// Gives the start of a step, which names nvcc and its host compiler by paths that a shell cannot misread.
Step nvcc_step(const Tool& tool, const std::string& folder, const std::string& work);
/// Hands flags to the host compiler, in a response file.
void forward_to_host(const Tool& tool, const Strings& flags, const std::string& work, Step& step);

std::vector<Step> probe_nvcc(const Tool& candidate, const std::string& work);
Recognition recognise_nvcc(Tool& candidate, const std::vector<Output>& outputs);

} // namespace kbuild
