// The compiler and BLAS settings of Theano, PyTensor and NumPy, as settings of a profile.
#pragma once

#include "platform/host.hpp"
#include "support/text.hpp"

#include <map>

namespace kbuild {

/// Settings of one table, which stand or fall together.
struct ForeignGroup {
    /// The part of the machine that the settings speak of, and that must be used to try them.
    enum class Subject { host_compiler, device_compiler, library };

    Subject subject = Subject::host_compiler;
    std::string table{};
    std::map<std::string, std::string> texts{}; ///< The settings that hold one text, by key.
    std::map<std::string, Strings> lists{};     ///< The settings that hold a list, by key.
};

/// Reads a .theanorc, a .pytensorrc or a site.cfg. Of several groups for one Library, the preferred comes first.
std::vector<ForeignGroup> read_foreign_settings(const std::string& path);
/// Gives the paths at which those tools look for such a file, in order.
Strings foreign_settings_paths(const Variables& variables);

inline constexpr const char* help_for_foreign_file = "name a .theanorc, a .pytensorrc or a site.cfg";
/// Says which of a file's settings are read, for a message.
inline constexpr const char* foreign_settings_title = "compiler or BLAS settings";

} // namespace kbuild
