#include "config/secrets.hpp"

namespace kbuild {
namespace {

std::string bare_key(std::string_view text) { return join(split(text, " \t\r\"'[]"), ""); }

/// A misspelt key or table may hold a secret too, so only the harmless keys of [cache] are known by name.
bool may_be_secret_of_cache(const std::string& key, std::string_view line) {
    if (!key.starts_with("cache") ||
        has(Strings{"cache.dir", "cache.max_size", "cache.trusted", "cache.read_only"}, key)) {
        return false;
    }
    return key.starts_with("cache.sh") || std::ranges::count(key, '.') > 1 || contains(line, "{");
}

bool may_be_secret(const std::string& key, std::string_view line) {
    return may_be_secret_of_cache(key, line) || key.ends_with("key") || key.ends_with("password") ||
           contains(line, "://");
}

/// Gives the keys of the [variables] that a value refers to, in both of the ways that a key may be written.
Strings keys_of_variables_in(const std::string& value) {
    Strings keys;
    for (std::size_t at = value.find("${"); at != std::string::npos; at = value.find("${", at + 1)) {
        const std::string name = value.substr(at + 2, value.find('}', at) - at - 2);
        append(keys, {"variables." + name, "variables." + toml_string(name)});
    }
    return keys;
}

/// Hides the whole value, except that a URL without a query loses only its user and password.
void hide(Setting& setting) {
    std::string& value = setting.value;
    if (setting.key != "cache.shared.url" || contains(value, "?")) {
        value = "\"(hidden)\"";
        setting.holds_secret = true;
        return;
    }
    const std::size_t account_end = value.rfind('@');
    if (account_end == std::string::npos) {
        return;
    }
    std::size_t account_start = 1; // This is just after the opening quote.
    if (const std::size_t scheme_end = value.find("://"); scheme_end < account_end) {
        account_start = scheme_end + 3;
    }
    value.replace(account_start, account_end - account_start, "(hidden)");
    setting.holds_secret = true;
}

} // namespace

std::vector<bool> secret_lines(std::span<const std::string_view> lines) {
    std::vector<bool> secret;
    std::vector<std::size_t> variable_lines;
    std::string table;
    for (const std::string_view line : lines) {
        std::string key;
        if (trim(line).starts_with('[') && !contains(line, "=")) {
            table = bare_key(text_before(line, "]")) + ".";
        } else {
            key = table + bare_key(text_before(line, "="));
        }
        if (key.starts_with("variables")) {
            variable_lines.push_back(secret.size());
        }
        secret.push_back(may_be_secret(key, line));
    }
    // A secret may be made from any of the variables.
    const bool has_secret = has(secret, true);
    for (const std::size_t line : variable_lines) {
        const std::string name = upper(text_before(lines[line], "="));
        secret[line] = has_secret || contains(name, "KEY") || contains(name, "PASS") || contains(name, "SECRET");
    }
    return secret;
}

void hide_secrets(std::map<std::string, Setting>& settings) {
    Strings pending{"cache.shared.key", "cache.shared.password", "cache.shared.url"};
    while (!pending.empty()) {
        const auto found = settings.find(pending.back());
        pending.pop_back();
        if (found != settings.end()) {
            append(pending, keys_of_variables_in(found->second.value));
            hide(found->second);
        }
    }
}

} // namespace kbuild
