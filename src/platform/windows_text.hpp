// How Windows spells commands and paths. Any host may need this, to build for Windows.
#pragma once

#include "platform/host.hpp"

namespace kbuild {

/// Quotes a word if it needs that. Backslashes are special only before a quote, where they are doubled.
inline std::string windows_quoted(const std::string& word) {
    if (!word.empty() && word.find_first_of(" \t\n\v\"") == std::string::npos) {
        return word;
    }
    std::string text;
    std::size_t slashes = 0;
    for (const char c : word) {
        if (c == '"') {
            text.append(slashes + 1, '\\');
        }
        text += c;
        slashes = c == '\\' ? slashes + 1 : 0;
    }
    return in_quotes(text.append(slashes, '\\'));
}

/// The command line that CommandLineToArgvW, the C runtime and Microsoft's response files split into these words.
inline std::string windows_command_line(const Strings& words) {
    Strings quoted;
    for (const std::string& word : words) {
        quoted.push_back(windows_quoted(word));
    }
    return join(quoted, " ");
}

inline std::string with_slashes(std::string path) {
    std::ranges::replace(path, '\\', '/');
    return path;
}

/// The file that a program of this name has on this host: on Windows, "cl" is "cl.exe".
inline std::string program_file(const std::string& name) {
    if (host::os() != "windows" || has(Strings{".EXE", ".BAT", ".CMD"}, upper(suffix_of(name)))) {
        return name;
    }
    return name + ".exe";
}

/// What a program of this host wrote. On Windows, each line that is not UTF-8 is taken to be in the ANSI code page.
std::string from_host_encoding(std::string text);

} // namespace kbuild
