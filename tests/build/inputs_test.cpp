// Inputs that no dependency list shows. Each test builds, sees a hit that starts no process, and changes one input.
#include "common/sandbox.hpp"

namespace kbuild::test {
namespace {

/// Expects `before`, then a hit that starts nothing, and `after` once `change` has been made.
void follows(Sandbox& box, const Spec& spec, int before, const std::function<void()>& change, int after) {
    CHECK(box.value(spec) == before);
    CHECK(box.value(spec) == before);
    CHECK_MESSAGE(box.last.cached, join(box.last.reasons, "; "));
    CHECK(box.count(Event::Type::command) == 0);
    change();
    CHECK(box.value(spec) == after);
}

void follows_file(Sandbox& box, const Spec& spec, const std::string& name, const std::string& first,
                  const std::string& second) {
    box.write(name, first);
    follows(box, spec, 1, [&] { box.write(name, second); }, 2);
}

void follows_variable(Sandbox& box, const Spec& spec, const std::string& name, const std::string& start = "") {
    box.environment[name] = start + "1";
    follows(box, spec, 1, [&] { box.environment[name] = start + "2"; }, 2);
}

Spec returning_v(const Sandbox& box, const std::string& before = "") {
    box.write("m.c", returning("V", before));
    return box.spec({"m.c"});
}

/// Its `value` is left for the linker to define, as `one` or `two`.
Spec one_or_two(const Sandbox& box) {
    box.write("m.c", "int one(void) { return 1; }\nint two(void) { return 2; }\n");
    return box.spec({"m.c"});
}

/// A compiler that is a static program, and so cannot be observed.
std::string static_wrapper(const Sandbox& box) {
    box.write("wrapper.c",
              "#include <unistd.h>\nint main(int c, char** v) { v[0] = \"gcc\"; return execvp(v[0], v); }");
    return box.run({"gcc", "-static", "wrapper.c", "-o", "wrapper"}).succeeded() ? box.path("wrapper") : "";
}

} // namespace

TEST_CASE("observed: files that flags lead a compiler to") {
    Sandbox box;
    box.settings = {"compiler.c=gcc"};
    Spec spec = returning_v(box);
    SUBCASE("a response file in a response file, in the compiler's own words") {
        box.settings = {"compiler.c=gcc @" + box.write("outer", "@" + box.path("inner"))};
        follows_file(box, spec, "inner", "-DV=1", "-DV=2");
    }
    SUBCASE("a spec file") {
        spec.flags["gnu"] = {"-specs=my.specs"};
        follows_file(box, spec, "my.specs", "*cpp:\n+ -DV=1\n\n", "*cpp:\n+ -DV=2\n\n");
    }
    SUBCASE("a system header under -MMD") {
        spec.flags["gnu"] = {"-MMD", "-isystem", box.path("system"), "-include", "v.h"};
        follows_file(box, spec, "system/v.h", "#define V 1\n", "#define V 2\n");
    }
    SUBCASE("a query in a macro of the command, with a pasted operand") {
        spec.flags["gnu"] = {"-DTEXT(x)=#x", "-DHAS=__has_include(TEXT(opt.h))"};
        returning_v(box, "#if HAS\n#define V 2\n#else\n#define V 1\n#endif");
        follows(box, spec, 1, [&] { box.write("opt.h", ""); }, 2);
    }
    SUBCASE("the assembler's own search path") {
        spec.flags["gnu"] = {"-Wa,-Idata", "-DV=blob[0]"};
        returning_v(
            box,
            R"(__asm__(".data\nblob: .inc" "bin \"v\"\n.text"); extern char blob[] __attribute__((visibility("hidden")));)");
        follows_file(box, spec, "data/v", "\1", "\2");
    }
    SUBCASE("a precompiled header of the user's") {
        returning_v(box, "#include \"v.h\"");
        box.write("v.h", "#define V 1\n");
        box.write("other.h", "#define V 2\n");
        const std::string flags = "-std=gnu11 -O3 -fPIC -fno-semantic-interposition -march=native";
        follows(box, spec, 1, [&] { box.shell("gcc " + flags + " -x c-header other.h -o v.h.gch"); }, 2);
    }
}

