#include "config/shared_settings.hpp"

#include "config/decimal.hpp"

#include <charconv>

namespace kbuild {
namespace {

constexpr std::size_t shortest_key = 16;

std::string percent_decoded(std::string_view text) {
    std::string result;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const std::string digits(text.substr(at + 1, 2));
        unsigned char byte = 0;
        const bool escape = text[at] == '%' && digits.size() == 2 &&
                            std::from_chars(digits.data(), digits.data() + 2, byte, 16).ptr == digits.data() + 2;
        if (escape) {
            result += static_cast<char>(byte);
            at += 2;
        } else {
            result += text[at];
        }
    }
    return result;
}

[[noreturn]] void refuse_url(const TomlValue& setting, const std::string& why) {
    setting.fail("cache.shared.url " + why, "write redis://[USER:PASSWORD@]HOST[:PORT][/DATABASE], or unix:///PATH");
}

/// Reads "USER:PASSWORD", or a password alone.
void read_account(std::string_view account, SharedSettings& settings) {
    if (const std::size_t colon = account.find(':'); colon != std::string::npos) {
        settings.user = percent_decoded(account.substr(0, colon));
        account.remove_prefix(colon + 1);
    }
    settings.password = percent_decoded(account);
}

/// Reads "HOST[:PORT][/DATABASE]".
void read_address(const TomlValue& setting, std::string_view address, SharedSettings& settings) {
    const std::size_t slash = std::min(address.find('/'), address.size());
    // An IPv6 address stands in brackets, and has colons of its own.
    std::size_t last_bracket = 0;
    if (address.starts_with('[')) {
        last_bracket = address.find(']');
    }
    const std::size_t host_end = std::min(address.find(':', last_bracket), slash);
    std::string_view port = "6379";
    if (host_end != slash) {
        port = address.substr(host_end + 1, slash - host_end - 1);
    }
    settings.host = join(split(address.substr(0, host_end), "[]"), "");
    settings.database = address.substr(std::min(slash + 1, address.size()));
    if (settings.host.empty() || !is_plain(settings.host, ".-:%")) {
        refuse_url(setting, "names no host");
    }
    if (!std::ranges::all_of(port, is_digit) || port.size() > 5 || leading_number(port) < 1 ||
        leading_number(port) > 65535 || !std::ranges::all_of(settings.database, is_digit)) {
        refuse_url(setting, "has a port or a database that is not a number in range");
    }
    settings.port = static_cast<int>(leading_number(port));
}

void read_url(const TomlValue& setting, std::string_view url, SharedSettings& settings) {
    if (url.starts_with("rediss://") || url.starts_with("valkeys://")) {
        setting.fail(
            "cache.shared.url asks for TLS, which kbuild does not speak",
            "use redis://, through a tunnel if the password must not be seen; entries are encrypted either way");
    }
    const bool is_socket = url.starts_with("unix://");
    if (!url.starts_with("redis://") && !url.starts_with("valkey://") && !is_socket) {
        refuse_url(setting, "does not start with redis://, valkey:// or unix://");
    }
    url.remove_prefix(url.find("://") + 3);
    // The last @ counts, since people paste passwords without escaping them.
    if (const std::size_t at = url.rfind('@'); at != std::string::npos && !(is_socket && url.starts_with('/'))) {
        read_account(url.substr(0, at), settings);
        url.remove_prefix(at + 1);
    }
    if (contains(url, "?")) {
        refuse_url(setting, "cannot hold a query");
    }
    if (!is_socket) {
        read_address(setting, url, settings);
    } else if (url.starts_with('/')) {
        settings.host = url;
    } else {
        refuse_url(setting, "does not name the socket by an absolute path");
    }
}

std::string read_key(const Profile& profile, const TomlValue& url, const ReadVariable& variable) {
    constexpr const char* help =
        "make one with `openssl rand -hex 32`, and set KBUILD_CACHE_KEY or cache.shared.key to it on every machine";
    const std::optional<TomlValue> setting = profile.demanded("cache.shared.key", variable);
    if (!setting) {
        url.fail("the shared cache has no key, without which anyone who can reach it could run code here", help);
    }
    // A key that was read from a file often keeps its line ending.
    std::string key(trim(profile.expand(*setting, variable)));
    if (key.size() < shortest_key) {
        setting->fail("the shared cache's key is under " + std::to_string(shortest_key) + " characters", help);
    }
    return key;
}

void read_seconds(const TomlValue& table, const char* key, Time& time) {
    if (const TomlValue* value = table.child(key)) {
        const double seconds = parse_decimal(value->text).value_or(0);
        if (seconds < 0.01 || seconds > 86400) {
            value->fail(std::string("cache.shared.") + key + " must be a number of seconds, from 0.01 to 86400");
        }
        time = static_cast<Time>(seconds * second);
    }
}

} // namespace

std::optional<SharedSettings> shared_settings(const Profile& profile, const ReadVariable& variable) {
    const TomlValue* table = profile.user().find("cache.shared");
    if (table == nullptr) {
        return std::nullopt;
    }
    const TomlValue* url = table->child("url");
    if (url == nullptr || url->text.empty()) {
        return std::nullopt;
    }
    SharedSettings settings;
    read_url(*url, trim(profile.expand(*url, variable)), settings);
    if (const std::optional<TomlValue> password = profile.demanded("cache.shared.password", variable);
        password && settings.password.empty()) {
        settings.password = profile.expand(*password, variable);
    }
    settings.key = read_key(profile, *url, variable);
    read_seconds(*table, "timeout", settings.timeout);
    read_seconds(*table, "wait", settings.wait);
    return settings;
}

} // namespace kbuild
