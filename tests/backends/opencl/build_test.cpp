// Compiling OpenCL modules: what reaches the driver, what the cache notices, and what errors say.
#include "backends/opencl/opencl_box.hpp"
#include "platform/dynamic_library.hpp"

#include "backends/opencl/build_log.hpp"
#include "toolchains/formats/output.hpp"

namespace kbuild::test {
namespace {

TEST_CASE("opencl: a second load starts no process, and no edit of an include is missed") {
    on_each_opencl_device([](const Device& device) {
        OpenclBox box(device);
        box.write("src/k.cl", storing("A + B", "#include \"a.h\""));
        box.write("far/a.h", "#include \"b.h\"\n#define A 10\n");
        box.write("far/b.h", "#define B 1\n");
        box.write("near/other.h", "");
        Spec spec = box.module_of({"src/k.cl"});
        spec.include_dirs = {"near", "far"};
        CHECK(box.stored(spec) == 11);
        CHECK(box.processes == 1);
        CHECK(box.stored(spec) == 11);
        INFO(join(box.last.reasons, "\n"));
        CHECK(box.last.cached);
        CHECK(box.processes == 0);

        box.write("far/b.h", "#define B 2\n");
        CHECK(box.stored(spec) == 12);
        CHECK_HAS(join(box.last.reasons, "\n"), "far/b.h");
        box.write("near/a.h", "#define A 20\n#define B 3\n");
        CHECK(box.stored(spec) == 23);
        box.write("src/a.h", "#define A 30\n#define B 4\n");
        CHECK(box.stored(spec) == 34);
        remove_file(box.path("src/a.h"));
        CHECK(box.stored(spec) == 23);
        CHECK(box.last.cached);
    });
}

TEST_CASE("opencl: without the tracer, only a source that includes nothing is cached") {
    on_each_opencl_device([](const Device& device) {
        OpenclBox box(device);
        box.settings = {"cache.observe=false"};
        box.write("plain.cl", storing("1"));
        Spec plain = box.module_of({"plain.cl"});
        plain.flags["opencl"] = {"-cl-std=CL1.2"};
        CHECK(box.stored(plain) == 1);
        CHECK(box.stored(plain) == 1);
        CHECK(box.last.cached);

        box.write("n.h", "#define N 2\n");
        box.write("k.cl", storing("N", "#inc\\\nlude \"n.h\""));
        CHECK(box.stored(box.module_of({"k.cl"})) == 2);
        box.write("n.h", "#define N 3\n");
        CHECK(box.stored(box.module_of({"k.cl"})) == 3);
    });
}

TEST_CASE("opencl: macros and awkward paths arrive unchanged") {
    on_each_opencl_device([](const Device& device) {
        OpenclBox box(device);
        const std::string source = "my \"sources\"/it's é.cl";
        box.write(source, storing("sizeof(TEXT) * 1000 + SUM(1, 2) * 100 + BESIDE + FAR EMPTY",
                                  "#include \"beside.h\"\n#include <far.h>"));
        box.write("my \"sources\"/beside.h", "#define BESIDE 10\n");
        box.write("a \"far\" $folder/far.h", "#define FAR 1\n");
        Spec spec = box.module_of({source});
        spec.include_dirs = {"a \"far\" $folder"};
        spec.defines = {{"TEXT", R"("a  \"b' -I")"}, {"EMPTY", ""}};
        spec.flags["opencl"] = {"-D", "SUM(a,b)=(a + b)"};
        CHECK(box.stored(spec) == 10311);
        CHECK(box.stored(spec) == 10311);
        CHECK(box.last.cached);
        box.write("a \"far\" $folder/far.h", "#define FAR 2\n");
        CHECK(box.stored(spec) == 10312);

        box.write("a \"far\" $folder/far.h", "\n#error stop\n");
        CHECK_HAS(error_of([&] { box.stored(spec); }), "a \"far\" $folder/far.h:2:2");
    });
}

TEST_CASE("opencl: several sources are one program, from memory or not, with a BOM and CRLF") {
    on_each_opencl_device([](const Device& device) {
        OpenclBox box(device);
        const std::string bom = "\xEF\xBB\xBF";
        const std::string first =
            bom + "#include \"n.h\"\r\n#define TWICE(x) \\\r\n (2 * x)\r\nint f(void) { return N; }";
        Spec spec{.kind = Kind::device,
                  .sources = {Source::text("first.cl", first), Source::text("second.cl", bom + storing("TWICE(f())"))},
                  .headers = {Source::text("n.h", bom + "#define N 4\r\n")}};
        CHECK(box.stored(spec) == 8);
        spec.headers = {Source::text("n.h", "#define N 5\n")};
        CHECK(box.stored(spec) == 10);

        spec.folder = box.path();
        spec.sources.back() = Source::file(box.write("second.cl", storing("f() + 1")));
        CHECK(box.stored(spec) == 6);
        box.write("second.cl", storing("f() + 2"));
        CHECK(box.stored(spec) == 7);
    });
}

TEST_CASE("opencl: the settings for math, optimisation and debugging reach the driver") {
    on_each_opencl_device([](const Device& device) {
        OpenclBox box(device);
        box.write("k.cl",
                  storing("FAST", "#ifdef __FAST_RELAXED_MATH__\n#define FAST 1\n#else\n#define FAST 0\n#endif"));
        Spec spec = box.module_of({"k.cl"});
        CHECK(box.stored(spec) == 0);
        spec.fast_math = true;
        CHECK(box.stored(spec) == 1);
        spec.fast_math = false;
        spec.flags["opencl"] = {"-cl-fast-relaxed-math"};
        CHECK(box.stored(spec) == 1);
        spec.exact_math = true;
        CHECK(box.stored(spec) == 0);
        spec.flags["opencl"] = {"-w -cl-fast-relaxed-math"};
        CHECK(box.stored(spec) == 0);

        spec.optimize = Optimize::none;
        CHECK(box.stored(spec) == 0);
        CHECK_HAS(read_file(box.last.path), "-cl-opt-disable");
        const auto has_lines = [&] { return contains(read_file(box.last.path), ".debug_line"); };
        CHECK(!has_lines());
        spec.debug = true;
        CHECK(box.stored(spec) == 0);
        if (contains(device.name, "PoCL")) {
            CHECK(has_lines());
        }
    });
}

TEST_CASE("opencl: a variable that adds options is part of the key") {
    on_each_opencl_device([](const Device& device) {
        if (!contains(device.name, "PoCL")) {
            return;
        }
        OpenclBox box(device);
        box.settings = {"cache.observe=false"};
        box.write("k.cl", storing("N"));
        box.environment["POCL_EXTRA_BUILD_FLAGS"] = "-DN=1";
        CHECK(box.stored(box.module_of({"k.cl"})) == 1);
        box.environment["POCL_EXTRA_BUILD_FLAGS"] = "-DN=2";
        CHECK(box.stored(box.module_of({"k.cl"})) == 2);
    });
}

TEST_CASE("opencl: an error is short, and points at the user's line") {
    on_each_opencl_device([](const Device& device) {
        OpenclBox box(device);
        Spec spec = box.module_of({"k.cl"});
        spec.defines = {{"UNUSED", "1"}, {"BROKEN", "nonsense"}};
        const auto error_in = [&](const std::string& text) {
            box.write("k.cl", text);
            return error_of([&] { box.stored(spec); });
        };
        const std::string plain = error_in(storing("missing + absent"));
        CHECK(plain.starts_with("error: use of undeclared identifier 'missing'"));
        CHECK_HAS(plain, "k.cl:2:45");
        CHECK_HAS(plain, "2 | kernel void value(");
        CHECK(lines_of(plain).size() <= 8);

        CHECK_HAS(error_in(storing("BROKEN")), "k.cl:2:45");
        box.write("sub/bad.h", "\n\nint f(void) { return 1 }\n");
        CHECK_HAS(error_in("#include \"sub/bad.h\"\n"), "sub/bad.h:3:");
        CHECK_HAS(error_in("\n#include \"none.h\"\n"), "k.cl:2:10");
        CHECK_HAS(error_in("\n\nkernel void value(global int* out) {\n"), "k.cl:3:");
        const std::string unlinked = error_in(storing("undefined(1)", "int undefined(int);"));
        CHECK_HAS(lines_of(unlinked).front(), "undefined");

        spec.flags["opencl"] = {"-no-such-option"};
        const std::string refused = error_in(storing("1"));
        CHECK_HAS(lines_of(refused).front(), "-no-such-option");
        CHECK_HAS(refused, "help: flags.opencl");
    });
}

TEST_CASE("opencl: a warning is reported once, and on a hit too") {
    on_each_opencl_device([](const Device& device) {
        OpenclBox box(device);
        box.write("k.cl", storing("1"));
        box.stored(box.module_of({"k.cl"}));
        CHECK(box.last.warnings == "");
        box.write("k.cl", storing("1", "\n#warning careful"));
        for (int load = 0; load < 2; ++load) {
            box.stored(box.module_of({"k.cl"}));
            CHECK(box.last.warnings.starts_with("k.cl:2:2: warning: careful"));
            CHECK(box.last.warnings.find("warning: ") == box.last.warnings.rfind("warning: "));
        }
    });
}

TEST_CASE("opencl: logs in the form of NVIDIA's driver are read too") {
    const std::string log =
        opencl::tidy_build_log("(): Warning: Function f is a kernel, so overriding noinline attribute.\n"
                               "In file included from <command line>:4:\n"
                               "In file included from ./k.cl:1:\n"
                               "./a.h:3:9: error: use of undeclared identifier 'y'\n"
                               "int x = y;\n"
                               "        ^\n"
                               "ptxas fatal   : Unresolved extern function 'g'\n");
    const std::vector<Diagnostic> found = parse_diagnostics(log);
    REQUIRE(found.size() == 2);
    CHECK(found[0].location.str() == "a.h:3:9");
    REQUIRE(found[0].context.size() == 1);
    CHECK(found[0].context[0].str() == "k.cl:1");
    CHECK(found[1].message == "Unresolved extern function 'g'");

    const auto placed = [](const std::string& line) {
        return opencl::with_wrapper_places(line, "1\n2\n3\n4\n5\n", {.file = "k.cl", .line = 3});
    };
    CHECK(placed("<kernel>:5:1: error: expected '}'") == "k.cl:3:1: error: expected '}'\n");
    CHECK(placed("<kernel>:2:9: error: bad macro") == "<command line>:1:1: error: bad macro\n");
}

TEST_CASE("opencl: the built file is a binary that the driver takes as it is") {
    on_each_opencl_device([](const Device& device) {
        const OpenclBox box(device);
        const std::string binary = read_file(box.load_text(storing("1")).artifact().path);
        const OpenclQueue queue(device);
        void* handle = opencl_list().handle_of(device);
        const char* start = binary.data();
        const std::size_t size = binary.size();
        int status = 0;
        const opencl::Object program(
            queue.driver.create_from_binary(queue.context.get(), 1, &handle, &size, &start, nullptr, &status),
            queue.driver.release_program);
        REQUIRE(status == 0);
        REQUIRE(queue.driver.build(program.get(), 1, &handle, "", nullptr, nullptr) == 0);
        CHECK(queue.driver.make_kernel(program.get(), "value") != nullptr);
    });
}

TEST_CASE("opencl: a build replaces its earlier output") {
    NEED(!opencl_list().devices().list.empty(), "an OpenCL device");
    const UserBox box;
    box.write("k.cl", storing("N"));
    box.shell("kbuild build k.cl -D N=1 -o k.bin");
    const std::string first = box.read("k.bin");
    box.shell("kbuild build k.cl -D N=2 -o k.bin");
    CHECK((box.read("k.bin") != first));
}

TEST_CASE("opencl: a bundle serves a node that may not compile, on each device") {
    NEED(!opencl_list().devices().list.empty(), "an OpenCL device");
    OpenclBox box(opencl_list().preferred());
    box.write("m/module.toml", "kind = 'device'\nsources = ['k.cl']\n");
    box.write("m/k.cl", storing("N", "#include \"n.h\""));
    box.write("m/n.h", "#define N 7\n");
    box.shell("kbuild cache pack m -o b");
    box.environment["KBUILD_CACHE_DIR"] = box.path("node-cache");
    box.shell("kbuild cache unpack b; cp -r m moved; kbuild build moved --no-compile");
    on_each_opencl_device([&](const Device& device) {
        box.device = device;
        CHECK(box.stored(box.session().read_spec(box.path("moved"))) == 7);
        CHECK(box.processes == 0);
    });
    box.write("moved/n.h", "#define N 8\n");
    const Output miss = box.kbuild({"build", "moved", "--no-compile"});
    CHECK(miss.status == 1);
    CHECK_HAS(miss.err, "n.h");
}

TEST_CASE("opencl: code for one of PoCL's devices does not serve another") {
    const auto is_pocl = [](const Device& device) { return contains(device.name, "PoCL"); };
    NEED(is_pocl(opencl_list().devices().list.empty() ? Device{} : opencl_list().preferred()), "PoCL as the default");
    UserBox box;
    box.write("k.cl", storing("1"));
    box.environment["POCL_DEVICES"] = "pthread";
    box.shell("kbuild cache pack k.cl -o b; kbuild cache unpack b; kbuild build k.cl --no-compile");
    box.environment["POCL_DEVICES"] = "basic";
    const Output miss = box.kbuild({"build", "k.cl", "--no-compile"});
    CHECK(miss.status == 1);
    CHECK_HAS(miss.err, ", and opencl:0 is ");
}

/// Conda's compilers give programs an RPATH, which is searched before LD_LIBRARY_PATH.
bool can_replace_loader(const UserBox& box) {
    return !contains(box.shell("readelf -d " + to_shell(Strings{KBUILD_COMMAND})), "(RPATH)");
}

TEST_CASE("opencl: without a loader or a platform, kbuild runs and says what is missing") {
    UserBox box;
    NEED(can_replace_loader(box), "a kbuild that has no RPATH");
    const std::string example = source_path("examples/logistic");
    const auto check_absence = [&](const std::string& reason) {
        const Output skipped = box.kbuild({"verify", example});
        CHECK_HAS(skipped.out, "0 passed, 0 failed, 1 skipped");
        CHECK_HAS(skipped.out, reason);
        CHECK(box.kbuild({"verify", example, "--device", "opencl"}).status == 1);
        const Output built = box.kbuild({"build", example});
        CHECK(built.status == 1);
        CHECK_HAS(built.err, reason);
        CHECK_HAS(built.err, "help: install");
    };
    box.write("libraries/libOpenCL.so.1", "This is no library.");
    const Environment usual = box.environment;
    box.environment["LD_LIBRARY_PATH"] = box.path("libraries");
    check_absence("no OpenCL loader");
    box.write("host.c", returning("1"));
    CHECK(box.kbuild({"build", "host.c"}).succeeded());

    NEED(!opencl_list().devices().list.empty(), "an OpenCL device");
    box.environment = usual;
    box.environment.erase("OCL_ICD_FILENAMES");
    box.environment["OCL_ICD_VENDORS"] = parent_of(box.write("vendors/gone.icd", "libgone.so\n"));
    check_absence("finds no platform");
}

/// Makes the loader of the box's processes the given C file, with the real loader behind it.
void put_before_loader(UserBox& box, const std::string& source) {
    const std::string real = library_of(reinterpret_cast<void*>(opencl_list().driver().get_platforms));
    box.shell("mkdir loader; sed s/libOpenCL.so.1/libOpenCX.so.1/g " + real + " > loader/libOpenCX.so.1;" +
              "cc -shared -fPIC " + source + " -o loader/libOpenCL.so.1 -Wl,--no-as-needed loader/libOpenCX.so.1 -ldl");
    box.environment["LD_LIBRARY_PATH"] = box.path("loader") + ":" + box.environment["LD_LIBRARY_PATH"];
}

TEST_CASE("opencl: what the tracer cannot follow is harmless while a driver starts, but not while it compiles") {
    NEED(!opencl_list().devices().list.empty(), "an OpenCL device");
    UserBox box;
    NEED(can_replace_loader(box), "a kbuild that has no RPATH");
    box.write("loader.c", R"(
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdlib.h>
        #include <unistd.h>
        int clGetPlatformIDs(unsigned room, void* platforms, unsigned* count) {
            symlink("../device", "/proc/no-such-link");
            return ((int (*)(unsigned, void*, unsigned*))dlsym(RTLD_NEXT, __func__))(room, platforms, count);
        }
        int clBuildProgram(void* program, unsigned count, void* devices, char* options, void* notify, void* data) {
            if (getenv("LINKS_LATE")) symlink("../device", "/proc/no-such-link");
            int (*real)(void*, unsigned, void*, char*, void*, void*) = dlsym(RTLD_NEXT, __func__);
            return real(program, count, devices, options, notify, data);
        })");
    put_before_loader(box, "loader.c");
    box.write("k.cl", storing("N", "#include \"n.h\""));
    box.write("n.h", "#define N 1\n");
    const auto is_cached = [&] {
        const Output output = box.kbuild({"build", "k.cl", "--kind", "device", "--json"});
        REQUIRE_MESSAGE(output.succeeded(), output.err);
        return contains(output.out, "\"cached\": true");
    };
    CHECK(!is_cached());
    CHECK(is_cached());
    box.environment["LINKS_LATE"] = "1";
    CHECK(!is_cached());
    CHECK(!is_cached());
}

TEST_CASE("opencl: the worker finds the devices, though the loader cuts its list of drivers short") {
    NEED(!opencl_list().devices().list.empty(), "an OpenCL device");
    UserBox box;
    NEED(can_replace_loader(box), "a kbuild that has no RPATH");
    // This stands in front of the real loader. Like Khronos's, it leaves only the first driver in the variable.
    box.write("loader.c", R"(
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdlib.h>
        #include <string.h>
        int clGetPlatformIDs(unsigned room, void* platforms, unsigned* count) {
            static int sees_drivers = -1;
            char* list = getenv("OCL_ICD_FILENAMES");
            if (sees_drivers < 0) sees_drivers = strcmp(list, "first.so") != 0;
            int status = ((int (*)(unsigned, void*, unsigned*))dlsym(RTLD_NEXT, __func__))(room, platforms, count);
            if (strchr(list, ':')) *strchr(list, ':') = 0;
            return sees_drivers ? status : -1001;
        }
        __attribute__((constructor)) static void host_calls_first(void) {
            unsigned count = 0;
            if (getenv("HOST_CALLS_FIRST")) clGetPlatformIDs(0, 0, &count);
        })");
    put_before_loader(box, "loader.c");
    box.environment["OCL_ICD_FILENAMES"] = "first.so:second.so:" + box.environment["OCL_ICD_FILENAMES"];
    box.environment["HOST_CALLS_FIRST"] = "1";
    const Output output = box.kbuild({"verify", source_path("examples/logistic"), "--case", "no predictors"});
    CHECK_MESSAGE(output.succeeded(), output.out, output.err);
}

} // namespace
} // namespace kbuild::test
