// compiler.launcher, with a real distccd.
#include "common/service.hpp"

namespace kbuild::test {
namespace {

#define NEED_DISTCC() NEED(!which("distccd").empty() && !which("distcc").empty(), "distcc")

std::string clang_for_c() { return replace_all(clang(), "++", ""); }

class DistccBox : public Sandbox {
public:
    /// The other machine runs `their_compiler` in place of any that it is asked for. It is a shell script.
    explicit DistccBox(const std::string& their_compiler) {
        const int port = free_port();
        // As root, distccd becomes another user.
        shell("mkdir theirs; chmod a+rx .. .; chmod a+rwx theirs");
        Strings allowed;
        for (const std::string& name :
             {std::string("c++"), std::string("cc"), name_of(clang()), name_of(clang_for_c())}) {
            append(allowed, name.empty() ? Strings{}
                                         : Strings{script("theirs/" + name,
                                                          "echo >>" + path("theirs/jobs") + "\n" + their_compiler)});
        }
        daemon.emplace(*this,
                       Strings{"env", "TMPDIR=" + path("theirs"),
                               "DISTCC_CMDLIST=" + write("allowed", join(allowed, "\n") + "\n"), "distccd", "--daemon",
                               "--no-detach", "--log-stderr", "--listen", "127.0.0.1", "--allow", "127.0.0.1", "--port",
                               std::to_string(port), "--jobs", "2"},
                       port);
        environment["DISTCC_HOSTS"] = "127.0.0.1:" + std::to_string(port);
        settings = {"compiler.launcher=distcc"};
    }

    [[nodiscard]] std::size_t remote_jobs() const { return try_read(path("theirs/jobs")).value_or("").size(); }

    std::optional<Service> daemon;
};

std::string same_compiler() { return "exec " + parent_of(which("c++")) + "/$(basename \"$0\") \"$@\""; }

TEST_CASE("launcher: distccd compiles for this processor, and the result is never stale") {
    NEED_DISTCC();
    DistccBox box(same_compiler());
    SUBCASE("gcc") {}
    SUBCASE("clang") {
        NEED(parent_of(clang()) == parent_of(which("c++")), "clang beside c++");
        append(box.settings, {"compiler.cxx=" + clang(), "compiler.c=" + clang_for_c()});
    }
    box.write("far/n.h", "#define N 1\n");
    box.write("m.cpp",
              returning("N + part() + int(std::string(\"ab\").size())",
                        "#include <string>\n#include \"n.h\"\n#warning careful\nextern \"C\" int part(void);"));
    box.write("part.c", "int part(void) { return 10; }\n");
    Spec spec = box.spec({"m.cpp", "part.c"});
    spec.include_dirs = {"far"};
    CHECK(box.value(spec) == 13);
    CHECK(box.count(Event::Type::note) == 0);
    CHECK_HAS(box.last.warnings, "careful");
    CHECK(box.remote_jobs() == 2);
    CHECK((box.value(spec) == 13 && box.last.cached));
    box.write("far/n.h", "#define N 2\n");
    CHECK(box.value(spec) == 14);
    box.write("n.h", "#define N 3\n");
    CHECK(box.value(spec) == 15);
    CHECK(box.remote_jobs() == 4);

    // The code is the same as that of a compile here.
    box.write("loop.cpp",
              returning("0", "void scale(float* x, int n) { for (int i = 0; i < n; ++i) x[i] = x[i] * 3 + 1; }"));
    const auto code = [&] {
        box.value(box.spec({"loop.cpp"}));
        CHECK(!box.last.cached);
        return box.shell("objdump -d " + box.last.path.string() + " | tail -n +4");
    };
    const std::string launched = code();
    box.settings.erase(box.settings.begin());
    CHECK(code() == launched);
    CHECK(box.remote_jobs() == 5);
}

TEST_CASE("launcher: an object from another compiler, or made with other options, is not kept") {
    NEED_DISTCC();
    std::string theirs = same_compiler() + " -funsigned-char -ffast-math";
    std::string note = "other options";
    SUBCASE("options") {}
    SUBCASE("compiler") {
        NEED(!clang().empty(), "clang");
        theirs = R"(for word; do case $word in *.ii) in=$word;; *.o) out=$word;; esac; done; exec )" + clang() +
                 " -fPIC -funsigned-char -c $in -o $out";
        note = "clang version";
    }
    DistccBox box(theirs);
    box.settings.emplace_back("flags.gnu=-fsigned-char");
    box.write("m.cpp", returning("char(200)"));
    CHECK(box.value(box.spec({"m.cpp"})) == -56);
    CHECK(box.remote_jobs() == 1);
    CHECK(box.count(Event::Type::note, note) == 1);
    CHECK((box.value(box.spec({"m.cpp"})) == -56 && box.last.cached));
    CHECK(box.run({"grep", "-rlE", "clang version|unsigned-char", "cache/kbuild-v1/blobs"}).status == 1);
}

TEST_CASE("launcher: errors, files that the assembler reads, C under a C++ driver, and a dead daemon") {
    NEED_DISTCC();
    DistccBox box(same_compiler());
    box.write("data", "A");
    box.write(
        "m.c",
        returning(
            "*data",
            R"(__asm__(".section .rodata\ndata: .incbin \"data\"\n.text"); extern const char data[] __attribute__((visibility("hidden")));)"));
    CHECK(box.value(box.spec({"m.c"})) == 'A');
    CHECK(box.remote_jobs() == 0);
    box.environment["CXX"] = "c++";
    box.write("m.c", returning("sizeof 'a'"));
    CHECK(box.value(box.spec({"m.c"})) == sizeof(int));
    box.write("bad.cpp", returning("nonsense"));
    CHECK_HAS(error_of([&] { box.value(box.spec({"bad.cpp"})); }), "return nonsense;");
    CHECK(box.count(Event::Type::note) == 0);

    box.daemon.reset();
    box.environment["DISTCC_FALLBACK"] = "0";
    box.write("m.cpp", returning("1"));
    CHECK(box.value(box.spec({"m.cpp"})) == 1);
    CHECK(box.count(Event::Type::note, "compiling here") == 1);
}

TEST_CASE("launcher: one that is missing, or that caches, is refused") {
    Sandbox box;
    box.write("m.c", returning("1"));
    for (const auto& [name, expected] : {std::pair("no-such-launcher", "was not found"), {"ccache", "stale object"}}) {
        box.settings = {std::string("compiler.launcher=") + name};
        CHECK_HAS(error_of([&] { box.value(box.spec({"m.c"})); }), expected);
    }
}

} // namespace
} // namespace kbuild::test
