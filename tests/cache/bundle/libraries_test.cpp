// A bundle stands in for what a node lacks, and what the node has must agree with it.
#include "cache/bundle/bundle_box.hpp"

namespace kbuild::test {
namespace {

constexpr const char* served = "status 0";

/// Its module uses the Library "foo". The node has no compiler, but it has pkg-config.
class LibraryBox : public BundleBox {
public:
    LibraryBox() {
        write("m/module.toml", "sources = ['m.c']\nlibraries = ['foo']\n");
        write("m/m.c", returning("FOO", "#include <foo/foo.h>"));
        make_folders(path("tools"));
        // Conda's pkg-config is a script around this program, and that script needs a whole PATH.
        std::string program = which("pkg-config");
        if (stamp_of(program + ".bin").exists()) {
            program += ".bin";
        }
        make_link(path("tools/pkg-config"), program);
    }

    void install(const std::string& root, int answer, const std::string& version = "1", const std::string& flags = "") {
        write(root + "/include/foo/foo.h", "#include <foo/detail.h>\n");
        write(root + "/include/foo/detail.h", "#define FOO " + std::to_string(answer) + "\n");
        write(root + "/foo.pc", "Name: foo\nDescription: foo\nVersion: " + version + "\nCflags: -I" +
                                    path(root + "/include") + " " + flags + "\n");
    }
    /// Makes libfoo.so or libfoo.a, whose `foo` gives the answer.
    void install_binary(const std::string& root, int answer, const std::string& suffix) {
        write(root + "/lib/foo.c", "int foo(void) { return " + std::to_string(answer) + "; }\n");
        const std::string link =
            suffix == ".a" ? "ar rcD libfoo.a foo.o" : "cc -shared foo.o -Wl,-soname,libfoo.so -o libfoo.so";
        shell("cd " + root + "/lib && cc -c -fPIC foo.c && " + link);
    }
    void ship_with_tools(const std::string& arguments = "m") {
        ship(arguments);
        environment["PATH"] = path("tools");
    }
    /// Replaces the node's bundle with one that lacks the keys which the first release did not write.
    void ship_as_first_release() {
        std::string bundle = read("b");
        for (const std::string key : {"file_size", "compiler_family", "compiler_include_dirs", "compiler_lib_dirs",
                                      "lookups", "absent_from_first", "libraries"}) {
            bundle = edited(bundle, "\"" + key + "\":", "\"unknown " + key + "\":");
        }
        kbuild({"cache", "clear"});
        REQUIRE(kbuild({"cache", "unpack", write("first", bundle)}).succeeded());
    }
    std::string with(const std::string& variable, const std::string& folder) {
        environment[variable] = path(folder);
        return miss();
    }

