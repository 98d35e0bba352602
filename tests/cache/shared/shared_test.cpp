// The shared cache, on a real server.
#include "common/service.hpp"

#include "platform/host.hpp"

namespace kbuild::test {
namespace {

constexpr auto a_note = Event::Type::note;

/// Loads m.cpp on a machine with an empty cache.
int value_elsewhere(RedisBox& box) {
    box.new_machine();
    return box.value(box.spec({"m.cpp"}));
}

TEST_CASE("shared: it is off unless the profile names it") {
    NEED_REDIS();
    RedisBox box;
    box.write("m.cpp", returning("1"));
    box.settings = {"cache.shared.url="};
    CHECK(value_elsewhere(box) == 1);
    box.settings.clear();
    box.environment.erase("KBUILD_PROFILE");
    CHECK(value_elsewhere(box) == 1);
    CHECK(box.keys("").empty());
}

TEST_CASE("shared: a hit starts no process and keeps the warnings, and a warm load does not ask the server") {
    NEED_REDIS();
    RedisBox box;
    Spec spec{.sources = {Source::text(
                  "m.cpp", returning("N", "#include <kbuild/export.hpp>\n#include \"n.h\"\n#warning careful"))},
              .headers = {Source::text("n.h", "#define N 7\n")}};
    CHECK(box.value(spec) == 7);
    CHECK(box.keys("lease").empty());
    box.new_machine();
    CHECK(box.value(spec) == 7);
    CHECK(box.last.cached);
    CHECK(box.count(Event::Type::command) == 0);
    CHECK_HAS(box.last.warnings, "careful");
    box.server.reset();
    CHECK(box.value(spec) == 7);
    CHECK(box.count(a_note) == 0);
}

TEST_CASE("shared: an entry is checked against local inputs") {
    NEED_REDIS();
    RedisBox box;
    box.write("m.cpp", returning("N + EXTRA", "#include <n.h>\n#ifndef EXTRA\n#define EXTRA 0\n#endif"));
    box.environment["CPATH"] = box.path("near") + ":" + parent_of(box.write("far/n.h", "#define N 1\n"));
    make_folders(box.path("near"));
    CHECK(value_elsewhere(box) == 1);
    box.shell("cp -p far/n.h old; echo '#define N 2' >far/n.h; touch -r old far/n.h");
    CHECK(value_elsewhere(box) == 2);
    box.write("near/n.h", "#define N 3\n");
    CHECK(value_elsewhere(box) == 3);
    box.settings = {"flags.gnu=-DEXTRA=10"};
    CHECK(value_elsewhere(box) == 13);
    box.settings = {"target.cpu=" + std::string(host::arch() == "x86_64" ? "x86-64" : "armv8-a")};
    CHECK((value_elsewhere(box) == 3 && !box.last.cached));
    box.settings.clear();
    box.shell("rm near/n.h; cp old far/n.h");
    CHECK((value_elsewhere(box) == 1 && box.last.cached));
}

TEST_CASE("shared: a compiler that is a wrapper shares too, and is still asked") {
    NEED_REDIS();
    RedisBox box;
    box.write("m.cpp", returning("N"));
    box.write("number", "1");
    box.environment["CXX"] = box.script("wrapper", "exec c++ -DN=$(cat " + box.path("number") + ") \"$@\"");
    CHECK((value_elsewhere(box) == 1 && !box.last.cached));
    CHECK((value_elsewhere(box) == 1 && box.last.cached));
    box.write("number", "2");
    CHECK(box.value(box.spec({"m.cpp"})) == 2);
    CHECK((value_elsewhere(box) == 2 && box.last.cached));
    box.server.reset();
    CHECK((box.value(box.spec({"m.cpp"})) == 2 && box.count(a_note) == 0));
}

TEST_CASE("shared: what was tampered with is never loaded, and is replaced") {
    NEED_REDIS();
    RedisBox box;
    box.write("other.cpp", returning("666"));
    box.value(box.spec({"other.cpp"}));
    box.shell("cp " + box.last.path.string() + " other.so");
    const std::string other_file = box.keys("file").at(0);
    const std::string other_records = box.keys("records").at(0);
    box.ask("rename " + other_file + " spare-file");
    box.ask("rename " + other_records + " spare-records");
    box.write("m.cpp", returning("1"));
    CHECK(value_elsewhere(box) == 1);
    const std::string file = box.keys("file").at(0);
    const std::string records = box.keys("records").at(0);

    for (const std::string& attack : Strings{
             "setrange " + file + " 5000 xyzzy",
             "-x set " + file + " <other.so",
             "set " + file + " short",
             "copy spare-file " + file + " replace",
             "copy spare-records " + file + " replace",
             "copy spare-records " + records + " replace",
             "lset " + records + " 0 nonsense",
             "set " + records + " nonsense",
         }) {
        INFO(attack);
        box.ask(attack);
        CHECK((value_elsewhere(box) == 1 && !box.last.cached));
        CHECK((box.count(a_note) == 1 && box.count(a_note, "damaged or forged") == 1));
        CHECK((value_elsewhere(box) == 1 && box.last.cached && box.count(a_note) == 0));
    }
    box.ask("del " + file);
    CHECK((value_elsewhere(box) == 1 && !box.last.cached && box.count(a_note) == 0));
    box.environment["KBUILD_CACHE_KEY"] = "the key of another team";
    CHECK((value_elsewhere(box) == 1 && !box.last.cached));
}

TEST_CASE("shared: a dead, slow, full or locked server costs one note") {
    NEED_REDIS();
    RedisBox box;
    box.settings = {"cache.shared.timeout=0.3"};
    std::string why;
    const auto imitate = [&](const std::string& answer) {
        box.server.reset();
        const std::string program = "import socket, time\ns = socket.create_server(('127.0.0.1', " +
                                    std::to_string(box.port) +
                                    "))\nwhile c := s.accept()[0]:\n  if c.recv(999): " + answer;
        box.server.emplace(box, Strings{"python3", "-c", program}, box.port);
    };
    SUBCASE("dead") {
        box.server.reset();
        why = "refused";
    }
    SUBCASE("stopped") {
        box.server->signal("STOP");
        why = "in time";
    }
    SUBCASE("trickling") {
        imitate(R"(c.send(b"$9999\r\n"); [(c.send(b"x"), time.sleep(0.05)) for _ in range(9999)])");
        why = "in time";
    }
    SUBCASE("something else") {
        imitate(R"(c.send(b"*2000000000\r\n"))");
        why = "does not answer as Redis does";
    }
    SUBCASE("full") {
        box.ask("config set maxmemory 1");
        why = "OOM";
    }
    SUBCASE("locked") {
        box.ask("config set requirepass word");
        why = "NOAUTH";
    }
    const Session session = box.session();
    for (const int number : {1, 2, 3}) {
        const Spec spec{.sources = {Source::text("m.c", returning(std::to_string(number)))}};
        CHECK(session.load(spec).unchecked<int()>("value")() == number);
    }
    CHECK((box.count(a_note) == 1 && box.count(a_note, why) == 1));
}

TEST_CASE("shared: a full server still gives what it has") {
    NEED_REDIS();
    RedisBox box;
    box.write("m.cpp", returning("1"));
    value_elsewhere(box);
    box.ask("config set maxmemory 1");
    CHECK((value_elsewhere(box) == 1 && box.last.cached && box.count(a_note) == 0));
}

TEST_CASE("shared: passwords, users, databases and Unix sockets") {
    NEED_REDIS();
    RedisBox box({"--unixsocket", "redis.sock", "--user", "ann", "on", ">p@ss/w%rd", "~kbuild:*", "+@all"});
    box.write("m.cpp", returning("1"));
    const std::string place = "@127.0.0.1:" + std::to_string(box.port);
    box.settings = {"cache.shared.url=valkey://ann:p%40ss%2Fw%25rd" + place + "/3"};
    CHECK((value_elsewhere(box) == 1 && box.count(a_note) == 0));
    CHECK((box.keys("").empty() && box.ask("-n 3 dbsize") == "2"));
    box.settings = {"cache.shared.url=redis://ann:p@ss/w%rd" + place + "/3"};
    CHECK((value_elsewhere(box) == 1 && box.last.cached));

    box.ask("config set requirepass word");
    box.environment["KBUILD_CACHE_PASSWORD"] = "word";
    box.settings = {"cache.shared.url=unix://" + box.path("redis.sock")};
    value_elsewhere(box);
    CHECK((value_elsewhere(box) == 1 && box.last.cached));
    box.environment["PATH"] = box.path("nowhere"); // So that the doctor has little else to try.
    box.environment.erase("CUDA_HOME");
    box.settings.emplace_back("search.cuda_roots=[]");
    const auto shared_row = [&] {
        const std::vector<Finding> findings = examine(box.session());
        return findings.back();
    };
    CHECK(shared_row().state == Finding::State::works);
    box.environment["KBUILD_CACHE_PASSWORD"] = "not-the-password";
    const Output output = box.kbuild({"doctor", "-v"});
    CHECK(shared_row().state == Finding::State::failed);
    CHECK_HAS(output.out, "WRONGPASS");
    CHECK_LACKS(output.out + output.err, "not-the-password");
}

TEST_CASE("shared: a wait for another machine is bounded, and can be cancelled") {
    NEED_REDIS();
    RedisBox box;
    box.write("m.cpp", slow_source());
    const auto holder = box.session().build_async(box.spec({"m.cpp"}));
    wait_until([&] { return !box.keys("lease").empty(); });
    const std::string lease = box.keys("lease").at(0);
    holder.wait();
    box.ask("flushall");
    box.ask("set " + lease + " someone ex 1000");

    box.new_machine();
    const Cancel cancel;
    auto waiter = box.session().build_async(box.spec({"m.cpp"}), cancel);
    wait_until([&] { return box.count(Event::Type::progress, "waiting") > 0; });
    cancel.request();
    CHECK_HAS(error_of([&] { waiter.get(); }), "cancelled");

    box.settings = {"cache.shared.wait=0.1"};
    CHECK((value_elsewhere(box) == 42 && !box.last.cached));
    CHECK(box.ask("get " + lease) == "someone");
}

TEST_CASE("shared: a failure is not stored, and frees the lease") {
    NEED_REDIS();
    RedisBox box;
    box.write("m.cpp", returning("nonsense"));
    CHECK_HAS(error_of([&] { value_elsewhere(box); }), "nonsense");
    box.write("m.cpp", returning("__TIME__[2]"));
    CHECK(value_elsewhere(box) == ':');
    CHECK(box.keys("").empty());
}

TEST_CASE("GPU shared: a kernel comes from the server, and runs") {
    NEED(has_gpu(), "a GPU");
    NEED_REDIS();
    RedisBox box;
    CHECK(box.kbuild({"verify", "rng", "--device", "cuda"}).succeeded());
    box.new_machine();
    const Output output = box.kbuild({"verify", "rng", "--device", "cuda", "-v"});
    CHECK(output.succeeded());
    CHECK_LACKS(output.err, "compiling");
}

} // namespace
} // namespace kbuild::test
