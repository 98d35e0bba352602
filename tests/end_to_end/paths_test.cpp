// Users' text stays text, under every compiler.
#include "common/sandbox.hpp"

namespace kbuild::test {

TEST_CASE("odd characters in every folder, and in macro values") {
    Sandbox box("it's a,b $HOME #1 [é] `touch gotcha` $(touch gotcha)");
    const std::string text = R"(a,b c \"q\" $HOME `x` 'y' \\ #;)";
    std::string source = "src $x,y/m é.cpp";
    std::string compiler = which("g++");
    SUBCASE("gcc") {}
    SUBCASE("clang") {
        NEED(!clang().empty(), "clang");
        compiler = clang();
    }
    SUBCASE("nvcc") {
        NEED(!toolkit().empty(), "the CUDA toolkit");
        source = "src $x,y/m é.cu";
    }
    box.write("part.c", "int part(void) { return 40; }");
    box.shell(
        "mkdir 'lib,$z' 'bin $w'; gcc -shared -fPIC part.c -Wl,-soname,libpart.so -o 'lib,$z/libpart.so'; ln -s " +
        compiler + " 'bin $w/" + name_of(compiler) + "'");
    box.write("inc, $v/part.h", "extern \"C\" int part();\n");
    box.write("own (1)/own.h", "#define OWN 2\n");
    box.write(source, returning("part() + OWN + __builtin_strcmp(TEXT, \"" + text + "\") + SUM(1, -1)",
                                "#include <part.h>\n#include <own.h>"));
    box.write("profile.toml",
              "[compiler]\ncxx = 'bin $w/" + name_of(compiler) +
                  "'\n[target]\ngpus = ['sm_80']\n"
                  "[library.part]\nlibs = ['part']\nlib_dirs = ['lib,$z']\ninclude_dirs = ['inc, $v']\n");
    box.environment["KBUILD_PROFILE"] = box.path("profile.toml");
    Spec spec = box.spec({source});
    spec.include_dirs = {"own (1)"};
    spec.libraries = {"part", "pthreads"};
    spec.defines = {{"TEXT", in_quotes(text)}, {"SUM(a, b)", "((a) + (b))"}};
    CHECK(box.value(spec) == 42);
    CHECK(box.last.warnings == "");
    CHECK(box.value(spec) == 42);
    CHECK(box.count(Event::Type::command) == 0);
    CHECK(box.shell("find .. -name gotcha") == "");
}

TEST_CASE("a toolkit, a cache and a source in odd folders, for device modules") {
    NEED(!toolkit().empty(), "the CUDA toolkit");
    Sandbox box("it's a,b $HOME #1 [é]");
    box.shell("cp -rs " + toolkit() + " 'cuda $x'; rm 'cuda $x/bin/nvcc'; cp " + toolkit() +
              "/bin/nvcc 'cuda $x/bin/'");
    box.environment["CUDA_HOME"] = box.path("cuda $x");
    box.write("k $y.cu", "__device__ char text[] = TEXT;\n");
    Spec spec = box.spec({"k $y.cu"});
    spec.kind = Kind::device;
    spec.defines["TEXT"] = R"("a,b \"c\" $HOME")";
    for (const std::string family : {"nvrtc", "nvcc"}) {
        box.settings = {"target.gpus=sm_80", "compiler.device=" + family};
        CHECK(contains(read_file(box.session().build(spec).path), "a,b \"c\" $HOME"));
        CHECK(box.session().build(spec).cached);
    }
}

TEST_CASE("long and hostile names, and 600 include folders") {
    Sandbox box;
    Spec spec{.name = "../../" + std::string(300, 'n'),
              .sources = {Source::text("../../" + std::string(300, 's') + ".cpp", returning("V", "#include <v.h>"))}};
    for (int index = 0; index < 600; ++index) {
        spec.include_dirs.emplace_back(box.path(std::string(200, 'd') + " " + std::to_string(index)));
        make_folders(spec.include_dirs.back());
    }
    box.write(spec.include_dirs.back() / "v.h", "#define V 7\n");
    CHECK(box.value(spec) == 7);
    CHECK(box.count(Event::Type::command, "@") == 1);
    CHECK(below(box.path("cache"), box.last.path.string())->size() < 60);
    box.write(spec.include_dirs[300] / "v.h", "#define V 8\n");
    CHECK(box.value(spec) == 8);

    box.write("-o.cpp", returning("9"));
    CHECK(box.value(box.spec({"-o.cpp"})) == 9);
    spec.headers = {Source::text("../escape.h", "")};
    CHECK_HAS(error_of([&] { box.value(spec); }), "cannot be an in-memory header");
    spec.headers.clear();
    spec.defines["X"] = "1\n#error injected";
    CHECK_HAS(error_of([&] { box.value(spec); }), "line break");
}

} // namespace kbuild::test
