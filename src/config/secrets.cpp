#include "config/secrets.hpp"

namespace kbuild {

std::vector<bool> secret_lines(std::span<const std::string_view> lines) {
    const auto key_in = [](std::string_view text) { return join(split(text, " \t\r\"'[]"), ""); };
    std::vector<bool> secret;
    std::vector<std::size_t> variables;
    std::string table;
    for (const std::string_view line : lines) {
        const bool opens_table = trim(line).starts_with('[') && !contains(line, "=");
        table = opens_table ? key_in(line.substr(0, line.find(']'))) + "." : table;
        const std::string key = opens_table ? "" : table + key_in(line.substr(0, line.find('=')));
        // A misspelt key or table may hold a secret too, so only the harmless ones are known by name.
        secret.push_back((key.starts_with("cache") &&
                          !has(Strings{"cache.dir", "cache.max_size", "cache.trusted", "cache.read_only"}, key) &&
                          (key.starts_with("cache.sh") || std::ranges::count(key, '.') > 1 || contains(line, "{"))) ||
                         key.ends_with("key") || key.ends_with("password") || contains(line, "://"));
        if (key.starts_with("variables")) {
            variables.push_back(secret.size() - 1);
        }
    }
    const bool any = has(secret, true);
    for (const std::size_t line : variables) {
        const std::string name = upper(lines[line].substr(0, lines[line].find('=')));
        secret[line] = any || contains(name, "KEY") || contains(name, "PASS") || contains(name, "SECRET");
    }
    return secret;
}

void hide_secrets(std::map<std::string, Setting>& settings) {
    for (Strings pending{"cache.shared.key", "cache.shared.password", "cache.shared.url"}; !pending.empty();) {
        const auto found = settings.find(pending.back());
        pending.pop_back();
        if (found == settings.end()) {
            continue;
        }
        std::string& value = found->second.value;
        for (std::size_t at = value.find("${"); at != std::string::npos; at = value.find("${", at + 1)) {
            const std::string name = value.substr(at + 2, value.find('}', at) - at - 2);
            append(pending, {"variables." + name, "variables." + toml_string(name)});
        }
        if (found->first != "cache.shared.url" || contains(value, "?")) {
            value = "\"(hidden)\"";
        } else if (const std::size_t at = value.rfind('@'); at != std::string::npos) {
            const std::size_t start = value.find("://") < at ? value.find("://") + 3 : 1;
            value.replace(start, at - start, "(hidden)");
        }
    }
}

} // namespace kbuild
