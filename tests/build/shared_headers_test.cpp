// Precompiled headers are made beside a build, serve other modules, and give way to modules in the cache.
#include "common/sandbox.hpp"
#include "support/text.hpp"

#include <thread>

namespace kbuild::test {
namespace {

constexpr const char* library_header = R"(#pragma once
#include <map>
#include <string>
#include <vector>
#ifndef SCALE
#define SCALE 1
#endif
#define JOIN(a, b) a##b
#if JOIN(PAS, TED)
inline int offset() { return 100; }
#else
inline int offset() { return 0; }
#endif
inline int scaled(int x) { return x * SCALE + offset(); }
)";

struct HeaderBox : Sandbox {
    HeaderBox() { write("library/library.h", library_header); }

    /// A module in its own folder, which asks for the library to be precompiled.
    Spec module(const std::string& folder, const std::string& expression,
                const std::string& start = "#include <library.h>\n") {
        write(folder + "/m.cpp", returning(expression, start));
        return {.folder = path(folder),
                .sources = {{"m.cpp"}},
                .include_dirs = {path("library")},
                .precompile = {"library.h"}};
    }

    /// Loads the module, compares it with a plain build, and lets any header be finished.
    int compared(const Spec& spec) {
        const int result = value(spec);
        Sandbox plain;
        plain.settings = settings;
        plain.settings.emplace_back("compiler.precompile=false");
        const Artifact expected = plain.session().build(spec);
        CHECK(last.digest == expected.digest);
        CHECK(last.warnings == expected.warnings);
        session().wait_for_precompiling();
        return result;
    }

