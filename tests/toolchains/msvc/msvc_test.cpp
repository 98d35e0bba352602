// Microsoft's cl, on a mock of it and as data. It runs on every host.
#include "end_to_end/cross/mock.hpp"

#include "platform/pe.hpp"
#include "toolchains/msvc/msvc.hpp"
#include "toolchains/toolchains.hpp"

namespace kbuild::test {
namespace {

struct ClBox : Sandbox {
    explicit ClBox(const std::string& version = "194435207") : Sandbox(odd_name) {
        write("tools/version", version);
        write("sdk/include/stdio.h", "");
        write("sdk/lib/msvcrt.lib", "dynamic ");
        write("sdk/lib/libcmt.lib", "static ");
        environment["CXX"] = place_mock(*this, "tools/cl");
        environment["INCLUDE"] = path("early") + ";" + path("sdk/include");
        environment["LIB"] = path("sdk/lib");
    }
    /// The mock's DLL holds its runtime's library and its sources.
    std::string built(const Spec& module) {
        last = session().build(module);
        return read_file(last.path.string());
    }
};

Tool cl_tool() {
    static const auto compiler = make_msvc();
    return {.compiler = compiler.get(),
            .program = "C:/VS 2022/cl.exe",
            .version = "19.44.35207",
            .os = "windows",
            .arch = "x86_64",
            .lib_dirs = {"C:/early", "C:/Ren\xC3\xA9/lib"},
            .facts = {{"$INCLUDE", "C:\\VS 2022\\include"}},
            .family = "msvc"};
}

Settings windows_settings() { return {.target = {"windows", "x86_64", "x86-64-v3", {}, {{"90"}}}}; }

} // namespace

TEST_CASE("cl: edited and shadowing headers are noticed, in any language") {
    ClBox box;
    box.write("sdk/include/v.h", "one");
    Spec spec = box.spec({box.write("m.cpp", "#include <v.h>\n")});
    SUBCASE("from a file") {}
    SUBCASE("from memory") { spec.sources = {Source::text("M.cpp", "#include <v.h>\n")}; }
    CHECK_HAS(box.built(spec), "one");
    CHECK(box.last.compiler == "msvc 19.44.35207");
    CHECK(box.last.warnings == "");
    box.built(spec);
    CHECK(box.count(Event::Type::progress, "compiling") == 1);
    box.write("sdk/include/v.h", "two");
    CHECK_HAS(box.built(spec), "two");
    box.write("early/v.h", "three");
    CHECK_HAS(box.built(spec), "three");
}

TEST_CASE("cl: a change of INCLUDE or CL is noticed") {
    ClBox box;
    box.write("sdk/include/v.h", "one");
    box.write("other/v.h", "two");
    const Spec spec = box.spec({box.write("m.cpp", "#include <v.h>\n")});
    CHECK_HAS(box.built(spec), "one");
    box.environment["INCLUDE"] = box.path("other") + ";" + box.environment["INCLUDE"];
    CHECK_HAS(box.built(spec), "two");
    box.built(spec);
    CHECK(box.count(Event::Type::progress, "compiling") == 2);
    box.environment["CL"] = "/DX=1";
    box.built(spec);
    CHECK(box.count(Event::Type::progress, "compiling") == 3);
}

TEST_CASE("cl: one setting chooses the C runtime for the compile and the link") {
    ClBox box;
    const Spec spec = box.spec({box.write("m.cpp", "x")});
    CHECK(box.built(spec) == "dynamic x /MD");
    box.settings = {"compiler.crt=static"};
    CHECK(box.built(spec) == "static x /MT");
}

TEST_CASE("cl: a translated error keeps its place, and its code page leaves JSON valid") {
    const ClBox box;
    box.write("m.cpp", "int mistake;\n");
    const Output output = box.kbuild({"build", "m.cpp", "--json"});
    CHECK(output.status == 1);
    CHECK_HAS(output.err, "error: C2065: 'mistake'");
    CHECK_HAS(output.err, "m.cpp:1:5");
    CHECK_HAS(output.out, "dichiarato");
    CHECK_LACKS(output.out, " \x8A");
}

TEST_CASE("cl: one that is too old, lacks its headers, or does not know the processor is refused with a remedy") {
    const auto error_in = [](ClBox& box) { return error_of([&] { box.built(box.spec({box.write("m.cpp", "")})); }); };
    ClBox old("191627051");
    CHECK_HAS(error_in(old), "it is version 19.16.27051, and 19.28 is needed");
    ClBox box;
    box.settings = {"target.cpu=znver4"};
    CHECK_HAS(error_in(box), "cl knows no processor \"znver4\"");
    box.environment.erase("INCLUDE");
    CHECK_HAS(error_in(box), "<stdio.h>");
}

TEST_CASE("cl: it conforms, and a long command goes to a response file without losing its folders") {
    const Tool tool = cl_tool();
    Settings settings = windows_settings();
    const Strings flags = tool.compiler->code_flags(tool, settings, Language::cxx);
    for (const char* flag : {"/permissive-", "/Zc:preprocessor", "/Zc:__cplusplus", "/utf-8", "/arch:AVX2"}) {
        CHECK(has(flags, flag));
    }
    settings.usage.defines = {{"TEXT", R"("a \" /Ib" \)"}};
    for (int index = 0; index < 600; ++index) {
        settings.usage.include_dirs.push_back("C:/a folder/" + std::to_string(index));
    }
    const Step step = tool.compiler->compile(tool, settings, {.source = "m.cpp", .work = "C:/w"});
    CHECK(step.command.argv.back() == "@C:/w/arguments");
    CHECK(tool.compiler->read(tool, step, {}).search_dirs == settings.usage.include_dirs);
}

TEST_CASE("cl: a translated link still names its libraries, and a clash of runtimes names the setting") {
    const Tool tool = cl_tool();
    const Step step = tool.compiler->link(tool, windows_settings(), {.objects = {"C:/a.obj"}, .work = "C:/w"});
    const Report report = tool.compiler->read(
        tool, step,
        {.status = 2,
         .out = "Recherche des biblioth\x8Aques\r\n    Recherche en cours C:\\Ren\x82\\lib\\MSVCRT.lib :\r\n"
                "x.lib(x.obj) : erreur LNK2038 : discordance pour 'RuntimeLibrary'\r\n"});
    CHECK(has(report.read, "C:/Ren\xC3\xA9/lib/MSVCRT.lib"));
    CHECK(has(report.missed, "C:/early/MSVCRT.lib"));
    REQUIRE(report.diagnostics.size() == 1);
    CHECK(report.diagnostics.front().error);
    CHECK_HAS(report.help, "compiler.crt");
}

TEST_CASE("nvcc hands an MSVC host its environment, its runtime and its conforming preprocessor") {
    const auto nvcc = make_nvcc();
    const Tool tool{.compiler = nvcc.get(), .program = "C:/Program Files/CUDA/bin/nvcc.exe", .host = {cl_tool()}};
    Settings settings = windows_settings();
    settings.static_crt = true;
    settings.usage.include_dirs = {"C:/a b"};
    const Step step = nvcc->compile(tool, settings, {.language = Language::cuda, .source = "k.cu", .work = "C:/w"});
    CHECK(step.links.empty());
    CHECK(has(step.command.argv, "--use-local-env"));
    CHECK(step.command.environment.at("INCLUDE") == "C:\\VS 2022\\include");
    for (const char* flag : {"/MT ", "/Zc:preprocessor", "/permissive-", "\"/IC:/a b\""}) {
        CHECK_HAS(step.files.at("C:/w/host-arguments"), flag);
    }
    const Report report = nvcc->read(tool, step, {.files = {{"C:/w/output.d", "output : k.cu \\\n C:/a\\ b/v.h\n"}}});
    CHECK(report.read == Strings{"k.cu", "C:/a b/v.h"});
    CHECK(report.search_dirs == Strings{"C:/a b"});
    const Step link = nvcc->link(tool, settings, {LinkProduct::device_object, {"C:/k.o"}, "C:/w", "C:/w"});
    CHECK_HAS(link.files.at("C:/w/host-arguments"), "/MT");
}

TEST_CASE("damaged DLLs and objects give empty answers") {
    const std::string object = pe::run_path_object({"C:/a"}, "x86_64");
    const std::string dll = "MZ" + std::string(58, '\0') + std::string("\x40\0\0\0PE\0\0\x64\x86", 10);
    CHECK(pe::arch_of(dll) == "x86_64");
    CHECK(pe::arch_of(object) == "");
    for (const std::string& whole : {object, dll}) {
        for (std::size_t size = 0; size <= whole.size(); size += 2) {
            const std::string bytes = whole.substr(0, size) + std::string(300, '\xFF');
            CHECK(pe::exports_of(bytes).size() + pe::plain_definitions_of(bytes).size() +
                      pe::needs_of(bytes).dlls.size() ==
                  0);
        }
    }
}

TEST_CASE("cross profiles: target.os passes over other compilers, and a bad runner or worker is named") {
    ClBox box;
    box.settings = {"target.os=macos"};
    box.write("m.cpp", "");
    CHECK_HAS(box.kbuild({"build", "m.cpp"}).err, "it builds for windows, and target.os is macos");
    if (host::os() == "windows") {
        return;
    }
    box.settings.clear();
    box.write("module.toml", "sources = ['m.cpp']");
    const Output unrun = box.kbuild({"verify", ".", "--json"});
    CHECK_HAS(unrun.out, "\"skipped\"");
    CHECK_HAS(unrun.out, "target.runner");
    box.settings = {"target.runner=absent-emulator"};
    CHECK_HAS(box.kbuild({"verify", "."}).err, "target.runner has no worker to run");
    box.settings.push_back("target.worker=" + box.write("worker", ""));
    CHECK_HAS(box.kbuild({"verify", "."}).err, "the runner \"absent-emulator\" was not found");
    box.write("worker", "\177ELF" + std::string(14, '\0') + "\xB7");
    CHECK_HAS(box.kbuild({"verify", "."}).err, "this worker is for aarch64 linux");
}

} // namespace kbuild::test
