// 32 real MPI ranks start together, each with a cache of its own.
#include "common/service.hpp"

namespace kbuild::test {
namespace {

class Job : public RedisBox {
public:
    Job() {
        write("m/module.toml", "sources = ['m.cpp']\ncheck = 'check.cpp'\n");
        write("m/m.cpp", slow_source());
        write("m/check.cpp", R"(#include <kbuild/check.hpp>
            KBUILD_CHECK(t) { t.test("answer", [&] { t.expect_value("it", t.function<int()>("value")(), 42); }); })");
        // A rank that is killed is started again, as a scheduler would.
        script("rank", R"(rank=${OMPI_COMM_WORLD_RANK:-$PMI_RANK}
            export KBUILD_CACHE_DIR=$PWD/job/cache-$rank
            [ ! -e prologue ] || . ./prologue
            attempt() {
                kbuild verify m -v -j1 --host n$rank --exit-zero -o 'job/out/{rank}.json' 2>>job/logs/$rank &
                echo $! >job/id-$rank
                wait $!
            }
            attempt || attempt)");
    }

    void launch() {
        remove_tree(path("job"));
        make_folders(path("job/logs"));
        running_ = std::async(std::launch::async, [this] { return run({"mpirun", "-n", "32", "./rank"}); });
    }

    /// The ranks whose logs hold the text, each as often as it does.
    [[nodiscard]] Strings who_said(const std::string& text) const {
        Strings ranks;
        for (const std::string& rank : list_folder(path("job/logs"))) {
            for (const std::string& line : lines_of(read("job/logs/" + rank))) {
                append(ranks, line.starts_with(text) ? Strings{rank} : Strings{});
            }
        }
        return ranks;
    }

    /// Stops the rank that is compiling, once all the others wait for it. Returns its process id.
    std::string hold_the_builder() const {
        wait_until([&] { return !who_said("compiling m.cpp").empty(); });
        std::string id(trim(read("job/id-" + who_said("compiling m.cpp").at(0))));
        wait_until([&] { return run({"pkill", "-STOP", "-P", id}).succeeded(); });
        wait_until([&] { return who_said("waiting").size() >= 31; });
        return id;
    }

    /// The last line of the fleet's report.
    std::string finish() {
        CHECK(running_.get().succeeded());
        return lines_of(kbuild({"report", "job/out"}).out).back();
    }
    [[nodiscard]] std::size_t compiles() const { return who_said("compiling m.cpp").size(); }

private:
    std::future<Output> running_;
};

#define NEED_CLUSTER()                                                                                                 \
    NEED_REDIS();                                                                                                      \
    NEED(!which("mpirun").empty(), "mpirun");                                                                          \
    NEED(!which("pkill").empty(), "pkill")

void check_all_right(Job& job) {
    const std::string summary = job.finish();
    CHECK_HAS(summary, "32 nodes");
    CHECK(job.shell("cat job/out/* | grep -o '\"status\":\"passed\"' | wc -l") == "32\n");
}

TEST_CASE("ranks: one compiles, none when the server is warm, and one after tampering") {
    NEED_CLUSTER();
    Job job;
    job.launch();
    check_all_right(job);
    CHECK(job.compiles() == 1);
    CHECK(job.who_said("compiling check.cpp").size() == 1);
    CHECK(job.who_said("note").empty());

    job.launch();
    check_all_right(job);
    CHECK(job.who_said("compiling").empty());

    for (const std::string& file : job.keys("file")) {
        job.ask("setrange " + file + " 4000 tampered");
    }
    job.launch();
    check_all_right(job);
    CHECK(job.compiles() == 1);
    CHECK(!job.who_said("note: the shared cache").empty());
}

TEST_CASE("ranks: when the lease holder is killed, one other compiles") {
    NEED_CLUSTER();
    Job job;
    job.launch();
    const std::string id = job.hold_the_builder();
    job.shell("children=$(pgrep -P " + id + "); kill -9 " + id + " $children");
    check_all_right(job);
    CHECK(job.compiles() == 2);
    CHECK(job.who_said("linking m").size() == 2); // The module and its check.
}

TEST_CASE("ranks: when the server is killed and comes back, still one compiles") {
    NEED_CLUSTER();
    Job job;
    job.write("cluster.toml", job.read("cluster.toml") + "timeout = 5\n");
    job.launch();
    const std::string id = job.hold_the_builder();
    job.server->signal("KILL");
    job.start();
    job.shell("pkill -CONT -P " + id);
    check_all_right(job);
    CHECK(job.compiles() == 1);
    CHECK(job.who_said("note").size() == 32);
}

TEST_CASE("ranks: when the server is killed for good, each builds for itself, with one note") {
    NEED_CLUSTER();
    Job job;
    // There will be 32 compiles of each, so both are small.
    job.write("m/m.cpp", returning("42", "#include <future>"));
    job.write("m/check.cpp", R"(#include <kbuild/harness.hpp>
        extern "C" void kbuild_check(const kbuild::check::Harness* h) {
            void* value = nullptr;
            h->begin(h->self, "answer");
            h->symbol(h->self, "value", nullptr, &value);
            h->end(h->self, reinterpret_cast<int (*)()>(value)() == 42 ? nullptr : "wrong", 0, 1, 1);
        })");
    job.launch();
    const std::string id = job.hold_the_builder();
    job.server->signal("KILL");
    job.shell("pkill -CONT -P " + id);
    check_all_right(job);
    CHECK(job.compiles() == 32);
    CHECK(job.who_said("note").size() == 32);
}

TEST_CASE("ranks: each kind of machine compiles once, behind a wrapper too") {
    NEED_CLUSTER();
    Job job;
    job.script("wrapper", "exec c++ \"$@\" -DWRAPPED");
    job.write("prologue", "case $((rank % 3)) in 1) export CPATH=$PWD/m;; 2) export CXX=$PWD/wrapper;; esac\n");
    job.launch();
    check_all_right(job);
    CHECK(job.compiles() == 3);
}

} // namespace
} // namespace kbuild::test
