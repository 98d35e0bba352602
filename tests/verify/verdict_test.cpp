// What a verdict means, and on which device it is reached.
#include "common/user.hpp"

namespace kbuild::test {
namespace {

constexpr const char* answer_check = R"(#include <kbuild/check.hpp>
    KBUILD_CHECK(t) { t.test("answer", [&] { t.expect_value("it", t.function<int()>("value")(), 42); }); })";

void write_module(const Sandbox& box, const std::string& source, const std::string& settings = "") {
    box.write("module.toml", "sources = ['m.c']\ncheck = 'check.cpp'\n" + settings);
    box.write("m.c", source);
    box.write("check.cpp", answer_check);
}

/// A GPU in EXCLUSIVE_PROCESS mode that runs nothing. A lock on a file stands for its one context.
/// The Library cublas is declared as one that is always found, so that a plain C module is checked on that GPU.
void mock_exclusive_gpu(Sandbox& box) {
    box.write("driver.c", R"(#include <dlfcn.h>
        #include <fcntl.h>
        #include <stdlib.h>
        #include <string.h>
        #include <sys/file.h>
        #include <unistd.h>
        int cuInit(unsigned flags) { return 0; }
        int cuDriverGetVersion(int* version) { *version = 99010; return 0; }
        int cuDeviceGetCount(int* count) { *count = 1; return 0; }
        int cuDeviceGetName(char* name, int size, int device) { strcpy(name, "Mock"); return 0; }
        int cuDeviceGetAttribute(int* value, int which, int device) {
            *value = which == 75 ? 8 : which == 20 ? 3 : 0;
            return 0;
        }
        int cuDeviceTotalMem(size_t* bytes, int device) { *bytes = 1 << 30; return 0; }
        int cuDevicePrimaryCtxRetain(void** context, int device) {
            if (flock(open(getenv("MOCK_CONTEXT"), O_RDWR | O_CREAT, 0600), LOCK_EX | LOCK_NB) != 0) return 46;
            usleep(200000);
            return 0;
        }
        int cuCtxGetDevice(int* device) { return 201; }
        int cuCtxSetCurrent(void* context) { return 0; }
        int cuStreamCreate(void** stream, unsigned flags) { return 0; }
        int cuGetProcAddress_v2(const char* name, void** found) {
            return (*found = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name)) == 0;
        })");
    box.shell("mkdir driver; cc -shared -fPIC driver.c -o driver/libcuda.so.1 -ldl");
    box.write("libraries/cublas.toml", "libs = ['m']\n");
    box.environment["KBUILD_PROFILE"] = box.write("profile.toml", "");
    box.environment["LD_LIBRARY_PATH"] = box.path("driver");
    box.environment["MOCK_CONTEXT"] = box.path("context");
}

TEST_CASE("verdict: when nothing passed the status is 1, and --compile-only asks only for a build") {
    const UserBox box;
    box.write("module.toml", "sources = ['m.c']\n");
    box.write("m.c", returning("41"));
    const Output unchecked = box.kbuild({"verify", "."});
    CHECK(unchecked.status == 1);
    CHECK_HAS(unchecked.err, "--compile-only");
    CHECK(box.kbuild({"verify", ".", "--exit-zero"}).status == 0);

    write_module(box, returning("41"));
    CHECK_HAS(box.shell("kbuild verify . --compile-only"), "1 compiled, 0 failed, 0 skipped");
    const std::string json = box.shell("kbuild verify . --compile-only --json");
    CHECK(box.query(json, "d['results'][0]['status']") == "compiled");
    const Output report = box.kbuild({"report", box.write("node.json", json)});
    CHECK(report.status == 1);
    CHECK_HAS(report.out, "1 node: 1 skipped");
    const Session session = box.session();
    CHECK(verify(session, Strings{box.path()}, {.compile_only = true}).at(0).status == Status::compiled);
    CHECK_HAS(error_of([&] { load_verified(session, session.read_spec(box.path()), {.compile_only = true}); }),
              "must run the check");

    box.write("check.cpp", "#error unfinished\n");
    const Output broken = box.kbuild({"verify", ".", "--compile-only"});
    CHECK(broken.status == 1);
    CHECK_HAS(broken.out, "unfinished");
}

