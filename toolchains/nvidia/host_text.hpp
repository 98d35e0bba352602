// The text that nvcc's front end writes for the host compiler. It is preprocessed C++ with a line marker before most
// lines. The bodies of kernels stand in it between `#if 0` and `#endif`, and its last lines include the "stub", which
// registers the kernels and includes the device code as assembler data.
#pragma once

#include "support/text.hpp"

namespace kbuild {

struct HostText {
    std::string main{};
    std::string stub{};
};

/// Two texts with the same `exact` digest give the same code and the same diagnostics. Two with the same `loose` one
/// give the same code if there is no debug information. That one is empty if the code can ask for its line numbers.
struct HostTextDigests {
    std::string exact{};
    std::string loose{};
};
HostTextDigests digests_of(const HostText& text);

/// A text in two parts, of which the first can be shared with other sources.
struct SplitHostText {
    std::string front{}; ///< It is empty if the text cannot be split.
    HostText rest{};
    /// nvcc names unnamed namespaces after the source. If this is not empty, it is the name that the front's had.
    std::string unnamed_namespace{};
};
/// The front ends before the user's own code, which is the source and the headers in `folder`. `preprocessed` is what
/// nvcc's front end read.
SplitHostText split_host_text(const HostText& text, std::string_view preprocessed, const std::string& folder);
/// Gives the front's unnamed namespaces their name back. It gives nothing if more than symbols would have to change.
std::optional<std::string> restore_unnamed_namespace(std::string assembly, const std::string& name);

/// Gives the file that holds the device code, with a label in place of the code.
std::string without_device_code(std::string_view embedding);
/// Puts the device code where that label is. It gives nothing if the label is not there.
std::optional<std::string> with_device_code(std::string_view assembly, std::string_view embedding);

} // namespace kbuild
