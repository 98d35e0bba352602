// NVRTC is only a faster route: what nvcc builds, the default builds, to the same meaning.
#include "device_modules.hpp"

namespace kbuild::test {
namespace {

/// Makes a virtual environment whose NVRTC has the runtime's headers but no CUB, as PyTorch's CUDA 12 wheels do.
void activate_wheels(Sandbox& box) {
    box.shell(
        "N=venv/lib/python3.12/site-packages/nvidia; mkdir -p $N/cuda_nvrtc/lib $N/cuda_runtime/include; T=" +
        toolkit() +
        "/targets/*; ln -s $T/lib/libnvrtc.so.?? $N/cuda_nvrtc/lib; ln -s $T/include/*.h* $N/cuda_runtime/include");
    box.environment.erase("CUDA_HOME");
    box.environment["VIRTUAL_ENV"] = box.path("venv");
}

} // namespace

TEST_CASE("nvrtc: ordinary kernels stay with NVRTC, and get nvcc's symbols and machine code") {
    NEED_TOOLKIT;
    NEED(!which("readelf").empty(), "readelf");
    Sandbox box;
    const auto compare = [&](const std::string& source, const Strings& flags) {
        CAPTURE(source);
        Spec spec = device_spec(box, source);
        spec.flags["nvcc"] = flags;
        spec.flags["gnu"] = {"-fno-math-errno", "-Wall"};
        const Artifact fast = build_with(box, "auto", spec);
        CHECK(fast.compiler.starts_with("nvrtc"));
        CHECK(fast.warnings == "");
        const std::string code = kernels_of(box, fast);
        CHECK_HAS(code, ".text._Z1k");
        CHECK(code == kernels_of(box, build_with(box, "nvcc", spec)));
    };
    compare(R"(
        #ifndef _GUARD_H_
        #define _GUARD_H_
        #if defined(__CUDACC__) || defined(__GNUC__)
        #elif __linux__
        #endif
        #ifndef M_PI
        #define M_PI 3.14f // #ifdef __GNUC__
        #endif
        __global__ void k(int64_t* n, int8_t, double* x, decltype(LONG_MAX), decltype(ULLONG_MAX), decltype(INFINITY)) {
            const double all[] = {M_E, M_LOG2E, M_LOG10E, M_LN2, M_LN10, M_PI, M_PI_2, M_PI_4, M_1_PI, M_2_PI,
                                  M_2_SQRTPI, M_SQRT2, M_SQRT1_2, -INFINITY, HUGE_VAL, NAN, pow(*x, 2.5)};
            for (int i = 0; i < 17; ++i) x[i] = all[i];
            n[0] = offsetof(int3, z) + sizeof(NULL) + sizeof(wchar_t) + sizeof(long double);
            n[1] = INT_MAX + SHRT_MIN + (char)-1;
        }
        #endif)",
            {});
    compare("__global__ void k(double* x, float f, int n) { *x = fmin(f, n) + fma(f, f, n) + fmax(n, f); }",
            {"--expt-relaxed-constexpr"});
    compare(R"(
        #include <cub/warp/warp_reduce.cuh>
        #include <cfloat>
        #include <cstdint>
        __global__ void k(int64_t* x, cuda::std::uint64_t, uintptr_t, int_fast16_t, decltype(INT64_MAX), float* f) {
            __shared__ cub::WarpReduce<int64_t>::TempStorage storage;
            *x = cub::WarpReduce<int64_t>(storage).Sum(x[threadIdx.x]);
            *f = FLT_MAX;
        })",
            {});
}

TEST_CASE("nvrtc: the suite's kernels stay with NVRTC") {
    NEED_TOOLKIT;
    Sandbox box;
    box.settings = {"target.gpus=compute_90"};
    const Output output = box.kbuild({"build", "rng-cuda", "reduce-cuda", "conv-cuda", "limits-cuda", "--explain"});
    CHECK(output.succeeded());
    CHECK_LACKS(output.err, "took over");
}

