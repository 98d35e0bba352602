// Profiles and module files, as people write and save them.
#include "common/sandbox.hpp"

#include "platform/host.hpp"

namespace kbuild::test {
namespace {

std::string value_of(const Session& session, const std::string& key) {
    for (const Setting& setting : session.settings()) {
        if (setting.key == key) {
            return setting.value + " from " + name_of(setting.origin.file);
        }
    }
    return "unset";
}

} // namespace

TEST_CASE("profiles: precedence, from a setting down to the bundled profile") {
    Sandbox box;
    CHECK(value_of(box.session(), "target.cpu") == "\"native\" from bundled profile common");
    box.environment["CXX"] = "a";
    CHECK(value_of(box.session(), "compiler.cxx") == "\"a\" from environment variable CXX");
    box.write("home/.config/kbuild/profile.toml", "compiler.cxx = 'b'");
    CHECK(value_of(box.session(), "compiler.cxx") == "\"b\" from profile.toml");
    box.write("home/.config/kbuild/" + host::name() + ".toml", "extends = 'profile.toml'\ntarget.cpu = 'x86-64'");
    CHECK(value_of(box.session(), "compiler.cxx") == "\"b\" from profile.toml");
    CHECK(value_of(box.session(), "target.cpu") == "\"x86-64\" from " + host::name() + ".toml");
    box.environment["KBUILD_PROFILE"] = box.write("other.toml", "extends = 'linux'\ncompiler.cxx = 'c'");
    CHECK(value_of(box.session(), "compiler.cxx") == "\"c\" from other.toml");
    CHECK_HAS(box.kbuild({"profile", "show", "--profile", "macos"}).out, "CXX");
    box.settings = {"compiler.cxx=d", "target.gpus=sm_80,sm_90", "jobs=3", "flags.gnu=[\"-a,b\"]"};
    CHECK(value_of(box.session(), "compiler.cxx") == "\"d\" from --set");
    CHECK(value_of(box.session(), "target.gpus") == "[\"sm_80\", \"sm_90\"] from --set");
    CHECK(value_of(box.session(), "flags.gnu") == "[\"-a,b\"] from --set");
    CHECK(box.session().jobs() == 3);
}

TEST_CASE("profiles: a byte order mark, CRLF, ~ and variables just work") {
    Sandbox box;
    box.write("home/sdk/include/v.h", "#define V 7\n");
    box.environment["KBUILD_PROFILE"] =
        box.write("p.toml", "\xEF\xBB\xBF[variables]\r\nSDK = '~/${NAME}'\r\n[library.sdk]\r\nroot = '${SDK}'\r\n");
    box.environment["NAME"] = "sdk";
    box.write("module.toml", "\xEF\xBB\xBFsources = ['m.cpp']\r\nlibraries = ['sdk']\r\n[platform.linux]\r\ndefines = "
                             "{ W = 1 }\r\n[platform.windows]\r\ndefines = { W = 2 }\r\n");
    box.write("m.cpp", "\xEF\xBB\xBF" + returning("V * 10 + W", "#include <v.h>\r"));
    CHECK(box.value(box.session().read_spec(box.path())) == 71);
}

TEST_CASE("profiles: each mistake gets its file, its line and a remedy") {
    const Sandbox box;
    box.write("m.cpp", returning("7"));
    box.write("loop.toml", "extends = 'p.toml'");
    make_folders(box.path("openblas"));
    const std::vector<std::pair<std::string, std::string>> mistakes{
        {"[compiler]\ncxxx = 'g++'", "did you mean \"cxx\"?"},
        {"[target]\ngpu = ['sm_90']", "did you mean \"gpus\"?"},
        {"\n[$HOME]", "invalid TOML"},
        {"\n[\xC3\xA9lan]", "invalid TOML"},
        {"\n[compilers]", "did you mean \"compiler\"?"},
        {"[target]\ngpus = 'sm_90'", "write [\"sm_90\"]"},
        {"[cache]\nmax_size = 'lots'", "\"10 GB\""},
        {"[cache]\ntrusted = 'yes'", "true or false"},
        {"\nextends = 'loop.toml'", "cycle"},
        {"\nextends = 'linix'", "did you mean \"linux\"?"},
        {"[library.blas]\nroot = 'opnblas'", "did you mean \"openblas\"?"},
        {"[library.blas]\nprovider = 'openbals'", "did you mean \"openblas\"?"},
        {"[library.blas]\nroot = '${NOWHERE}'", "NOWHERE is not set"},
        {"[library.blas]\nflags = '-IAUTO\\include -lblas'", "AUTO\\include does not exist"},
        {"[library.blas]\nroot = \"C:\\pthreads\\include\"", "single quotes"},
        {"[library.blas]\nroot = \"C:\\temp\\new\"", "'C:\\tools\\include'"},
        {"[variables]\nA = '${A}'\n[library.blas]\nroot = '${A}'", "cycle"},
        {"[compiler]\ncxx = g++", "needs quotes"},
    };
    for (const auto& [text, remedy] : mistakes) {
        box.write("p.toml", text);
        const Output output = box.kbuild({"build", "m.cpp", "-l", "blas", "--profile", "p.toml"});
        CHECK(output.status == 2);
        CHECK_HAS(output.err, contains(text, "loop") ? "loop.toml:1" : "p.toml:2");
        CHECK_HAS(output.err, remedy);
    }
    box.write("p.toml", "[library.blass]\nroot = 'opnblas'");
    CHECK_HAS(box.kbuild({"profile", "show", "--profile", "p.toml"}).err, "p.toml:2:8: the folder");
    CHECK_HAS(box.kbuild({"flags", "blas", "--profile", "p.toml"}).err, "sets library.blass");
    box.write("p.toml", std::string("\xFF\xFE[\0c\0", 6));
    CHECK_HAS(box.kbuild({"profile", "show", "--profile", "p.toml"}).err, "save the file as UTF-8");
    box.write("p.toml", replace_all(std::string(100000, 'a'), "aa", "a.") + "b = 1");
    CHECK(box.kbuild({"profile", "show", "--profile", "p.toml"}).status == 2);
}

TEST_CASE("profiles: init writes one that works, and overwrites nothing") {
    const Sandbox box;
    const std::string path(trim(box.kbuild({"profile", "init"}).out));
    CHECK_HAS(read_file(path), "cxx = ");
    CHECK_HAS(box.kbuild({"profile", "show"}).out, path + ":");
    box.write("m.cpp", returning("7"));
    CHECK(box.kbuild({"build", "m.cpp"}).status == 0);
    write_file(path, "# mine\n");
    CHECK(box.kbuild({"profile", "init"}).status == 2);
    CHECK(read_file(path) == "# mine\n");
}

TEST_CASE("profiles: every bundled one and every example is valid") {
    Sandbox box;
    for (const std::string folder : {KBUILD_SOURCE_ROOT "/profiles/", KBUILD_SOURCE_ROOT "/profiles/examples/"}) {
        for (const std::string& name : list_folder(folder)) {
            if (name.ends_with(".toml")) {
                CHECK(box.kbuild({"profile", "show", "--profile", folder + name}).status == 0);
            }
        }
    }
}

TEST_CASE("modules: thousands of sources may stand on one line") {
    const Sandbox box;
    box.write("module.toml", "sources = ['" + join(Strings(3000, "a.b.cpp"), "', '") + "']");
    CHECK(box.session().read_spec(box.path()).sources.size() == 3000);
}

TEST_CASE("modules: each mistake gets its place and a remedy, and the right exit status") {
    const Sandbox box;
    box.write("axpy.cpp", returning("7"));
    const std::vector<std::tuple<std::string, std::string, int>> mistakes{
        {"source = ['axpy.cpp']", "did you mean \"sources\"?", 2},
        {"sources = ['axpi.cpp']", "did you mean \"axpy.cpp\"?", 2},
        {"sources = ['axpy.h']", "headers are found through include_dirs", 2},
        {"include_dirs = ['none']\nsources = ['axpy.cpp']", "include folder none does not exist", 2},
        {"libraries = ['blsa']\nsources = ['axpy.cpp']", "did you mean \"blas\"?", 1},
        {"libraries = ['blas ~ 3']\nsources = ['axpy.cpp']", "cuda >= 12.4", 2},
        {"standard = 'c++21'\nsources = ['axpy.cpp']", "c++20", 2},
        {"kind = 'devise'", "did you mean \"device\"?", 2},
    };
    for (const auto& [text, remedy, status] : mistakes) {
        box.write("module.toml", text);
        const Output output = box.kbuild({"build", ".", "--json"});
        CHECK(output.status == status);
        CHECK_HAS(output.err, "module.toml:1:");
        CHECK_HAS(output.err, remedy);
        CHECK_HAS(output.out, "\"help\"");
    }
    CHECK_HAS(box.kbuild({"biuld"}).err, "did you mean \"build\"?");
    CHECK_HAS(box.kbuild({"build", "--explian"}).err, "did you mean \"--explain\"?");
}

} // namespace kbuild::test
