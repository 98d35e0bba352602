// Flags keep their meaning and their order, from wherever they come, through to the linker.
#include "toolchains/flags/helpers.hpp"

namespace kbuild::test {
namespace {

void write_package(Sandbox& box, const std::string& name, const std::string& fields) {
    box.environment["PKG_CONFIG_PATH"] = box.path("pc");
    box.write("pc/" + name + ".pc", "top=" + box.path() + "\nName: a\nDescription: a\nVersion: 1\n" + fields + "\n");
}

/// Makes an archive with one member for each source.
void make_archive(const Sandbox& box, const std::string& path, const Strings& sources) {
    for (std::size_t index = 0; index < sources.size(); ++index) {
        const std::string stem = "member" + std::to_string(index);
        box.write(stem + ".c", sources[index]);
        box.shell("mkdir -p $(dirname " + path + ") && gcc -fPIC -c " + stem + ".c && ar rc " + path + " " + stem +
                  ".o");
    }
}

void make_shared(const Sandbox& box, const std::string& path, const std::string& source) {
    box.write("shared.c", source);
    box.shell("mkdir -p $(dirname " + path + ") && gcc -shared -fPIC shared.c -Wl,-soname," + name_of(path) + " -o " +
              path);
}

Spec c_module(const Sandbox& box, const std::string& source, const Strings& libraries = {}) {
    box.write("m.c", source);
    Spec spec = box.spec({"m.c"});
    spec.libraries = libraries;
    return spec;
}

/// Builds m.c with kbuild and with plain cc and pkg-config. Both must give `expected`, and need the same libraries.
void check_like_cc(const Sandbox& box, const std::string& source, const Strings& packages, int expected) {
    CAPTURE(box.shell("pkg-config --cflags --libs " + join(packages, " ")));
    const Artifact built = box.session().build(c_module(box, source, packages));
    box.shell("gcc -shared -fPIC m.c -Wl,--no-as-needed $(pkg-config --cflags --libs " + join(packages, " ") +
              ") -Wl,-rpath,$PWD/lib -o plain.so");
    CHECK(value_in(box, "./plain.so") == std::to_string(expected));
    CHECK(value_in(box, built.path.string()) == std::to_string(expected));
    CHECK(built.warnings == "");
    const auto needed = [&](const std::string& path) {
        return box.shell("readelf -d " + path + " | grep NEEDED | grep -o 'lib[a-z]*\\.so\\]' || true");
    };
    CHECK(needed(built.path.string()) == needed("plain.so"));
}

void make_registry(const Sandbox& box) {
    make_archive(
        box, "lib/libreg.a",
        {"int count;", "extern int count; __attribute__((constructor)) static void add(void) { count += 42; }"});
}

TEST_CASE("flags: a package's link flags apply to the libraries that they stand before") {
    NEED(!which("pkg-config").empty(), "pkg-config");
    Sandbox box;
    make_registry(box);
    make_archive(box, "lib/libpart.a", {"int part(void) { return 1; }"});
    make_shared(box, "lib/libpart.so", "int part(void) { return 2; }");
    make_shared(box, "lib/libunused.so", "int unused;");
    const std::string source = returning("count + part()", "extern int count; int part(void);");
    for (const auto& [libs, expected] : std::vector<std::pair<std::string, int>>{
             {"-lreg -lpart -lunused", 2},
             {"-Wl,--whole-archive -lreg -Wl,--no-whole-archive -lpart", 44},
             {"-Wl,--whole-archive,${top}/lib/libreg.a,--no-whole-archive -Wl,-Bstatic,-lpart,-Bdynamic", 43},
             {"-lreg -Wl,-Bstatic -lpart -Wl,-Bdynamic -lunused", 1},
             {"-Wl,--push-state,--whole-archive,-Bstatic -lreg -Wl,--pop-state -lpart", 44},
             {"-lreg -l:libpart.a", 1},
             {"-lreg -Wl,--as-needed -lunused -lpart -Wl,--no-as-needed", 2},
             {"-Wl,-rpath -Wl,/nowhere -Wl,-rpath,/else,-z,now -lreg -lpart", 2},
         }) {
        write_package(box, "x", "Libs: -L${top}/lib " + libs);
        check_like_cc(box, source, {"x"}, expected);
    }
}

TEST_CASE("flags: groups, repeats and -Xlinker pairs mean the same to every linker, and none prints its bookkeeping") {
    Sandbox box;
    make_registry(box);
    make_archive(box, "lib/liba.a", {"int b(void); int a(void) { return b(); }", "int c(void) { return 7; }"});
    make_archive(box, "lib/libb.a", {"int c(void); int b(void) { return c(); }"});
    const Spec spec = c_module(box, returning("a() + count", "int a(void); extern int count;"), {"x"});
    for (const std::string linker : {"bfd", "gold", "lld", "mold"}) {
        if (which("ld." + linker).empty()) {
            continue;
        }
        for (const std::string libs : {"-Wl,--start-group -la -lb -Wl,--end-group", "-la -lb -la"}) {
            CAPTURE(linker);
            CAPTURE(libs);
            box.settings = {"link_flags.gnu=-fuse-ld=" + linker,
                            "library.x.flags=-L" + box.path("lib") + " " + libs +
                                " -Xlinker --whole-archive -lreg -Xlinker --no-whole-archive -Xlinker -z -Xlinker now"};
            CHECK(box.value(spec) == 49);
            CHECK(box.last.warnings == "");
        }
    }
}

TEST_CASE("flags: what two Libraries both need is given once, and keeps its switches") {
    NEED(!which("pkg-config").empty(), "pkg-config");
    Sandbox box;
    make_registry(box);
    box.write("once.h", "static const int once = 100;\n");
    box.write("exports.map", "{ global: *; };\n");
    write_package(box, "reg",
                  "Cflags: -include ${top}/once.h\nLibs: -L${top}/lib -Wl,--whole-archive -lreg -Wl,--no-whole-archive "
                  "-Wl,--version-script=${top}/exports.map");
    for (const std::string name : {"left", "right"}) {
        make_archive(box, "lib/lib" + name + ".a", {"extern int count; int " + name + "(void) { return count; }"});
        write_package(box, name, "Requires: reg\nLibs: -L${top}/lib -l" + name);
    }
    const Spec spec = c_module(box, returning("once + left() + right()", "int left(void); int right(void);"),
                               {"left", "right", "reg"});
    CHECK(box.value(spec) == 184);
}

TEST_CASE("flags: a versioned name is found after a hundred other libraries") {
    Sandbox box;
    make_shared(box, "lib/liblast.so.3", "int last(void) { return 3; }");
    std::string flags = "-L" + box.path("lib");
    for (int number = 0; number < 100; ++number) {
        box.write("lib/libn" + std::to_string(number) + ".a", "!<arch>\n");
        flags += " -ln" + std::to_string(number);
    }
    box.settings = {"library.many.flags=" + flags + " -llast"};
    CHECK(box.value(c_module(box, returning("last()", "int last(void);"), {"many"})) == 3);
}

TEST_CASE("flags: a probe links as the module will") {
    Sandbox box;
    make_registry(box);
    box.write("libraries/reg.toml", R"(probe.source = '''
        extern int count;
        KBUILD_PROBE { if (count == 42) return 0; puts("error nothing registered"); return 1; }''')");
    const Spec spec = c_module(box, returning("count", "extern int count;"), {"reg"});
    box.settings = {"library.reg.flags=-L" + box.path("lib") + " -lreg"};
    CHECK_HAS(error_of([&] { box.value(spec); }), "nothing registered");
    box.settings = {"library.reg.flags=-L" + box.path("lib") + " -Wl,--whole-archive -lreg -Wl,--no-whole-archive"};
    CHECK(box.value(spec) == 42);
}

TEST_CASE("flags: a package's compile flags keep their operands and their order") {
    NEED(!which("pkg-config").empty(), "pkg-config");
    Sandbox box;
    box.write("one/v.h", "#define V 1\n");
    box.write("two/v.h", "#define V 2\n");
    const std::string source = "#if __has_include(<v.h>)\n#include <v.h>\n#endif\n#ifndef V\n#define V 0\n#endif\n";
    for (const auto& [flags, expected] : std::vector<std::pair<std::string, int>>{
             {"-include ${top}/one/v.h", 1},
             {"-imacros ${top}/two/v.h", 2},
             {"-idirafter ${top}/one", 1},
             {"-isystem ${top}/one -I${top}/two", 2},
             {"-DV=3 -UV", 0},
             {"-UV -DV=4", 4},
             {"-x c -DV=5", 5},
         }) {
        write_package(box, "x", "Cflags: " + flags);
        check_like_cc(box, source + returning("V"), {"x"}, expected);
    }
    NEED(!clang().empty(), "Clang");
    box.settings = {"compiler.cxx=" + clang(), "library.y.flags=-Xclang -include -Xclang " + box.path("two/v.h")};
    CHECK(box.value(c_module(box, returning("V"), {"y"})) == 2);
    CHECK(box.last.warnings == "");
}

TEST_CASE("flags: a folder that -I names comes before CPATH's, and one that -isystem names after") {
    NEED(!which("pkg-config").empty(), "pkg-config");
    Sandbox box;
    box.write("one/v.h", "#define V 1\n");
    box.write("two/v.h", "#define V 2\n");
    const std::string source = returning("V", "#include <v.h>");
    write_package(box, "both", "Cflags: -I${top}/one -isystem ${top}/one -I${top}/two");
    check_like_cc(box, source, {"both"}, 2);
    box.environment["CPPFLAGS"] = "-I" + box.path("one") + " -isystem " + box.path("one") + " -I" + box.path("two");
    CHECK(box.value(c_module(box, source)) == 2);

    box.environment["CPPFLAGS"] = "-iquote " + box.path("one");
    Spec quoting = c_module(box, returning("V", "#include \"v.h\""));
    quoting.flags["gnu"] = {"-iquote", "two"};
    CHECK(box.value(quoting) == 2);

    box.environment["CPATH"] = box.path("two");
    box.environment["CPPFLAGS"] = "-I" + box.path("one");
    CHECK(box.value(c_module(box, source)) == 1);
    box.environment["CPPFLAGS"] = "-isystem " + box.path("one");
    CHECK(box.value(c_module(box, source)) == 2);
    box.environment.erase("CPPFLAGS");
    write_package(box, "plain", "Cflags: -I${top}/one");
    check_like_cc(box, source, {"plain"}, 1);
}

TEST_CASE("flags: what GCC and the linker write beside the module is kept, and found again") {
    Sandbox box;
    box.settings = {"compiler.c=gcc"};
    NEED(leading_number(box.shell("gcc -dumpversion")) >= 11, "gcc 11");
    Spec spec = c_module(box, returning("1"));
    spec.flags["gnu"] = {"-fprofile-generate=" + box.path("profiles"), "-ftest-coverage"};
    spec.link_flags["gnu"] = {"-Wl,-Map=" + box.path("m.map")};
    const auto is_cached = [&] { return box.session().build(spec).cached; };
    CHECK(value_in(box, box.session().build(spec).path.string()) == "1");
    CHECK(is_cached());
    for (const char* name : {"m.map", "m.gcno"}) {
        box.shell(std::string("rm ") + name);
        CHECK_FALSE(is_cached());
        CHECK(stamp_of(box.path(name)).is_file());
    }
    spec.flags["gnu"] = {"-fprofile-use=" + box.path("profiles"), "-Werror=missing-profile"};
    CHECK(build_error(box, spec) == "no error");
}

TEST_CASE("flags: a module's flag wins over the profile's, even if the profile has it too") {
    Sandbox box;
    box.settings = {"flags.gnu=-fsigned-char,-funsigned-char"};
    Spec spec = c_module(box, returning("(char)-1 < 0"));
    CHECK(box.value(spec) == 0);
    spec.flags["gnu"] = {"-fsigned-char"};
    CHECK(box.value(spec) == 1);
}

TEST_CASE("flags: the environment's reach their own language, and are inputs of the cache") {
    Sandbox box;
    const std::string defaults = "#ifndef OWN\n#define OWN 0\n#endif\n";
    box.write("a.c", defaults + "int from_c(void) { return BOTH + OWN; }");
    box.write("b.cpp", returning("from_c() * 100 + BOTH + OWN", defaults + "extern \"C\" int from_c();"));
    const Spec spec = box.spec({"a.c", "b.cpp"});
    box.environment["CPPFLAGS"] = "-DBOTH='5 + 5'";
    CHECK(box.value(spec) == 1010);
    box.environment["CFLAGS"] = "-DOWN=1";
    CHECK(box.value(spec) == 1110);
    box.environment["CXXFLAGS"] = "-DOWN=2";
    CHECK(box.value(spec) == 1112);
    box.value(spec);
    CHECK(box.last.cached);
    box.environment["LDFLAGS"] = "-Wl,-soname,named";
    box.value(spec);
    CHECK_HAS(box.shell("readelf -d " + box.last.path.string()), "[named]");
    CHECK_HAS(box.kbuild({"profile", "show"}).out, "LDFLAGS = \"-Wl,-soname,named\"");

    box.environment["CFLAGS"] = "-DOWN='1";
    CHECK_HAS(error_of([&] { box.value(spec); }), "a quote in CFLAGS is not closed");
}

TEST_CASE("flags: kbuild's settings and the module's win over the environment's") {
    Sandbox box;
    box.write("theirs/v.h", "#define V 1\n");
    box.write("ours/v.h", "#define V 2\n");
    box.write("m.cpp", returning("V + N", "#include <cstdlib>\n#include <v.h>\nstatic_assert(__cplusplus == 201703);\n"
                                          "#ifdef __OPTIMIZE__\n#error optimised\n#endif"));
    Spec spec = box.spec({"m.cpp"});
    spec.optimize = Optimize::none;
    spec.defines["N"] = "20";
    spec.libraries = {"ours"};
    box.settings = {"library.ours.include_dirs=" + box.path("ours")};
    box.environment["CXXFLAGS"] = "-march=unknown -mtune=unknown -O2 -std=c++11 -fPIE -DN=10 -D_FORTIFY_SOURCE=2 "
                                  "-ffast-math -I/usr/include -I" +
                                  box.path("theirs");
    box.environment["LDFLAGS"] = "-Ofast -ffast-math -pie -Wl,--enable-new-dtags -Wl,-rpath,/x";
    CHECK(box.value(spec) == 22);
    CHECK(box.last.warnings == "");
    CHECK_LACKS(box.shell("nm " + box.last.path.string()), "set_fast_math");
    CHECK_HAS(box.shell("readelf -d " + box.last.path.string()), "(RPATH)");
}

TEST_CASE("flags: the environment's paths start at the working folder, and serve Libraries too") {
    Sandbox box;
    box.write("module/module.toml", "sources = ['m.c']\nlibraries = ['dep']\n");
    box.write("module/libraries/dep.toml", "libs = ['dep']\nprobe = { header = 'dep.h', symbol = 'dep' }\n");
    box.write("module/m.c", returning("dep() + FORCED", "#include <dep.h>\nint value(void);"));
    box.environment["CPPFLAGS"] = "-Iinclude -include forced.h -Werror=missing-prototypes";
    box.environment["LDFLAGS"] = "-L lib";
    for (const std::string number : {"1", "2"}) {
        box.write(number + "/include/dep.h", "int dep(void);\n");
        box.write(number + "/forced.h", "#define FORCED " + number + "0\n");
        make_shared(box, number + "/lib/libdep.so", "int dep(void) { return " + number + "; }");
    }
    for (const std::string number : {"1", "2"}) {
        box.shell("cd " + number + " && " + KBUILD_COMMAND + " build ../module -o ../m.so");
        CHECK(value_in(box, "./m.so") == number + number);
    }
}

TEST_CASE("flags: the suite's kernels take none from the environment") {
    Sandbox box;
    box.environment["CXXFLAGS"] = "--no-such-option";
    const Output output = box.kbuild({"build", "rng", "--dry-run"});
    CHECK_HAS(output.out, "-pthread");
    CHECK_LACKS(output.out, "no-such-option");
}

TEST_CASE("flags: a library that the linker finds outside the system's folders gets a run path") {
    Sandbox box;
    make_shared(box, "lib/libdep.so", "int dep(void) { return 4; }");
    Spec spec = c_module(box, returning("dep()", "int dep(void);"));
    spec.link_flags["gnu"] = {"-ldep", "-lm"};
    SUBCASE("through LIBRARY_PATH") { box.environment["LIBRARY_PATH"] = box.path("lib"); }
    SUBCASE("through LIBRARY_PATH, under Clang") {
        NEED(!clang().empty(), "Clang");
        box.settings = {"compiler.cxx=" + clang()};
        box.environment["LIBRARY_PATH"] = box.path("lib");
    }
    SUBCASE("through LDFLAGS") { box.environment["LDFLAGS"] = "-L" + box.path("lib"); }
    SUBCASE("through a raw flag") { spec.link_flags["gnu"].emplace_back("-Llib"); }
    SUBCASE("as a Library's second part") {
        box.environment["LIBRARY_PATH"] = box.path("lib");
        box.settings = {"library.x.libs=m,dep"};
        spec.link_flags.clear();
        spec.libraries = {"x"};
    }
    const std::string module = box.session().build(spec).path.string();
    CHECK(value_in(box, module) == "4");
    // The folders of another compiler's own runtime follow.
    const char* end = real_path(which("cc")).starts_with("/usr/") ? "]" : ":";
    CHECK_HAS(box.shell("readelf -d " + module), "rpath: [" + box.path("lib") + end);
}

TEST_CASE("flags: the folder of another C library gets no run path") {
    Sandbox box;
    make_shared(box, "sysroot/libdep.so", "int dep(void) { return 4; }");
    box.write("sysroot/libc.so.6", "");
    box.settings = {"library.x.libs=dep"};
    box.environment["LIBRARY_PATH"] = box.path("sysroot");
    Spec spec = c_module(box, returning("dep()", "int dep(void);"));
    spec.libraries = {"x"};
    const std::string module = box.session().build(spec).path.string();
    CHECK(!contains(box.shell("readelf -d " + module), box.path("sysroot")));
}

TEST_CASE("flags: a run path in LDFLAGS comes before the folder that the library was linked from") {
    Sandbox box;
    make_shared(box, "built/libdep.so", "int dep(void) { return 1; }");
    make_shared(box, "installed/libdep.so", "int dep(void) { return 2; }");
    box.environment["LDFLAGS"] = "-L" + box.path("built") + " -ldep -Wl,-rpath," + box.path("installed");
    const Spec spec = c_module(box, returning("dep()", "int dep(void);"));
    CHECK(value_in(box, box.session().build(spec).path.string()) == "2");
}

TEST_CASE("flags: fast math reaches no link, whoever asks for it") {
    Sandbox box;
    Spec spec = c_module(box, returning("7"));
    SUBCASE("the compiler's command") { box.environment["CC"] = "gcc -Ofast -ffast-math"; }
    SUBCASE("a link flag") { spec.link_flags["gnu"] = {"-Ofast"}; }
    CHECK_LACKS(box.shell("nm " + box.session().build(spec).path.string()), "set_fast_math");
}

TEST_CASE("flags: a link flag that fails says where to look") {
    const Sandbox box;
    Spec spec = c_module(box, returning("7"));
    spec.link_flags["gnu"] = {"-Wl,--no-such-option"};
    CHECK_HAS(build_error(box, spec), "help: correct or remove it");
    spec.link_flags["gnu"] = {"-lno_such_library"};
    CHECK_HAS(build_error(box, spec), "help: install that library");
}

TEST_CASE("flags: ten thousand macros arrive, and a raw flag still follows them") {
    Sandbox box;
    std::string source = "m.cpp";
    SUBCASE("GCC") {}
    SUBCASE("Clang") {
        NEED(!clang().empty(), "Clang");
        box.settings = {"compiler.cxx=" + clang()};
    }
    SUBCASE("nvcc") {
        NEED(!toolkit().empty(), "a CUDA toolkit");
        box.settings = {"target.gpus=sm_80"};
        source = "m.cu";
    }
    box.write(source, returning("D7 + D9999 + sizeof TEXT", "#ifdef D8\n#error D8\n#endif"));
    Spec spec = box.spec({source});
    for (int number = 0; number < 10000; ++number) {
        spec.defines["D" + std::to_string(number)] = std::to_string(number);
    }
    spec.defines["TEXT"] = R"("a, \"$b")";
    spec.flags["gnu"] = {"-UD8"};
    CHECK(value_in(box, box.session().build(spec).path.string()) == "10013");
}

} // namespace
} // namespace kbuild::test
