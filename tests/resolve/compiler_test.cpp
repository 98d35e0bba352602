// Finding host compilers, spelling for them, and reading their errors.
#include "common/sandbox.hpp"

#include <cfenv>

namespace kbuild::test {
namespace {

const Compiler& family(const std::string& name) {
    return **std::ranges::find(bundled_compilers(), name, [](const auto& compiler) { return compiler->traits().name; });
}

} // namespace

TEST_CASE("a banner that ends before its version is not nvcc's") {
    Tool candidate{.language = Language::cuda, .host = {Tool{}}};
    CHECK(!family("nvcc").recognise(candidate, {{}, {.out = "Cuda compilation tools, release 12.4, V"}, {}}).mine);
}

TEST_CASE("a failed compile shows its first error within a screen, and its log repeats it") {
    Sandbox box;
    box.write("m.cpp", "#include <algorithm>\n#include <list>\nvoid f(std::list<int>& items) {\n    "
                       "std::sort(items.begin(), items.end());\n}\n");
    box.write("n.cpp", "int f() {\n\treturn 1 + oops;\n}\n");
    for (const std::string& compiler : split("g++ " + clang(), " ")) {
        box.settings = {"compiler.cxx=" + compiler};
        const Output deep = box.kbuild({"build", "m.cpp"});
        CHECK(deep.status == 1);
        CHECK(lines_of(deep.err).size() <= 10);
        CHECK_HAS(deep.err, "from: m.cpp:4:");
        CHECK_HAS(deep.err, "std::sort(items.begin(), items.end());");
        CHECK_HAS(box.kbuild({"build", "n.cpp"}).err, "--> n.cpp:2:13\n 2 |  return 1 + oops;\n   |             ^");

        const std::string error =
            error_of([&] { box.value({.sources = {Source::text("made.cpp", "int x = oops;")}}); });
        CHECK_HAS(error, "made.cpp:1:9");
        const std::string log = read_file(line_after(error, " log: ").value());
        CHECK_HAS(log, "int x = oops;");
        CHECK_HAS(box.run({"sh", "-c", lines_of(log).at(1)}).err, "oops");
    }
}

TEST_CASE("functions are checked against their recorded signatures, under another compiler too") {
    Sandbox box;
    box.settings = {"compiler.cxx=" + (clang().empty() ? "g++" : clang())};
    Function<double(const double*, std::int64_t)> sum;
    {
        const Module module = box.session().load({.sources = {Source::text("m.cpp", R"(
            #include <kbuild/export.hpp>
            struct Dim3 { unsigned x, y; };
            double sum(const double* x, long long n) noexcept { return n == 0 or x == nullptr ? 0 : *x + sum(x + 1, n - 1); }
            KBUILD_EXPORT(sum)
            extern "C" unsigned width(const Dim3* size) { return size->x; }
            KBUILD_EXPORT(width);
            extern "C" int plain() { return 3; })")}});
        sum = module.function<double(const double*, std::int64_t)>("sum");
        const std::string error =
            error_of([&] { static_cast<void>(module.function<double(const float*, int)>("sum")); });
        CHECK_HAS(error, "double(const double*, int64_t)");
        CHECK_HAS(error, "double(const float*, int)");
        CHECK_HAS(error_of([&] { static_cast<void>(module.function<unsigned(const Dim3*)>("width")); }), "Dim3{12}");
        CHECK_HAS(error_of([&] { static_cast<void>(module.function<int()>("plain")); }), "KBUILD_EXPORT(plain)");
        CHECK_HAS(error_of([&] { static_cast<void>(module.symbol("none")); }), "has no symbol");
        CHECK(module.unchecked<int()>("plain")() == 3);
    }
    const std::array<double, 3> values{1, 2, 4};
    CHECK(sum(values.data(), 3) == 7);
}

TEST_CASE("C and C++ link into one module, and a dry run gives commands that make it") {
    Sandbox box;
    box.write("a.c", "#include <math.h>\nint from_c(void) { int class = 3; return class + (int)cbrt(M_PI * 10); }");
    box.write("b.cpp", returning("from_c()", "extern \"C\" int from_c();"));
    const Output dry = box.kbuild({"build", "a.c", "b.cpp", "--dry-run"});
    CHECK(lines_of(dry.out).size() == 3);
    box.shell(dry.out);
    CHECK(box.shell("find cache -name module.so") != "");
    CHECK(box.value(box.spec({"a.c", "b.cpp"})) == 6);
    CHECK_FALSE(box.last.cached);
    CHECK(box.count(Event::Type::command, "nv") == 0);
}

TEST_CASE("a compiler that answers --version but cannot compile is named, and passed over") {
    Sandbox box;
    box.write("m.cpp", returning("7"));
    std::string piece = "<cstddef>";
    SUBCASE("no headers") { box.script("bin/c++", "exec " + which("g++") + " -nostdinc++ \"$@\""); }
    SUBCASE("no compiler proper") {
        box.shell("mkdir bin; cp -L " + which("g++") + " bin/c++");
        piece = "cc1plus";
    }
    box.environment["PATH"] = box.path("bin") + ":" + box.environment["PATH"];
    CHECK(box.value(box.spec({"m.cpp"})) == 7);
    box.environment["CXX"] = "c++";
    const std::string error = error_of([&] { box.value(box.spec({"m.cpp"})); });
    CHECK_HAS(error, piece);
    CHECK_HAS(error, "environment variable CXX");
    box.environment.erase("CXX");
    box.environment["PATH"] = box.path("tmp");
    CHECK_HAS(error_of([&] { box.value(box.spec({"m.cpp"})); }), "install g++ or clang");
}

TEST_CASE("ccache is bypassed, a g++ that is clang is clang, and translations do no harm") {
    Sandbox box;
    box.write("m.cpp", returning("7"));
    box.script("bin/ccache", "echo ccache ran >&2; exit 1");
    box.environment["PATH"] = box.path("bin") + ":" + box.environment["PATH"];
    std::string expected = "gcc";
    SUBCASE("named in CXX") { box.environment["CXX"] = "ccache g++"; }
    SUBCASE("standing in for c++") { box.shell("ln -s ccache bin/c++"); }
    SUBCASE("g++ is clang") {
        NEED(!clang().empty(), "clang");
        box.shell("ln -s " + clang() + " bin/g++");
        box.environment["CXX"] = "g++";
        expected = "clang";
    }
    SUBCASE("translated") {
        box.environment["LC_ALL"] = "it_IT.UTF-8";
        box.environment["CXX"] =
            box.script("bin/italiano", R"sh([ "$LC_ALL" = C ] || { echo errore >&2; exit 1; }; exec g++ "$@")sh");
    }
    CHECK(box.value(box.spec({"m.cpp"})) == 7);
    CHECK(box.last.compiler.starts_with(expected));
}

TEST_CASE("a compiler is declared as like another, and doctor and --all-compilers use it") {
    NEED(!clang().empty(), "clang");
    Sandbox box;
    box.environment["KBUILD_PROFILE"] =
        box.write("p.toml", "compiler.cxx = 'acme'\n[toolchain.acme]\nlike = 'clang'\nprogram = '" + clang() +
                                "'\nflags = ['-DACME=9']\n");
    box.write("m.cpp", returning("ACME"));
    CHECK(box.value(box.spec({"m.cpp"})) == 9);
    CHECK(box.last.compiler.starts_with("acme "));
    box.write("any.cpp", returning("1"));
    box.write("module.toml", "sources = ['any.cpp']");
    const std::string table = box.kbuild({"verify", ".", "--all-compilers"}).out;
    for (const char* name : {"acme ", "gcc ", "clang "}) {
        CHECK_HAS(table, name);
    }
}

TEST_CASE("a host with an older libstdc++ than the module's names both, and the fix works") {
    NEED(knob("KBUILD_TEST_SANITIZED", 0) == 0, "a build without sanitizers");
    Sandbox box;
    box.write("new.map", "GLIBCXX_3.4.99 { global: *; };");
    box.write("new.c", "int from_the_future(void) { return 7; }");
    box.shell("gcc -shared -fPIC new.c -Wl,--version-script=new.map -Wl,-soname,libstdc++.so.6 -o future.so");
    box.write("m.c", returning("from_the_future()", "int from_the_future(void);"));
    Spec spec = box.spec({"m.c"});
    spec.link_flags["gnu"] = {"./future.so"};
    const std::string error = error_of([&] { box.value(spec); });
    CHECK_HAS(error, "libstdc++.so.6: version `GLIBCXX_3.4.99' not found");
    CHECK_HAS(error, "-static-libstdc++");
    box.write("n.cpp", returning("int(std::to_string(1234).size())", "#include <string>"));
    spec = box.spec({"n.cpp"});
    spec.link_flags["gnu"] = {"-static-libstdc++"};
    CHECK(box.value(spec) == 4);
    CHECK_LACKS(box.shell("ldd " + box.last.path.string()), "libstdc++");
}

TEST_CASE("loading never changes the floating-point state") {
    Sandbox box;
    box.write(
        "m.c",
        returning(
            "7",
            "#include <fenv.h>\n__attribute__((constructor)) static void meddle(void) { fesetround(FE_UPWARD); }"));
    Spec spec = box.spec({"m.c"});
    spec.fast_math = true;
    spec.flags["gnu"] = {"-Ofast"};
    CHECK(box.value(spec) == 7);
    CHECK(std::fegetround() == FE_TONEAREST);
    const volatile float tiny = 1e-38F;
    CHECK(tiny / 100 > 0);
    CHECK_LACKS(box.shell("nm " + box.last.path.string()), "set_fast_math");
}

TEST_CASE("other linkers report their inputs too") {
    Sandbox box;
    box.write("m.c", returning("part()", "int part(void);"));
    for (const std::string linker : {"gold", "lld"}) {
        if (which("ld." + linker).empty()) {
            continue;
        }
        for (const int number : {1, 2}) {
            box.write("part.c", "int part(void) { return " + std::to_string(number) + "; }");
            box.shell("gcc -fPIC -c part.c; ar rc libpart.a part.o");
            Spec spec = box.spec({"m.c"});
            spec.link_flags["gnu"] = {"-fuse-ld=" + linker, "-L.", "-lpart"};
            CHECK(box.value(spec) == number);
            CHECK(box.last.warnings == "");
            box.value(spec);
            CHECK(box.last.cached);
        }
    }
}

TEST_CASE("macOS's link is spelled for Apple's linker, and its record of inputs is read") {
    const Compiler& apple = family("clang");
    const Tool tool{
        .compiler = &apple, .program = "/usr/bin/clang++", .version = "17.0.0", .os = "macos", .arch = "aarch64"};
    Settings settings{.usage = {.libs = {"/opt/a.a", "/opt/b.a", "/opt/x,y/libz.dylib"},
                                .runtime_dirs = {"/opt/x,y"},
                                .frameworks = {"Accelerate"},
                                .undefined_symbols = true},
                      .target = {"macos", "aarch64", "native"}};
    const Step step = apple.link(tool, settings, {.objects = {"m.o"}, .work = "/w"});
    const std::string command = join(step.command.argv, " ");
    CHECK(step.output == "/w/module.dylib");
    for (const char* flag : {"-dynamiclib", "-install_name,@rpath/", "-framework Accelerate",
                             "-undefined,dynamic_lookup", "-Xlinker -rpath -Xlinker /opt/x,y"}) {
        CHECK_HAS(command, flag);
    }
    CHECK_LACKS(command, "-Wl,--");
    CHECK_HAS(join(apple.code_flags(tool, settings, Language::cxx), " "), "-mcpu=native");

    using namespace std::string_literals;
    const Report report =
        apple.read(tool, step,
                   {.files = {{step.side_outputs.front(),
                               "\0ld64\0\x10/opt/a.a\0\x11/opt/libc++.dylib\0\x40/w/module.dylib\0"s}}});
    CHECK(report.read == Strings{"/opt/a.a"});
    CHECK(report.missed == Strings{"/opt/libc++.dylib"});
}

} // namespace kbuild::test
