// A Linux kbuild builds for Windows and for AArch64, and runs the result under wine and qemu.
// scripts/test-cross prepares the folder that KBUILD_TEST_CROSS names.
#include "end_to_end/cross/mock.hpp"

#include "platform/pe.hpp"

#include <kbuild/verify.hpp>

namespace kbuild::test {
namespace {

std::string prepared(const std::string& name) { return path_in(Variables().get("KBUILD_TEST_CROSS"), name); }

struct CrossBox : Sandbox {
    explicit CrossBox(const std::string& runner) : Sandbox(odd_name) {
        environment["KBUILD_PROFILE"] = prepared(runner + ".toml");
        for (const char* kept : {"WINEPREFIX", "WINEDEBUG", "WINEDLLOVERRIDES", "LC_ALL"}) {
            environment[kept] = Variables().get(kept);
        }
    }

    /// Builds it, and has the worker call its kbuild_probe.
    std::string probe(const Spec& module) {
        last = session().build(module);
        const Output output = run({"wine", prepared("windows/kbuild-worker.exe"), "probe", last.path.string()});
        return output.out + output.err;
    }
};

std::string printing(const std::string& before, const std::string& expression) {
    return "#include <stdio.h>\n" + before + "\nextern \"C\" int kbuild_probe() { printf(\"=%d=\", int(" + expression +
           ")); return fflush(0); }\n";
}

void check_suite(const CrossBox& box, const std::string& module, const std::string& compiler) {
    const Verdict verdict = verify(box.session(), Strings{module}, {.device = "cpu", .time_limit = 600}).at(0);
    INFO(verdict.failed_case, ": ", verdict.reason);
    CHECK(verdict.status == Status::passed);
    CHECK_HAS(verdict.compiler, compiler);
    MESSAGE(module, " passed ", verdict.cases, " cases, built by ", verdict.compiler);
}

void check_suite_under_wine(const std::string& module) {
    CrossBox box("wine");
    box.environment["CONDA_PREFIX"] = prepared("conda");
    check_suite(box, module, "clang-cl");
}

/// A right answer passes, and a wrong one and a crash fail.
void check_own_module(CrossBox& box, const std::string& crash) {
    box.write("check.cpp", "#include <kbuild/check.hpp>\nKBUILD_CHECK(t) { t.test(\"it\", [&] {\n"
                           "const auto out = t.output<int>(1); const auto f = t.function<int()>(\"value\");\n"
                           "t.run([&] { *out.data() = f(); }); t.expect(out, [](std::size_t) { return 7; }); }); }\n");
    const auto verdict_on = [&](const std::string& expression) {
        Spec spec = box.spec({box.write("m.cpp", returning(expression))});
        spec.check = Source::file("check.cpp");
        return verify(box.session(), spec).at(0);
    };
    const Verdict right = verdict_on("7");
    INFO(right.reason);
    CHECK(right.status == Status::passed);
    CHECK(verdict_on("8").failed_case == "it");
    CHECK_HAS(verdict_on("*(volatile int*)8").reason, crash);
}

} // namespace

TEST_CASE("wine: a module that says `or`, uses pthreads and calls a bare BLAS DLL runs, and follows its header") {
    CrossBox box("wine");
    box.environment["CONDA_PREFIX"] = prepared("conda");
    box.write("n.h", "#define N 100\n");
    Spec spec = box.spec({box.write("m.cpp", printing(R"(#include <time.h>
#include <cblas.h>
#include <pthread.h>
#include "n.h"
static double dot, x[] = {1, 2, 3};
static void* work(void*) { dot = cblas_ddot(3, x, 1, x, 1); return 0; }
static pthread_t thread;)",
                                                      "pthread_create(&thread, 0, work, 0) or "
                                                      "pthread_join(thread, 0) ? -1 : dot + N"))});
    spec.libraries = {"blas", "pthreads"};
    CHECK_HAS(box.probe(spec), "=114=");
    const std::size_t commands = box.count(Event::Type::command);
    CHECK(box.session().build(spec).cached);
    CHECK(box.count(Event::Type::command) == commands);
    box.write("n.h", "#define N 200\n");
    CHECK_HAS(box.probe(spec), "=214=");
    CHECK(box.count(Event::Type::command, "/lib /nologo") == 1);
}

