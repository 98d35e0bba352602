// Talking to the shared cache's server within a budget of time, through a restart if it is quick.
#pragma once

#include "config/shared_settings.hpp"
#include "platform/redis.hpp"

namespace kbuild {

class Server {
public:
    /// `on_loss` hears why a working connection broke, before another is tried.
    Server(const SharedSettings& settings, std::function<void()> check_cancel,
           std::function<void(const std::string&)> on_loss);

    /// Sends a command, and gives the reply. Throws Redis::Failure. All calls share one timeout, until `refill`.
    std::optional<std::string> call(const std::vector<std::string_view>& words);
    void refill() { budget_ = settings_.timeout; }
    /// Says whether the server came back so lately that leases may not have been taken again.
    [[nodiscard]] bool just_restarted() const { return now() < lost_at_ + settings_.timeout; }

private:
    void connect();

    const SharedSettings& settings_;
    std::function<void()> check_cancel_;
    std::function<void(const std::string&)> on_loss_;
    std::optional<Redis> redis_;
    Time budget_;
    Time lost_at_ = 0;
    bool has_answered_ = false;
};

} // namespace kbuild
