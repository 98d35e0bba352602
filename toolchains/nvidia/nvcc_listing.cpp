#include "toolchains/nvidia/nvcc_listing.hpp"

#include "support/text.hpp"

namespace kbuild {
namespace {

bool needs_shell(std::string_view command) {
    bool is_quoted = false;
    for (std::size_t at = 0; at < command.size(); ++at) {
        const char letter = command[at];
        if (letter == '\\') {
            ++at;
        } else if (letter == '"') {
            is_quoted = !is_quoted;
        } else if (letter == '$' || letter == '`' ||
                   (!is_quoted && has(std::string_view("*?[]{}~;&|<>()#'"), letter))) {
            return true;
        }
    }
    return false;
}

} // namespace

std::optional<NvccListing> parse_nvcc_listing(std::string_view text) {
    constexpr std::string_view mark = "#$ ";
    NvccListing listing;
    for (const std::string& line : lines_of(text)) {
        if (!line.starts_with(mark)) {
            listing.warnings += line + "\n";
            continue;
        }
        std::string entry = line.substr(mark.size());
        const std::string name(text_before(entry, "="));
        if (name.size() < entry.size() && is_plain(name, "")) {
            listing.variables[name] = entry.substr(name.size() + 1);
            continue;
        }
        if (const auto folder = listing.variables.find("CICC_PATH"); folder != listing.variables.end()) {
            entry = replace_all(entry, "\"$CICC_PATH/", "\"" + folder->second + "/");
        }
        std::optional<Strings> words = split_words(entry);
        if (needs_shell(entry) || !words || words->empty()) {
            return std::nullopt;
        }
        listing.commands.push_back(std::move(*words));
    }
    return listing;
}

} // namespace kbuild
