// The one writer of the files that users name.
#pragma once

#include "support/text.hpp"

#include <cstdint>

namespace kbuild {

enum class OutputKind : std::uint8_t {
    module,
    bundle,
    results,
    junit,
    page,
    compile_commands,
    exported_profile,
    profile, ///< This one never takes the place of a file.
};

/// A stream is written through. A file is replaced atomically, and only if it is empty or of the same kind.
class OutputFile {
public:
    using IsModule = bool (*)(const std::string& path);

    /// Throws if the path cannot take this kind of output, or is one of `inputs`. Make it before any long work.
    /// A module replaces only a file for which `is_module` is true.
    OutputFile(std::string path, OutputKind kind, const Strings& inputs = {}, IsModule is_module = nullptr);

    [[nodiscard]] const std::string& path() const { return path_; }
    /// Throws if writing would replace one of these files, under whatever name.
    void spare(const Strings& inputs) const;
    /// Gives the text that writing would replace. It is empty for a stream.
    [[nodiscard]] std::string old_text() const;
    /// Makes any folders on the way.
    void write(std::string_view bytes, bool executable = false) const;

private:
    void refuse_other_kind() const;

    std::string path_;
    OutputKind kind_;
    IsModule is_module_;
    bool is_stream_;
};

} // namespace kbuild
