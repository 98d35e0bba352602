// A witness says what a failure of NVRTC's rested on, so that a later compile can tell whether it would fail again.
// That is a prediction. It may therefore stand in for a compile only where both compilers give the same meaning.
#pragma once

#include "toolchains/nvidia/nvrtc.hpp"

#include <set>

namespace kbuild::nvrtc {

/// What a witness is made from, and is held against.
class SourceOutline {
public:
    /// `settings` stands for all that the compile is given besides files.
    SourceOutline(const Survey& survey, const std::string& settings);

    /// Gives the witness of a compile that failed with this log.
    [[nodiscard]] std::string witness_of(std::string_view log) const;
    [[nodiscard]] bool bears_out(std::string_view witness) const;

private:
    void add_file(const std::vector<Strings>& lines);
    /// Gives the mark of a line in one of the user's own files. Empty if there is none.
    [[nodiscard]] std::string mark_of(const std::string& file, unsigned line) const;

    std::map<std::string, std::vector<Strings>> own_lines_; ///< The tokens of the user's own files, by real path.
    /// A digest of what decides which text is compiled: the settings, the directives and the libraries.
    std::string frame_;
    std::set<std::string> line_marks_;
    std::set<std::string> words_;
};

} // namespace kbuild::nvrtc
