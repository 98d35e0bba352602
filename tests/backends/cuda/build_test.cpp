// CUDA without a GPU: the real toolkit, trees of links to it, and a mock driver.
#include "common/older_nvrtc.hpp"

#include "backends/cuda/cuda.hpp"
#include "backends/cuda/targets.hpp"
#include "session/pipeline.hpp"

namespace kbuild::test {
namespace {

Spec device_spec(const Sandbox& box, const std::string& source) {
    box.write("k.cu", source);
    Spec spec = box.spec({"k.cu"});
    spec.kind = Kind::device;
    return spec;
}

std::string image_of(const Sandbox& box, const Spec& spec) { return read_file(box.session().build(spec).path); }

/// A toolkit of links to the real one's files, with its own nvcc, which therefore takes this for its root.
std::string copy_toolkit(const Sandbox& box, const std::string& name) {
    box.shell("mkdir -p " + name + "/bin; cd " + name + "; T=" + toolkit() +
              "; ln -s $T/bin/* bin/; rm bin/nvcc; cp $T/bin/nvcc bin/; ln -s $T/nvvm $T/targets .");
    return box.path(name);
}

/// A driver that describes its devices, from the environment, and has any `more` functions.
void mock_driver(Sandbox& box, const std::string& more = "") {
    box.write("driver.c", R"(
        #include <dlfcn.h>
        #include <stdlib.h>
        #include <string.h>
        static int number(const char* name, int otherwise) { return getenv(name) ? atoi(getenv(name)) : otherwise; }
        int cuInit(unsigned flags) { return number("MOCK_STATUS", 0); }
        int cuDriverGetVersion(int* version) { *version = number("MOCK_VERSION", 99000); return 0; }
        int cuDeviceGetCount(int* count) { *count = getenv("MOCK_SECOND") ? 2 : 1; return 0; }
        int cuDeviceGetName(char* name, int size, int device) { strcpy(name, "Mock"); return 0; }
        int cuDeviceTotalMem(size_t* bytes, int device) { *bytes = 1 << 30; return 0; }
        static long current = 1, pushed;
        int cuCtxGetDevice(int* device) { *device = current - 1; return number("MOCK_CONTEXT", 0) ? 0 : 201; }
        int cuDeviceGetAttribute(int* value, int which, int device) {
            const int arch = number(device ? "MOCK_SECOND" : "MOCK_ARCH", 80);
            *value = which == 75 ? arch / 10 : which == 76 ? arch % 10 : which == 97 ? 100000 << device : 1;
            return 0;
        }
        int cuGetProcAddress_v2(const char* name, void** found, int version, unsigned long flags, int* status) {
            *found = dlsym(RTLD_DEFAULT, name);
            return 0;
        })" + more);
    box.shell("mkdir driver; gcc -D_GNU_SOURCE -shared -fPIC driver.c -o driver/libcuda.so.1 -ldl");
    box.environment["LD_LIBRARY_PATH"] = box.path("driver");
    box.write("k.cu", "#define TEXT(x) #x\n#define ARCH(x) \"built for \" TEXT(x)\n#ifdef __CUDA_ARCH__\n__device__ "
                      "char arch[] = ARCH(__CUDA_ARCH__);\n#endif\n");
}

Output build_kernel(const Sandbox& box) {
    return box.kbuild({"build", "k.cu", "--kind", "device", "-o", "k.out", "--explain"});
}

} // namespace

#define NEED_TOOLKIT NEED(!toolkit().empty(), "the CUDA toolkit")

TEST_CASE("cuda: one source builds under NVRTC and nvcc, and a warm hit starts neither") {
    NEED_TOOLKIT;
    Sandbox box;
    box.write("own.cuh", "#include <cstdint>\n#include <limits.h>\n");
    Spec spec = device_spec(box, read_file(KBUILD_SOURCE_ROOT "/tests/end_to_end/toolchains/cub.cu") +
                                     "#include \"own.cuh\"\ntemplate <class T, int N> __global__ void scale(T* x) { *x "
                                     "*= N + (std::int8_t)INT_MAX; }");
    spec.kernels = {"scale<float, 4>"};
    for (const std::string family : {"auto", "nvcc"}) {
        box.settings = {"target.gpus=sm_90", "compiler.device=" + family};
        const Artifact artifact = box.session().build(spec);
        CHECK(artifact.compiler.starts_with(family == "auto" ? "nvrtc" : "nvcc"));
        CHECK(artifact.warnings == "");
        CHECK(contains(read_file(artifact.path), "_Z5scaleIfLi4EEvPT_"));
        const std::size_t commands = box.count(Event::Type::command);
        CHECK(box.session().build(spec).cached);
        CHECK(box.count(Event::Type::command) == commands);
    }
    CHECK_LACKS(read_file("/proc/self/maps"), "libnvrtc");
}

TEST_CASE("cuda: a kernel's name and parameters are known under both compilers") {
    NEED_TOOLKIT;
    Sandbox box;
    const Spec spec{
        .kind = Kind::device,
        .sources = {Source::text("k.cu", "template <int N> __global__ void k(float* x, double y, int3 z) {}")},
        .kernels = {"k<1 + 2>"}};
    for (const std::string family : {"nvrtc", "nvcc"}) {
        box.settings = {"target.gpus=sm_90", "compiler.device=" + family};
        const KernelEntry kernel = build_module(*box.session().state(), spec, {}, {}).kernels.back();
        CHECK(kernel.alias == "k<1 + 2>");
        CHECK(kernel.symbol == "_Z1kILi3EEvPfd4int3");
        REQUIRE(kernel.parameters.size() == 3);
        CHECK(kernel.parameters[1].type == Argument::Type::real);
        CHECK(kernel.parameters[2].size == 12);
    }
}

TEST_CASE("cuda: when nvcc takes over, the cause is named") {
    NEED_TOOLKIT;
    Sandbox box;
    box.settings = {"target.gpus=sm_80"};
    const auto cause = [&](const Spec& spec) { return join(box.session().build(spec).reasons, ";"); };
    CHECK_HAS(cause(device_spec(box, "#include <utility>\n__global__ void k() {}")), "lacks the header <utility>");
    CHECK_HAS(cause(device_spec(box, "int host() { return 1; }\n__global__ void k() {}")), "host code");
    Spec spec = device_spec(box, "__device__ int other();\n__global__ void k(int* x) { *x = other(); }");
    spec.sources.push_back(Source::text("other.cu", "__device__ int other() { return 1; }"));
    CHECK_HAS(cause(spec), "several sources");
    spec = device_spec(box, "__global__ void k() {}");
    spec.flags["nvcc"] = {"--threads", "1"};
    CHECK_HAS(cause(spec), "only nvcc has a flag");
    box.settings.emplace_back("compiler.device=nvrtc");
    CHECK_HAS(error_of([&] { cause(spec); }), "no other CUDA compiler could take over");
}

TEST_CASE("cuda: device modules are never stale") {
    NEED_TOOLKIT;
    for (const std::string family : {"nvrtc", "nvcc"}) {
        Sandbox box;
        box.settings = {"target.gpus=sm_80", "compiler.device=" + family};
        Spec spec = device_spec(
            box, "#include \"a.h\"\n#if __has_include(<b.h>)\n#define B \"yes\"\n#else\n#define B \"no\"\n#endif\n"
                 "#ifndef C\n#define C 0\n#endif\n#define T(x) #x\n#define S(x) T(x)\n__device__ char text[] = \"<\" A "
                 "B S(C) \">\";");
        spec.include_dirs = {"inc"};
        box.write("inc/a.h", "#define A \"one\"\n");
        CHECK(contains(image_of(box, spec), "<oneno0>"));
        box.write("inc/a.h", "#define A \"two\"\n");
        CHECK(contains(image_of(box, spec), "<twono0>"));
        box.write("a.h", "#define A \"near\"\n");
        CHECK(contains(image_of(box, spec), "<nearno0>"));
        box.write("inc/b.h", "");
        CHECK(contains(image_of(box, spec), "<nearyes0>"));
        box.environment["NVCC_PREPEND_FLAGS"] = "-DC=1 -ccbin=/no/such/g++";
        CHECK(contains(image_of(box, spec), "<nearyes1>"));
        box.environment.erase("NVCC_PREPEND_FLAGS");
        box.environment["NVCC_APPEND_FLAGS"] = "-DC=2";
        CHECK(contains(image_of(box, spec), "<nearyes2>"));
    }
}

TEST_CASE("cuda: a header that only the host pass, or the second architecture, reads is an input") {
    NEED_TOOLKIT;
    Sandbox box;
    box.environment["TORCH_CUDA_ARCH_LIST"] = "8.0;9.0";
    box.write("m.cu", returning("HOST", "#if !defined(__CUDA_ARCH__)\n#include \"host.h\"\n#else\n#define HOST 0\n#if "
                                        "__CUDA_ARCH__ == 900\n#include \"second.h\"\n#endif\n#endif"));
    box.write("host.h", "#define HOST 1\n");
    box.write("second.h", "");
    Spec spec = box.spec({"m.cu"});
    const auto value = [&] {
        static_cast<void>(box.session().build(spec)); // For both architectures, whatever GPU is here.
        return box.value(spec);
    };
    CHECK(value() == 1);
    box.write("host.h", "#define HOST 2\n");
    CHECK(value() == 2);
    box.write("second.h", "#error seen\n");
    CHECK_HAS(error_of(value), "seen");
}

TEST_CASE("cuda: NVRTC's precompiled headers give the same code, and are never stale") {
    NEED_TOOLKIT;
    Sandbox box;
    box.settings = {"target.gpus=sm_80"};
    box.write("inc/heavy.h", "#pragma once\n#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n#include <word.h>\n");
    box.write("inc/word.h", "#define WORD \"old\"\n");
    const auto edit = [&](const std::string& number) {
        Spec spec = device_spec(box, "#include <heavy.h>\n__device__ char text[] = WORD \"" + number + "\";");
        spec.include_dirs = {"inc"};
        return spec;
    };
    image_of(box, edit("1"));
    CHECK(contains(image_of(box, edit("2")), "old2"));
    box.session().wait_for_precompiling();
    const std::size_t before = box.count(Event::Type::command, "k.cu");
    const std::string with = image_of(box, edit("3"));
    NEED(box.count(Event::Type::command, "--use-pch") > 0, "NVRTC 12.8, and a system that can fix addresses");
    CHECK(box.count(Event::Type::command, "k.cu") == before + 1);
    Sandbox plain;
    plain.settings = {"target.gpus=sm_80"};
    CHECK(image_of(plain, edit("3")) == with);
    box.write("inc/word.h", "#define WORD \"new\"\n");
    CHECK(contains(image_of(box, edit("3")), "new3"));
}

TEST_CASE("cuda: where addresses cannot be fixed, the build is the ordinary one") {
    NEED_TOOLKIT;
    NEED(knob("KBUILD_TEST_SANITIZED", 0) == 0, "a build without sanitizers, to preload a library");
    Sandbox box;
    box.write("deny.c", "int personality(unsigned long how) { return how == 0xFFFFFFFF ? 0 : -1; }");
    box.shell("gcc -shared -fPIC deny.c -o deny.so");
    box.environment["LD_PRELOAD"] = box.path("deny.so");
    box.settings = {"target.gpus=sm_80"};
    for (const std::string number : {"1", "2", "3"}) {
        const Artifact artifact = box.session().build(device_spec(
            box, "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n__device__ char text[] = \"text" + number + "\";"));
        CHECK(contains(read_file(artifact.path), "text" + number));
        CHECK(artifact.warnings == "");
        box.session().wait_for_precompiling();
    }
    CHECK(box.count(Event::Type::command, " precompile ") == 1);
    CHECK(box.count(Event::Type::command, "--use-pch") == 0);
}

TEST_CASE("cuda: NVRTC alone, laid out as CUDA 12's wheels, with no compiler on PATH") {
    NEED_TOOLKIT;
    Sandbox box;
    box.shell("mkdir -p venv/lib/python3.12/site-packages/nvidia; cd venv/lib/python3.12/site-packages/nvidia; T=" +
              toolkit() +
              "/targets/*; "
              "mkdir -p cuda_nvrtc/lib cuda_runtime; ln -s $T/lib/libnvrtc.so.?? cuda_nvrtc/lib; ln -s $T/include "
              "cuda_runtime/");
    box.environment = {{"VIRTUAL_ENV", box.path("venv")},
                       {"KBUILD_CACHE_DIR", box.path("cache")},
                       {"PATH", box.path("tmp")},
                       {"CUDAARCHS", "80-real"}};
    CHECK(box.session()
              .build(device_spec(box, "#include <cuda_fp16.h>\n__global__ void k(__half* x) { *x = 1; }"))
              .compiler.starts_with("nvrtc"));
    CHECK(box.count(Event::Type::command, "cuda_nvrtc/lib") == 2);
}

TEST_CASE("cuda: a shared module gets the runtime, CUB for its host sources, and no stub on its path") {
    NEED_TOOLKIT;
    Sandbox box;
    box.settings = {"target.gpus=sm_80"};
    box.write("a.cu", "__device__ int other();\n__global__ void k(int* x) { *x = other(); }");
    box.write("b.cu", "__device__ int other() { return 1; }");
    box.write("c.cpp", returning("CUB_MAJOR_VERSION > 0", "#include <cub/version.cuh>"));
    Spec spec = box.spec({"a.cu", "b.cu", "c.cpp"});
    spec.relocatable_device_code = true;
    spec.libraries = {"cuda >= 12.0", "pthreads"};
    CHECK(box.value(spec) == 1);
    const Output flags = box.kbuild({"flags", "cuda_driver", "--libs"});
    CHECK_HAS(flags.out, "stubs/libcuda.so");
    CHECK_LACKS(flags.out, "rpath");
}

TEST_CASE("cuda: a host compiler that nvcc refuses gives way to one that it takes") {
    NEED_TOOLKIT;
    Sandbox box;
    box.environment["CXX"] = "g++ -U__GNUC__ -D__GNUC__=99";
    box.settings = {"target.gpus=sm_80"};
    box.write("m.cu", returning("__GNUC__ < 99"));
    CHECK(box.value(box.spec({"m.cu"})) == 1);
    CHECK(box.count(Event::Type::note, "as the host compiler") == 1);
    CHECK(box.count(Event::Type::command, "allow-unsupported") == 0);
    box.value(box.spec({"m.cu"}));
    CHECK(box.count(Event::Type::command) == 0);
    box.environment["CUDAHOSTCXX"] = box.environment["CXX"];
    CHECK_HAS(error_of([&] { box.value(box.spec({"m.cu"})); }), "it refuses gcc 99");
}

TEST_CASE("cuda: a clash with glibc is blamed on that pair, and NVRTC still builds") {
    NEED_TOOLKIT;
    Sandbox box;
    box.write("glibc/bits/mathcalls.h", "#include_next <bits/mathcalls.h>\n#ifdef __CUDACC__\nextern \"C\" double "
                                        "rsqrt(double) noexcept(true);\n#endif\n");
    box.environment["CPATH"] = box.path("glibc");
    box.settings = {"target.gpus=sm_80"};
    Spec spec = device_spec(box, "__global__ void k() {}");
    CHECK(box.session().build(spec).compiler.starts_with("nvrtc"));
    spec.kind = Kind::shared;
    const std::string error = error_of([&] { image_of(box, spec); });
    NEED(error != "no error", "a toolkit that predates glibc's rsqrt");
    CHECK_HAS(error, "clash with this system's glibc");
    CHECK_LACKS(error, "refuses gcc");
}

TEST_CASE("cuda: a wrong CUDA_HOME is quoted with its origin and the right value, and a link to nvcc is followed") {
    NEED_TOOLKIT;
    Sandbox box;
    box.settings = {"target.gpus=sm_80", "compiler.device=nvcc"};
    const Spec spec = device_spec(box, "__global__ void k() {}");
    for (const std::string& value : {toolkit() + ":", ":" + toolkit(), toolkit() + "/bin", box.path("tmp")}) {
        box.environment["CUDA_HOME"] = value;
        const std::string error = error_of([&] { image_of(box, spec); });
        CHECK_HAS(error, in_quotes(value));
        CHECK_HAS(error, "environment variable CUDA_HOME");
        CHECK_HAS(error, value == box.path("tmp") ? "bin/nvcc" : "set it to " + toolkit());
    }
    box.shell("mkdir bin; ln -s " + toolkit() + "/bin/nvcc bin/");
    box.environment["CUDACXX"] = box.path("bin/nvcc");
    CHECK(box.session().build(spec).compiler.starts_with("nvcc"));
}

TEST_CASE("cuda: of several toolkits one supplies every part, and a broken one is listed and passed over") {
    NEED_TOOLKIT;
    Sandbox box;
    box.environment.erase("CUDA_HOME");
    const std::string broken = copy_toolkit(box, "broken");
    box.shell("rm broken/bin/ptxas; printf '#!/bin/sh\\necho \"ptxas x.ptx, line 9; fatal   : Unsupported .version "
              "9.0; current version is 8.4\" >&2; exit 255' > broken/bin/ptxas; chmod +x broken/bin/ptxas");
    box.settings = {"target.gpus=sm_80", "search.cuda_roots=" + broken};
    box.write("m.cu", returning("7"));
    const std::string error = error_of([&] { box.value(box.spec({"m.cu"})); });
    CHECK_HAS(error, "mixed from several versions");
    CHECK_HAS(error, "ptxas");
    box.settings.back() += "," + copy_toolkit(box, "good");
    const std::string commands = box.kbuild({"build", "m.cu", "--dry-run"}).out;
    CHECK_HAS(commands, box.path("good/bin/nvcc"));
    CHECK_HAS(lines_of(commands).back(), box.path("good/targets"));
}

TEST_CASE("cuda: the architectures come from the devices, and one cache serves different GPUs") {
    NEED_TOOLKIT;
    Sandbox box;
    mock_driver(box);
    for (const std::string arch : {"80", "90", "80"}) {
        box.environment["MOCK_ARCH"] = arch;
        CHECK(build_kernel(box).status == 0);
        CHECK(contains(box.read("k.out"), "built for " + arch + "0"));
    }
    box.environment["MOCK_SECOND"] = "90";
    CHECK_HAS(build_kernel(box).err, "several architectures");
    CHECK(contains(box.read("k.out"), "built for 800"));
    CHECK(contains(box.read("k.out"), "built for 900"));
}

TEST_CASE("cuda: a GPU or a driver that the toolkit does not suit") {
    NEED_TOOLKIT;
    Sandbox box;
    mock_driver(box);
    box.environment["MOCK_ARCH"] = "990";
    CHECK_HAS(build_kernel(box).err, "so it builds PTX");
    CHECK_HAS(box.read("k.out"), ".target sm_");
    box.environment["MOCK_ARCH"] = "35";
    CHECK_HAS(build_kernel(box).err, "install an older toolkit");
    box.environment["MOCK_ARCH"] = "80";
    box.environment["MOCK_VERSION"] = "12000";
    const Output old_driver = build_kernel(box);
    if (!contains(box.shell(toolkit() + "/bin/nvcc --version"), "release 12.")) {
        CHECK_HAS(old_driver.err, "the driver serves CUDA 12.0");
        CHECK_HAS(old_driver.err, "update the NVIDIA driver");
    }
}

TEST_CASE("cuda: the nearest architecture is one whose code runs on the GPU") {
    const Strings cuda_12_8{"50", "52", "53", "60", "61", "62",  "70",  "72", "75",
                            "80", "86", "87", "89", "90", "100", "101", "120"};
    const auto nearest = [](const Strings& archs, int device) {
        return join(CudaBackend().names_of({nearest_target(archs, device).value()}), " ");
    };
    CHECK(nearest(cuda_12_8, 103) == "sm_100");
    CHECK(nearest(cuda_12_8, 121) == "sm_120");
    CHECK(nearest(cuda_12_8, 110) == "compute_101");
    CHECK(nearest(cuda_12_8, 130) == "compute_120");
    CHECK(nearest({"80", "86", "87"}, 89) == "sm_86");
    CHECK(nearest({"80", "86"}, 87) == "compute_86");
    CHECK(!nearest_target(cuda_12_8, 35));

    NEED_TOOLKIT;
    Sandbox box;
    mock_driver(box);
    use_older_nvrtc(box, "80, 86, 87");
    box.environment["MOCK_ARCH"] = "89";
    box.environment["MOCK_SECOND"] = "86"; // NVRTC builds for one architecture, and one serves both.
    CHECK_HAS(build_kernel(box).err, "so it builds for sm_86");
    CHECK(contains(box.read("k.out"), "built for 860"));
}

TEST_CASE("cuda: a launch takes its limits from the stream's GPU, and overlaps only where the code can wait") {
    NEED_TOOLKIT;
    Sandbox box;
    // A process has one driver, so this test runs itself again under the mock.
    if (knob("MOCK_SECOND", 0) != 0) {
        const Kernel kernel = box.session().load(device_spec(box, "__global__ void k() {}")).kernel("k");
        void* const on_first = reinterpret_cast<void*>(16);
        void* const on_second = reinterpret_cast<void*>(32);
        kernel.launch({.stream = on_first, .overlap_previous = true});
        kernel.launch({.shared_bytes = 150000, .stream = on_second, .overlap_previous = true});
        kernel.launch({.shared_bytes = 90000});
        CHECK_HAS(error_of([&] { kernel.launch({.shared_bytes = 150000, .stream = on_first}); }), "offers it 100000");
        return;
    }
    // A context is its GPU's index plus 1, and a stream is its context times 16. GPU 0 has the less shared memory, and
    // runs code that was built for compute_80.
    mock_driver(box, R"(
        #include <stdio.h>
        int cuCtxGetCurrent(long* context) { *context = current; return 0; }
        int cuCtxPushCurrent(long context) { pushed = current; current = context; return 0; }
        int cuCtxPopCurrent(long* context) { *context = current; current = pushed; return 0; }
        int cuStreamGetCtx(long stream, long* context) { *context = stream / 16; return 0; }
        int cuLibraryLoadData(long* library) { *library = 1; return 0; }
        int cuLibraryUnload(long library) { return 0; }
        int cuLibraryGetKernel(long* kernel) { *kernel = 1; return 0; }
        int cuKernelGetAttribute(int* value, int which, long kernel, int device) {
            *value = which == 5 ? 80 + 10 * device : 0;
            return 0;
        }
        int cuKernelSetAttribute(int which, int value, long kernel, int device) {
            return printf("allow %d on %d; ", value, device) < 0;
        }
        struct Launch { unsigned sizes[7]; long stream; void* attributes; unsigned count; };
        int cuLaunchKernelEx(const struct Launch* launch) {
            return printf("%s in %ld from %ld; ", launch->count ? "overlap" : "launch", launch->stream, current) < 0;
        })");
    box.environment["MOCK_ARCH"] = box.environment["MOCK_SECOND"] = "90";
    box.environment["MOCK_CONTEXT"] = "1";
    const Output output = box.run({real_path("/proc/self/exe"), "-tc=cuda: a launch takes its limits*"});
    CHECK_HAS(output.out,
              "launch in 16 from 1; allow 200000 on 1; overlap in 32 from 1; allow 100000 on 0; launch in 0");
    CHECK_HAS(output.out, "1 passed, 0 failed");
}

TEST_CASE("cuda: without a GPU, the reason is told, rows are skipped, and a demand fails") {
    Sandbox box;
    mock_driver(box);
    for (const auto& [status, reason] :
         {std::pair("34", "the toolkit's stub"), std::pair("803", "does not match the kernel's"),
          std::pair("100", "sees no GPU")}) {
        box.environment["MOCK_STATUS"] = status;
        const Output output = build_kernel(box);
        CHECK_HAS(output.err, reason);
        CHECK_HAS(output.err, "target.gpus");
    }
    box.write("module.toml", "kind = 'device'\nsources = ['k.cu']");
    const Output skipped = box.kbuild({"verify", ".", "--json"});
    CHECK(skipped.status == 1);
    CHECK_HAS(skipped.out, "\"status\": \"skipped\"");
    CHECK_HAS(skipped.out, "sees no GPU");
    CHECK(box.kbuild({"verify", "--device", "cuda"}).status == 1);
}

TEST_CASE("cuda: a bundle serves only a GPU and a driver that can run it") {
    NEED_TOOLKIT;
    Sandbox box;
    mock_driver(box);
    REQUIRE(box.kbuild({"cache", "pack", "k.cu", "--kind", "device", "--gpu", "sm_86,sm_90a,compute_89", "-o", "b"})
                .succeeded());
    box.environment["KBUILD_CACHE_READ_ONLY"] = box.path("b");
    const std::string bundle = box.read("b");
    const std::string version = bundle.substr(bundle.find("\"cuda_version\":\"") + 16, 8);
    const long long major = 1000 * leading_number(version);
    const long long own = major + 10 * leading_number(version.substr(version.find('.') + 1));
    const auto serves = [&](int arch, long long driver) {
        box.environment["MOCK_ARCH"] = std::to_string(arch);
        box.environment["MOCK_VERSION"] = std::to_string(driver);
        const Output output = box.kbuild({"build", "k.cu", "--kind", "device", "--no-compile"});
        CHECK_HAS(output.out + output.err, output.succeeded() ? "/trees/" : "this GPU is sm_" + std::to_string(arch));
        return output.succeeded();
    };
    CHECK((!serves(75, own) && !serves(80, own) && !serves(87, own)));
    CHECK((serves(86, own) && serves(89, major) && serves(90, major) && serves(120, own)));
    CHECK(serves(120, major) == (own == major)); // PTX needs a driver as new as the toolkit.
    CHECK(!serves(86, major - 10));
}

} // namespace kbuild::test