TEST_CASE("verdict: --compile-only builds a device module where there is no GPU") {
    NEED(!toolkit().empty(), "the CUDA toolkit");
    UserBox box;
    box.environment["CUDA_VISIBLE_DEVICES"] = "-1";
    box.write("module.toml", "kind = 'device'\nsources = ['k.cu']\n");
    box.write("k.cu", "extern \"C\" __global__ void k(float* x) { *x = 1; }\n");
    CHECK_HAS(box.kbuild({"verify", ".", "--compile-only"}).out, "name the architectures in target.gpus");
    CHECK_HAS(box.shell("kbuild verify . --compile-only --set target.gpus=sm_90"), "1 compiled, 0 failed");
    box.write("k.cu", "#error unfinished\n");
    CHECK(box.kbuild({"verify", ".", "--compile-only", "--set", "target.gpus=sm_90"}).status == 1);
}

TEST_CASE("verdict: a name that is both a folder and a bundled module is an error") {
    const Sandbox box;
    box.write("rng/module.toml", "sources = ['m.c']\n");
    box.write("rng/m.c", "#error mine\n");
    for (const char* verb : {"verify", "bench", "build"}) {
        const Output output = box.kbuild({verb, "rng"});
        CHECK(output.status == 2);
        CHECK_HAS(output.err, "write ./rng for the folder, or bundled:rng for");
    }
    CHECK_HAS(box.kbuild({"verify", "./rng"}).out, "mine");
    CHECK(box.kbuild({"verify", "bundled:rng", "--device", "cpu", "--case", "philox bits published"}).status == 0);
}

TEST_CASE("verdict: a sanitizer's finding fails the check, and its report is kept") {
    Sandbox box;
    write_module(box, returning("(big = big * 4096, 42)", "volatile int big = 1000003;"),
                 "flags.gnu = ['-fsanitize=undefined']\nlink_flags.gnu = ['-fsanitize=undefined']\n");
    NEED(box.run({"cc", "-fsanitize=undefined", "-shared", "-fPIC", "m.c", "-o", "m.so"}).succeeded(), "libubsan");
    box.environment["UBSAN_OPTIONS"] = "print_stacktrace=1";
    const Output output = box.kbuild({"verify", "."});
    CHECK(output.status == 1);
    CHECK_HAS(output.out, "in case \"answer\"");
    CHECK_HAS(output.out, "signed integer overflow");
    CHECK_HAS(output.out, "#1 ");
}

TEST_CASE("verdict: load_verified forgets a pass when an indirect library changes, or another shadows it") {
    Sandbox box;
    const auto write_deep = [&](const std::string& folder, const std::string& value) {
        box.write("deep.c", "int deep(void) { return " + value + "; }\n");
        box.shell("cc -shared -fPIC deep.c -o new.so && mv new.so " + folder + "/libdeep.so");
    };
    box.shell("mkdir first second");
    write_deep("second", "42");
    box.write("top.c", "int deep(void); int top(void) { return deep(); }\n");
    box.shell("cc -shared -fPIC top.c -Lsecond -ldeep -Wl,-rpath,$PWD/first:$PWD/second -o libtop.so");
    box.settings = {"library.top.libs=" + box.path("libtop.so")};
    write_module(box, returning("top()", "int top(void);"), "libraries = ['top']\n");
    const auto load = [&] { load_verified(box.session(), box.session().read_spec(box.path())); };
    load();
    load();
    CHECK(box.count(Event::Type::command, ".worker check ") == 1);

    write_deep("second", "13");
    CHECK_HAS(error_of(load), "it is 13, expected 42");
    write_deep("second", "42");
    load();
    write_deep("first", "14");
    CHECK_HAS(error_of(load), "it is 14, expected 42");

    box.shell("rm first/libdeep.so");
    box.settings.emplace_back("cache.observe=false");
    load();
    write_deep("second", "15");
    CHECK_HAS(error_of(load), "it is 15, expected 42");
}

