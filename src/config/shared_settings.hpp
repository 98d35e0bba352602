// The [cache.shared] table of a profile.
#pragma once

#include "config/profile.hpp"
#include "platform/files.hpp"

namespace kbuild {

struct SharedSettings {
    std::string host{}; ///< Or the path of a Unix socket, where `port` is 0.
    int port = 0;
    std::string database{};
    std::string user{};
    std::string password{};
    std::string key{};
    Time timeout = 2 * second;
    Time wait = 600 * second;

    /// Names the server for messages. It holds no secret.
    [[nodiscard]] std::string label() const {
        if (port == 0) {
            return host;
        }
        return host + ":" + std::to_string(port);
    }
};

/// Gives nothing unless the profile names a server. Throws if the table is wrong, and never quotes it.
std::optional<SharedSettings> shared_settings(const Profile& profile, const ReadVariable& variable);

} // namespace kbuild
