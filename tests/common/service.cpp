#include "common/service.hpp"

#include "platform/descriptor_posix.hpp"
#include "platform/process.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

namespace kbuild::test {
namespace {

sockaddr_in loopback(int port) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(static_cast<std::uint16_t>(port));
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return address;
}

bool is_listening(int port) {
    const Descriptor client(socket(AF_INET, SOCK_STREAM, 0));
    const sockaddr_in address = loopback(port);
    return connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

} // namespace

int free_port() {
    const Descriptor holder(socket(AF_INET, SOCK_STREAM, 0));
    sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    REQUIRE(bind(holder.get(), reinterpret_cast<sockaddr*>(&address), size) == 0);
    getsockname(holder.get(), reinterpret_cast<sockaddr*>(&address), &size);
    return ntohs(address.sin_port);
}

void wait_until(const std::function<bool()>& condition) {
    for (const Time end = now() + 60 * second; !condition();) {
        if (now() > end) {
            FAIL_CHECK("it did not happen within a minute");
            return;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(3));
    }
}

Service::Service(const Sandbox& box, const Strings& argv, int port) : box_(box), id_file_(box.path(random_name())) {
    Command command{{which("sh"), "-c", R"(echo $$ >"$0"; exec "$@")", id_file_}, box.path(), box.environment};
    append(command.argv, argv);
    thread_ = std::thread([this, command] {
        error_of([&] { run_process(command, {.cancelled = [this] { return stop_.requested(); }}); });
    });
    wait_until([&] { return is_listening(port); });
}

Service::~Service() {
    stop_.request();
    thread_.join();
}

void Service::signal(const std::string& name) const { box_.shell("kill -" + name + " " + read_file(id_file_)); }

std::string redis_program() {
    const std::string redis = which_if_any("redis-server");
    return redis.empty() ? which_if_any("valkey-server") : redis;
}

RedisBox::RedisBox(Strings arguments) : arguments_(std::move(arguments)) {
    environment["KBUILD_CACHE_KEY"] = cache_key;
    environment["KBUILD_PROFILE"] =
        write("cluster.toml", "[cache.shared]\nurl = 'redis://127.0.0.1:" + std::to_string(port) + "'\n");
    start();
}

void RedisBox::start() {
    Strings argv{redis_program(), "--bind", "127.0.0.1", "--port", std::to_string(port), "--save", ""};
    append(argv, arguments_);
    server.reset();
    server.emplace(*this, argv, port);
}

std::string RedisBox::ask(const std::string& words) const {
    const std::string client =
        parent_of(redis_program()) + "/" + replace_all(name_of(redis_program()), "server", "cli");
    return std::string(trim(shell(client + " -h 127.0.0.1 -p " + std::to_string(port) + " " + words)));
}

Strings RedisBox::keys(const std::string& kind) const { return lines_of(ask("keys 'kbuild:" + kind + "*'")); }

std::string slow_source() {
    return returning("Sum<12>::value ? 42 : 0", R"(
        constexpr unsigned spin(unsigned seed) { for (int i = 0; i < 60000; ++i) seed = seed * 31 + i; return seed | 1; }
        template <int N> struct Sum { static constexpr unsigned value = spin(N) | Sum<N - 1>::value; };
        template <> struct Sum<0> { static constexpr unsigned value = 0; };)");
}

} // namespace kbuild::test
