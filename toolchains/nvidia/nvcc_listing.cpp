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

/// Says whether the flag has nvcc itself do something, which its list of commands does not show.
bool concerns_driver(std::string_view flag) {
    flag.remove_prefix(std::min(flag.find_first_not_of('-'), flag.size()));
    static const Strings starts =
        split("keep save-temps clean time fdevice-time-trace verbose dryrun options-file optf "
              "generate-dep generate-nonsystem dependency objdir odir output-dir run",
              " ");
    return flag == "v" || flag.starts_with('M') ||
           std::ranges::any_of(starts, [&](const std::string& start) { return flag.starts_with(start); });
}

} // namespace

std::string reason_to_run_whole(const Tool& tool, const Step& step, const Environment& environment) {
    if (tool.wrapper || tool.host.front().compiler->traits().dialect != "gnu" || !step.links.empty()) {
        return "its commands may not mean the same when kbuild runs them";
    }
    Strings words = step.command.argv;
    for (const auto& [name, value] : environment) {
        if (name.starts_with("NVCC_")) {
            append(words, split(value, " \t"));
        }
    }
    for (std::size_t at = 1; at < words.size(); ++at) {
        const bool is_for_a_pass = words[at - 1].starts_with("-X") && !contains(words[at - 1], "=");
        if (words[at].starts_with('-') && concerns_driver(words[at]) && !is_for_a_pass &&
            !words[at - 1].ends_with("-options")) {
            return "it has the flag " + words[at];
        }
    }
    return "";
}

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