TEST_CASE("observed: files that flags lead a linker to") {
    Sandbox box;
    box.settings = {"compiler.c=gcc"};
    Spec spec = one_or_two(box);
    SUBCASE("a script that a script includes") {
        box.write("outer.ld", "INCLUDE inner.ld SECTIONS { .extra : { *(.extra) } } INSERT AFTER .text;");
        spec.link_flags["gnu"] = {"-Wl,-Touter.ld"};
        follows_file(box, spec, "inner.ld", "value = one;", "value = two;");
    }
    SUBCASE("a linker that appears under -B, and may then be run") {
        spec.link_flags["gnu"] = {"-B", box.path("bin"), "-Wl,--defsym,value=one"};
        box.write("bin/ld", "#!/bin/sh\nexec ld.bfd \"$@\" --defsym value=two\n");
        follows(box, spec, 1, [&] { box.shell("chmod +x bin/ld"); }, 2);
    }
}

TEST_CASE("observed: a thin archive's member, and an archive that shadows another, under each linker") {
    for (const std::string linker : {"bfd", "gold", "lld", "mold"}) {
        NEED(!which("ld." + linker).empty(), "ld." + linker);
        INFO(linker);
        Sandbox box;
        box.settings = {"compiler.c=gcc"};
        const auto compile = [&](int number) {
            box.shell("echo 'int part(void) { return " + std::to_string(number) +
                      "; }' | gcc -fPIC -xc -c - -o part.o");
        };
        box.write("m.c", returning("part()", "int part(void);"));
        Spec spec = box.spec({"m.c"});
        spec.link_flags["gnu"] = {"-fuse-ld=" + linker, "-Learly", "-Llate", "-lpart"};
        compile(1);
        box.shell("mkdir early late; ar rcT late/libpart.a part.o");
        follows(box, spec, 1, [&] { compile(2); }, 2);
        compile(3);
        box.shell("ar rc three.a part.o");
        compile(2);
        follows(box, spec, 2, [&] { box.shell("mv three.a early/libpart.a"); }, 3);
    }
}

TEST_CASE("observed: the libraries that a tool loads") {
    Sandbox box;
    const auto library = [&](const std::string& folder, int number) {
        box.shell("mkdir -p " + folder + "; echo 'const char* flag = \"-DV=" + std::to_string(number) +
                  "\";' | gcc -shared -fPIC -xc - -o " + folder + "/libflag.so");
    };
    library("late", 1);
    std::string how = "extern const char* flag;\n#define FLAG flag";
    std::string linking = "-Llate -lflag";
    SUBCASE("as it starts") {}
    SUBCASE("later, by its own run path") {
        how = "#include <dlfcn.h>\n#define FLAG *(char**)dlsym(dlopen(\"libflag.so\", RTLD_NOW), \"flag\")";
        linking = "-ldl";
    }
    box.write("wrapper.c", "#include <unistd.h>\n" + how +
                               "\nint main(int c, char** v) { char* w[999] = {\"gcc\", (char*)FLAG};"
                               "for (int i = 1; i < c; ++i) w[i + 1] = v[i]; return execvp(w[0], w); }");
    box.shell("gcc wrapper.c -o wrapper " + linking + " -Wl,--enable-new-dtags,-rpath,$PWD/early:$PWD/late");
    box.settings = {"compiler.c=" + box.path("wrapper")};
    const Spec spec = returning_v(box);
    follows(box, spec, 1, [&] { library("late", 2); }, 2);
    follows(box, spec, 2, [&] { library("early", 3); }, 3);
}

