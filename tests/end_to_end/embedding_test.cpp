// kbuild as a guest in another program.
#include "common/user.hpp"

#include <csignal>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

namespace kbuild::test {
namespace {

Spec giving(int value) { return {.sources = {Source::text("m.c", returning(std::to_string(value)))}}; }

int value_of(const Module& module) { return module.unchecked<int()>("value")(); }

std::string mappings() { return read_start("/proc/self/maps", 1U << 22U); }
bool is_mapped(const std::filesystem::path& file) { return contains(mappings(), file.string()); }

/// Whether `work` gives true in a forked child.
bool holds_in_child(const std::function<bool()>& work) {
    const pid_t child = fork();
    if (child == 0) {
        std::signal(SIGALRM, SIG_DFL);
        alarm(60);
        bool held = false;
        error_of([&] { held = work(); });
        _exit(held ? 0 : 1);
    }
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

/// A compiler that stops at a source named slow.c, and leaves the file "waiting", until the file "go" exists.
void gate_compiler(Sandbox& box) {
    box.settings = {"compiler.c=" +
                    box.script("gated-cc", "case \"$*\" in *slow.c*) touch " + box.path("waiting") + "; until [ -e " +
                                               box.path("go") + " ]; do sleep 0.01; done;; esac\nexec cc \"$@\"")};
}

void wait_at_gate(const Sandbox& box) {
    for (const Time end = now() + 60 * second; !stamp_of(box.path("waiting")).exists() && now() < end;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
}

const Spec slow{.sources = {Source::text("slow.c", returning("7"))}};

TEST_CASE("embedding: sources and headers in memory") {
    Sandbox box;
    Spec spec{.sources = {Source::text("a.cpp", returning("part() + TEN", "#include <deep/part.h>")),
                          Source::text("b.c", "#include \"ten.h\"\nint part(void) { return TEN; }\n")},
              .headers = {Source::text("deep/part.h", "#include \"../ten.h\"\nextern \"C\" int part();\n"),
                          Source::text("ten.h", "#define TEN 10\n")}};
    CHECK(box.value(spec) == 20);
    CHECK(box.value(spec) == 20);
    CHECK(box.last.cached);
    spec.headers.back().content = "#define TEN 11\n";
    CHECK(box.value(spec) == 22);
    spec.sources.back().content = "\nint part(void) { return mistake; }\n";
    const std::string error = error_of([&] { box.value(spec); });
    CHECK_HAS(error, "b.c:2");
    CHECK_HAS(error, "return mistake;");
}

TEST_CASE("embedding: generated code may say `or` and uintptr_t under every compiler") {
    Sandbox box;
    const std::string types = "#include <stdint.h>\n#include <cstdint>\n";
    const std::string value = "(sizeof(uintptr_t) == sizeof(void*) and sizeof(std::int64_t) == 8) or not VALUE";
    const Defines defines{{"VALUE", "(0, 1)"}};
    for (const std::string& compiler : split("c++ " + clang(), " ")) {
        box.settings = {"compiler.cxx=" + compiler};
        CHECK(box.value({.sources = {Source::text("m.cpp", returning(value, types))}, .defines = defines}) == 1);
    }
    NEED(!toolkit().empty(), "a CUDA toolkit");
    for (const std::string compiler : {"nvrtc", "nvcc"}) {
        box.settings = {"compiler.device=" + compiler, "target.gpus=sm_80"};
        const Source kernel = Source::text("k.cu", types + "static_assert(" + value + ");\n__global__ void k() {}\n");
        CHECK_HAS(box.session().build({.kind = Kind::device, .sources = {kernel}, .defines = defines}).compiler,
                  compiler);
    }
}

TEST_CASE("embedding: a compiler that is too old for the standard is named") {
    NEED(!which("g++").empty(), "GCC");
    Sandbox box;
    box.settings = {"compiler.cxx=" + box.script("old-g++", "exec g++ -U__GNUC__ -D__GNUC__=8 \"$@\"")};
    const std::string error =
        error_of([&] { box.value({.sources = {Source::text("m.cpp", "")}, .standard = "c++20"}); });
    CHECK_HAS(error, "gcc 8.");
    CHECK_HAS(error, "c++20 needs gcc 10 or later");
}

TEST_CASE("embedding: a Library from outside") {
    const Sandbox box;
    box.write("vendor/include/gift.h", "int gift(void);\n");
    box.write("gift.c", "int gift(void) { return 5; }\n");
    box.shell("mkdir vendor/lib && cc -shared -fPIC gift.c -o vendor/lib/libgift.so");
    const Spec spec{.sources = {Source::text("m.c", returning("gift() + EXTRA", "#include <gift.h>"))},
                    .libraries = {"gift"}};
    Options options = box.options();
    for (const int extra : {1, 2}) {
        options.libraries["gift"] =
            "roots = ['" + box.path("vendor") +
            "']\nlibs = ['gift']\nprobe.symbol = 'gift'\ndefines.EXTRA = " + std::to_string(extra);
        CHECK(value_of(Session(options).load(spec)) == 5 + extra);
    }
    CHECK_HAS(error_of([&] { value_of(box.session().load(spec)); }), "library \"gift\" was not found");
    options.libraries["gift"] = "\nlibz = []";
    CHECK_HAS(error_of([&] { value_of(Session(options).load(spec)); }), "library gift:2");
}

TEST_CASE("embedding: the hook hears of progress, commands and loads, and a hit starts nothing") {
    Sandbox box;
    const Session session = box.session();
    CHECK(box.count(Event::Type::command) == 0);
    CHECK(list_folder(box.path("cache")).empty());
    box.value(giving(1));
    CHECK(box.count(Event::Type::progress, "compiling m.c") == 1);
    CHECK(box.count(Event::Type::progress, "linking m") == 1);
    CHECK(box.count(Event::Type::command, " m.c ") == 1);
    CHECK(box.count(Event::Type::loaded, box.last.compiler) == 1);
    box.value(giving(1));
    CHECK(box.count(Event::Type::command) + box.count(Event::Type::progress) == 0);
}

TEST_CASE("embedding: a hook that throws fails only that call") {
    const Sandbox box;
    Options options = box.options();
    bool throws = true;
    options.on_event = [&](const Event& event) {
        if (event.text.starts_with("compiling") && std::exchange(throws, false)) {
            throw std::logic_error("from the hook");
        }
    };
    const Session session(options);
    CHECK_THROWS_WITH(value_of(session.load(giving(1))), "from the hook");
    CHECK(value_of(session.load(giving(1))) == 1);
}

TEST_CASE("embedding: cancelling stops a running compiler, and spoils nothing") {
    Sandbox box;
    gate_compiler(box);
    const Options options = box.options();
    const Session session(options);
    const Cancel one;
    std::future<Module> stuck = session.load_async(slow, one);
    wait_at_gate(box);
    one.request();
    CHECK_HAS(error_of([&] { stuck.get(); }), "cancelled");
    box.write("go", "");
    CHECK(value_of(session.load(slow)) == 7);
    options.cancel.request();
    CHECK_HAS(error_of([&] { value_of(session.load(giving(2))); }), "cancelled");
}

TEST_CASE("embedding: many threads share one Session, and each module is compiled once") {
    const Sandbox box;
    const Session session = box.session();
    std::vector<std::future<int>> sums;
    sums.reserve(16);
    for (int thread = 0; thread < 16; ++thread) {
        sums.push_back(std::async(std::launch::async, [&, thread] {
            int sum = 0;
            for (int turn = thread; turn < thread + 40; ++turn) {
                const Spec spec = giving(turn % 4);
                sum +=
                    value_of(turn % 3 == 0 ? session.load_async(spec).get() : session.load(spec)) == turn % 4 ? 1 : 0;
            }
            return sum;
        }));
    }
    for (std::future<int>& sum : sums) {
        CHECK(sum.get() == 40);
    }
    CHECK(box.count(Event::Type::progress, "compiling") == 4);
}

TEST_CASE("embedding: a forked child goes on with the parent's Session and modules") {
    const Sandbox box;
    const Session session = box.session();
    const Module before = session.load(giving(1));
    CHECK(holds_in_child([&] { return value_of(before) + value_of(session.load_async(giving(2)).get()) == 3; }));
    CHECK(session.load(giving(2)).artifact().cached);
}

TEST_CASE("embedding: a child forked in the middle of a build gets that module through a new Session") {
    Sandbox box;
    gate_compiler(box);
    std::future<Module> building = box.session().load_async(slow);
    wait_at_gate(box);
    CHECK(holds_in_child([&] {
        box.write("go", "");
        return value_of(box.session().load(slow)) == 7;
    }));
    CHECK(value_of(building.get()) == 7);
}

TEST_CASE("embedding: two versions of a module stand side by side, and outlive their Session") {
    NEED(stamp_of("/proc/self/maps").exists(), "/proc");
    const Sandbox box;
    const auto version = [&](int step) {
        return box.session().load({.name = "counter",
                                   .sources = {Source::text("counter.cpp", R"(#include <kbuild/export.hpp>
            inline int& total() { static int value = 0; return value; }
            int next() { return total() += STEP; }
            KBUILD_EXPORT(next))")},
                                   .defines = {{"STEP", std::to_string(step)}}});
    };
    auto ones = version(1).function<int()>("next");
    const auto tens = version(10).function<int()>("next");
    CHECK(ones() == 1);
    CHECK(tens() == 10);
    CHECK(ones() == 2);
    const std::filesystem::path file = version(1).artifact().path;
    CHECK(is_mapped(file));
    ones = {};
    CHECK(!is_mapped(file));
    CHECK(tens() == 20);
}

TEST_CASE("embedding: 10,000 loads leave no memory, mappings, descriptors or threads behind") {
    NEED(stamp_of("/proc/self/statm").exists(), "/proc");
    const Sandbox box;
    Options options = box.options();
    options.on_event = {};
    const Session session(options);
    const auto load = [&](int count) {
        int right = 0;
        for (int turn = 0; turn < count; ++turn) {
            right += value_of((turn % 10 == 0 ? Session(options) : session).load(giving(turn % 3))) == turn % 3 ? 1 : 0;
        }
        return right;
    };
    const auto resident = [] {
        return leading_number(split(read_file("/proc/self/statm"), " ").at(1)) * getpagesize();
    };
    const auto entries = [](const char* folder) { return list_folder(folder).size(); };
    load(500);
    const auto [memory, descriptors, threads] =
        std::tuple(resident(), entries("/proc/self/fd"), entries("/proc/self/task"));
    CHECK(load(10000) == 10000);
    CHECK(entries("/proc/self/fd") == descriptors);
    CHECK(entries("/proc/self/task") <= threads);
    CHECK_LACKS(mappings(), box.path("cache"));
    // The sanitizers hold freed memory back, and have their own leak check.
    if (knob("KBUILD_TEST_SANITIZED", 0) == 0) {
        CHECK(resident() - memory < 128 * 1024);
    }
}

TEST_CASE("embedding: a deleted working folder does not hide a compiler's error") {
    const UserBox box;
    box.write("m.c", "int x = mistake;\n");
    box.write("module.toml", "sources = ['m.c']\n");
    const std::string command = "mkdir gone; cd gone; rmdir ../gone; CC=cc kbuild build --set jobs=1 " + box.path();
    CHECK_HAS(box.run({"sh", "-c", command}).err, "int x = mistake;");
}

TEST_CASE("embedding: what the host preloads does not reach the compilers") {
    UserBox box;
    box.write("spoil.c", "#include <string.h>\n#include <unistd.h>\n"
                         "__attribute__((constructor)) static void spoil(int count, char** words) {\n"
                         "if (strstr(words[0], \"cc\")) _exit(9); }\n");
    box.shell("cc -shared -fPIC spoil.c -o spoil.so");
    box.environment["LD_PRELOAD"] = box.path("spoil.so");
    REQUIRE(box.run({"cc", "--version"}).status == 9);
    CHECK(box.value(giving(4)) == 4);
}

TEST_CASE("embedding: an extension that needs a newer libstdc++ than its Python's is refused, and the remedy works") {
    UserBox box;
    NEED(!which("g++").empty() && box.has_library("python"), "GCC and Python's headers");
    box.write("old.map", "GLIBCXX_3.4 { global: *; };");
    box.write("old.c", "int old;");
    box.shell("mkdir old && gcc -shared -fPIC old.c -Wl,--version-script=old.map -Wl,-soname,libstdc++.so.6 "
              "-o old/libstdc++.so.6");
    const std::string python(trim(box.shell("python3 -c 'import sys; print(sys.executable)'")));
    NEED(!stamp_of(parent_of(python) + "/../conda-meta").exists(), "a Python without conda's RPATH");
    box.script("bin/python3", "LD_LIBRARY_PATH=" + box.path("old") + " exec " + python + " \"$@\"");
    box.write("ext.cpp", R"(#include <Python.h>
        #include <string>
        std::string text(30, 'x');
        static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "ext", nullptr, -1};
        PyMODINIT_FUNC PyInit_ext() { return PyModule_Create(&definition); })");
    box.settings = {"compiler.cxx=g++"};
    const Strings build{"build", "ext.cpp", "-l", "python", "-o", "ext.so"};
    const Output refused = box.kbuild(build);
    CHECK_HAS(refused.err, box.path("old/libstdc++.so.6") + ", which is older");
    CHECK_HAS(refused.err, "-static-libstdc++");
    box.settings.emplace_back("link_flags.gnu=['-static-libstdc++']");
    REQUIRE(box.kbuild(build).succeeded());
    CHECK(box.run({"sh", "-c", "python3 -c 'import ext'"}).succeeded());
}

constexpr const char* fill_kernel = R"(extern "C" __global__ void fill(int* out) { out[threadIdx.x] = threadIdx.x; })";

TEST_CASE("GPU embedding: a kernel runs in the CUDA runtime's context, on its stream") {
    NEED(has_gpu(), "a GPU");
    const Sandbox box;
    const Session session = box.session();
    const Module runtime = session.load({.sources = {Source::text("runtime.cpp", R"(#include <cuda_runtime_api.h>
        extern "C" int begin(void** memory, cudaStream_t* stream) { return cudaMalloc(memory, 128) || cudaStreamCreate(stream); }
        extern "C" int last(int* memory, cudaStream_t stream) {
            int value = -1;
            cudaMemcpyAsync(&value, memory + 31, 4, cudaMemcpyDeviceToHost, stream);
            return cudaStreamSynchronize(stream) || cudaFree(memory) ? -1 : value;
        })")},
                                         .libraries = {"cuda"}});
    void* memory = nullptr;
    void* stream = nullptr;
    REQUIRE(runtime.unchecked<int(void**, void**)>("begin")(&memory, &stream) == 0);
    const Module module = session.load({.kind = Kind::device, .sources = {Source::text("fill.cu", fill_kernel)}});
    module.kernel("fill").launch({.block = {32}, .stream = stream}, static_cast<int*>(memory));
    CHECK(runtime.unchecked<int(void*, void*)>("last")(memory, stream) == 31);
}

TEST_CASE("GPU embedding: a kernel runs in PyTorch's context, on its stream") {
    NEED(has_gpu(), "a GPU");
    const UserBox box;
    NEED(box.run({"python3", "-c", "import torch; assert torch.cuda.is_available()"}).succeeded(), "PyTorch");
    box.write("fill.cu", fill_kernel);
    box.write("bridge.cpp", R"(#include <kbuild/kbuild.hpp>
        extern "C" void fill(int* out, void* stream) {
            static const auto* module = new kbuild::Module(
                kbuild::Session().load({.kind = kbuild::Kind::device, .sources = {kbuild::Source::file("fill.cu")}}));
            module->kernel("fill").launch({.block = {32}, .stream = stream}, out);
        })");
    box.write("main.py", R"(import ctypes, torch
with torch.cuda.stream(stream := torch.cuda.Stream()):
    out = torch.zeros(32, dtype=torch.int32, device="cuda")
    ctypes.CDLL("./bridge.so").fill(ctypes.c_void_p(out.data_ptr()), ctypes.c_void_p(stream.cuda_stream))
    print(out.sum().item())
)");
    CHECK(box.shell("c++ -std=c++20 -shared -fPIC bridge.cpp $(pkg-config --cflags --libs kbuild) -o bridge.so; "
                    "python3 main.py") == "496\n");
}

} // namespace
} // namespace kbuild::test
