// The parts of a check: which process runs which case, and what runs at the same time.
#include "common/user.hpp"

namespace kbuild::test {
namespace {

/// Each case adds "NAME PROCESS DRAW" to the file `log`. While it runs, it has a file in the folder `running`.
constexpr const char* check_preamble = R"(#include <kbuild/check.hpp>
    #include <filesystem>
    #include <fstream>
    #include <unistd.h>
    namespace fs = std::filesystem;
    const fs::path box = getenv("BOX");

    long running() { return std::distance(fs::directory_iterator(box / "running"), fs::directory_iterator()); }
    void one(kbuild::check::Context& t, const std::string& name, long most_running, void (*body)() = [] {}) {
        const auto draw = t.engine()();
        t.test(name, [&] {
            std::ofstream(box / "log", std::ios::app) << name << " " << getpid() << " " << draw << "\n";
            std::ofstream(box / "running" / name).put('x');
            body();
            usleep(20000);
            const long found = running();
            fs::remove(box / "running" / name);
            t.require(found <= most_running, "too much ran beside it");
        });
    }
    void wait_for(const char* file) {
        while (!fs::exists(box / file)) usleep(1000);
    }
    void make(const char* file) { std::ofstream(box / file).put('x'); }
)";

class PartsBox : public UserBox {
public:
    explicit PartsBox(const std::string& body) {
        write("module.toml", "sources = ['m.c']\ncheck = 'check.cpp'\n");
        write("m.c", returning("42"));
        write("check.cpp", std::string(check_preamble) + "KBUILD_CHECK(t) {" + body + "}\n");
        make_folders(path("running"));
        environment["BOX"] = path();
    }

    /// Gives a Python expression of the verdict `v`.
    [[nodiscard]] std::string verify(const std::string& options, const std::string& expression) const {
        write("log", "");
        const std::string json = shell("kbuild verify . --json --exit-zero " + options);
        return query(json, "*[(" + expression + ") for v in d['results']][0], sep='|'");
    }
    [[nodiscard]] std::string processes() const {
        return std::string(trim(shell("cut -d' ' -f2 log | sort -u | wc -l")));
    }
    [[nodiscard]] std::string cases_and_draws() const { return shell("cut -d' ' -f1,3 log | sort"); }
};

TEST_CASE("parts: each case runs once with the same values, within the jobs, and alone if it is in no part") {
    const PartsBox box(R"(
        one(t, "first", 1);
        for (const std::string name : {"a", "b", "c", "d"}) {
            t.part([&] {
                one(t, name, 2);
                t.part([&] { one(t, name + "-nested", 2); });
            });
            one(t, name + "-after", 1);
        }
        t.test("holder", [&] { t.part([&] { t.require(true, ""); }); });)");
    const std::string verdict = "v['status'], v['cases']";
    CHECK(box.verify("-j2", verdict) == "passed|14");
    CHECK(box.processes() == "1");
    const std::string whole = box.cases_and_draws();
    for (const std::string jobs : {"-j1", "-j2"}) {
        CHECK(box.verify("--full " + jobs, verdict) == "passed|14");
        CHECK(box.processes() == "6");
        CHECK(box.cases_and_draws() == whole);
    }
    CHECK(box.verify("--full --case nested", verdict) == "passed|4");
    CHECK(box.processes() == "1");
}

TEST_CASE("parts: they run side by side, and the first failure is that of the first part, whichever ends first") {
    const PartsBox box(R"(
        t.part([&] { one(t, "slow", 9, [] { wait_for("last-ran"), kbuild::check::fail("wrong"); }); });
        t.part([&] { one(t, "crash", 9, [] { abort(); }); });
        t.part([&] { throw std::runtime_error("outside a case"); });
        t.part([&] { one(t, "last", 9, [] { make("last-ran"); }); });)");
    CHECK(box.verify("--full -j2 --timeout 60", "v['status'], v['case'], v['reason']") ==
          "failed|slow|wrong\n2 more failed");
}

TEST_CASE("parts: a check that reaches other parts in another process fails") {
    const PartsBox box(R"(
        t.part([&] { one(t, "always", 9, [] { make("ran"); }); });
        if (fs::exists(box / "ran")) t.part([&] { one(t, "uncounted", 9); });)");
    CHECK_HAS(box.verify("--full", "v['reason'],"), "one process counted 1 and another 2");
}

} // namespace
} // namespace kbuild::test