TEST_CASE("nvrtc: what NVRTC would read differently has nvcc's meaning") {
    NEED_TOOLKIT;
    Sandbox box;
    box.write("inc/nested.h", "#define VERSION (__GNUC__ * 100)\n");
    box.write("inc/marked.h", "\xEF\xBB\xBF#define YES 1\n");
    box.write("inc/nul.h", std::string("\0\n#define YES 1\n", 16));
    for (const std::string& source : {
             testing("defined(__CUDACC__) && defined __linux__"),
             testing("defined(RAND_MAX)"),
             testing("__has_include(<cmath>)"),
             "#include <nested.h>\n" + testing("VERSION > 0"),
             "#define NAME <nested.h>\n#include NAME\n" + testing("VERSION > 0"),
             "#include <marked.h>\n" + answering("YES"),
             "#include <nul.h>\n" + answering("YES"),
             std::string("\0\n", 2).insert(0, "// A NUL byte follows.\n") + answering("1"),
             answering("sizeof(pow(1.0f, 2)) == 8"),
             answering("sizeof(pow(1, 2.0f)) == 8"),
             "#define THIRD(a, b, c, ...) c\n#define COUNT(...) THIRD(0, ##__VA_ARGS__, 1, 0)\n" +
                 answering("COUNT() == 1"),
             "struct S { char a; int b; } __attribute__((packed));\n" + answering("sizeof(S) == 5"),
             "struct S { char a; [[gnu::aligned(16)]] int b; };\n" + answering("sizeof(S) == 32"),
             "#define A 1\n#pragma push_macro(\"A\")\n#undef A\n#pragma pop_macro(\"A\")\n" + testing("A"),
             answering("sizeof(u8\"\xC3\xA9\") == 3"),
             "#define T(x) #x\n#define S(x) T(x)\n" + answering("sizeof(S(__COUNTER__)) == 2"),
             answering("sizeof(std::sqrt(2.0f)) == 4"),
         }) {
        CAPTURE(source);
        CHECK(contains(read_file(build_with(box, "auto", device_spec(box, source)).path), "<y>"));
    }
}

TEST_CASE("nvrtc: flags and variables mean what they do to nvcc") {
    NEED_TOOLKIT;
    Sandbox box;
    const std::string source = "#ifndef B\n#define B 0\n#endif\n" + answering("B");
    Spec spec = device_spec(box, source);
    CHECK(!says_yes(build_with(box, "auto", spec)));
    spec.flags = {{"gnu", {"-DB"}}};
    CHECK(says_yes(build_with(box, "auto", spec)));
    spec.flags = {{"nvcc", {"-DA=1,B"}}};
    CHECK(says_yes(build_with(box, "auto", spec)));
    spec.flags = {};
    box.environment["CUDACXX"] = toolkit() + "/bin/nvcc -DB";
    CHECK(says_yes(build_with(box, "auto", spec)));
    box.environment.erase("CUDACXX");

    box.write("listed/b.h", "#define B 1\n");
    box.environment["CPATH"] = box.path("listed");
    spec = device_spec(box, "#include <b.h>\n" + source);
    CHECK(says_yes(build_with(box, "auto", spec)));
    CHECK(build_with(box, "auto", spec).compiler.starts_with("nvrtc"));
}

TEST_CASE("nvrtc: exact_math undoes fast math from raw flags") {
    NEED_TOOLKIT;
    Sandbox box;
    Spec spec = device_spec(box, "__global__ void k(float* x) { x[0] = sinf(x[1]) / sqrtf(x[2]); }");
    const auto image = [&] { return read_file(build_with(box, "nvrtc", spec).path); };
    const std::string exact = kernels_of(box, build_with(box, "nvrtc", spec));
    spec.flags["nvcc"] = {"--use_fast_math", "--prec-div", "false"};
    box.environment["NVCC_APPEND_FLAGS"] = "-ftz=true";
    const std::string fast = image();
    spec.exact_math = true;
    CHECK(image() != fast);
    CHECK(kernels_of(box, build_with(box, "nvrtc", spec)) == exact);
}

TEST_CASE("nvrtc: a source that only NVRTC takes still builds") {
    NEED_TOOLKIT;
    Sandbox box;
    const std::string own_names =
        "typedef long long int64_t;\nconstexpr float M_PI = 3;\n__global__ void k(int64_t) {}";
    CHECK(contains(read_file(build_with(box, "auto", device_spec(box, own_names)).path), "_Z1kx"));
    CHECK(box.count(Event::Type::command, "bin/nvcc") == 0);
    const std::string clash =
        "#include <stdint.h>\ntypedef unsigned long long uint64_t;\n__global__ void k(uint64_t) {}";
    CHECK(contains(read_file(build_with(box, "auto", device_spec(box, clash)).path), "_Z1ky"));
    CHECK(box.count(Event::Type::note, "could not") == 1);
}

