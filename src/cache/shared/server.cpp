#include "cache/shared/server.hpp"

#include <thread>

namespace kbuild {

Server::Server(const SharedSettings& settings, std::function<void()> check_cancel,
               std::function<void(const std::string&)> on_loss)
    : settings_(settings), check_cancel_(std::move(check_cancel)), on_loss_(std::move(on_loss)),
      budget_(settings.timeout) {}

void Server::connect() {
    const Time end = now() + budget_;
    Redis redis(settings_.host, settings_.port, budget_, check_cancel_);
    if (!settings_.user.empty()) {
        redis.call({"AUTH", settings_.user, settings_.password}, end - now());
    } else if (!settings_.password.empty()) {
        redis.call({"AUTH", settings_.password}, end - now());
    }
    if (!settings_.database.empty()) {
        redis.call({"SELECT", settings_.database}, end - now());
    }
    redis_ = std::move(redis);
}

std::optional<std::string> Server::operator()(const std::vector<std::string_view>& words) {
    for (const Time end = now() + budget_;; budget_ = end - now()) {
        try {
            if (!redis_) {
                connect();
            }
            std::optional<std::string> reply = redis_->call(words, end - now());
            // A large value has had time of its own.
            const bool large = words.back().size() + (reply ? reply->size() : 0) > (1U << 20U);
            budget_ = large ? budget_ : end - now();
            has_answered_ = true;
            return reply;
        } catch (const Redis::Failure& failure) {
            constexpr Time pause = 50 * millisecond;
            if (failure.type != Redis::Failure::Type::lost || !has_answered_ || now() + pause > end) {
                throw;
            }
            redis_.reset();
            on_loss_(failure.what());
            std::this_thread::sleep_for(std::chrono::nanoseconds(pause));
            lost_at_ = now();
        } catch (const Error&) {
            redis_.reset(); // Cancelled, perhaps with a reply still to come.
            throw;
        }
        check_cancel_();
    }
}

} // namespace kbuild