TEST_CASE("wine: winpthreads serves as a bare DLL, and is named when it has gone") {
    CrossBox box("wine");
    // Wine's headers have a pid_t, which Microsoft's lack.
    box.shell("mkdir -p w/bin w/include; m=/usr/x86_64-w64-mingw32; cp $m/lib/libwinpthread-1.dll w/bin; "
              "cp $m/include/pthread*.h w/include; sed -i '/typedef.*pid_t/d' w/include/pthread_compat.h");
    box.settings = {"library.pthreads.provider=winpthreads", "library.pthreads.root=" + box.path("w")};
    Spec spec = box.spec({box.write("m.cpp", printing("#include <pthread.h>", "pthread_self() != 0"))});
    spec.libraries = {"pthreads"};
    CHECK_HAS(box.probe(spec), "=1=");
    box.shell("rm w/bin/*.dll");
    CHECK_HAS(box.run({"wine", prepared("windows/kbuild-worker.exe"), "probe", box.last.path.string()}).err,
              "it needs libwinpthread-1.dll");
}

TEST_CASE("wine: clang-cl exports plain C names, takes any macro and many folders, and explains its errors") {
    CrossBox box("wine");
    Spec spec = box.spec({box.write("m.cpp", printing("#include <v.h>\nint hidden() { return 0; }", "sizeof TEXT + V")),
                          box.write("c.c", "int counter = 1;\nstatic int own(void) { return 2; }\n"
                                           "int plain(void) { return own(); }\n")});
    spec.defines = {{"TEXT", R"("a b\"\\#")"}};
    for (int index = 0; index < 200; ++index) {
        spec.include_dirs.emplace_back(parent_of(box.write(std::string(40, 'x') + std::to_string(index) + "/_", "")));
    }
    write_file(spec.include_dirs.back().string() + "/v.h", "#define V 10\n");
    CHECK_HAS(box.probe(spec), "=17=");
    CHECK(pe::module_definition("", pe::exports_of(read_file(box.last.path.string()))) ==
          "EXPORTS\n\"counter\" DATA\n\"kbuild_probe\"\n\"plain\"\n");
    write_file(spec.include_dirs.front().string() + "/v.h", "#define V 20\n");
    CHECK_HAS(box.probe(spec), "=27=");

    box.write("m.cpp", returning("mistake"));
    CHECK_HAS(error_of([&] { box.probe(spec); }), "m.cpp:5:26");
    box.write("m.cpp", returning("absent()", "int absent();"));
    CHECK_HAS(error_of([&] { box.probe(spec); }), "add the Library that has it");
}

TEST_CASE("wine: a module's own check runs, built by MinGW") {
    CrossBox box("wine");
    box.settings = {"compiler.cxx=x86_64-w64-mingw32-g++-posix"};
    check_own_module(box, "access violation");
}

TEST_CASE("wine: the suite's rng") { check_suite_under_wine("rng"); }
TEST_CASE("wine: the suite's reduce") { check_suite_under_wine("reduce"); }
TEST_CASE("wine: the suite's conv") { check_suite_under_wine("conv"); }
TEST_CASE("wine: the suite needs neither pthreads nor a BLAS") { check_suite(CrossBox("wine"), "conv", "clang-cl"); }

TEST_CASE("qemu: a module's own check runs") {
    CrossBox box("qemu");
    check_own_module(box, "signal 11");
}

TEST_CASE("qemu: the suite's rng") { check_suite(CrossBox("qemu"), "rng", "gcc"); }
TEST_CASE("qemu: the suite's reduce") { check_suite(CrossBox("qemu"), "reduce", "gcc"); }
TEST_CASE("qemu: the suite's conv") { check_suite(CrossBox("qemu"), "conv", "gcc"); }

} // namespace kbuild::test
