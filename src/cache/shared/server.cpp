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

std::optional<std::string> Server::call(const std::vector<std::string_view>& words) {
    const Time end = now() + budget_;
    for (;;) {
        try {
            if (!redis_) {
                connect();
            }
            std::optional<std::string> reply = redis_->call(words, end - now());
            // A large value gets time of its own, so it does not use up the budget.
            constexpr std::size_t large_value = 1U << 20U;
            const std::size_t reply_size = reply ? reply->size() : 0;
            if (words.back().size() + reply_size <= large_value) {
                budget_ = end - now();
            }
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
            redis_.reset(); // The request was cancelled, and a reply may still be on its way.
            throw;
        }
        check_cancel_();
        budget_ = end - now();
    }
}

} // namespace kbuild