TEST_CASE("verdict: load_verified forgets a pass when a file or a variable that the check reads changes") {
    Sandbox box;
    write_module(box, returning("42"));
    box.write("check.cpp", R"(#include <kbuild/check.hpp>
        #include <fstream>
        KBUILD_CHECK(t) {
            t.test("answer", [&] {
                int wanted = 0;
                for (const char* name : {"/golden", "/newer"}) std::ifstream(getenv("DATA") + std::string(name)) >> wanted;
                std::ifstream("nearby") >> wanted;
                t.expect_value("it", t.function<int()>("value")(), wanted);

                // A GPU's driver does such things.
                for (const char* path : {"/proc/self/stat", "/dev/urandom", "/sys/devices/system/cpu/online"})
                    std::ifstream(path).get();
                const std::string index = getenv("HOME") + std::string("/.nv/ComputeCache/index");
                std::ifstream(index).get();
                std::ofstream(index, std::ios::app) << "more";
            });
        })");
    box.shell("mkdir -p \"$HOME/.nv/ComputeCache\"");
    box.environment["DATA"] = parent_of(box.write("data/golden", "42"));
    const auto load = [&] { load_verified(box.session(), box.session().read_spec(box.path())); };
    load();
    load();
    CHECK(box.count(Event::Type::command, ".worker check ") == 1);

    box.write("data/golden", "13");
    CHECK_HAS(error_of(load), "it is 42, expected 13");
    box.write("data/golden", "42");
    load();
    box.write("data/newer", "14");
    CHECK_HAS(error_of(load), "it is 42, expected 14");
    box.shell("rm data/newer");
    load();

    const std::string before = working_folder();
    std::filesystem::current_path(parent_of(box.write("elsewhere/nearby", "15")));
    const std::string elsewhere = error_of(load);
    std::filesystem::current_path(before);
    CHECK_HAS(elsewhere, "it is 42, expected 15");

    box.environment["DATA"] = parent_of(box.write("other/golden", "16"));
    CHECK_HAS(error_of(load), "it is 42, expected 16");
}

TEST_CASE("verdict: AddressSanitizer works in a check, and a load that it would end is an error") {
    NEED(knob("KBUILD_TEST_SANITIZED", 0) == 0, "a build without sanitizers");
    for (const std::string& compiler : {which("g++"), clang()}) {
        if (compiler.empty()) {
            continue;
        }
        INFO(compiler);
        Sandbox box;
        box.write("empty.cpp", "int main() {}\n");
        NEED(box.run({compiler, "-fsanitize=address", "empty.cpp"}).succeeded(), "AddressSanitizer");
        box.settings = {"compiler.cxx=" + compiler};
        box.write("module.toml", "sources = ['m.cpp']\ncheck = 'check.cpp'\nflags.gnu = ['-fsanitize=address']\n");
        box.write("check.cpp", answer_check);
        box.write("m.cpp", returning("heap[index] + 42", "int* heap = new int[4](); int index = 4;"));
        CHECK_HAS(verify(box.session(), Strings{box.path()}).at(0).reason, "heap-buffer-overflow");
        box.write("m.cpp", returning("all[index]", "int all[] = {1, 42}; int index = 1;"));
        const Verdict right = verify(box.session(), Strings{box.path()}).at(0);
        INFO(right.reason);
        CHECK(right.status == Status::passed);
        CHECK_HAS(error_of([&] { box.value(box.session().read_spec(box.path())); }), "start it with LD_PRELOAD=");
    }
}

