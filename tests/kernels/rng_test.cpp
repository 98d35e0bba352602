// What `kbuild verify rng` cannot cover: errors, seeding, pools, and the life of a module's threads.
#include "common/sandbox.hpp"

#include <kbuild/suite/rng.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <thread>

using namespace kbuild;
using namespace kbuild::suite;
using namespace kbuild::test;

namespace {

using Words = std::vector<std::uint32_t>;

Words draw(const Random<std::uint32_t>& random, std::size_t count = 500000, const Position& from = {}) {
    Words words(count);
    random(words.data(), count, from);
    return words;
}

Random<std::uint32_t> bits(const Session& session, const Place& place, Generator generator = Generator::philox) {
    return {session, place, generator, Distribution::bits};
}

std::ptrdiff_t threads_alive() { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); }

} // namespace

TEST_CASE("rng: a bad request names its remedy") {
    const Sandbox box;
    const Session session = box.session();
    CHECK_HAS(error_of([&] { Random<float>(session, {}, Generator::philox, Distribution::bits); }),
              "Random<std::uint32_t>");
    const auto mrg = bits(session, {}, Generator::mrg31k3p);
    CHECK_HAS(error_of([&] { draw(mrg, 1, {.stream = 1ULL << 50U}); }), "below 2^50");
    CHECK_HAS(error_of([&] { mrg(nullptr, 1, {}); }), "the output is null");
    std::uint32_t word = 0;
    CHECK_HAS(error_of([&] { mrg(&word, static_cast<std::size_t>(-1), {}); }), "at most 2^40");
    // Worked out apart from the suite. Users' saved seeds depend on it.
    CHECK(draw(mrg, 2, {.seed = 1}) == Words{1701961626, 1401790757});
}

TEST_CASE("rng: threads are the caller's, or the module's own until it unloads") {
    const Sandbox box;
    const Session session = box.session();
    const Words alone = draw(bits(session, Place::cpu()));

    unsigned asked = 0;
    const Pool backwards{&asked, [](void* self, unsigned count, void (*work)(void*, unsigned), void* argument) {
                             *static_cast<unsigned*>(self) = count;
                             while (count-- > 0) {
                                 work(argument, count);
                             }
                         }};
    CHECK(draw(bits(session, Place::cpu(backwards, 5))) == alone);
    CHECK(asked == 5);

    NEED(std::filesystem::exists("/proc/self/task"), "/proc");
    std::optional random = bits(box.session(), Place::cpu(4));
    const std::ptrdiff_t before = threads_alive();
    CHECK(draw(*random) == alone);
    CHECK(threads_alive() == before + 3);

#if !defined(__SANITIZE_THREAD__)
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(draw(*random) == alone && threads_alive() == 4 ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    CHECK(status == 0);
#endif

    random.reset();
    // A joined thread stays listed for a moment.
    for (int wait = 0; wait < 1000 && threads_alive() > before; ++wait) {
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    CHECK(threads_alive() <= before);
}

TEST_CASE("rng and reduce pass with plain arrays for vectors") {
    Sandbox box;
    box.settings.emplace_back(R"(flags.gnu=["-DKBUILD_PLAIN_VECTORS"])");
    for (const auto& [module, cases] : {std::pair{"rng", "normal"}, {"reduce", "argmax"}, {"reduce", "complex64"}}) {
        CHECK_HAS(box.kbuild({"verify", module, "--device", "cpu", "--case", cases}).out, "1 passed, 0 failed");
    }
}
