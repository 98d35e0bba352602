// When jobs start: the longest first, and only as many as the memory holds.
#include "common/sandbox.hpp"

#include "build/compile_queue.hpp"
#include "session/request_scope.hpp"

#include <atomic>
#include <future>
#include <thread>

namespace kbuild::test {
namespace {

constexpr std::uint64_t megabyte = 1U << 20U;
constexpr std::uint64_t gigabyte = 1U << 30U;

void wait_until(const std::function<bool()>& condition) {
    while (!condition()) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

/// Asks for a slot on a thread of its own, and holds it until `end`.
class PendingJob {
public:
    PendingJob(const JobPool& pool, std::uint64_t bytes)
        : slot_(std::async(std::launch::async, [this, &pool, bytes] {
              return pool.take_slot(cancellation_, [this, bytes] {
                  ++times_asked_;
                  return bytes;
              });
          })) {
        wait_until([this] { return times_asked_ > 0; });
    }
    PendingJob(const PendingJob&) = delete;
    PendingJob& operator=(const PendingJob&) = delete;
    ~PendingJob() { cancellation_.of_request.request(); }

    /// Waits until the pool has either admitted the job or turned it down again.
    bool starts() {
        const int earlier = times_asked_;
        wait_until([&] { return has_started() || times_asked_ > earlier + 1; });
        return has_started();
    }
    void end() { slot_.get(); }

private:
    [[nodiscard]] bool has_started() const {
        return slot_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    }

    Cancellation cancellation_;
    std::atomic<int> times_asked_ = 0;
    std::future<std::shared_ptr<void>> slot_;
};

JobPool pool_with(unsigned cores, std::uint64_t bytes) {
    return {[cores] { return cores; }, [bytes] { return bytes; }};
}

/// A plan of C sources with these sizes, and a queue that has two jobs for them.
struct QueueBox {
    explicit QueueBox(const std::vector<std::size_t>& sizes) {
        for (const std::size_t size : sizes) {
            const std::string name = "s" + std::to_string(indexes.size()) + ".c";
            box.write(name, std::string(size, ' '));
            indexes.push_back(indexes.size());
            plan.units.push_back({Source::file(name), Language::c});
        }
    }

    void run(std::size_t newest, const CompileQueue::Compile& compile) {
        const JobHistory history(scope.cache, box.path(), "m");
        CompileQueue(builder, plan, &history, indexes, newest).run(compile);
    }
    std::string order(std::size_t newest) {
        std::string text(indexes.size(), ' ');
        run(newest, [&](std::size_t index, std::size_t waiting) {
            text[text.size() - waiting] = static_cast<char>('0' + index);
        });
        return text;
    }

    Sandbox box;
    SessionState state{box.options()};
    RequestScope scope{state, box.path()};
    JobPool pool = pool_with(2, gigabyte);
    Builder builder{scope.cache, scope.world, scope.processes, scope.steps, pool, state.events, scope.background};
    Plan plan;
    std::vector<std::size_t> indexes;
};

} // namespace

TEST_CASE("scheduling: jobs are admitted by cores and by memory, and one always runs") {
    const JobPool pool = pool_with(2, 5 * gigabyte);
    CHECK(pool.has_idle_slot());
    PendingJob too_large(pool, 9 * gigabyte);
    REQUIRE(too_large.starts());
    CHECK(!pool.has_idle_slot());
    PendingJob first(pool, gigabyte);
    CHECK(!first.starts());
    too_large.end();
    REQUIRE(first.starts());
    CHECK(pool.has_idle_slot());

    PendingJob next(pool, gigabyte);
    REQUIRE(next.starts());
    CHECK(!pool.has_idle_slot());
    PendingJob without_core(pool, gigabyte);
    CHECK(!without_core.starts());
    first.end();
    CHECK(without_core.starts());
}

TEST_CASE("scheduling: small jobs pass a large one only while they leave it room") {
    const JobPool pool = pool_with(8, 7 * gigabyte);
    PendingJob running(pool, 4 * gigabyte);
    REQUIRE(running.starts());
    PendingJob large(pool, 6 * gigabyte);
    PendingJob passing(pool, gigabyte);
    CHECK(passing.starts());
    PendingJob held(pool, gigabyte);
    CHECK(!held.starts());
    CHECK(!large.starts());
    running.end();
    CHECK(large.starts());
}

TEST_CASE("scheduling: a job that is cancelled while it waits holds up no other") {
    const JobPool pool = pool_with(8, 7 * gigabyte);
    PendingJob running(pool, 4 * gigabyte);
    REQUIRE(running.starts());
    std::optional<PendingJob> large(std::in_place, pool, 7 * gigabyte);
    PendingJob small(pool, gigabyte);
    CHECK(!small.starts());
    large.reset();
    CHECK(small.starts());
}

TEST_CASE("scheduling: the history gives a job its last peak, and a new job the module's largest") {
    QueueBox queue({});
    JobHistory first(queue.scope.cache, "/", "m");
    CHECK(first.memory_for("a.c", "cc") == JobPool::large_job);
    first.note("a.c", "cc", second, 3 * gigabyte);
    first.note("a.c", "as", second, megabyte);
    first.note("b.c", "cc", second, 400 * megabyte);
    static_cast<void>(queue.scope.cache.writable());
    first.save(2);

    const JobHistory later(queue.scope.cache, "/", "m");
    CHECK(later.time_of("a.c") == 2 * second);
    CHECK(later.memory_for("a.c", "as") == JobHistory::least_memory);
    CHECK(later.memory_for("b.c", "cc") == 450 * megabyte);
    CHECK(later.memory_for("new.c", "cc") == 3 * gigabyte);
}

TEST_CASE("scheduling: a build notes the memory of the compiler's own children") {
    NEED(host::os() == "linux", "/proc");
    QueueBox queue({});
    Sandbox& box = queue.box;
    // dd fills a buffer of 200 MB, and holds it until the reader has gone.
    const std::string hungry = "case \"$*\" in *m.c*) dd if=/dev/zero bs=200M count=1 2>/dev/null | "
                               "{ head -c 1 >/dev/null; sleep 2; };; esac\nexec gcc \"$@\"";
    box.settings = {"compiler.c=" + box.script("hungry", hungry)};
    box.write("m.c", returning("1"));
    CHECK(box.value(box.spec({"m.c"})) == 1);
    const JobHistory history(queue.scope.cache, box.path(), "m");
    CHECK(history.last_peak("m.c", "hungry").value_or(0) >= 200 * megabyte);
    CHECK(history.time_of("m.c").has_value());
}

TEST_CASE("scheduling: the longest compiles start first, by size and then by the time that they took") {
    QueueBox queue({10, 3000, 20, 9000, 500});
    CHECK(queue.order(0) == "31420");

    JobHistory history(queue.scope.cache, queue.box.path(), "m");
    for (const std::size_t index : queue.indexes) {
        history.note(job_name(queue.plan, index), "cc", static_cast<Time>(10 - index) * second, 0);
    }
    static_cast<void>(queue.scope.cache.writable());
    history.save(queue.indexes.size());
    CHECK(queue.order(0) == "01234");
    CHECK(queue.order(4) == "04123"); // The source that was just edited does not wait.
}

TEST_CASE("scheduling: the order does not change which error is reported") {
    QueueBox queue({10, 20, 30, 40, 50, 9000});
    const auto fail_if_odd = [](std::size_t index, std::size_t /*waiting*/) {
        if (index % 2 == 1) {
            throw Error(Fault::failure, "unit " + std::to_string(index));
        }
    };
    CHECK_HAS(error_of([&] { queue.run(0, fail_if_odd); }), "unit 1");
    CHECK_HAS(error_of([&] { queue.run(2, fail_if_odd); }), "unit 3");
}

TEST_CASE("scheduling: the order does not change the module") {
    Sandbox box;
    Strings sources;
    for (std::size_t number = 0; number < 6; ++number) {
        const std::string name = "s" + std::to_string(number);
        box.write(name + ".c", "int " + name + "(void) { return 1; }" + std::string(number * 1000, ' '));
        sources.push_back(name + ".c");
    }
    Strings digests;
    for (const char* jobs : {"1", "3"}) {
        box.environment["KBUILD_CACHE_DIR"] = box.path(std::string("cache") + jobs);
        box.settings = {std::string("jobs=") + jobs};
        digests.push_back(box.session().build(box.spec(sources)).digest);
    }
    CHECK(digests[0] == digests[1]);
}

} // namespace kbuild::test
