// Tells the header libraries that were written for NVRTC from the rest of a source's headers.
// A library is a folder directly inside an include folder, as "cute" is in <cute/tensor.hpp>. It was written for NVRTC
// if one of its headers that the source reaches tests __CUDACC_RTC__.
#pragma once

#include "toolchains/nvidia/nvrtc_differences.hpp"

#include <map>
#include <set>

namespace kbuild::nvrtc {

class HeaderLibraries {
public:
    HeaderLibraries(const std::string& source, const Strings& include_dirs);

    /// The library that a real path lies in. Empty if it lies in none. A folder that holds the source is no library.
    [[nodiscard]] std::string folder_of(const std::string& real_file) const;
    void mark_written_for_nvrtc(const std::string& folder) { written_for_nvrtc_.insert(folder); }
    [[nodiscard]] const std::set<std::string>& written_for_nvrtc() const { return written_for_nvrtc_; }

    /// Notes a macro that a library defines for only one compiler, or in a different way for each. `definition` is
    /// what follows #define or #undef.
    void add_chosen_macro(Tokens definition);
    /// Notes a header that a library includes only for nvcc. Its path is empty if it is the host compiler's.
    void add_withheld_header(const std::string& path);
    [[nodiscard]] bool is_chosen_macro(const std::string& name) const { return chosen_macros_.contains(name); }
    [[nodiscard]] bool is_withheld_macro(const std::string& name) const;
    /// Gives the chosen macros that stand for a number, and not for a piece of syntax.
    [[nodiscard]] const std::set<std::string>& chosen_numbers() const { return chosen_numbers_; }

    // In these two, `definition` is what follows #define.
    /// A macro whose value names a chosen or a withheld macro is chosen too.
    void pass_on_choice(Tokens definition);
    void add_definition(Tokens definition, bool is_in_library);
    /// What the operand of `#include MACRO(name)` may expand to, if only libraries define the macro. Else it is empty.
    [[nodiscard]] std::vector<Strings> expansions_of(Tokens operand) const;

    template <class Archive> void serialize(Archive& archive) {
        archive(written_for_nvrtc_, chosen_macros_, chosen_numbers_, withheld_headers_, withheld_macros_, definitions_);
    }

private:
    std::string source_;
    Strings include_dirs_; ///< Real paths, the longest first.
    std::set<std::string> written_for_nvrtc_;
    std::set<std::string> chosen_macros_;
    std::set<std::string> chosen_numbers_;
    std::set<std::string> withheld_headers_;
    std::set<std::string> withheld_macros_;
    std::map<std::string, std::vector<Strings>> definitions_;
};

} // namespace kbuild::nvrtc
