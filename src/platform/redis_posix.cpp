// hiredis connects, and speaks the protocol. Its own reads and writes are not used: they limit each system call and
// not the whole exchange, cannot be cancelled, and raise SIGPIPE in the host when the server has gone.
#include "platform/redis.hpp"

#include "platform/file_faults.hpp"

#include <hiredis/hiredis.h>

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

namespace kbuild {

using Type = Redis::Failure::Type;

namespace {

Redis::Failure failure_from_reply(const std::string& text) {
    constexpr std::size_t width = 160;
    // A server that does not know a command repeats its arguments, and one may be a password.
    const std::string message = shorten(text_before(text, ", with args"), width);
    if (text.starts_with("LOADING")) {
        return Redis::Failure(Type::lost, message);
    }
    if (text.starts_with("WRONGTYPE")) {
        return Redis::Failure(Type::wrong_type, message);
    }
    return Redis::Failure(Type::refused, message);
}

std::optional<std::string> value_of_reply(const redisReply& reply) {
    if (reply.type == REDIS_REPLY_NIL) {
        return std::nullopt;
    }
    if (reply.type == REDIS_REPLY_INTEGER) {
        return std::to_string(reply.integer);
    }
    std::string text(reply.str, reply.len);
    if (reply.type == REDIS_REPLY_ERROR) {
        throw failure_from_reply(text);
    }
    return text;
}

} // namespace

Redis::Redis(const std::string& host, int port, Time limit, std::function<void()> check_cancel)
    : check_cancel_(std::move(check_cancel)) {
    const Time microseconds = std::max(limit, millisecond) / 1000;
    const timeval patience{microseconds / 1'000'000, static_cast<suseconds_t>(microseconds % 1'000'000)};
    if (port == 0) {
        context_.reset(redisConnectUnixWithTimeout(host.c_str(), patience), redisFree);
    } else {
        context_.reset(redisConnectWithTimeout(host.c_str(), port, patience), redisFree);
    }
    if (!context_) {
        throw Failure(Type::lost, "out of memory");
    }
    if (context_->err != 0) {
        throw Failure(Type::lost, context_->errstr);
    }
    fcntl(context_->fd, F_SETFD, FD_CLOEXEC);
}

std::size_t Redis::move(short event, Time& deadline, const std::function<long()>& transfer) const {
    // Each byte that moves puts the deadline off, so that a large value is not taken for a silent server.
    constexpr Time time_for_a_byte = 250;
    constexpr int poll_milliseconds = 20;
    while (now() < deadline) {
        pollfd watched{context_->fd, event, 0};
        if (poll(&watched, 1, poll_milliseconds) <= 0) {
            check_cancel_();
        } else if (const long count = transfer(); count > 0) {
            deadline += count * time_for_a_byte;
            return static_cast<std::size_t>(count);
        } else if (count == 0) {
            throw Failure(Type::lost, "it closed the connection");
        } else if (errno != EAGAIN && errno != EINTR) {
            throw Failure(Type::lost, last_fault().text);
        }
    }
    throw Failure(Type::lost, "it did not answer in time");
}

std::optional<std::string> Redis::call(const std::vector<std::string_view>& words, Time limit) {
    Time deadline = now() + limit;
    std::vector<const char*> starts;
    std::vector<std::size_t> sizes;
    for (const std::string_view word : words) {
        starts.push_back(word.data());
        sizes.push_back(word.size());
    }
    char* formatted = nullptr;
    const auto size = redisFormatCommandArgv(&formatted, static_cast<int>(words.size()), starts.data(), sizes.data());
    const std::shared_ptr<char> owned(formatted, redisFreeCommand);
    for (std::string_view rest(formatted, std::max<long long>(size, 0)); !rest.empty();) {
        rest.remove_prefix(move(POLLOUT, deadline, [&] {
            return send(context_->fd, rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
        }));
    }

    void* parsed = nullptr;
    std::string piece(1U << 16U, '\0');
    for (std::size_t received = 0; parsed == nullptr;) {
        const std::size_t count =
            move(POLLIN, deadline, [&] { return recv(context_->fd, piece.data(), piece.size(), MSG_DONTWAIT); });
        // Nothing here asks for an array, for which hiredis would allocate whatever its first line says.
        const bool expected = received > 0 || has(std::string_view("+-:$"), piece.front());
        received += count;
        if (!expected || received > most_bytes || redisReaderFeed(context_->reader, piece.data(), count) != REDIS_OK ||
            redisReaderGetReply(context_->reader, &parsed) != REDIS_OK) {
            throw Failure(Type::refused, "it does not answer as Redis does");
        }
    }
    const std::shared_ptr<redisReply> reply(static_cast<redisReply*>(parsed), freeReplyObject);
    return value_of_reply(*reply);
}

} // namespace kbuild