TEST_CASE("observed: the variables and files that a wrapper reads") {
    Sandbox box;
    const Spec spec = returning_v(box);
    const auto wrap = [&](const std::string& body) { box.settings = {"compiler.c=" + box.script("wrapper", body)}; };
    SUBCASE("a variable that a shell script names, and no other") {
        wrap("exec gcc -DV=${LEVEL:-0} \"$@\"");
        follows_variable(box, spec, "LEVEL");
        box.environment["UNRELATED"] = "1";
        CHECK(box.value(spec) == 2);
        CHECK(box.count(Event::Type::command) == 0);
    }
    SUBCASE("a variable whose name it computes") {
        wrap("part=LEV; eval \"level=\\$${part}EL\"; exec gcc -DV=${level:-0} \"$@\"");
        follows(box, spec, 0, [&] { box.environment["LEVEL"] = "1"; }, 1);
        follows_variable(box, spec, "LEVEL");
    }
    SUBCASE("a variable that another program prints") {
        wrap("exec gcc -DV=$(env | sed -n 's/^LEV..=//p') \"$@\"");
        follows_variable(box, spec, "LEVEL");
    }
    SUBCASE("a variable that it reads only when it links") {
        one_or_two(box);
        wrap("case \" $* \" in *' -shared '*) exec gcc \"$@\" $SITE_LINK;; esac; exec gcc \"$@\"");
        box.environment["SITE_LINK"] = "-Wl,--defsym,value=one";
        follows(box, spec, 1, [&] { box.environment["SITE_LINK"] = "-Wl,--defsym,value=two"; }, 2);
    }
    SUBCASE("a file that it reads from another folder") {
        wrap("flag=$(cd " + box.path("site") + " && cat flag); exec gcc $flag \"$@\"");
        follows_file(box, spec, "site/flag", "-DV=1", "-DV=2");
    }
    SUBCASE("a link that leads nowhere") {
        box.shell("ln -s 1 level");
        wrap("exec gcc -DV=$(readlink " + box.path("level") + ") \"$@\"");
        follows(box, spec, 1, [&] { box.shell("ln -sfn 2 level"); }, 2);
    }
    SUBCASE("the times of files") {
        box.shell("mkdir -p builds/1 builds/2; touch -d 2002-01-01 builds/1 a; touch -d 2001-01-01 builds/2 b");
        wrap("top=" + box.path() +
             "; [ $top/a -nt $top/b ] || more=+1\n"
             "exec gcc -DV=$(ls -t $top/builds | head -n 1)$more \"$@\"");
        follows(box, spec, 1, [&] { box.shell("touch builds/2"); }, 2);
        follows(box, spec, 2, [&] { box.shell("touch b"); }, 3);
    }
    SUBCASE("a file that it takes for a folder") {
        wrap("[ -d " + box.path("site/flag/") + " ] || flag=$(cat " + box.path("site/flag") +
             "); exec gcc $flag \"$@\"");
        follows_file(box, spec, "site/flag", "-DV=1", "-DV=2");
    }
    SUBCASE("a variable of one rank, which it gets only without the tracer") {
        wrap("exec gcc -DV=${RANK:-1} \"$@\"");
        box.environment["RANK"] = "2";
        follows(box, spec, 1, [&] { box.settings.emplace_back("cache.observe=false"); }, 2);
    }
    SUBCASE("a link that it follows, and a folder that it lists") {
        box.shell("mkdir -p versions/1 versions/2 extras; ln -s versions/1 current");
        wrap("exec gcc -DV=$(basename $(readlink -f " + box.path("current") + "))+$(ls " + box.path("extras") +
             " | wc -l) \"$@\"");
        follows(box, spec, 1, [&] { box.shell("ln -sfn versions/2 current"); }, 2);
        follows(box, spec, 2, [&] { box.write("extras/one", ""); }, 3);
    }
}

TEST_CASE("observed: a wrapper that makes paths absolute does not pass one folder's result to a copy") {
    const Sandbox tools;
    for (const char* naming : {"$PWD/include", "$(realpath include)", "$(cd ../common && pwd)",
                               "/nowhere -DV=$(basename $(dirname $PWD))"}) {
        INFO(naming);
        Sandbox box;
        const std::string body = std::string("[ -d include ] || exec gcc \"$@\"\nexec gcc -I") + naming + " \"$@\"";
        box.settings = {"compiler.c=" + tools.script("wrapper", body)};
        for (const std::string number : {"1", "2"}) {
            box.write(number + "/module/m.c", returning("V", "#ifndef V\n#include <v.h>\n#endif"));
            box.write(number + "/module/include/v.h", "#define V " + number + "\n");
            box.write(number + "/common/v.h", "#define V " + number + "\n");
            CHECK(box.value({.folder = box.path(number + "/module"), .sources = {Source::file("m.c")}}) ==
                  std::stoi(number));
        }
    }
}

TEST_CASE("observed: Open MPI's wrapper") {
    Sandbox box;
    NEED(contains(box.shell("mpicc --showme:version 2>&1 || true"), "Open MPI"), "Open MPI");
    box.settings = {"compiler.c=mpicc"};
    const Spec spec = one_or_two(box);
    const std::string usual(
        trim(box.shell("for folder in $(mpicc --showme:libdirs); do printf -- '-L%s ' $folder; done")));
    box.environment["OMPI_LDFLAGS"] = usual + " -Wl,--defsym,value=one";
    follows(box, spec, 1, [&] { box.environment["OMPI_LDFLAGS"] = usual + " -Wl,--defsym,value=two"; }, 2);
}