TEST_CASE("nvrtc: the error is the source's own, and not about what NVRTC lacks") {
    NEED_TOOLKIT;
    Sandbox box;
    const auto error_for = [&](const std::string& source) {
        return error_of([&] { build_with(box, "auto", device_spec(box, source)); });
    };
    const std::string error = error_for("__global__ void k(float* x) { *x = std::sqrt(*x);\noops(); }");
    CHECK_HAS(error, "k.cu:2\n 2 | oops(); }");
    CHECK(lines_of(error).size() <= 6);
    CHECK_HAS(error_for("#include \"oops.h\""), " 1 | #include \"oops.h\"");
    for (const std::string& utf16 : {std::string("\xFF\xFEi\0", 4), std::string("i\0n\0", 4)}) {
        CHECK_HAS(error_for(utf16), "save the file as UTF-8");
        box.write("inc/wide.h", utf16);
        CHECK_HAS(error_for("#include <wide.h>\n"), "wide.h is in UTF-16");
    }
}

TEST_CASE("nvrtc: with wheels that lack CUB a whole toolkit builds it, and with no nvcc NVRTC's word stands") {
    NEED_TOOLKIT;
    Sandbox box;
    activate_wheels(box);
    box.environment["PATH"] += ":" + toolkit() + "/bin";
    const Artifact cub =
        build_with(box, "auto", device_spec(box, "#include <cub/version.cuh>\n" + answering("CUB_VERSION")));
    CHECK_HAS(join(cub.reasons, ";"), "lacks the header <cub/version.cuh>");
    CHECK(contains(read_file(cub.path), "<y>"));

    box.settings = {"target.gpus=sm_90", "search.cuda_roots=" + box.path("venv/lib/python3.12/site-packages/nvidia")};
    const auto build = [&](const std::string& source) { return box.session().build(device_spec(box, source)); };
    CHECK(build("#ifdef __GNUC__\n#endif\n").compiler.starts_with("nvrtc"));
    const std::string typo = error_of([&] { build("__global__ void k() { oops(); }"); });
    CHECK_HAS(typo, "\"oops\" is undefined");
    CHECK_LACKS(typo, "nvcc");
    CHECK_HAS(error_of([&] { build(std::string("// Text\n\0\n", 10)); }), "holds a NUL byte");
    box.write("inc/marked.h", "\xEF\xBB\xBF#define YES 1\n");
    CHECK_HAS(error_of([&] { build("#include <marked.h>\n"); }), "marked.h starts with a byte order mark");
}

TEST_CASE("nvrtc: a precompiled header changes neither the cubin nor the warnings") {
    NEED_TOOLKIT;
    Sandbox box;
    Sandbox plain;
    int number = 0;
    // Returns whether a precompiled header was used.
    const auto compare = [&](const std::string& header, const std::string& body, bool debug) {
        CAPTURE(header);
        const std::string name = "heavy" + std::to_string(++number) + ".h";
        box.write("inc/" + name, "#pragma once\n#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n" + header + "\n");
        const std::size_t uses = box.count(Event::Type::command, "--use-pch");
        Spec spec;
        Artifact with;
        for (const char* edit : {"\n// One.\n", "\n// Two.\n", "\n// Three.\n"}) {
            spec = device_spec(box, "#include <" + name + ">\n" + body + edit);
            spec.debug = debug;
            with = build_with(box, "nvrtc", spec);
        }
        plain.settings = {"target.gpus=sm_90", "compiler.device=nvrtc", "compiler.precompile=false"};
        const Artifact without = plain.session().build(spec);
        CHECK((read_file(with.path) == read_file(without.path)));
        CHECK(with.warnings == without.warnings);
        return box.count(Event::Type::command, "--use-pch") > uses;
    };
    const bool used =
        compare("#include <cassert>\n#pragma nv_diag_suppress 550\n__device__ char header[] = __FILE__;\n"
                "template <int N> __device__ void f(int* x, int n) {\n#pragma unroll 3\nwhile (n--) x[n] *= N; }\n"
                "#pragma pack(push, 1)",
                "struct S { char a; int b; };\n#pragma pack(pop)\n#define NDEBUG\n#include <cassert>\n"
                "__device__ char source[] = __FILE__ __BASE_FILE__;\n"
                "__global__ void k(int* x, int64_t n) { int set; set = 1; int unused; assert(n); f<sizeof(S)>(x, n); }",
                false);
    NEED(used, "NVRTC 12.8, and a system that can fix addresses");
    CHECK(compare("__device__ int f(int x) { return x * x; }", "__global__ void k(int* x) { *x = f(*x); }", true));
    CHECK(compare("#include <cub/warp/warp_reduce.cuh>",
                  "__global__ void k(int64_t* x) { __shared__ cub::WarpReduce<int64_t>::TempStorage storage; *x = "
                  "cub::WarpReduce<int64_t>(storage).Sum(*x); }",
                  false));
    compare("__device__ char base[] = __BASE_FILE__;", "", false);
    compare("#define A 1\n#pragma push_macro(\"A\")\n#undef A", "#pragma pop_macro(\"A\")\n", false);
}

} // namespace kbuild::test
