// One connection to Redis or Valkey, on which no wait is unbounded and no failure raises a signal.
#pragma once

#include "platform/files.hpp"

#include <stdexcept>

struct redisContext;

namespace kbuild {

class Redis {
public:
    struct Failure : std::runtime_error {
        enum class Type {
            lost,       ///< The connection failed or timed out, or the server is still starting.
            wrong_type, ///< The key holds another kind of value.
            refused,    ///< Any other error that the server gave.
        };
        Failure(Type its_type, const std::string& why) : std::runtime_error(why), type(its_type) {}
        Type type;
    };

    /// The most bytes in one reply.
    static constexpr std::size_t most_bytes = 256U << 20U;

    /// With a `port` of 0, `host` is the path of a Unix socket. `check_cancel` is called during waits, and may throw.
    Redis(const std::string& host, int port, Time limit, std::function<void()> check_cancel);

    /// Text, a number as text, or nothing. It may take `limit`, and a second more for each 4 MB that it moves.
    std::optional<std::string> call(const std::vector<std::string_view>& words, Time limit);

private:
    /// Waits for the socket, and then makes one `transfer`, which must move something.
    std::size_t move(short event, Time& deadline, const std::function<long()>& transfer) const;

    std::shared_ptr<redisContext> context_;
    std::function<void()> check_cancel_;
};

} // namespace kbuild
