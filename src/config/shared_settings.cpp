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
        result += escape ? static_cast<char>(byte) : text[at];
        at += escape ? 2 : 0;
    }
    return result;
}

void read_url(const TomlValue& node, std::string_view url, SharedSettings& settings) {
    const auto refuse = [&](const std::string& why) {
        node.fail("cache.shared.url " + why, "write redis://[USER:PASSWORD@]HOST[:PORT][/DATABASE], or unix:///PATH");
    };
    const std::size_t colon = url.find("://");
    const std::string_view scheme = colon == std::string::npos ? "" : url.substr(0, colon);
    if (scheme == "rediss" || scheme == "valkeys") {
        node.fail("cache.shared.url asks for TLS, which kbuild does not speak",
                  "use redis://, through a tunnel if the password must not be seen; entries are encrypted either way");
    }
    if (scheme != "redis" && scheme != "valkey" && scheme != "unix") {
        refuse("does not start with redis://, valkey:// or unix://");
    }
    url.remove_prefix(colon + 3);
    // The last @ counts, since people paste passwords without escaping them.
    if (const std::size_t at = url.rfind('@'); at != std::string::npos && !(scheme == "unix" && url.starts_with('/'))) {
        const std::string_view account = url.substr(0, at);
        const std::size_t split_at = account.find(':');
        settings.user = split_at == std::string::npos ? "" : percent_decoded(account.substr(0, split_at));
        settings.password = percent_decoded(account.substr(split_at + 1));
        url.remove_prefix(at + 1);
    }
    if (contains(url, "?")) {
        refuse("cannot hold a query");
    }
    if (scheme == "unix") {
        settings.host = url;
        return url.starts_with('/') ? void() : refuse("does not name the socket by an absolute path");
    }
    const std::size_t slash = std::min(url.find('/'), url.size());
    const std::size_t port_at = std::min(url.find(':', url.starts_with('[') ? url.find(']') : 0), slash);
    const std::string_view port = port_at == slash ? "6379" : url.substr(port_at + 1, slash - port_at - 1);
    settings.host = join(split(url.substr(0, port_at), "[]"), "");
    settings.database = url.substr(std::min(slash + 1, url.size()));
    if (settings.host.empty() || !is_plain(settings.host, ".-:%")) {
        refuse("names no host");
    }
    if (!std::ranges::all_of(port, is_digit) || port.size() > 5 || leading_number(port) < 1 ||
        leading_number(port) > 65535 || !std::ranges::all_of(settings.database, is_digit)) {
        refuse("has a port or a database that is not a number in range");
    }
    settings.port = static_cast<int>(leading_number(port));
}

void read_seconds(const TomlValue& table, const char* key, Time& time) {
    if (const TomlValue* node = table.child(key)) {
        const double seconds = parse_decimal(node->text).value_or(0);
        if (seconds < 0.01 || seconds > 86400) {
            node->fail(std::string("cache.shared.") + key + " must be a number of seconds, from 0.01 to 86400");
        }
        time = static_cast<Time>(seconds * second);
    }
}

} // namespace

std::optional<SharedSettings> shared_settings(const Profile& profile, const ReadVariable& variable) {
    const TomlValue* table = profile.user().find("cache.shared");
    const TomlValue* url = table == nullptr ? nullptr : table->child("url");
    if (url == nullptr || url->text.empty()) {
        return std::nullopt;
    }
    SharedSettings settings;
    read_url(*url, trim(profile.expand(*url, variable)), settings);
    if (const std::optional<TomlValue> password = profile.demanded("cache.shared.password", variable);
        password && settings.password.empty()) {
        settings.password = profile.expand(*password, variable);
    }
    const std::optional<TomlValue> key = profile.demanded("cache.shared.key", variable);
    // A key that was read from a file often keeps its line ending.
    settings.key = key ? trim(profile.expand(*key, variable)) : "";
    if (settings.key.size() < shortest_key) {
        (key ? *key : *url)
            .fail(key ? "the shared cache's key is under " + std::to_string(shortest_key) + " characters"
                      : "the shared cache has no key, without which anyone who can reach it could run code here",
                  "make one with `openssl rand -hex 32`, and set KBUILD_CACHE_KEY or cache.shared.key to it on every "
                  "machine");
    }
    read_seconds(*table, "timeout", settings.timeout);
    read_seconds(*table, "wait", settings.wait);
    return settings;
}

} // namespace kbuild
