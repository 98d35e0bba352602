#include "toolchains/nvidia/nvrtc_log.hpp"

#include "platform/files.hpp"

namespace kbuild::nvrtc {
namespace {

constexpr std::string_view warning_label = "): warning #";

/// A message starts at the margin. The source that it quotes and the instantiations that it lists are indented.
Strings messages_of(std::string_view log) {
    Strings messages;
    while (!log.empty()) {
        const std::size_t size = std::min(log.find('\n'), log.size() - 1) + 1;
        if (messages.empty() || (log.front() != ' ' && log.front() != '\n')) {
            messages.emplace_back();
        }
        messages.back().append(log.substr(0, size));
        log.remove_prefix(size);
    }
    return messages;
}

bool lies_in_any(const Strings& folders, const std::string& file) {
    return std::ranges::any_of(folders, [&](const std::string& folder) { return below(folder, file).has_value(); });
}

/// Replaces "warning #1-D" with "error".
std::string as_error(std::string_view warning) {
    const std::string_view text = text_after(*text_after(warning, warning_label), ": ").value_or("");
    return std::string(text_before(warning, warning_label)).append("): error: ").append(text);
}

} // namespace

SiftedLog sift_log(std::string_view log, const LogRules& rules) {
    SiftedLog sifted;
    std::map<std::string, bool> is_library_file;
    for (const std::string& message : messages_of(log)) {
        const std::string_view heading = text_before(message, "\n");
        if (heading.starts_with("Remark: ")) {
            // It follows the first warning, and a precompiled header changes which of a library's that is.
            if (rules.libraries.empty() && contains(sifted.text, "warning")) {
                sifted.text += message;
            }
            continue;
        }
        if (!contains(heading, warning_label)) {
            sifted.text += message;
            continue;
        }
        const std::string_view place = text_before(heading, warning_label);
        const std::string file(place.substr(0, place.rfind('(')));
        if (!is_library_file.contains(file)) {
            is_library_file[file] = lies_in_any(rules.libraries, real_path(file));
        }
        // libcu++ and the supplied headers define some of the same macros in other words.
        const bool is_redefinition = contains(heading, "warning #47-D") && lies_in_any(rules.trusted_dirs, file);
        if (is_library_file[file] || is_redefinition) {
            continue;
        }
        if (!rules.libraries.empty() && contains(heading, host_code_phrase)) {
            sifted.has_host_code = true;
            sifted.text += as_error(message);
        } else if (!rules.hides_warnings) {
            sifted.text += message;
        }
    }
    return sifted;
}

} // namespace kbuild::nvrtc