TEST_CASE("observed: what pkg-config and an ask command read") {
    NEED(!which("pkg-config").empty() && !which("python3").empty(), "pkg-config and Python");
    Sandbox box;
    Spec spec = returning_v(box);
    spec.libraries = {"outer"};
    SUBCASE("a package that is required on a second line, through a variable") {
        const std::string start = "Name: x\nDescription: x\nVersion: 1\n";
        box.environment["PKG_CONFIG_PATH"] = box.path("pc");
        box.write("pc/outer.pc", "which=inner\n" + start + "Requires: plain\nRequires: ${which}\n");
        box.write("pc/plain.pc", start);
        follows_file(box, spec, "pc/inner.pc", start + "Cflags: -DV=1\n", start + "Cflags: -DV=2\n");
    }
    SUBCASE("a Python module, of which only the compiled form is opened") {
        box.environment["PYTHONPATH"] = box.path("site");
        box.write("libraries/outer.toml", R"(ask = ["python3", "-c", "import flags"])");
        follows_file(box, spec, "site/flags.py", "print('-DV=1')", "print( '-DV=2')");
    }
    SUBCASE("a variable that Python reads") {
        box.write("libraries/outer.toml", R"x(ask = ["python3", "-c", "import os; print(os.environ['LEV' + 'EL'])"])x");
        follows_variable(box, spec, "LEVEL", "-DV=");
    }
}

TEST_CASE("observed: the clock counts where it is read, and not where it is only mentioned") {
    Sandbox box;
    Spec spec = returning_v(box, "#if 0\n__TIME__\n#endif\n#define PASTE(a, b) a##b");
    const auto is_cached = [&] {
        box.value(spec);
        box.value(spec);
        return box.last.cached;
    };
    spec.flags["gnu"] = {"-DV=1"};
    CHECK(is_cached());
    spec.flags["gnu"] = {"-DV=sizeof __TIME__"};
    CHECK_FALSE(is_cached());
    returning_v(box, "#define PASTE(a, b) a##b");
    spec.flags["gnu"] = {"-DV=sizeof PASTE(__TI, ME__)"};
    CHECK_FALSE(is_cached());
    CHECK_HAS(join(box.last.reasons, ";"), "reads the clock");
    spec.flags["gnu"] = {"-DV=sizeof __DATE__"};
    CHECK(is_cached());
    box.settings = {"compiler.c=" + box.script("wrapper", "exec gcc -DSTAMP=$(date +%s) \"$@\"")};
    CHECK_FALSE(is_cached());
}

TEST_CASE("unobserved: a wrapper that hides its compiler is never cached, and the reason is given") {
    Sandbox box;
    std::string wrapper = box.script("hider", "exec env -i PATH=\"$PATH\" gcc \"$@\"");
    SUBCASE("by clearing the environment") {}
    SUBCASE("by being a static program") {
        wrapper = static_wrapper(box);
        NEED(!wrapper.empty(), "a static C library");
    }
    box.settings = {"compiler.c=" + wrapper};
    Spec spec = one_or_two(box);
    spec.link_flags["gnu"] = {"-Wl,--defsym,value=one"};
    CHECK(box.value(spec) == 1);
    CHECK(box.value(spec) == 1);
    CHECK_FALSE(box.last.cached);
    CHECK_HAS(join(box.last.reasons, ";"), "linked statically, or was run without LD_PRELOAD");
}

