// How Windows spells commands and paths. Any host may need this, to build for Windows.
#pragma once

#include "platform/host.hpp"

namespace kbuild {

/// The command line that CommandLineToArgvW, the C runtime and Microsoft's response files split into these words.
inline std::string windows_command_line(const Strings& words) {
    Strings quoted;
    for (const std::string& word : words) {
        std::string text = "\"";
        std::size_t slashes = 0; // They are special only before a quote.
        for (const char c : word) {
            text.append(c == '"' ? slashes + 1 : 0, '\\').append(1, c);
            slashes = c == '\\' ? slashes + 1 : 0;
        }
        const bool plain = !word.empty() && word.find_first_of(" \t\n\v\"") == std::string::npos;
        quoted.push_back(plain ? word : text.append(slashes, '\\') + '"');
    }
    return join(quoted, " ");
}

inline std::string with_slashes(std::string path) {
    std::ranges::replace(path, '\\', '/');
    return path;
}

/// The file that a program of this name has on this host: on Windows, "cl" is "cl.exe".
inline std::string program_file(const std::string& name) {
    const bool whole = host::os() != "windows" || has(Strings{".EXE", ".BAT", ".CMD"}, upper(suffix_of(name)));
    return whole ? name : name + ".exe";
}

/// What a program of this host wrote. On Windows, each line that is not UTF-8 is taken to be in the ANSI code page.
std::string from_host_encoding(std::string text);

} // namespace kbuild
