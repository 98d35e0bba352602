#include "toolchains/msvc/msvc.hpp"

#include <doctest/doctest.h>

namespace kbuild::test {
namespace {

Step step_with(const Strings& argv) { return {.command = {.argv = argv}}; }

TEST_CASE("msvc output: include folders come from CL, the command, its response file and _CL_, in that order") {
    Step step = step_with({"cl", "/external:I", "external", R"(-IC:\b)", "@arguments"});
    step.command.environment = {{"CL", R"(/I "C:\a a")"}, {"_CL_", "/Ilast"}};
    step.files["arguments"] = msvc_response_file({R"(/Ic c\)", R"(/Id\"d)"});
    CHECK(msvc_search_dirs({.include_dirs = {"sdk"}}, step) ==
          Strings{"C:/a a", "C:/b", "c c/", "d/\"d", "last", "external", "sdk"});
}

TEST_CASE("msvc output: a translated message gets its severity from its code") {
    const Output output{.status = 2,
                        .out = "m.cpp\r\nm.cpp(3,5): Fehler C2065: \"x\": nichtdeklarierter Bezeichner\r\n"
                               "m.cpp(4): Warnung C4101: \"y\": Unreferenzierte lokale Variable\r\n"};
    const Report report = read_msvc_compile({}, step_with({"cl", "/Tpsrc/m.cpp"}), output);
    CHECK(report.text.starts_with("m.cpp(3,5): Fehler"));
    REQUIRE(report.diagnostics.size() == 2);
    CHECK(report.diagnostics[0].error);
    CHECK(report.diagnostics[0].location.str() == "m.cpp:3:5");
    CHECK(report.diagnostics[0].message == "C2065: \"x\": nichtdeklarierter Bezeichner");
    CHECK_FALSE(report.diagnostics[1].error);
}

TEST_CASE("msvc output: a list of dependencies that cannot be read names nothing") {
    const auto files_read = [](const std::string& json) {
        return read_msvc_compile({}, step_with({"cl"}), {.files = {{"output.json", json}}}).read;
    };
    CHECK(files_read(R"({"Data": {"Source": "c:\\m.cpp", "Includes": ["c:\\a.h"]}})") == Strings{"c:/a.h", "c:/m.cpp"});
    CHECK(files_read(R"({"Data": {"Source": "c:\\m.cpp")").empty());
}

TEST_CASE("msvc output: link.exe names its libraries, perhaps in another code page") {
    const Step step = step_with({"cl", "C:/w/m.obj", "/LIBPATH:C:/caf\xC3\xA9", "x.lib"});
    const Report report = read_msvc_link({.lib_dirs = {"C:/sdk"}}, step,
                                         {.out = "Searching libraries\r\n    Searching C:\\caf?\\x.lib:\r\n"});
    CHECK(report.read == Strings{"C:/caf\xC3\xA9/x.lib", "C:/w/m.obj"});
    CHECK(report.missed == Strings{"x.lib", "C:/caf\xC3\xA9/x.lib", "C:/sdk/x.lib"});
    CHECK(report.text == "");
    CHECK(read_msvc_link({}, step, {}).read.empty());
    CHECK(read_msvc_link({}, step, {.out = R"(Searching \\server\y.lib:)"}).read.front() == "//server/y.lib");
}

TEST_CASE("msvc output: lld-link names its files, and also members and imports that are no files") {
    const Output output{.err = "lld-link: Reading /./w/run-path.obj\nlld-link: Reading /sdk/x.lib\n"
                               "lld-link: Reading x.lib(x.obj)\nlld-link: Reading KERNEL32.dll\n"};
    CHECK(read_msvc_link({.facts = {{"clang", "19"}}}, step_with({"clang-cl"}), output).read ==
          Strings{"/w/run-path.obj", "/sdk/x.lib"});
}

TEST_CASE("msvc output: a failed link says what to do") {
    const Output output{.status = 2, .out = "m.obj : error LNK2019: unresolved external symbol f\r\n"};
    const Report report = read_msvc_link({}, step_with({"cl"}), output);
    CHECK(report.help.starts_with("define it"));
    REQUIRE(report.diagnostics.size() == 1);
    CHECK(report.diagnostics[0].message == "LNK2019: unresolved external symbol f");
}

} // namespace
} // namespace kbuild::test
