// kbuild on Windows itself, or under wine.
#include "end_to_end/cross/mock.hpp"

#include "platform/dynamic_library.hpp"
#include "support/jobs.hpp"

namespace kbuild::test {
namespace {

/// With this machine's own C compiler, whichever that is.
struct NativeBox : Sandbox {
    NativeBox() : Sandbox(odd_name) {
        for (const char* kept : {"ProgramFiles(x86)", "ProgramData", "CC"}) {
            environment[kept] = Variables().get(kept);
        }
    }
};

/// Two Visual Studios, no developer prompt, and a CUDA toolkit that refuses the newer.
struct StudioBox : Sandbox {
    StudioBox() : Sandbox(odd_name) {
        environment["PATH"] = path("nothing");
        environment["ProgramFiles(x86)"] = path("Program Files (x86)");
        environment["ProgramData"] = path("data");
        environment["CUDA_HOME"] = parent_of(parent_of(place_mock(*this, "CUDA v13/bin/nvcc")));
        place_mock(*this, installer + "/vswhere");
        install("2022", "14.44.35207");
    }

    void install(const std::string& name, const std::string& toolset) {
        const std::string tools = "Program Files (x86)/" + name + "/VC/Tools/MSVC/" + toolset;
        place_mock(*this, tools + "/bin/Hostx64/x64/cl");
        write(tools + "/bin/Hostx64/x64/version", "19" + replace_all(toolset.substr(3), ".", ""));
        write(tools + "/include/stdio.h", "");
        write(tools + "/lib/msvcrt.lib", toolset);
        write("Program Files (x86)/" + name + "/VC/Auxiliary/Build/vcvarsall.bat",
              "@echo off\r\necho %* >>\"%~dp0calls\"\r\nset \"TOOLS=%~dp0..\\..\\Tools\\MSVC\\" + toolset +
                  "\"\r\nset \"INCLUDE=%TOOLS%\\include;%INCLUDE%\"\r\nset \"LIB=%TOOLS%\\lib;%LIB%\"\r\n");
        write("data/Microsoft/VisualStudio/Packages/_Instances/" + name + "/state.json", "");
        studios += replace_all(path("Program Files (x86)/" + name), "/", "\\") + "\n";
        write(installer + "/studios", studios);
    }
    [[nodiscard]] std::string calls() const {
        return std::string(trim(try_read(path("Program Files (x86)/2022/VC/Auxiliary/Build/calls")).value_or("")));
    }

