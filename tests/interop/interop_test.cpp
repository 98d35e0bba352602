// What kbuild writes for other tools is tried with those tools.
#include "common/user.hpp"
#include "toolchains/toolchains.hpp"

namespace kbuild::test {
namespace {

TEST_CASE("interop: clangd reads a module and its check through compile_commands.json") {
    const UserBox box;
    box.write("my module/module.toml",
              "sources = ['a.cpp', 'b.c']\ninclude_dirs = ['inc']\nstandard = 'c++20'\ncheck = 'check.cpp'\n"
              "defines = { TEXT = '\"a, b\"' }\n");
    box.write("my module/inc/own.h", "#define OWN 1\n");
    box.write("my module/a.cpp",
              "#include <kbuild/export.hpp>\n#include <own.h>\nconsteval int f() { return OWN + sizeof TEXT; }\n");
    box.write("my module/b.c", "int class = sizeof TEXT;\n");
    box.write("my module/check.cpp", "#include <kbuild/harness.hpp>\n#include <own.h>\n");
    const Output output = box.kbuild({"build", "my module", "--compile-commands", "-v"});
    CHECK(output.out == box.path("compile_commands.json") + "\n");
    CHECK_LACKS(output.err, "compiling");
    CHECK(box.query(box.read("compile_commands.json"), "*(e['file'].split('/')[-1] for e in d)") ==
          "a.cpp b.c check.cpp");
    CHECK(box.kbuild({"build", "my module", "--compile-commands", "-o", "my module/check.cpp"}).status == 2);

    NEED(!which("clangd").empty(), "clangd");
    const auto check = [&](const std::string& file) {
        return box.run({"clangd", "--check=my module/" + file, "--check-lines=1"});
    };
    for (const char* file : {"a.cpp", "b.c", "check.cpp"}) {
        CHECK_HAS(check(file).err, "All checks completed, 0 errors");
    }
    remove_file(box.path("compile_commands.json"));
    CHECK(!check("a.cpp").succeeded());
}

TEST_CASE("interop: compile_commands.json needs no GPU for a CUDA source") {
    NEED(!toolkit().empty(), "a CUDA toolkit");
    const UserBox box;
    box.write("k.cu", "");
    box.shell("kbuild build k.cu --kind device -DN=4 --compile-commands -o out/db.json");
    CHECK_HAS(box.query(box.read("out/db.json"), "*d[0]['arguments']"), "-xcuda --cuda-path=" + toolkit());
    CHECK_HAS(box.read("out/db.json"), "-DN=4");
}

TEST_CASE("interop: an editor reads OpenCL C without the host's flags, and is given no language that it lacks") {
    const std::shared_ptr<const Compiler> compiler = make_nvcc();
    const Settings settings{.usage = {.defines = {{"N", "4"}}, .flags = {{"gnu", {"-Wall"}}}}};
    Tool tool{.compiler = compiler.get(), .language = Language::opencl};
    CHECK(to_shell(editor_arguments(tool, settings, "k.cl").value()) == "clang -xcl -DN=4 -c k.cl");
    tool.language = static_cast<Language>(100);
    CHECK(!editor_arguments(tool, settings, "k.toy"));
}

/// A project that builds and prints 12 only if it got the profile's compiler, flags and Library.
void write_project(const UserBox& box) {
    box.script("tool box/my-c++", "exec c++ -DFROM_COMPILER=1 \"$@\"");
    box.write("gift/include/gift.h", "extern \"C\" int gift();\n");
    box.write("gift.c", "int gift(void) { return 5; }\n");
    box.shell("mkdir gift/lib && cc -shared -fPIC gift.c -o gift/lib/libgift.so");
    box.write("p.toml",
              "compiler.cxx = 'tool box/my-c++'\nflags.gnu = ['-DFROM_FLAGS=\"it a,b\"']\nflags.msvc = ['/Oi']\n"
              "library.gift = { root = 'gift', libs = ['gift'] }\n");
    box.write("main.cpp", "#include <gift.h>\n#include <stdio.h>\n"
                          "int main() { printf(\"%d\", FROM_COMPILER + int(sizeof FROM_FLAGS) - 1 + gift()); }\n");
}

TEST_CASE("interop: CMake builds with an exported profile") {
    NEED(!which("cmake").empty(), "CMake");
    const UserBox box;
    write_project(box);
    box.write("CMakeLists.txt",
              "cmake_minimum_required(VERSION 3.16)\nproject(p CXX)\nfind_library(found gift REQUIRED)\n"
              "add_executable(app main.cpp)\ntarget_compile_options(app PRIVATE ${KBUILD_GIFT_CFLAGS})\n"
              "target_link_libraries(app ${KBUILD_GIFT_LIBS})\n");
    box.shell("kbuild profile export --profile p.toml --to cmake -o t.cmake\n"
              "cmake -G Ninja -B b -DCMAKE_TOOLCHAIN_FILE=$PWD/t.cmake && cmake --build b");
    CHECK(box.shell("b/app") == "12");
}

TEST_CASE("interop: Meson builds with an exported profile") {
    NEED(!which("meson").empty(), "Meson");
    const UserBox box;
    write_project(box);
    box.write("meson.build", "project('p', 'cpp')\nexecutable('app', 'main.cpp', cpp_args: "
                             "meson.get_external_property('kbuild_gift_cflags'),\n"
                             "  link_args: meson.get_external_property('kbuild_gift_libs'))\n");
    box.shell(
        "kbuild profile export --profile p.toml --to meson -o m.ini; meson setup b --native-file m.ini; ninja -C b");
    CHECK(box.shell("b/app") == "12");
}

/// A project whose flags hold what shells and build systems read. It prints them back.
void write_special_project(const UserBox& box) {
    box.write("reg.c", "int registered; __attribute__((constructor)) static void run(void) { registered = 42; }\n");
    box.shell("mkdir 'my lib' && cc -fPIC -c reg.c && ar rc 'my lib/libreg.a' reg.o");
    box.write("p.toml", R"(
        flags.gnu = ['-DOWN="$$HOME;#<FLAGS> [a] $$<1:b> \\"', "-DLETTER='x'"]
        link_flags.gnu = ['-Wl,-rpath,$$ORIGIN/own']
        [library.reg]
        lib_dirs = ['my lib']
        defines.GIVEN = '"$PATH;it is #1"'
        link_flags.gnu = ['-Wl,--whole-archive', '-lreg', '-Wl,--no-whole-archive', '-Xlinker', '-z', '-Xlinker', 'now',
                          '-Wl,-rpath,$$ORIGIN/given']
    )");
    box.write("main.c", "#include <stdio.h>\nextern int registered __attribute__((weak));\n"
                        "int main(void) { printf(\"%s|%c|%s|%d|%d\", OWN, LETTER, GIVEN, registered, USUAL); }\n");
}

void check_special_project(const UserBox& box, const std::string& program) {
    CHECK(box.shell(program) == "$HOME;#<FLAGS> [a] $<1:b> \\|x|$PATH;it is #1|42|3");
    const std::string dynamic = box.shell("readelf -d " + program);
    for (const char* part : {"$ORIGIN/own", "$ORIGIN/given", "NOW"}) {
        CHECK_HAS(dynamic, part);
    }
}

TEST_CASE("interop: special characters survive CMake, under each generator") {
    NEED(!which("cmake").empty() && !which("make").empty(), "CMake and make");
    const UserBox box;
    write_special_project(box);
    box.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nadd_executable(app main.c)\n"
                                "target_compile_options(app PRIVATE ${KBUILD_REG_CFLAGS})\n"
                                "target_link_libraries(app ${KBUILD_REG_LIBS})\n");
    box.shell("CPPFLAGS=-DUSUAL=3 kbuild profile export --profile p.toml --to cmake -o t.cmake");
    for (const std::string generator : {"Ninja", "'Unix Makefiles'"}) {
        box.shell("rm -rf 'b c' && cmake -G " + generator +
                  " -B 'b c' -DCMAKE_TOOLCHAIN_FILE=$PWD/t.cmake && cmake --build 'b c'");
        check_special_project(box, "'b c/app'");
    }
}

TEST_CASE("interop: special characters survive Meson, or the export says that they cannot") {
    NEED(!which("meson").empty(), "Meson");
    const UserBox box;
    write_special_project(box);
    box.write("meson.build", "project('p', 'c')\nexecutable('app', 'main.c', dependencies: declare_dependency(\n"
                             "  compile_args: meson.get_external_property('kbuild_reg_cflags')),\n"
                             "  link_args: meson.get_external_property('kbuild_reg_libs'))\n");
    box.shell("CPPFLAGS=-DUSUAL=3 kbuild profile export --profile p.toml --to meson -o m.ini && "
              "meson setup b --native-file m.ini && ninja -C b");
    check_special_project(box, "b/app");
    const Output refused = box.kbuild({"profile", "export", "--to", "meson", "--set", R"(flags.gnu=["-DA=a\nb"])"});
    CHECK(refused.status == 2);
    CHECK_HAS(refused.err, "line break");
}

TEST_CASE("interop: special characters survive kbuild flags, for cc and for nvcc") {
    const UserBox box;
    write_special_project(box);
    box.write("main.c", "#include <stdio.h>\nextern int registered __attribute__((weak));\n"
                        "int main(void) { printf(\"%s|%d\", GIVEN, registered); }\n");
    const auto check = [&](const std::string& compiler, const std::string& dialect) {
        box.shell("eval \"" + compiler + " main.c $(kbuild flags reg --profile p.toml --dialect " + dialect +
                  ") -o app\"");
        CHECK(box.shell("./app") == "$PATH;it is #1|42");
        CHECK_HAS(box.shell("readelf -d app"), "$ORIGIN/given");
    };
    check("cc", "gnu");
    NEED(!toolkit().empty(), "a CUDA toolkit");
    check(toolkit() + "/bin/nvcc", "nvcc");
}

TEST_CASE("interop: an export holds the targets only where they are set") {
    const UserBox box;
    CHECK(box.kbuild({"profile", "export"}).status == 2);
    const std::string command = "kbuild profile export --to cmake ";
    CHECK_LACKS(box.shell(command), "=native");
    CHECK_HAS(box.shell(command + "--set target.cpu=native"), "=native");
    NEED(!toolkit().empty(), "a CUDA toolkit");
    CHECK_LACKS(box.shell(command), "ARCHITECTURES");
    const std::string text = box.shell(command + "--set target.gpus=sm_80,9.0+PTX");
    CHECK_HAS(text, "set(CMAKE_CUDA_ARCHITECTURES \"80-real\" \"90\")");
    CHECK_HAS(text, "set(CMAKE_CUDA_COMPILER \"" + toolkit() + "/bin/nvcc\")");
}

/// The import tests share what detection has cached.
UserBox& importer() {
    static UserBox box;
    box.shell("rm -rf new.toml site.cfg home/.theanorc home/.pytensorrc");
    return box;
}

/// The machine's BLAS under another name, in a folder that nothing would find.
bool hide_blas(const UserBox& box) {
    const Strings words = split_words(box.kbuild({"flags", "blas", "--libs"}).out).value_or(Strings{});
    const auto library = std::ranges::find_if(words, [](const std::string& word) { return is_absolute(word); });
    if (library != words.end()) {
        make_folders(box.path("opt/lib"));
        make_link(box.path("opt/lib/libhidden.so"), *library);
    }
    return library != words.end();
}

TEST_CASE("interop: a .theanorc in the home folder is imported, and the profile builds") {
    const UserBox& box = importer();
    NEED(hide_blas(box), "a BLAS");
    box.write("home/.theanorc", "\xEF\xBB\xBF[global]\r\nfloatX = float32\r\ncxx: g++\r\n\r\n; A "
                                "comment.\r\n[gcc]\r\ncxxflags = -DFIRST=1\r\n    -DSECOND=2\r\n"
                                "[blas]\r\nldflags = -L" +
                                    box.path("opt/lib") + " -lhidden\r\n[cuda]\r\nroot = /nowhere/cuda-7.5\r\n");
    const Output output = box.kbuild({"profile", "init", "-o", "new.toml"});
    CHECK(output.succeeded());
    CHECK_HAS(output.err, "compiler.cuda_root of " + box.path("home/.theanorc") + " is left out");
    CHECK_HAS(box.read("new.toml"), "\n# cuda_root = \"/nowhere/cuda-7.5\"\n");
    CHECK_HAS(box.read("new.toml"), "\ncxx = \"g++\"\n");
    box.write("m.cpp", "static_assert(FIRST + SECOND == 3);\n");
    CHECK_HAS(box.shell("kbuild build m.cpp -l blas --profile new.toml -v 2>&1"), "opt/lib/libhidden.so");
    CHECK_LACKS(box.shell("kbuild profile init --no-import -o -"), "hidden");
}

TEST_CASE("interop: a .pytensorrc is imported, but not what fails here") {
    const UserBox& box = importer();
    box.write("home/.pytensorrc",
              "[global]\ngcc__cxxflags = -DNEW=1\ncxx = /nowhere/g++\n[blas]\nldflags = -lnothing\n");
    box.shell("kbuild profile init -o new.toml");
    const std::string shown = box.shell("kbuild profile show --profile new.toml");
    CHECK_HAS(shown, "flags.gnu = [\"-DNEW=1\"]");
    CHECK_LACKS(shown, "/nowhere");
    CHECK_LACKS(shown, "-lnothing");
    CHECK_HAS(box.read("new.toml"), "libnothing.so is missing");
}

TEST_CASE("interop: the first section of a site.cfg that works is imported") {
    const UserBox& box = importer();
    NEED(hide_blas(box), "a BLAS");
    box.write("numpy.cfg", "[DEFAULT]\nlibrary_dirs = /nowhere/lib\n[mkl]\nlibrary_dirs = /nowhere/mkl\n"
                           "[openblas]\nlibraries = hidden\nlibrary_dirs = opt/lib\n[blas]\nlibraries = blas\n");
    CHECK_HAS(box.shell("kbuild profile init --from numpy.cfg -o new.toml 2>&1"), "/nowhere/mkl does not exist");
    CHECK_HAS(box.shell("kbuild flags blas --profile new.toml"), box.path("opt/lib/libhidden.so"));
}

TEST_CASE("interop: a file that cannot be imported is named, and nothing is written") {
    const UserBox& box = importer();
    box.write("bad.cfg", "[blas]\n\nthis is prose\n");
    for (const auto& [file, text] : {std::pair("bad.cfg", "bad.cfg:3"), {"absent.cfg", "there is no file"}}) {
        const Output output = box.kbuild({"profile", "init", "--from", file, "-o", "new.toml"});
        CHECK(output.status == 2);
        CHECK_HAS(output.err, text);
    }
    CHECK(!stamp_of(box.path("new.toml")).exists());
}

} // namespace
} // namespace kbuild::test