    [[nodiscard]] std::string note() const { return last.steps.at(0).note; }
    [[nodiscard]] std::size_t headers() const {
        return split(shell("ls cache/*/blobs | grep ch$ || true"), "\n").size();
    }
    [[nodiscard]] Strings tickets() const { return list_folder(path("cache/kbuild-v1/tickets")); }
};

void with_each_compiler(const std::function<void(HeaderBox&)>& body) {
    NEED(!clang().empty(), "clang");
    for (const std::string& compiler : {std::string("g++"), clang()}) {
        INFO(compiler);
        HeaderBox box;
        box.settings = {"compiler.cxx=" + compiler};
        body(box);
    }
}

/// The compiler stalls when it makes a header, and leaves its process id in the file "stalled".
void use_stalling_compiler(HeaderBox& box, const std::string& more = "") {
    const std::string stall = "echo $$ >" + box.path("id") + "; mv " + box.path("id") + " " + box.path("stalled");
    const std::string script = "case \"$*\" in *c++-header*) " + stall + "; exec sleep 100;; " + more + " esac\n";
    box.settings = {"compiler.cxx=" + box.script("bin/stalling", script + "exec g++ \"$@\"")};
}

void wait_until(const std::function<bool()>& condition) {
    for (const Time end = now() + 60 * second; !condition() && now() < end;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    REQUIRE(condition());
}

bool is_stalled(const HeaderBox& box) {
    const std::string id(trim(try_read(box.path("stalled")).value_or("")));
    return !id.empty() && contains(try_read("/proc/" + id + "/cmdline").value_or(""), "sleep");
}

} // namespace

TEST_CASE("shared headers: one serves modules whose macros and folders make no difference to it") {
    with_each_compiler([](HeaderBox& box) {
        Spec first = box.module("first", "scaled(OWN_NUMBER)");
        first.defines = {{"OWN_NUMBER", "3"}};
        CHECK(box.compared(first) == 3);
        CHECK_HAS(box.note(), "one is being made");

        box.write("second/include/unused.h", "");
        Spec second = box.module("second", "scaled(OWN_NUMBER + OWN_EXTRA)", "// A comment.\n#include <library.h>\n");
        second.defines = {{"OWN_NUMBER", "4"}, {"OWN_EXTRA", "1"}};
        second.include_dirs.emplace_back("include");
        second.precompile.clear();
        CHECK(box.compared(second) == 5);
        CHECK_HAS(box.note(), "with a precompiled header");
        CHECK(box.compared(box.module("longer", "scaled(6)", "#include <library.h>\n#include <climits>\n")) == 6);
        CHECK_HAS(box.note(), "with a precompiled header of 1 include");

        second.defines["SCALE"] = "2";
        CHECK(box.compared(second) == 10);
        second.defines = {{"OWN_NUMBER", "4"}, {"OWN_EXTRA", "1"}, {"PASTED", "1"}};
        CHECK(box.compared(second) == 105);
        second.defines["OWN_EXTRA"] = "2";
        CHECK(box.compared(second) == 106);
        CHECK_LACKS(box.note(), "with a precompiled header");

        second.defines.erase("PASTED");
        box.write("second/include/vector", "#include_next <vector>\n#define SCALE 3\n");
        box.write("library/library.h", std::string("#include <vector>\n") + library_header);
        CHECK(box.compared(second) == 18);
        CHECK(box.compared(box.module("first", "scaled(7)")) == 7);
    });
}

TEST_CASE("shared headers: a prefix reaches through the module's own headers, and takes definitions") {
    with_each_compiler([](HeaderBox& box) {
        const auto own = [](int number) {
            return "#ifndef OWN_H\n#define OWN_H\n#define SCALE 5\n#include <library.h>\nconst int own = " +
                   std::to_string(number) + ";\n#endif\n";
        };
        box.write("m/own.h", own(1));
        const Spec spec = box.module("m", "scaled(own)", "#include \"own.h\"\n");
        CHECK(box.compared(spec) == 5);
        box.write("m/own.h", own(2));
        CHECK(box.compared(spec) == 10);
        CHECK_HAS(box.note(), "with a precompiled header");
        CHECK(box.headers() == 1);

        box.write("library/library.h", replace_all(library_header, "JOIN(PAS, TED)", "defined(OWN_H)"));
        for (const int number : {3, 4}) {
            box.write("m/own.h", own(number));
            CHECK(box.compared(spec) == 100 + 5 * number);
        }
    });
}

TEST_CASE("shared headers: an own header that the compiler does not take is not reached through") {
    HeaderBox box;
    box.write("m/include/own.h", "#include <library.h>\n");
    box.write("m/first/own.h", "inline int scaled(int x) { return -x; }\n");
    for (const int number : {1, 2}) {
        Spec spec = box.module("m", "scaled(" + std::to_string(number) + ")", "#include \"own.h\"\n");
        spec.include_dirs.emplace_back("include");
        spec.flags["gnu"] = {"-iquote", "first"};
        CHECK(box.compared(spec) == -number);
    }
    CHECK(box.headers() == 1);
}

TEST_CASE("shared headers: none is made for each edit of a header, or for each value of a macro") {
    HeaderBox box;
    Spec spec = box.module("m", "scaled(1)");
    box.compared(spec);
    spec.precompile.clear();
    for (const int number : {2, 3}) {
        spec.defines = {{"SCALE", std::to_string(number)}};
        CHECK(box.compared(spec) == number);
        box.write("library/library.h", library_header + ("// " + std::to_string(number)));
        CHECK(box.compared(spec) == number);
        CHECK_HAS(box.note(), "have changed");
    }
    CHECK(box.headers() == 1);
    box.module("m", "scaled(2)");
    CHECK(box.compared(spec) == 6);
    CHECK(box.headers() == 2);
}

TEST_CASE("shared headers: warnings that a header leaves turned off stay off") {
    with_each_compiler([](HeaderBox& box) {
        box.write("library/library.h", std::string(library_header) +
                                           "#pragma GCC diagnostic push\n"
                                           "#pragma GCC diagnostic ignored \"-Wfloat-equal\"\n");
        for (const char* number : {"1", "2"}) {
            Spec spec = box.module("m", std::string("scaled(1) * 0.5 == ") + number);
            spec.flags["gnu"] = {"-Wfloat-equal"};
            box.compared(spec);
            CHECK(box.last.warnings == "");
        }
        CHECK_HAS(box.note(), "with a precompiled header");
    });
}

TEST_CASE("shared headers: warnings that Clang forgets with a precompiled header are still given") {
    NEED(!clang().empty(), "clang");
    for (const char* addition :
         {"class Idle { int field; public: Idle() {} };\n", "#pragma clang deprecated(SCALE)\n"}) {
        INFO(addition);
        HeaderBox box;
        box.settings = {"compiler.cxx=" + clang()};
        box.write("library/library.h", std::string(library_header) + addition);
        for (const char* expression : {"SCALE", "SCALE + 1"}) {
            Spec spec = box.module("m", expression);
            spec.flags["gnu"] = {contains(addition, "class") ? "-Wall" : "-Wdeprecated"};
            box.compared(spec);
            CHECK_HAS(box.last.warnings, "warning");
        }
    }
}

TEST_CASE("shared headers: a trigraph may continue a comment over a definition") {
    HeaderBox box;
    for (const int number : {1, 2}) {
        Spec spec = box.module("m", "scaled(" + std::to_string(number) + ")",
                               "// x ?\?/\n#define SCALE 9\n#include <library.h>\n");
        spec.standard = "c++14";
        CHECK(box.compared(spec) == number);
    }
}

TEST_CASE("shared headers: --explain says why there is none, and where the time went") {
    HeaderBox box;
    box.write("library/library.h", std::string(library_header) + "#pragma pack(2)\n");
    box.write("m/module.toml",
              "sources = ['m.cpp']\nprecompile = ['library.h']\ninclude_dirs = ['" + box.path("library") + "']\n");
    box.module("m", "1");
    CHECK_HAS(box.kbuild({"build", "m", "--explain"}).err, "compiling m.cpp (no precompiled header yet: one is being");
    CHECK(box.kbuild({"cache", "wait"}).succeeded());
    box.module("m", "2");
    const Output output = box.kbuild({"build", "m", "--explain", "--json"});
    CHECK_HAS(output.err, "no precompiled header: #include <library.h> has a pragma that precompiling would lose");
    CHECK_HAS(output.err, "linking m");
    CHECK_HAS(output.out, "\"action\": \"compiling m.cpp\"");
}

TEST_CASE("shared headers: making one does not hold up the build, and does not outlive a cancel") {
    HeaderBox box;
    use_stalling_compiler(box);
    const Spec spec = box.module("m", "scaled(1)");
    SUBCASE("of the request, after it has ended") {
        const Session session = box.session();
        const Cancel cancel;
        CHECK(!session.build(spec, cancel).cached);
        wait_until([&] { return is_stalled(box); });
        cancel.request();
        wait_until([&] { return !is_stalled(box); });
    }
    SUBCASE("of the request, while it compiles") {
        use_stalling_compiler(box, "*m.cpp*) exec sleep 100;;");
        Options options = box.options();
        options.jobs = 2;
        const Session session(options);
        const Cancel cancel;
        std::future<Artifact> building = session.build_async(spec, cancel);
        wait_until([&] { return is_stalled(box); });
        cancel.request();
        CHECK_HAS(error_of([&] { building.get(); }), "cancelled");
        wait_until([&] { return !is_stalled(box); });
    }
    SUBCASE("it outlives the command, but not the cache") {
        box.write("m/module.toml",
                  "sources = ['m.cpp']\nprecompile = ['library.h']\ninclude_dirs = ['" + box.path("library") + "']\n");
        CHECK(box.kbuild({"build", "m"}).succeeded());
        wait_until([&] { return is_stalled(box); });
        CHECK(box.kbuild({"cache", "clear"}).succeeded());
        CHECK(!is_stalled(box));
    }
    CHECK(box.tickets().empty());
    CHECK(box.headers() == 0);
}

TEST_CASE("shared headers: they do not push modules out of the cache") {
    HeaderBox box;
    // Its header is too small to precompile, but finding that out puts the worker in the cache.
    Spec old = box.module("old", "1", "#include <climits>\n");
    old.precompile = {"climits"};
    box.value(old);
    box.session().wait_for_precompiling();
    constexpr std::uint64_t spare_bytes = 4'000'000;
    box.settings = {"cache.max_size=" + std::to_string((box.session().cache_usage().bytes + spare_bytes) / 1000) +
                    "KB"};
    for (const char* number : {"2", "3"}) {
        box.value(box.module("m", number));
        box.session().wait_for_precompiling();
    }
    CHECK_HAS(box.note(), "the cache has no room for one");
    CHECK(box.headers() == 0);
    CHECK(box.session().build(old).cached);
    box.settings.clear();
    box.value(box.module("m", "4"));
    CHECK_HAS(box.note(), "one is being made");
}

} // namespace kbuild::test
