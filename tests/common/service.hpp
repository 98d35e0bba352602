// Real servers on loopback, which last as long as the object that started them.
#pragma once

#include "common/user.hpp"

#include <future>
#include <thread>

namespace kbuild::test {

/// One that nothing listens on just now.
int free_port();
/// Fails the test if it does not come true within a minute.
void wait_until(const std::function<bool()>& condition);

class Service {
public:
    /// Returns once the program listens on `port`.
    Service(const Sandbox& box, const Strings& argv, int port);
    Service(const Service&) = delete;
    Service& operator=(const Service&) = delete;
    ~Service();

    void signal(const std::string& name) const;

private:
    const Sandbox& box_;
    std::string id_file_;
    Cancel stop_;
    std::thread thread_;
};

inline constexpr const char* cache_key = "a-key-that-must-stay-secret";

#define NEED_REDIS() NEED(!redis_program().empty(), "redis-server or valkey-server")
std::string redis_program();

/// A sandbox whose profile names a server of its own.
class RedisBox : public UserBox {
public:
    explicit RedisBox(Strings arguments = {});

    void start();
    /// Runs redis-cli.
    std::string ask(const std::string& words) const;
    /// The names of one kind of kbuild's keys.
    [[nodiscard]] Strings keys(const std::string& kind) const;
    /// From now on, this is a machine with an empty cache.
    void new_machine() { environment["KBUILD_CACHE_DIR"] = path("cache-" + random_name()); }

    const int port = free_port();
    std::optional<Service> server;

private:
    Strings arguments_;
};

/// A C++ source whose `value()` is 42, and which takes about a second to compile.
std::string slow_source();

} // namespace kbuild::test