TEST_CASE("verdict: a load is an error also if only a library of the module needs AddressSanitizer") {
    NEED(knob("KBUILD_TEST_SANITIZED", 0) == 0 && !which("gcc").empty(), "GCC, and a build without sanitizers");
    Sandbox box;
    box.write("base.c", "int all[] = {42}; int base(int index) { return all[index]; }\n");
    NEED(box.run({"gcc", "-fsanitize=address", "-shared", "-fPIC", "base.c", "-o", "libbase.so"}).succeeded(),
         "libasan");
    box.settings = {"library.base.libs=" + box.path("libbase.so")};
    write_module(box, returning("base(0)", "int base(int);"), "libraries = ['base']\n");
    CHECK_HAS(error_of([&] { box.value(box.session().read_spec(box.path())); }), "it needs libasan.so");
    CHECK(verify(box.session(), Strings{box.path()}).at(0).status == Status::passed);
}

TEST_CASE("verdict: a Python extension is checked in its interpreter") {
    const UserBox box;
    NEED(box.has_library("python") && box.has_library("python_embed"), "Python's headers and shared library");
    box.shell("cp " + to_shell(Strings{source_path("examples/python-extension/collatz.c")}) + " .");
    box.write("module.toml", "sources = ['collatz.c']\nlibraries = ['python']\ncheck = 'check.cpp'\n");
    box.write("check.cpp", R"(#include <Python.h>
        #include <kbuild/check.hpp>
        KBUILD_CHECK(t) {
            PyImport_AppendInittab("collatz", t.function<PyObject*()>("PyInit_collatz"));
            Py_Initialize();
            t.test("steps", [&] {
                PyObject* module = PyImport_ImportModule("collatz");
                t.require(module != nullptr, "it cannot be imported");
                t.expect_value("steps", PyLong_AsLong(PyObject_CallMethod(module, "steps", "i", 27)), 111);
            });
        })");
    CHECK_HAS(box.kbuild({"verify", "."}).out, "1 passed, 0 failed");
    box.write("collatz.c", replace_all(box.read("collatz.c"), "long count = 0", "long count = 1"));
    CHECK_HAS(box.kbuild({"verify", "."}).out, "steps is 112, expected 111");
}

TEST_CASE("verdict: an optional GPU Library decides the device only where it is found") {
    UserBox box;
    mock_exclusive_gpu(box);
    write_module(box, returning("42"), "optional_libraries = ['cublas']\n");
    const auto device = [&](const std::string& options) {
        return box.query(box.shell("kbuild verify . --json " + options), "*(row['device'] for row in d['results'])");
    };
    CHECK(device("") == "cuda:0");
    CHECK(device("--device cpu") == "cpu");
    box.write("libraries/cublas.toml", "libs = ['no_such_library']\n");
    CHECK(device("") == "cpu");
}

TEST_CASE("verdict: checks take turns on a GPU in EXCLUSIVE_PROCESS mode") {
    UserBox box;
    mock_exclusive_gpu(box);
    write_module(box, returning("42"), "libraries = ['cublas']\n");
    CHECK_HAS(box.kbuild({"verify", ".", ".", ".", "-j3"}).out, "3 passed, 0 failed, 0 skipped");
    box.shell("kbuild verify . & kbuild verify . && wait $!");

    const auto load = [&] { return box.run({example_program("axpy"), "."}); };
    {
        const FileLock context(box.path("context"), false);
        REQUIRE(context.try_lock());
        const Output busy = box.kbuild({"verify", "."});
        CHECK(busy.status == 1);
        CHECK_HAS(busy.out, "skipped: the GPU is in use");
        CHECK_HAS(box.kbuild({"verify", ".", "--device", "cuda"}).out, "0 passed, 1 failed");
        CHECK_HAS(load().err, "run the check before any program");
    }
    // The example goes on to look for its own function, so this error shows that load_verified returned.
    CHECK_HAS(load().err, "has no symbol");
    const FileLock context(box.path("context"), false);
    REQUIRE(context.try_lock());
    CHECK_HAS(load().err, "has no symbol");
}

} // namespace
} // namespace kbuild::test