TEST_CASE("unobserved: dependency lists serve, unless a flag or the source may name another input") {
    Sandbox box;
    box.settings = {"cache.observe=false"};
    Spec spec = returning_v(
        box, "#define NAME <sub/v.h>\n#include NAME\n#if __has_include(\"opt.h\")\n#undef V\n#define V 4\n#endif");
    spec.include_dirs = {"early", "late"};
    spec.flags["gnu"] = {"-Wall", "-fno-math-errno", "-D", "UNUSED"};
    spec.link_flags["gnu"] = {"-Wl,-z,now", "-lm"};
    box.write("early/other", "");
    follows_file(box, spec, "late/sub/v.h", "#define V 1\n", "#define V 2\n");
    follows(box, spec, 2, [&] { box.write("early/sub/v.h", "#define V 3\n"); }, 3);
    follows(box, spec, 3, [&] { box.write("opt.h", ""); }, 4);

    std::string reason;
    box.write("more", "");
    box.write("exports", "{ global: value; local: *; };");
    SUBCASE("a response file") { spec.flags["gnu"] = {reason = "@more"}; }
    SUBCASE("another dependency list") { spec.flags["gnu"] = {reason = "-MMD"}; }
    SUBCASE("a linker's file") { spec.link_flags["gnu"] = {reason = "-Wl,--version-script=exports"}; }
    SUBCASE("a computed query") {
        returning_v(box, "#define NAME <x.h>\n#if __has_include(NAME)\n#endif\n#define V 4");
        reason = "__has_include is computed";
    }
    SUBCASE("the time") {
        spec.flags["gnu"] = {"-DUNUSED=__TIME__"};
        reason = "uses __TIME__";
    }
    CHECK(box.value(spec) == 4);
    CHECK(box.value(spec) == 4);
    CHECK_FALSE(box.last.cached);
    CHECK_HAS(join(box.last.reasons, ";"), reason);
}

TEST_CASE("observed: a tool gets no secret, no preloaded library of the host's, and no variable of one rank") {
    Sandbox box;
    box.settings = {"compiler.c=" + box.script("wrapper", "env > " + box.path("seen") + "; exec gcc \"$@\"")};
    box.environment["LD_PRELOAD"] = "libm.so.6";
    box.environment["KBUILD_CACHE_KEY"] = "hunter2-hunter2-hunter2";
    box.environment["SLURM_PROCID"] = "0";
    box.write("libraries/nosy.toml",
              "probe.source = '''\n#include <stdlib.h>\nKBUILD_PROBE { return getenv(\"KBUILD_CACHE_KEY\") != 0; }'''");
    Spec spec = returning_v(box, "#define V 1");
    spec.libraries = {"nosy"};
    CHECK(box.value(spec) == 1);
    for (const char* part : {"libm.so.6", "hunter2", "SLURM_PROCID"}) {
        CHECK_LACKS(box.read("seen"), part);
    }
    box.environment["SLURM_PROCID"] = "1";
    CHECK(box.value(spec) == 1);
    CHECK(box.count(Event::Type::command) == 0);
}

TEST_CASE("observed: a source of megabytes in one macro, also by its dependency list") {
    std::string table = "#define TABLE \\\n";
    for (int row = 0; row < 400'000; ++row) {
        table += "4/2,\\\n";
    }
    for (const char* setting : {"cache.observe=true", "cache.observe=false"}) {
        Sandbox box;
        box.settings = {setting};
        follows_file(box, returning_v(box, table + "0\n#include \"v.h\""), "v.h", "#define V 1\n", "#define V 2\n");
    }
}

TEST_CASE("observed: GCC takes two copies of a header for one only while their times agree") {
    Sandbox box;
    box.settings = {"compiler.c=gcc"};
    for (const char* name : {"a/v.h", "b/v.h"}) {
        box.write(name, "#pragma once\n+ 1\n");
    }
    box.shell("touch -d 2001-01-01 a/v.h b/v.h");
    const Spec spec = returning_v(box, "enum { V =\n#include \"a/v.h\"\n#include \"b/v.h\"\n};");
    follows(box, spec, 1, [&] { box.shell("touch b/v.h"); }, 2);
}

TEST_CASE("observed: hundreds of include folders, of which one comes to hold a header") {
    Sandbox box;
    std::string includes;
    Spec spec = box.spec({"m.c"});
    for (int index = 0; index < 200; ++index) {
        const std::string number = std::to_string(index);
        box.write("p" + number + "/h" + number + ".h", "#undef V\n#define V 1\n");
        includes += "#include <h" + number + ".h>\n";
        spec.include_dirs.emplace_back("p" + number);
    }
    returning_v(box, includes);
    box.shell("ln -s ../far.h p3/h199.h");
    follows(box, spec, 1, [&] { box.write("p7/h199.h", "#undef V\n#define V 2\n"); }, 2);
    follows(box, spec, 2, [&] { box.write("far.h", "#undef V\n#define V 3\n"); }, 3);
}

} // namespace kbuild::test
