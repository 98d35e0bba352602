// What is loaded is what a clean build would give now. Each test changes one input, and calls the result.
#include "common/sandbox.hpp"

#include <thread>

namespace kbuild::test {
namespace {

/// Runs `body` for C and C++ under GCC and Clang, and for CUDA host code under nvcc.
void in_each_language(const std::function<void(Sandbox&, const std::string& source)>& body, bool with_cuda = true) {
    std::vector<std::pair<std::string, std::string>> variants{{"m.c", "gcc"}, {"m.cpp", "g++"}};
    if (!clang().empty()) {
        variants.emplace_back("m.cpp", clang());
    }
    if (with_cuda && !toolkit().empty()) {
        variants.emplace_back("m.cu", "g++");
    }
    for (const auto& variant : variants) {
        INFO(variant.first, " with ", variant.second);
        Sandbox box;
        box.settings = {(variant.first == "m.c" ? "compiler.c=" : "compiler.cxx=") + variant.second,
                        "target.gpus=sm_80"};
        body(box, variant.first);
    }
}

/// Waits until the stamps of all that was written can be trusted, and has the record take them up.
void settle(Sandbox& box, const Spec& spec, int expected) {
    CHECK(box.value(spec) == expected);
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    CHECK(box.value(spec) == expected);
    CHECK(box.last.cached);
}

void rewrite_keeping_time(const Sandbox& box, const std::string& name, const std::string& text) {
    box.shell("touch -r " + to_shell(Strings{name}) + " time");
    box.write(name, text);
    box.shell("touch -r time " + to_shell(Strings{name}));
}

/// A compiler that runs `after` once its first real compile has ended.
std::string meddling_compiler(const Sandbox& box, const std::string& before, const std::string& after) {
    return box.script("meddler", "case \"$*\" in *m.cpp*) [ -e " + box.path("done") + " ] || { : > " +
                                     box.path("done") + "; " + before + "; g++ \"$@\"; status=$?; " + after +
                                     "; exit $status; };; esac\nexec g++ \"$@\"");
}

} // namespace

TEST_CASE("stale: a nested or system header is edited, keeping its size and time") {
    in_each_language([](Sandbox& box, const std::string& source) {
        box.write(source, returning("OWN * 10 + SYSTEM", "#include \"outer.h\"\n#include <system.h>"));
        box.write("outer.h", "#include \"deep/inner.h\"\n");
        box.write("deep/inner.h", "#define OWN 1\n");
        box.write("sys/system.h", "#define SYSTEM 1\n");
        Spec spec = box.spec({source});
        spec.flags["gnu"] = {"-isystem", box.path("sys")};
        settle(box, spec, 11);
        rewrite_keeping_time(box, "deep/inner.h", "#define OWN 2\n");
        settle(box, spec, 21);
        rewrite_keeping_time(box, "sys/system.h", "#define SYSTEM 3\n");
        CHECK(box.value(spec) == 23);
        CHECK_HAS(join(box.last.reasons, ";"), "system.h changed");
    });
}

TEST_CASE("stale: a new header shadows the old one, or a query for one turns true") {
    in_each_language([](Sandbox& box, const std::string& source) {
        box.write(source,
                  returning("A * 100 + B * 10 + C", "#include <sub/a.h>\n#include \"b.h\"\n#if "
                                                    "__has_include(<c.h>)\n#define C 1\n#else\n#define C 0\n#endif"));
        box.write("late/sub/a.h", "#define A 1\n");
        box.write("late/b.h", "#define B 1\n");
        box.write("early/other", "");
        Spec spec = box.spec({source});
        spec.include_dirs = {"early", "late"};
        settle(box, spec, 110);
        box.write("early/sub/a.h", "#define A 2\n");
        settle(box, spec, 210);
        box.write("b.h", "#define B 2\n");
        CHECK(box.value(spec) == 220);
        CHECK_HAS(join(box.last.reasons, ";"), "b.h now exists");
        box.write("late/c.h", "");
        settle(box, spec, 221);
        box.shell("rm -r late/c.h b.h early/sub");
        CHECK(box.value(spec) == 110);
        CHECK(box.last.cached);
    });
}

TEST_CASE("stale: includes and queries that go through macros, links and include_next") {
    in_each_language(
        [](Sandbox& box, const std::string& source) {
            box.write("late/x.h", "#define X 1\n");
            box.write("first/next.h", "#include_next <next.h>\n");
            box.write("late/next.h", "#define N 1\n");
            box.write("early/other", "");
            box.write("wrap.h", "#define HAS(name) __has_include(name)\n#define WANTED \"wanted.h\"\n");
            box.write(source, returning("X * 10000 + N * 1000 + W * 100 + V * 10 + L",
                                        "#define NAME \"x.h\"\n#include NAME\n#include <next.h>\n#include \"wrap.h\"\n"
                                        "#if HAS(<w.h>)\n#define W 1\n#else\n#define W 0\n#endif\n"
                                        "#if __has_include(WANTED)\n#define V 1\n#else\n#define V 0\n#endif\n"
                                        "#if __has_include(\"alias.h\")\n#define L 1\n#else\n#define L 0\n#endif"));
            box.shell("mkdir far; ln -s far/target.h alias.h");
            Spec spec = box.spec({source});
            spec.include_dirs = {"first", "early", "late"};
            int expected = 11000;
            settle(box, spec, expected);
            for (const auto& [name, text, step] :
                 {std::tuple("x.h", "#define X 2\n", 10000), std::tuple("early/next.h", "#define N 2\n", 1000),
                  std::tuple("late/w.h", "", 100), std::tuple("wanted.h", "", 10), std::tuple("far/target.h", "", 1)}) {
                box.write(name, text);
                settle(box, spec, expected += step);
            }
        },
        false);
}

TEST_CASE("stale: a search folder that did not exist, or a link to one that is moved") {
    Sandbox box;
    box.write("m.cpp", returning("V", "#include <v.h>"));
    box.write("one/v.h", "#define V 1\n");
    box.write("two/v.h", "#define V 2\n");
    box.shell("ln -s one current");
    box.environment["CPATH"] = box.path("future/include") + ":" + box.path("current");
    const Spec spec = box.spec({"m.cpp"});
    settle(box, spec, 1);
    box.shell("ln -sfn two current");
    settle(box, spec, 2);
    box.write("future/include/v.h", "#define V 3\n");
    CHECK(box.value(spec) == 3);
}

TEST_CASE("stale: the environment that reaches the tools changes") {
    in_each_language([](Sandbox& box, const std::string& source) {
        box.write(source, returning("V", "#include <v.h>"));
        for (const int version : {1, 2}) {
            box.write("v" + std::to_string(version) + "/v.h", "#define V " + std::to_string(version) + "\n");
            box.environment["CPATH"] = box.path("v" + std::to_string(version));
            CHECK(box.value(box.spec({source})) == version);
        }
        CHECK_HAS(join(box.last.reasons, ";"), "variable CPATH changed");
    });
}

TEST_CASE("stale: a static library is replaced by an older file, shadowed, or found through another LIBRARY_PATH") {
    Sandbox box;
    const auto archive = [&](const std::string& folder, int number) {
        box.write("part.c", "int part(void) { return " + std::to_string(number) + "; }");
        box.shell("mkdir -p " + folder + "; gcc -fPIC -c part.c; rm -f " + folder + "/libpart.a; ar rc " + folder +
                  "/libpart.a part.o; touch -d 2001-01-01 " + folder + "/libpart.a");
    };
    box.write("m.c", returning("part()", "int part(void);"));
    box.shell("mkdir early");
    archive("late", 1);
    Spec spec = box.spec({"m.c"});
    SUBCASE("as a Library") {
        spec.libraries = {"part"};
        box.settings = {"library.part.libs=part",
                        "library.part.lib_dirs=" + box.path("early") + "," + box.path("late")};
    }
    SUBCASE("as a raw flag") {
        spec.link_flags["gnu"] = {"-lpart"};
        archive("elsewhere", 7);
        box.environment["LIBRARY_PATH"] = box.path("elsewhere");
        settle(box, spec, 7);
        box.environment["LIBRARY_PATH"] = box.path("early") + ":" + box.path("late");
    }
    settle(box, spec, 1);
    archive("late", 2);
    settle(box, spec, 2);
    archive("early", 3);
    CHECK(box.value(spec) == 3);
}

TEST_CASE("stale: a library's link is pointed elsewhere") {
    Sandbox box;
    for (const std::string number : {"1", "2"}) {
        box.write("part.c", "int part(void) { return " + number + "; }");
        box.shell("mkdir -p lib v" + number + "; gcc -shared -fPIC part.c -Wl,-soname,libpart.so.1 -o v" + number +
                  "/libpart.so.1; ln -sf ../v" + number + "/libpart.so.1 lib/libpart.so");
        box.write("m.c", returning("part()", "int part(void);"));
        box.settings = {"library.part.libs=part", "library.part.lib_dirs=" + box.path("lib")};
        Spec spec = box.spec({"m.c"});
        spec.libraries = {"part"};
        settle(box, spec, std::stoi(number));
    }
}

TEST_CASE("stale: the compiler changes in place, or behind a wrapper, or the wrapper adds a flag") {
    NEED(!clang().empty(), "clang");
    Sandbox box;
    box.write("m.cpp", returning("KIND + EXTRA", "#ifdef __clang__\n#define KIND 20\n#else\n#define KIND "
                                                 "10\n#endif\n#ifndef EXTRA\n#define EXTRA 0\n#endif"));
    const Spec spec = box.spec({"m.cpp"});
    box.shell("mkdir bin; ln -s " + which("g++") + " bin/c++");
    box.settings = {"compiler.cxx=" + box.path("bin/c++")};
    SUBCASE("behind a wrapper") {
        box.settings = {"compiler.cxx=" + box.script("wrapper", "exec " + box.path("bin/c++") + " $FLAG \"$@\"")};
    }
    SUBCASE("in place") {}
    settle(box, spec, 10);
    box.shell("ln -sf " + clang() + " bin/c++");
    settle(box, spec, 20);
    box.environment["FLAG"] = "-DEXTRA=3";
    CHECK(box.value(spec) == (stamp_of(box.path("wrapper")).exists() ? 23 : 20));
}

TEST_CASE("stale: an input changes during the compile") {
    Sandbox box;
    box.write("m.cpp", returning("V", "#include \"v.h\""));
    const std::string header = box.write("v.h", "#define V 1\n");
    int expected = 1;
    std::string before = "echo '#define V 2' > " + header;
    std::string after = "echo '#define V 1' > " + header;
    SUBCASE("and is restored") {}
    SUBCASE("after it was read") {
        after = std::exchange(before, ":");
        expected = 2;
    }
    box.settings = {"compiler.cxx=" + meddling_compiler(box, before, after)};
    CHECK(box.value(box.spec({"m.cpp"})) == expected);
    CHECK(box.value(box.spec({"m.cpp"})) == expected);
    box.write("v.h", "#define V 1\n");
    CHECK(box.value(box.spec({"m.cpp"})) == 1);
}

TEST_CASE("stale: a header's path holds characters that dependency files escape") {
    in_each_language([](Sandbox& box, const std::string& source) {
        box.write(source, returning("V", "#include \"a #$b: c$$/v é.h\""));
        box.write("a #$b: c$$/v é.h", "#define V 1\n");
        settle(box, box.spec({source}), 1);
        box.write("a #$b: c$$/v é.h", "#define V 2\n");
        CHECK(box.value(box.spec({source})) == 2);
    });
}

TEST_CASE("stale: one cache serves two processors") {
    NEED(!which("valgrind").empty(), "valgrind, which shows a program another processor");
    NEED(knob("KBUILD_TEST_SANITIZED", 0) == 0, "a build without sanitizers");
    Sandbox box;
    box.write(
        "m.cpp",
        returning(
            "1",
            "#if defined(__AVX512F__) || defined(__SHA__) || defined(__VAES__)\n#warning beyond valgrind\n#endif"));
    const Output native = box.kbuild({"build", "m.cpp"});
    NEED(contains(native.err, "beyond valgrind"), "a processor with more than valgrind offers");
    const Output other = box.run({"valgrind", "-q", "--tool=none", KBUILD_COMMAND, "build", "m.cpp", "--explain"});
    CHECK(other.status == 0);
    CHECK_HAS(other.err, "was built");
    CHECK_LACKS(other.err, "beyond valgrind");
}

TEST_CASE("stale: a module is edited and loaded again, and two modules keep their own statics") {
    in_each_language([](Sandbox& box, const std::string& source) {
        if (source == "m.c") {
            return;
        }
        const Session session = box.session();
        std::vector<Module> versions;
        for (const std::string start : {"100", "200"}) {
            box.write(source,
                      returning("++count()", "inline int& count() { static int n = " + start + "; return n; }"));
            versions.push_back(session.load(box.spec({source})));
        }
        CHECK(versions[0].unchecked<int()>("value")() == 101);
        CHECK(versions[1].unchecked<int()>("value")() == 201);
        CHECK(versions[0].unchecked<int()>("value")() == 102);
    });
}

TEST_CASE("stale: the clock, the assembler's includes and files that raw flags name are inputs") {
    Sandbox box;
    Spec spec = box.spec({"m.cpp"});
    SUBCASE("__TIME__") {
        box.write("m.cpp", returning("sizeof __TIME__"));
        CHECK(box.value(spec) == 9);
        CHECK(box.value(spec) == 9);
        CHECK_FALSE(box.last.cached);
    }
    SUBCASE("__DATE__") {
        box.write("m.cpp", returning("__DATE__[10] - '0'"));
        box.environment["SOURCE_DATE_EPOCH"] = "1000000000";
        settle(box, spec, 1);
        box.environment["SOURCE_DATE_EPOCH"] = "1100000000";
        CHECK(box.value(spec) == 4);
    }
    SUBCASE(".incbin") {
        box.write(
            "m.cpp",
            returning(
                "blob[0]",
                R"(asm(".data\nblob: .incbin \"data.bin\"\n.text"); extern "C" __attribute__((visibility("hidden"))) char blob[];)"));
        box.write("data.bin", "A");
        settle(box, spec, 'A');
        box.write("data.bin", "B");
        CHECK(box.value(spec) == 'B');
    }
    SUBCASE("a response file") {
        box.write("m.cpp", returning("V"));
        spec.flags["gnu"] = {"@more flags"};
        box.write("more flags", "-DV=1");
        settle(box, spec, 1);
        box.write("more flags", "-DV=2");
        CHECK(box.value(spec) == 2);
    }
}

TEST_CASE("hit: a touch, a branch switched back and another checkout start no process") {
    Sandbox box;
    box.write("one/a.cpp", returning("V + other()", "#include <vector>\n#include \"v.h\"\nint other();"));
    box.write("one/b.cpp", "int other() { return sizeof __FILE__; }");
    box.write("one/include/v.h", "#define V 10\n");
    const auto spec_in = [&](const std::string& folder) {
        return Spec{.sources = {Source::file(box.path(folder + "/a.cpp")), Source::file(box.path(folder + "/b.cpp"))},
                    .include_dirs = {box.path(folder + "/include")}};
    };
    const auto hits = [&](const std::string& folder, int expected) {
        CHECK(box.value(spec_in(folder)) == expected);
        CHECK(box.last.cached);
        CHECK(box.count(Event::Type::command) == 0);
    };
    CHECK(box.value(spec_in("one")) == 16);
    box.shell("touch one/a.cpp one/include/v.h; echo > one/unrelated.h");
    hits("one", 16);
    box.write("one/include/v.h", "#define V 20\n");
    CHECK(box.value(spec_in("one")) == 26);
    CHECK(box.count(Event::Type::progress, "compiling a") + box.count(Event::Type::progress, "compiling b") == 1);
    box.write("one/include/v.h", "#define V 10\n");
    hits("one", 16);
    box.shell("cp -r one 'a second copy'");
    hits("a second copy", 16);
    box.write("a second copy/include/v.h", "#define V 30\n");
    CHECK(box.value(spec_in("a second copy")) == 36);
    hits("one", 16);

    // Debug information names the folder, so the result is not the same.
    for (const char* folder : {"one", "a second copy"}) {
        Spec spec = spec_in(folder);
        spec.debug = true;
        box.value(spec);
        CHECK(box.count(Event::Type::progress, "compiling a") + box.count(Event::Type::progress, "compiling b") == 2);
    }
}

TEST_CASE("precompiled headers: made on a repeat, the same code as without, and never stale") {
    in_each_language(
        [](Sandbox& box, const std::string& source) {
            if (source == "m.c") {
                return;
            }
            const auto edit = [&](int number, const std::string& folder = "one") {
                box.write(folder + "/m.cpp",
                          returning("V * 100 + sizeof FILE_NAME * 0 + file_size() + int(std::vector<int>(" +
                                        std::to_string(number) + ").size())",
                                    "#include <vector>\n#include <cassert>\n#include \"own.h\"\n#include "
                                    "\"twice.h\"\n#define FILE_NAME __FILE__"));
                return Spec{.sources = {Source::file(box.path(folder + "/m.cpp"))}};
            };
            box.write(
                "one/own.h",
                "#pragma once\n#include \"deep.h\"\ninline int file_size() { return sizeof __FILE__ > 8 ? 50 : 0; }\n");
            box.write("one/deep.h", "#define V 1\n");
            box.write("one/twice.h", "int unguarded = 0;\n");
            CHECK(box.value(edit(1)) == 101);
            CHECK(box.value(edit(2)) == 102);
            box.session().wait_for_precompiling();
            CHECK(box.value(edit(3)) == 103);
            CHECK(box.count(Event::Type::command, "ch ") + box.count(Event::Type::command, "-include /") == 1);
            CHECK(box.count(Event::Type::command) == 2);
            const std::string with = box.last.digest;

            Sandbox plain;
            plain.settings = box.settings;
            plain.settings.emplace_back("compiler.precompile=false");
            CHECK(plain.value(edit(3)) == 103);
            CHECK(plain.last.digest == with);

            box.shell("cp -r one two");
            box.write("two/deep.h", "#define V 5\n");
            CHECK(box.value(edit(3, "two")) == 503);
            rewrite_keeping_time(box, "one/deep.h", "#define V 2\n");
            CHECK(box.value(edit(3)) == 203);
            CHECK(box.value(edit(4)) == 204);
            Spec defined = edit(5);
            defined.defines["OTHER"] = "1";
            CHECK(box.value(defined) == 205);
        },
        false);
}

} // namespace kbuild::test
