// The cache under concurrency, damage, eviction and odd folders.
#include "common/memory.hpp"

#include "cache/local/store.hpp"
#include "support/jobs.hpp"

#include <csignal>
#include <thread>

#include <unistd.h>

namespace kbuild::test {
namespace {

/// A compiler that notes each compile of m.cpp, and runs `extra` before it.
std::string counting_compiler(const Sandbox& box, const std::string& extra = ":") {
    return "compiler.cxx=" + box.script("counter", "case \"$*\" in *m.cpp*) echo >> " + box.path("compiles") + "; " +
                                                       extra + ";; esac\nexec g++ \"$@\"");
}

std::size_t compiles(const Sandbox& box) { return stamp_of(box.path("compiles")).size; }

void wait_for(const std::function<bool()>& condition) {
    for (const Time end = now() + 60 * second; !condition() && now() < end;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    REQUIRE(condition());
}

bool is_running(const std::string& pid) {
    const std::string status = try_read("/proc/" + std::string(trim(pid)) + "/stat").value_or(") Z");
    return !contains(status, ") Z");
}

std::string artifact_value(const Sandbox& box, const std::string& path) {
    box.write("call.c", "#include <dlfcn.h>\n#include <stdio.h>\nint main(int c, char** v) { printf(\"%d\", ((int "
                        "(*)(void))dlsym(dlopen(v[1], 2), \"value\"))()); }");
    return box.shell("[ -e call ] || gcc call.c -o call -ldl; ./call " + to_shell(Strings{std::string(trim(path))}));
}

} // namespace

TEST_CASE("many ask for one cold module, and one compiles") {
    Sandbox box;
    box.settings = {counting_compiler(box, "sleep 0.3")};
    std::vector<std::string> answers(32);
    bool fails = false;
    SUBCASE("and all load it") { box.write("m.cpp", returning("7")); }
    SUBCASE("and all get its error") {
        box.write("m.cpp", returning("oops"));
        fails = true;
    }
    const Session shared = box.session();
    for_each_index(answers.size(), 32, [&](std::size_t index) {
        if (index % 2 == 0) {
            const Output output = box.kbuild({"build", "m.cpp"});
            answers[index] = output.status == 0 ? "7" : output.err;
        } else {
            const std::string error = error_of(
                [&] { answers[index] = std::to_string(shared.load(box.spec({"m.cpp"})).unchecked<int()>("value")()); });
            answers[index] = answers[index].empty() ? error : answers[index];
        }
    });
    for (const std::string& answer : answers) {
        CHECK_HAS(answer, fails ? "'oops' was not declared" : "7");
    }
    // A failure serves only those who asked before its compile began.
    CHECK(compiles(box) <= (fails ? 8 : 1));
}

TEST_CASE("a builder is killed, and its compiler lives on") {
    Sandbox box;
    box.write("m.cpp", returning("7"));
    box.settings = {
        counting_compiler(box, "if [ ! -e orphan ]; then echo $$ > orphan; kill -9 $PPID; exec sleep 600; fi")};
    CHECK(box.kbuild({"build", "m.cpp"}).signal == SIGKILL);
    CHECK(is_running(box.read("orphan")));
    CHECK(list_folder(box.path("cache/kbuild-v1/work")).size() == 1);
    CHECK(box.value(box.spec({"m.cpp"})) == 7);
    CHECK(list_folder(box.path("cache/kbuild-v1/work")).empty());
    box.shell("kill $(cat orphan)");
}

TEST_CASE("cancelling stops the compiler and what it started, and leaves nothing behind") {
    Sandbox box;
    box.write("m.cpp", returning("7"));
    const std::string hang = "sleep 600 & echo $! > child.tmp; mv child.tmp child; ";
    SUBCASE("through the API") {
        box.settings = {counting_compiler(box, hang + "wait")};
        const Cancel cancel;
        std::future<Module> module = box.session().load_async(box.spec({"m.cpp"}), cancel);
        wait_for([&] { return stamp_of(box.path("child")).exists(); });
        cancel.request();
        CHECK(error_of([&] { module.get(); }) == "error: cancelled");
    }
    SUBCASE("by an interrupt") {
        box.settings = {counting_compiler(box, hang + "kill -INT $PPID; wait")};
        CHECK(box.kbuild({"build", "m.cpp"}).signal == SIGINT);
    }
    wait_for([&] { return !is_running(box.read("child")); });
    for (const char* folder : {"cache/kbuild-v1/work", "cache/kbuild-v1/locks", "cache/kbuild-v1/logs", "tmp"}) {
        CHECK(list_folder(box.path(folder)).empty());
    }
}

TEST_CASE("locks that fail or lock nothing, and entries that are slow to appear, only cost work") {
    NEED(knob("KBUILD_TEST_SANITIZED", 0) == 0, "a build without sanitizers, to preload a library");
    Sandbox box;
    box.write("m.cpp", returning("7"));
    std::string shim = "#include <errno.h>\n";
    SUBCASE("ENOLCK") { shim += "int flock(int f, int how) { errno = ENOLCK; return -1; }"; }
    SUBCASE("no effect") { shim += "int flock(int f, int how) { return 0; }"; }
    SUBCASE("a name that is taken but cannot be opened") {
        shim += "#include <string.h>\n#include <unistd.h>\n#include <fcntl.h>\nint link(const char* a, const char* b) {"
                "if (!strchr(strrchr(b, '/'), '-')) { errno = EEXIST; return -1; } return linkat(AT_FDCWD, a, "
                "AT_FDCWD, b, 0); }";
    }
    box.write("shim.c", shim);
    box.shell("gcc -shared -fPIC shim.c -o shim.so");
    box.environment["LD_PRELOAD"] = box.path("shim.so");
    std::vector<Output> outputs(6);
    for_each_index(outputs.size(), 6, [&](std::size_t index) { outputs[index] = box.kbuild({"build", "m.cpp"}); });
    for (const Output& output : outputs) {
        REQUIRE(output.err == "");
        CHECK(artifact_value(box, output.out) == "7");
    }
}

TEST_CASE("a damaged entry is a miss") {
    Sandbox box;
    box.write("m.cpp", returning("V", "#include <kbuild/export.hpp>\n#define V 7"));
    const Spec spec = box.spec({"m.cpp"});
    for (const std::string kind : {"blobs", "records", "trees"}) {
        for (const std::string damage :
             {"truncate -s 100 $f", "truncate -s 0 $f", "rm $f",
              "touch -r $f time; printf XXXXXXXX | dd of=$f bs=1 seek=60 conv=notrunc status=none; touch -r time $f"}) {
            INFO(kind, ": ", damage);
            CHECK(box.value(spec) == 7);
            std::this_thread::sleep_for(std::chrono::milliseconds(25));
            CHECK(box.value(spec) == 7);
            box.shell("for f in $(find cache/kbuild-v1/" + kind + " -type f); do chmod u+w $f; " + damage + "; done");
            CHECK(box.value(spec) == 7);
            CHECK((kind == "trees" || !box.last.cached));
        }
    }
}

TEST_CASE("a huge damaged entry is a miss, and is not read into memory") {
    NEED_GNU_TIME();
    Sandbox box;
    box.write("m.cpp", returning("7", "#include <kbuild/export.hpp>"));
    box.shell("'" KBUILD_COMMAND "' build m.cpp");
    for (const std::string kinds : {"records", "blobs", "trees records"}) {
        INFO(kinds);
        box.shell("cd cache/kbuild-v1; for f in $(find " + kinds +
                  " -type f ! -name '*.worker'); do chmod u+w $f; truncate -s 300M $f; done");
        CHECK(peak_megabytes(box, "build m.cpp") < 250);
        CHECK(box.value(box.spec({"m.cpp"})) == 7);
    }
}

TEST_CASE("a large record is read back, and drafts beside it do not count as records") {
    const Sandbox box;
    const Store store(box.path("store"), Store::Access::own);
    REQUIRE(store.prepare().empty());
    const ActionId request{digest_of("request")};
    for (int draft = 0; draft < 40; ++draft) {
        box.write("store/kbuild-v1/records/" + request.hex() + "/.kbuild-" + std::to_string(draft), "");
    }
    const std::string body(3'000'000, '\n');
    store.write_record(request, "name", {"blob", body});
    const Strings records = store.records(request, "");
    REQUIRE(records.size() == 1);
    CHECK((Store::read_record(records.front()).value().body == body));
}

TEST_CASE("failure logs keep to the cache's limit, and the last one stays") {
    Sandbox box;
    box.write("m.c", "int x = y;\n/*" + std::string(1'000'000, ' ') + "*/\n");
    box.settings = {"cache.max_size=4MB"};
    for (const Strings& command : {Strings{"build", "m.c"}, Strings{"cache", "pack", "m.c", "-o", "b"}}) {
        for (int round = 0; round < 6; ++round) {
            const std::string said = box.kbuild(command).err;
            const std::size_t log = said.find("kbuild-v1/logs/");
            REQUIRE(log != std::string::npos);
            CHECK(stamp_of(box.path("cache/" + said.substr(log, said.find('\n', log) - log))).size > 1'000'000);
            CHECK(box.session().cache_usage().bytes <= 4'000'000);
        }
    }
}

TEST_CASE("with no home, or a cache that cannot be made, a private folder serves, and is mentioned once") {
    Sandbox box;
    box.write("m.cpp", returning("7"));
    box.write("file", "");
    SUBCASE("no home") { box.environment.erase("HOME"), box.environment.erase("KBUILD_CACHE_DIR"); }
    SUBCASE("under a file") { box.environment["KBUILD_CACHE_DIR"] = box.path("file/cache"); }
    SUBCASE("open to all") { box.shell("chmod 777 cache"); }
    CHECK(box.value(box.spec({"m.cpp"})) == 7);
    CHECK(box.count(Event::Type::note) == 1);
    CHECK(below(box.path("tmp"), box.last.path.string()));
    CHECK(box.value(box.spec({"m.cpp"})) == 7);
    CHECK(box.last.cached);
    CHECK(box.count(Event::Type::command) == 0);
}

TEST_CASE("no code is loaded from a cache that others can write, unless it is trusted") {
    Sandbox box;
    box.write("m.cpp", returning("7"));
    const Spec spec = box.spec({"m.cpp"});
    box.value(spec);
    box.shell("chmod 777 cache/kbuild-v1");
    box.value(spec);
    CHECK_FALSE(below(box.path("cache"), box.last.path.string()));
    CHECK(box.count(Event::Type::note, "cache.trusted") == 1);
    box.settings = {"cache.trusted=true"};
    box.value(spec);
    CHECK(below(box.path("cache"), box.last.path.string()));
}

TEST_CASE("other users: root's cache serves read-only, a stranger's does not, and a uid needs no name") {
    NEED(geteuid() == 0 && !which("setpriv").empty(), "root and setpriv, to act as other users");
    Sandbox box;
    box.write("m.cpp", returning("7"));
    box.write("n.cpp", returning("8"));
    box.environment["PATH"] = "/usr/bin:/bin";
    box.shell("cp " KBUILD_COMMAND
              " kbuild; chmod 1777 tmp; mkdir mine; chown 4242:4242 mine; chmod 775 mine; ./kbuild build m.cpp");
    const auto as = [&](const std::string& id, const std::string& source) {
        return box.run(
            {"setpriv", "--reuid=" + id, "--regid=" + id, "--clear-groups", "./kbuild", "build", source, "--json"});
    };
    const Output hit = as("4242", "m.cpp");
    CHECK_HAS(hit.out, "\"cached\": true");
    CHECK(hit.err == "");
    const Output miss = as("4242", "n.cpp");
    CHECK_HAS(miss.out, "tmp/kbuild-4242/");
    CHECK_HAS(miss.err, "read-only");

    box.environment["KBUILD_CACHE_DIR"] = box.path("mine");
    CHECK_HAS(as("4242", "n.cpp").out, "/mine/");
    const Output stranger = as("4343", "n.cpp");
    CHECK_HAS(stranger.out, "tmp/kbuild-4343/");
    CHECK_HAS(stranger.err, "belongs to user 4242");
}

TEST_CASE("mounts: noexec, read-only and full") {
    Sandbox box;
    NEED(box.run({"unshare", "-rm", "mount", "-t", "tmpfs", "none", "cache"}).succeeded(), "mount namespaces");
    box.write("m.cpp", returning("big[1]", "char big[3000000] = {1, 7};"));
    const auto mounted = [&](const std::string& options, const std::string& then) {
        return box.run(
            {"unshare", "-rm", "sh", "-c",
             "mount -t tmpfs -o mode=755," + options + " none cache; " KBUILD_COMMAND " build m.cpp; " + then});
    };
    const Output noexec = mounted("noexec", ":");
    CHECK_HAS(noexec.err, "noexec");
    CHECK(artifact_value(box, noexec.out) == "7");
    CHECK_HAS(mounted("rw", "mount -o remount,ro cache; " KBUILD_COMMAND " build m.cpp --json").out,
              "\"cached\": true");
    const Output full = mounted("size=4m", "mount -o remount,size=64m cache; " KBUILD_COMMAND " build m.cpp -o out.so");
    CHECK_HAS(full.err, "the disk that holds " + box.path("cache") + " is full");
    CHECK(artifact_value(box, box.path("out.so")) == "7");
}

TEST_CASE("eviction takes the least recently used, keeps to the limit, and breaks no loaded module") {
    Sandbox box;
    const auto spec_of = [&](int number) {
        box.write("m" + std::to_string(number) + ".c",
                  returning("big[1]", "char big[400000] = {1, " + std::to_string(number) + "};"));
        return box.spec({"m" + std::to_string(number) + ".c"});
    };
    box.settings = {"cache.max_size=4MB"};
    const Function<int()> loaded = box.session().load(spec_of(100)).unchecked<int()>("value");
    box.value(spec_of(0));
    for (int number = 1; number < 10; ++number) {
        CHECK(box.value(spec_of(number)) == number);
        CHECK(box.value(spec_of(0)) == 0);
        CHECK(box.last.cached);
        CHECK(box.session().cache_usage().bytes <= 4'000'000);
    }
    CHECK(loaded() == 100);
    CHECK(box.value(spec_of(1)) == 1);
    CHECK_FALSE(box.last.cached);
    box.settings = {"cache.max_size=1"};
    CHECK(box.value(spec_of(11)) == 11);
}

TEST_CASE("trim and clear remove only what kbuild wrote") {
    Sandbox box;
    box.write("m.cpp", returning("7"));
    box.value(box.spec({"m.cpp"}));
    const Strings precious{"cache/thesis.tex", "cache/0123456789abcdef0123456789abcdef", "cache/blobs/photo.jpg",
                           "cache/kbuild-v1/notes.txt", "cache/kbuild-v1/blobs/notes.txt"};
    for (const std::string& name : precious) {
        box.write(name, "mine");
    }
    CHECK_LACKS(box.kbuild({"cache", "trim", "--json"}).out, "\"records\": 0");
    CHECK_HAS(box.kbuild({"cache", "clear", "--json"}).out, "\"bytes\": 0");
    CHECK(lines_of(box.shell("find cache -type f")).size() == precious.size());
    for (const std::string& name : precious) {
        CHECK(box.read(name) == "mine");
    }
}

TEST_CASE("-o replaces its file in one step, and editing that file cannot harm the cache") {
    Sandbox box;
    box.write("m.cpp", returning("7"));
    box.write("old.cpp", returning("6"));
    REQUIRE(box.kbuild({"build", "old.cpp", "-o", "out/m.so"}).status == 0);
    const std::string old = box.read("out/m.so");
    box.shell("ln out/m.so held");
    CHECK(box.kbuild({"build", "m.cpp", "-o", "out/m.so"}).status == 0);
    CHECK((box.read("held") == old));
    CHECK(artifact_value(box, box.path("out/m.so")) == "7");
    box.shell("echo spoilt >> out/m.so");
    const std::string spoilt = box.read("out/m.so");
    CHECK(box.value(box.spec({"m.cpp"})) == 7);
    CHECK(box.last.cached);
    CHECK(box.kbuild({"build", "m.cpp", "-o", "m.cpp"}).status == 2);
    box.write("m.cpp", "broken");
    CHECK(box.kbuild({"build", "m.cpp", "-o", "out/m.so"}).status == 1);
    CHECK((box.read("out/m.so") == spoilt));
    CHECK(list_folder(box.path("out")).size() == 1);
}

TEST_CASE("a failure is not cached, keeps both streams, and a kill is named as one") {
    Sandbox box;
    box.write("m.cpp", returning("7"));
    box.settings = {counting_compiler(box, "[ ! -e broken ] || . ./broken")};
    box.write("broken", "echo on-stdout; echo on-stderr >&2; exit 3");
    const std::string error = error_of([&] { box.value(box.spec({"m.cpp"})); });
    CHECK_HAS(error, "on-stdout");
    CHECK_HAS(error, "on-stderr");
    box.write("broken", "kill -9 $$");
    CHECK_HAS(error_of([&] { box.value(box.spec({"m.cpp"})); }), "killed by signal 9 (Killed)");
    box.shell("rm broken");
    CHECK(box.value(box.spec({"m.cpp"})) == 7);
}

TEST_CASE("warnings are replayed on a hit, and a miss can be forbidden") {
    Sandbox box;
    box.write("m.cpp", returning("7", "#warning mind the gap"));
    const Output refused = box.kbuild({"build", "m.cpp", "--no-compile"});
    CHECK(refused.status == 1);
    CHECK_HAS(refused.err, "not in the cache");
    CHECK_HAS(box.kbuild({"build", "m.cpp"}).err, "mind the gap");
    const Output hit = box.kbuild({"build", "m.cpp", "--no-compile"});
    CHECK(hit.status == 0);
    CHECK_HAS(hit.err, "mind the gap");
    CHECK_LACKS(hit.err, "search starts");
    CHECK_HAS(box.kbuild({"build", "m.cpp", "-DX=2", "--no-compile"}).err, "the macro X is new");
}

TEST_CASE("all of a Session's builds share one bounded pool") {
    Sandbox box;
    box.settings = {counting_compiler(box, "mkdir " + box.path("busy") + "/$$; ls " + box.path("busy") +
                                               " | wc -l >> " + box.path("widths") + "; sleep 0.1; rmdir " +
                                               box.path("busy") + "/$$")};
    box.shell("mkdir busy");
    box.environment["MAX_JOBS"] = "3";
    const Session session = box.session();
    std::vector<std::future<Module>> modules(12);
    for (std::size_t index = 0; index < modules.size(); ++index) {
        modules[index] = session.load_async({.sources = {Source::text("m.cpp", returning(std::to_string(index)))}});
    }
    for (std::size_t index = 0; index < modules.size(); ++index) {
        CHECK(modules[index].get().unchecked<int()>("value")() == static_cast<int>(index));
    }
    CHECK(std::ranges::max(lines_of(box.read("widths"))) <= "3");
    CHECK(std::ranges::max(lines_of(box.read("widths"))) >= "2");
}

TEST_CASE("a host that ignores its children still gets their status") {
    Sandbox box;
    box.write("m.cpp", returning("7"));
    box.write("bad.cpp", returning("oops"));
    const auto before = std::signal(SIGCHLD, SIG_IGN);
    const std::string good = error_of([&] { CHECK(box.value(box.spec({"m.cpp"})) == 7); });
    const std::string bad = error_of([&] { box.value(box.spec({"bad.cpp"})); });
    std::signal(SIGCHLD, before);
    CHECK(good == "no error");
    CHECK_HAS(bad, "'oops' was not declared");
}

TEST_CASE("a long wait for another builder is announced") {
    Sandbox box;
    box.write("m.c", returning("1"));
    box.settings = {"compiler.c=" + box.script("slow", "case \"$*\" in *m.c*) sleep 2;; esac; exec gcc \"$@\"")};
    for_each_index(2, 2, [&](std::size_t) { static_cast<void>(box.session().build(box.spec({"m.c"}))); });
    CHECK(box.count(Event::Type::progress, "waiting for another process") == 1);
}

} // namespace kbuild::test