    const std::string installer = "Program Files (x86)/Microsoft Visual Studio/Installer";
    std::string studios;
};

} // namespace

TEST_CASE("Windows: paths have drives, either slash and any case") {
    CHECK(parent_of("C:\\a") == "C:\\");
    CHECK(parent_of("C:/") == "/");
    CHECK(name_of("C:\\a/b\\c.h") == "c.h");
    CHECK(below("C:/Users/A", "c:\\users\\a\\x.h") == "x.h");
    CHECK_FALSE(below("C:/Users/A", "C:/Users/Ab/x.h"));
    const Variables variables(Environment{{"LocalAppData", "Q:\\local"}, {"APPDATA", "Q:\\roaming"}});
    CHECK(host::cache_folder(variables) == "Q:/local/kbuild");
    CHECK(host::config_folder(variables) == "Q:/roaming/kbuild");
}

TEST_CASE("Windows: a module is built, cached, loaded and rebuilt, in a folder with a space and an accent") {
    NativeBox box;
    box.write("own headers/v.h", "#define V 1\n");
    Spec spec = box.spec({box.write("m.c", returning("V", "#include <v.h>"))});
    spec.include_dirs = {box.path("own headers")};
    SUBCASE("from a file") {}
    SUBCASE("from memory") {
        spec = {.sources = {Source::text("m.c", box.read("m.c"))}, .include_dirs = spec.include_dirs};
    }
    CHECK(box.value(spec) == 1);
    CHECK_FALSE(box.last.cached);
    CHECK(box.value(spec) == 1);
    CHECK(box.count(Event::Type::command) == 0);

    const Module held = box.session().load(spec);
    box.write("own headers/v.h", "#define V 2\n");
    CHECK(box.value(spec) == 2);
    box.session().trim_cache(0);
    CHECK(held.unchecked<int()>("value")() == 1);
    CHECK(box.value(spec) == 2);
}

TEST_CASE("Windows: the command takes wide arguments, and of several that race one compiles") {
    const NativeBox box;
    box.write(odd_name + ".c", returning("1"));
    Strings answers(3);
    for_each_index(3, 3, [&](std::size_t index) {
        const Output output = box.kbuild({"build", odd_name + ".c", "--json"});
        answers[index] = output.out + output.err;
    });
    INFO(join(answers, "\n"));
    CHECK(std::ranges::count_if(answers, [](const auto& text) { return contains(text, "\"cached\": true"); }) == 2);
    CHECK_HAS(answers.front(), "\"name\": \"" + odd_name + "\"");
}

TEST_CASE("Windows: a DLL off the search path is found or named, and can be replaced while it is loaded") {
    NativeBox box;
    // The start-up code of an old MinGW imports `signal`, and a DLL that does so is never unloaded.
    const auto unloadable = [&](const std::string& name, const std::string& text) {
        const std::string entry = "int DllMainCRTStartup(void* dll, unsigned reason, void* more) { return 1; }\n";
        Spec spec = box.spec({box.write(name, "#ifdef __MINGW32__\n" + entry + "#endif\n" + text)});
        spec.link_flags["gnu"] = {"-nostartfiles"};
        return spec;
    };
    const auto build_part = [&](const std::string& number) {
        const Spec part = unloadable("part.c", "int part(void) { return " + number + "; }\n");
        box.session().build_to(part, box.path("vendor/bin/module.dll"));
    };
    build_part("7");
    box.settings = {"library.part.root=" + box.path("vendor"), "library.part.libs=module"};
    Spec spec = unloadable("m.c", returning("part()", "int part(void);"));
    spec.libraries = {"part"};
    {
        const Module held = box.session().load(spec);
        build_part("8");
        CHECK(held.unchecked<int()>("value")() == 7);
    }
    CHECK(box.value(spec) == 8);

    remove_file(box.path("vendor/bin/module.dll"));
    CHECK_HAS(DynamicLibrary(box.last.path.string()).error(), "it needs module.dll, which is not in ");
}

TEST_CASE("Visual Studio: it is found with no developer prompt, and its environment is captured once") {
    StudioBox box;
    const auto built = [&](const std::string& text) {
        box.last = box.session().build(box.spec({box.write("m.cpp", text)}));
        return read_file(box.last.path.string());
    };
    CHECK_HAS(built("one"), "14.44.35207one");
    CHECK_HAS(built("two"), "14.44.35207two");
    CHECK(box.calls() == "x64 -vcvars_ver=14.44.35207");
    const std::size_t commands = box.count(Event::Type::command);
    built("two");
    CHECK(box.count(Event::Type::command) == commands);

    box.install("18", "14.50.35717");
    CHECK_HAS(built("two"), "14.50.35717two");
}

TEST_CASE("Visual Studio: a developer prompt for the same toolset is taken as it is") {
    StudioBox box;
    box.environment.insert({{"VCToolsVersion", "14.44.35207"},
                            {"VSCMD_ARG_TGT_ARCH", "x64"},
                            {"INCLUDE", parent_of(box.write("own/stdio.h", ""))},
                            {"LIB", parent_of(box.write("own/msvcrt.lib", "own"))}});
    CHECK_HAS(read_file(box.session().build(box.spec({box.write("m.cpp", "")})).path.string()), "own");
    CHECK(box.calls().empty());
}

TEST_CASE("Visual Studio: nvcc gets the newest toolset that it accepts") {
    StudioBox box;
    box.install("18", "14.50.35717");
    box.settings = {"target.gpus=sm_90", "compiler.device=nvcc"};
    Spec spec = box.spec({box.write("k.cu", "")});
    spec.kind = Kind::device;
    const Command command = box.session().commands(spec).front();
    CHECK_HAS(to_shell(command.argv), "14.44.35207/bin/Hostx64/x64/cl.exe");
    CHECK_HAS(command.environment.at("INCLUDE"), "14.44.35207");
    CHECK(box.count(Event::Type::note, "unsupported Microsoft Visual Studio version") == 1);
}

} // namespace kbuild::test