    const std::string path_with_compiler = environment["PATH"];
};

TEST_CASE("bundle: a header that appears in a folder which a flag names is a miss") {
    LibraryBox box;
    box.write("m/module.toml", "sources = ['m.c']\n");
    box.write("m/m.c", returning("1", "#include <stdio.h>"));
    box.write("site/other.h", "");
    SUBCASE("in the environment") { box.environment["CPPFLAGS"] = "-I" + box.path("site"); }
    SUBCASE("in the profile") {
        box.environment["KBUILD_PROFILE"] = box.write("p.toml", "flags.gnu = ['-I" + box.path("site") + "']");
    }
    box.ship_with_tools();
    CHECK_HAS(box.miss(), served);
    box.write("site/stdio.h", "");
    CHECK_HAS(box.miss(), "stdio.h now exists");
}

TEST_CASE("bundle: the Library that pkg-config finds on the node must agree") {
    NEED(!which("pkg-config").empty(), "pkg-config");
    LibraryBox box;
    box.write("m/module.toml", "sources = ['m.c']\nlibraries = ['foo >= 1, < 3']\n");
    box.install("packed", 1);
    box.install("copy", 1);
    box.install("newer", 1, "2");
    box.install("too-new", 1, "3");
    box.install("patched", 2);
    box.install("configured", 1, "1", "-DWIDE");
    box.environment["PKG_CONFIG_PATH"] = box.path("packed");
    box.ship_with_tools();
    CHECK_HAS(box.with("PKG_CONFIG_PATH", "newer"), "that is version 2, but it was packed with 1");
    CHECK_HAS(box.with("PKG_CONFIG_PATH", "too-new"), "that is version 3");
    CHECK_HAS(box.with("PKG_CONFIG_PATH", "patched"), "patched/include/foo/detail.h is not what it was packed with");
    CHECK_HAS(box.with("PKG_CONFIG_PATH", "configured"), "its flags are not those");
    CHECK(box.with("PKG_CONFIG_PATH", "nothing") == served);
    CHECK(box.with("PKG_CONFIG_PATH", "copy") == served);
    CHECK(box.load() == 1);
    CHECK((box.load() == 1 && box.count(Event::Type::command) == 0));
    box.install("copy", 3);
    CHECK_HAS(box.miss(), "copy/include/foo/detail.h");

    box.ship_as_first_release();
    CHECK_HAS(box.with("PKG_CONFIG_PATH", "patched"), "patched/include/foo/detail.h");
    box.install("copy", 1);
    CHECK(box.with("PKG_CONFIG_PATH", "copy") == served);
    CHECK(box.with("PKG_CONFIG_PATH", "nothing") == served);
}

TEST_CASE("bundle: a Library's provider, its root and the Libraries that it needs must agree") {
    LibraryBox box;
    box.write("m/libraries/foo.toml", R"(system = false
        needs = ["bar"]
        probe = { header = "foo/foo.h" }
        provider = [{ name = "vendor", roots = ["${VENDOR}"] }, { name = "plain", roots = ["${FOO}"] }])");
    box.write("m/libraries/bar.toml", "roots = ['${BAR}']\nsystem = false\nprobe.header = 'bar.h'\n");
    box.install("packed", 1);
    box.install("copy", 1);
    box.install("patched", 2);
    box.write("broken/include/foo/foo.h", "#error broken\n");
    box.write("bar/include/bar.h", "");
    box.write("other-bar/include/bar.h", "/* Another. */\n");
    box.environment["VENDOR"] = box.path("broken");
    box.environment["FOO"] = box.path("packed");
    box.environment["BAR"] = box.path("bar");
    box.ship_with_tools();
    CHECK(box.miss() == served);
    CHECK_HAS(box.with("VENDOR", "copy"), "that is vendor, but it was packed with plain");
    box.environment.erase("VENDOR");
    CHECK_HAS(box.with("FOO", "patched"), "patched/include/foo/detail.h");
    CHECK(box.with("FOO", "copy") == served);
    CHECK_HAS(box.with("BAR", "other-bar"), "library \"bar\" is found here in " + box.path("other-bar"));
    box.environment.erase("BAR");
    CHECK_HAS(box.miss({"m", "--set", "library.bar.root=other-bar"}), "other-bar/include/bar.h");
    const auto in_root = [&](const std::string& root) {
        return box.miss({"m", "--set", "library.foo.provider=plain", "--set", "library.foo.root=" + root});
    };
    CHECK(in_root("copy") == served);
    CHECK_HAS(in_root("patched"), "another library.foo");
}

TEST_CASE("bundle: an optional Library must not have appeared, nor one that it was waiting for") {
    LibraryBox box;
    box.write("m/module.toml", "sources = ['m.c']\noptional_libraries = ['foo']\n");
    box.write("m/m.c", returning("1"));
    box.write("m/libraries/foo.toml", "roots = ['${FOO}']\nsystem = false\nneeds = ['bar']\n");
    box.write("m/libraries/bar.toml", "roots = ['${BAR}']\nsystem = false\n");
    box.install("here", 1);
    std::string appears = "FOO";
    SUBCASE("itself") {}
    SUBCASE("what it needs") {
        box.environment["FOO"] = box.path("here");
        appears = "BAR";
    }
    box.ship_with_tools();
    CHECK(box.miss() == served);
    CHECK_HAS(box.with(appears, "here"), "it was packed without it");
}

TEST_CASE("bundle: the node's archive must be the same, and its shared library is the one that is loaded") {
    LibraryBox box;
    box.write("m/module.toml", "sources = ['m.c']\noptional_libraries = ['foo']\n");
    box.write("m/m.c", returning("foo()", "#ifdef KBUILD_HAVE_FOO\nint foo(void);\n#else\n#define foo() 0\n#endif"));
    box.write("m/libraries/foo.toml", "roots = ['${FOO}']\nsystem = false\nlibs = ['foo']\n");
    std::string suffix;
    SUBCASE("an archive") { suffix = ".a"; }
    SUBCASE("a shared library") { suffix = ".so"; }
    box.install_binary("packed", 1, suffix);
    box.install_binary("copy", 1, suffix);
    box.install_binary("other", 2, suffix);
    box.environment["FOO"] = box.path("packed");
    box.ship_with_tools();
    CHECK_HAS(box.with("FOO", "other"), "other/lib/libfoo" + suffix + " is not what it was packed with");
    CHECK(box.with("FOO", "copy") == served);
    remove_tree(box.path("packed"));

    // Where the node lacks it, an archive's code is there still. A shared library's is not, so a compiler takes over.
    box.environment.erase("FOO");
    box.environment["PATH"] = box.path_with_compiler;
    const Spec spec = box.session().read_spec(box.path("m"));
    CHECK(box.session().build(spec).cached == (suffix == ".a"));
    CHECK(box.load() == (suffix == ".a" ? 1 : 0));
    box.environment["FOO"] = box.path("copy");
    box.environment["PATH"] = box.path("tools");
    CHECK((box.load() == 1 && box.last.cached));
}

TEST_CASE("bundle: an extension serves only the Python that it was packed under") {
    LibraryBox box;
    NEED(box.has_library("python"), "Python's headers");
    const std::string headers(trim(box.shell("python3 -c 'import sysconfig; print(sysconfig.get_path(\"include\"))'")));
    box.write("m/module.toml", "sources = ['m.c']\nlibraries = ['python']\n");
    box.write("m/m.c", returning("PY_MINOR_VERSION", "#include <Python.h>"));
    const std::string copy = "copy/" + name_of(headers);
    box.shell("mkdir copy; cp -rL " + headers + " copy; cp -rL " + headers + " python3.99");
    box.shell("echo '#define OTHER' >>python3.99/patchlevel.h");
    box.ship_with_tools();
    const auto under = [&](const std::string& folder) {
        box.script("tools/python3", "echo -I" + box.path(folder));
        return box.miss();
    };
    CHECK(box.miss() == served);
    CHECK(under(copy) == served);
    CHECK_HAS(under("python3.99"), "python3.99/patchlevel.h is not what it was packed with");
    CHECK(under("without-headers/" + name_of(headers)) == served);
    CHECK_HAS(under("without-headers/python3.99"), "that is python3.99, but it was packed with " + name_of(headers));
    box.ship_as_first_release();
    CHECK_HAS(under("python3.99"), "library \"python\" is found here");
    CHECK_HAS(under("without-headers/python3.99"), "library \"python\" is found here");
    NEED(!stamp_of(headers + "/../../conda-meta").exists(), "a Python that is not conda's");
    box.script("tools/python3", "echo -I" + headers);
    CHECK(box.miss() == served);
}

TEST_CASE("bundle: a search variable that only the node sets must not lead to other files") {
    NEED(real_path(which("cc")).starts_with("/usr/"), "the system's own compiler, whose libm a variable can hide");
    LibraryBox box;
    box.write("m/module.toml", "sources = ['m.c']\ninclude_dirs = ['near']\nlink_flags.gnu = ['-lm']\n");
    box.write("m/m.c", returning("1", "#include <errno.h>\n#if __has_include(<extra/extra.h>)\n#error\n#endif"));
    box.write("unrelated/extra/unrelated.h", "");
    box.write("unrelated/libunrelated.a", "");
    box.write("asked-for/extra/extra.h", "");
    box.write("shadowing/errno.h", "");
    box.write("shadowing/libm.a", "");
    box.write("toolchain/libgcc_s.so", "");
    box.ship_with_tools();
    CHECK_HAS(box.with("LIBRARY_PATH", "shadowing"), "LIBRARY_PATH leads to");
    remove_file(box.path("shadowing/errno.h"));
    CHECK_HAS(box.miss(), "shadowing/libm.a");
    box.write("shadowing/errno.h", "");
    CHECK(box.with("LIBRARY_PATH", "toolchain") == served);
    for (const bool first_release : {false, true}) {
        if (first_release) {
            box.ship_as_first_release();
        }
        CHECK_HAS(box.with("CPATH", "asked-for"), "CPATH leads to " + box.path("asked-for/extra/extra.h"));
        CHECK_HAS(box.with("CPATH", "shadowing"), "shadowing/errno.h");
        CHECK(box.with("CPATH", "unrelated") == served);
    }
}

TEST_CASE("bundle: a search variable may lead to the same files in another folder") {
    LibraryBox box;
    box.write("m/module.toml", "sources = ['m.c']\n");
    box.install("packed", 1);
    box.install("copy", 1);
    box.install("patched", 22);
    box.environment["CPATH"] = box.path("packed/include") + ":" + box.path("patched/include");
    box.ship_with_tools();
    CHECK(box.miss() == served);
    CHECK(box.with("CPATH", "copy/include") == served);
    CHECK_HAS(box.with("CPATH", "patched/include"), "patched/include/foo/detail.h");
}

TEST_CASE("bundle: the environment's flags must be the same, or unset on the node") {
    LibraryBox box;
    box.write("m/module.toml", "sources = ['m.c']\n");
    box.write("m/m.c", returning("N"));
    box.environment["CFLAGS"] = "-DN=4";
    box.ship_with_tools();
    CHECK(box.load() == 4);
    box.environment["CFLAGS"] = "-DN=5";
    CHECK_HAS(box.miss(), "another value of the environment variable CFLAGS");
    box.environment.erase("CFLAGS");
    box.environment["CXXFLAGS"] = "-DN=5";
    CHECK(box.load() == 4);
    box.environment["LDFLAGS"] = "-lm";
    CHECK_HAS(box.miss(), "another value of the environment variable LDFLAGS");
    box.kbuild({"cache", "clear"});
    box.kbuild({"cache", "unpack", box.write("first", edited(box.read("b"), "$LDFLAGS", "unknown"))});
    CHECK_HAS(box.miss(), "without the flags in the environment variable LDFLAGS");
}

TEST_CASE("bundle: the machine that packed the bundled Libraries agrees with itself, without its compiler") {
    LibraryBox box;
    box.write("m/module.toml",
              "sources = ['m.c']\noptional_libraries = ['blas', 'lapack', 'mpi', 'openmp', 'pthreads', 'opencl']\n");
    box.write("m/m.c", returning("1"));
    box.ship_with_tools();
    CHECK(box.miss() == served);
    box.environment["PATH"] = box.path("nowhere");
    CHECK(box.miss() == served);
}

} // namespace
} // namespace kbuild::test
