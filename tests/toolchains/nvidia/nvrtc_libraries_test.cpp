// NVRTC takes the header libraries that were written for it, and the user's own code still means what nvcc reads.
#include "device_modules.hpp"

#include <cstdlib>

namespace kbuild::test {
namespace {

/// Writes a library with the habits of CuTe under `folder`, and gives that folder's absolute path.
std::string write_library(const Sandbox& box, const std::string& folder) {
    box.write(folder + "/tile/config.h", R"(#pragma once
        #define TILE_STD(name) <cuda/std/name>
        #if defined(__CUDACC_RTC__)
        #define TILE_UNROLL _Pragma("unroll")
        #else
        #include <cuda.h>
        #include <iostream>
        #define TILE_HAS_STREAMS 1
        #define TILE_UNROLL _Pragma("unroll")
        #endif
        #ifdef __GNUC__
        #define TILE_GNU 1
        #else
        #define TILE_GNU 0
        #endif
        #if CUDA_VERSION >= 12000
        #define TILE_HAS_NEW_DRIVER
        #endif
        #define TILE_IS_NEW (CUDA_VERSION >= 12000)
        #if __CUDA_ARCH__ >= 800
        #define TILE_IS_MODERN 1
        #endif
        )");
    box.write(folder + "/tile/tile.h", R"(#pragma once
        #include "config.h"
        #include TILE_STD(type_traits)
        #ifdef __GNUC__
        #pragma GCC diagnostic ignored "-Wunused"
        #endif
        #ifdef TILE_HAS_STREAMS
        #define TILE_PRINTS 1
        #endif
        #define TILE_DIALECT TILE_GNU
        namespace tile {
        inline int on_host(int x) { return x + 1; }
        constexpr int twice(int x) { return 2 * x; }
        inline __device__ const char* preamble() { int unused; return "\\usepackage"; }
        template <int N> __device__ int sum(const int* x) {
            static_assert(N > 0, "nothing to sum");
            int total = 0;
            TILE_UNROLL
            for (int i = 0; i < N; ++i) total += x[i];
            return total;
        }
        })");
    return box.path(folder);
}

const std::string with_tile = "#include <tile/tile.h>\n";

std::string kernel_storing(const std::string& value) { return "__global__ void k(int* x) { *x = " + value + "; }\n"; }

std::string cutlass_headers() {
    const char* folder = std::getenv("KBUILD_TEST_CUTLASS");
    if (folder == nullptr) {
        return "";
    }
    return folder;
}

} // namespace

TEST_CASE("nvrtc libraries: one that tests for NVRTC stays with it, and gets nvcc's machine code") {
    NEED_TOOLKIT;
    NEED(!which("readelf").empty(), "readelf");
    Sandbox box;
    const Sandbox elsewhere;
    write_library(box, "inc");
    const auto compare = [&](const Spec& spec) {
        const Artifact fast = build_with(box, "auto", spec);
        CHECK(is_by_nvrtc(fast));
        CHECK(fast.warnings == "");
        CHECK_HAS(kernels_of(box, fast), ".text._Z1k");
        CHECK(kernels_of(box, fast) == kernels_of(box, build_with(box, "nvcc", spec)));
    };
    Spec spec = device_spec(box, "#include <cstdio>\n" + with_tile + "#if TILE_IS_MODERN\n" +
                                     kernel_storing("tile::sum<tile::twice(2)>(x)") + "#endif\n");
    spec.flags["nvcc"] = {"--expt-relaxed-constexpr"};
    compare(spec);

    spec = device_spec(box, with_tile + kernel_storing("tile::twice(*x)"));
    spec.flags["nvcc"] = {"--expt-relaxed-constexpr"};
    compare(spec);

    spec = device_spec(box, with_tile + kernel_storing("tile::sum<3>(x)"));
    spec.include_dirs.clear();
    spec.libraries = {"tile"};
    box.write("libraries/tile.toml", "include_dirs = ['" + write_library(elsewhere, "include") + "']\n");
    compare(spec);
}

TEST_CASE("nvrtc libraries: host code is still not NVRTC's, in the source or in its other headers") {
    NEED_TOOLKIT;
    Sandbox box;
    write_library(box, "inc");
    box.write("inc/mine/host.h", "inline int mine() { return 1; }\n");
    for (const std::string host_code : {"int f() { return 1; }\n", "int counter;\n", "#include <mine/host.h>\n"}) {
        CAPTURE(host_code);
        Spec spec = device_spec(box, with_tile + host_code);
        CHECK_HAS(reasons_of(build_with(box, "auto", spec)), "nvcc took over: it holds host code");
        spec.flags["nvcc"] = {"-w"};
        CHECK_HAS(error_of([&] { build_with(box, "nvrtc", spec); }), "not allowed in JIT mode");
    }
    // -default-device would let both of these through.
    const Spec calls_host = device_spec(box, with_tile + kernel_storing("tile::on_host(*x)"));
    for (const std::string target : {"sm_90", "compute_90"}) {
        CHECK_HAS(error_of([&] { build_with(box, "auto", calls_host, target); }), "calling a __host__ function");
    }
}

TEST_CASE("nvrtc libraries: a macro that follows from the choice of compiler leaves the source to nvcc") {
    NEED_TOOLKIT;
    Sandbox box;
    write_library(box, "inc");
    for (const std::string& use : {std::string("#ifndef TILE_HAS_NEW_DRIVER\n__device__ int x;\n#endif\n"),
                                   std::string("#if !TILE_IS_NEW\n__device__ int x;\n#endif\n"),
                                   kernel_storing("TILE_GNU"), kernel_storing("TILE_DIALECT")}) {
        CAPTURE(use);
        CHECK_HAS(reasons_of(build_with(box, "auto", device_spec(box, with_tile + use))), "which a library sets");
    }
}

TEST_CASE("nvrtc libraries: the user's warnings are kept") {
    NEED_TOOLKIT;
    Sandbox box;
    write_library(box, "inc");
    Spec spec = device_spec(box, with_tile + "__global__ void k() { int idle; }");
    const std::string warnings = build_with(box, "auto", spec).warnings;
    CHECK_HAS(warnings, "\"idle\"");
    CHECK_LACKS(warnings, "tile.h");
    spec.flags["nvcc"] = {"-w"};
    const Artifact silent = build_with(box, "auto", spec);
    CHECK(is_by_nvrtc(silent));
    CHECK(silent.warnings == "");
}

TEST_CASE("nvrtc libraries: trust in one reaches neither the user's code nor what the library did not choose") {
    NEED_TOOLKIT;
    Sandbox box;
    write_library(box, "inc");
    const std::string aware = "#ifdef __CUDACC_RTC__\n#endif\n";
    box.write("inc/tile/unaware.h", testing("defined(__GNUC__)"));
    box.write("inc/tile/packed.h", aware + "struct S { char a; int b; } __attribute__((packed));\n");
    box.write("inc/tile/indirect.h", "#define TILE_OWN(name) <tile/name.h>\n#include TILE_OWN(unaware)\n");
    box.write("inc/lone.h", aware + testing("defined(__GNUC__)"));
    for (const std::string& source : {
             testing("defined(__GNUC__)"),
             testing("TILE_GNU"),
             testing("TILE_DIALECT"),
             testing("defined(TILE_HAS_STREAMS)"),
             testing("defined(TILE_PRINTS)"),
             testing("CUDA_VERSION > 0"),
             "#define MINE TILE_GNU\n" + testing("MINE"),
             "#include <tile/packed.h>\n" + answering("sizeof(S) == 5"),
             std::string("#include <tile/unaware.h>\n"),
             std::string("#include <tile/indirect.h>\n"),
             std::string("#include <lone.h>\n"),
         }) {
        CAPTURE(source);
        CHECK(says_yes(build_with(box, "auto", device_spec(box, with_tile + source))));
    }

    box.write("src/beside.h", aware + testing("defined(__GNUC__)"));
    box.write("src/k.cu", "#include \"beside.h\"\n");
    Spec spec = box.spec({"src/k.cu"});
    spec.kind = Kind::device;
    spec.include_dirs = {"."};
    CHECK(says_yes(build_with(box, "auto", spec)));
}

TEST_CASE("nvrtc libraries: a tensor map that a library declares for itself goes to nvcc") {
    NEED_TOOLKIT;
    Sandbox box;
    box.write("inc/maps/map.h", "#ifdef __CUDACC_RTC__\nstruct alignas(64) Map { char bytes[128]; };\n"
                                "#else\n#include <cuda.h>\nusing Map = CUtensorMap;\n#endif\n");
    const Spec spec = device_spec(box, "#include <maps/map.h>\n__global__ void k(int, Map) {}");
    CHECK_HAS(reasons_of(build_with(box, "auto", spec)), "nvcc took over: it uses a tensor map");
}

TEST_CASE("nvrtc libraries: a precompiled header changes nothing, and still lets no host code through") {
    NEED_TOOLKIT;
    Sandbox box;
    Sandbox plain;
    write_library(box, "inc");
    const std::string includes = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n" + with_tile;
    Spec spec;
    Artifact with;
    for (const std::string count : {"2", "3", "4"}) {
        spec = device_spec(box, includes + "__global__ void k(int* x) { int idle; *x = tile::sum<" + count + ">(x); }");
        with = build_with(box, "auto", spec);
    }
    NEED(box.count(Event::Type::command, "--use-pch") > 0, "NVRTC 12.8, and a system that can fix addresses");
    plain.settings = {"target.gpus=sm_90", "compiler.precompile=false"};
    const Artifact without = plain.session().build(spec);
    CHECK((read_file(with.path) == read_file(without.path)));
    CHECK(with.warnings == without.warnings);

    // An error inside the library's template costs one run of each compiler.
    const auto count_runs = [&] {
        return box.count(Event::Type::command, " nvrtc ") + box.count(Event::Type::command, "/cicc ");
    };
    const std::size_t runs = count_runs();
    const Spec wrong = device_spec(box, includes + kernel_storing("tile::sum<0>(x)"));
    CHECK_HAS(error_of([&] { build_with(box, "auto", wrong); }), "nothing to sum");
    CHECK(count_runs() == runs + 2);
    CHECK(!is_by_nvrtc(build_with(box, "auto", device_spec(box, includes + "int f() { return 1; }"))));

    // The headers are not surveyed again, but what was learnt from them still counts.
    for (const std::string condition : {"TILE_DIALECT", "defined(TILE_PRINTS)", "CUDA_VERSION > 0"}) {
        const std::size_t uses = box.count(Event::Type::command, "--use-pch");
        CHECK(says_yes(build_with(box, "auto", device_spec(box, includes + testing(condition)))));
        CHECK(box.count(Event::Type::command, "--use-pch") > uses);
    }
}

TEST_CASE("nvrtc libraries: CuTe stays with NVRTC, and has nvcc's types and machine code") {
    NEED_TOOLKIT;
    NEED(!cutlass_headers().empty(), "CUTLASS's include folder in KBUILD_TEST_CUTLASS");
    NEED(!which("readelf").empty(), "readelf");
    Sandbox box;
    const std::string source = R"(#include <cstdio>
        #include <cuda_fp16.h>
        #include <cute/tensor.hpp>
        template <class... T> __device__ void measure(int* to) { ((*to++ = sizeof(T), *to++ = alignof(T)), ...); }
        __global__ void k(const cute::half_t* in, __half* out, int rows, cute::int64_t pitch, int* sizes) {
            using namespace cute;
            const Tensor from = make_tensor(make_gmem_ptr(in), make_shape(rows, _8{}), make_stride(pitch, _1{}));
            out[threadIdx.x] = __float2half(float(from(threadIdx.x, 3)) * EDIT);
            measure<decltype(from), uint128_t, bfloat16_t, tfloat32_t, float_e4m3_t, complex<half_t>, complex<double>,
                    array_aligned<char, 3>, array_subbyte<int4_t, 9>, tuple<_1, char, double>, GmmaDescriptor,
                    cutlass::Array<half_t, 3>, cutlass::AlignedArray<float, 4>>(sizes);
        })";
    Spec spec;
    Artifact fast;
    for (const std::string edit : {"2", "3", "5"}) {
        spec = device_spec(box, replace_all(source, "EDIT", edit));
        spec.include_dirs = {cutlass_headers()};
        fast = build_with(box, "auto", spec);
        CHECK(is_by_nvrtc(fast));
        CHECK(fast.warnings == "");
    }
    CHECK_HAS(kernels_of(box, fast), ".text._Z1k");
    CHECK(kernels_of(box, fast) == kernels_of(box, build_with(box, "nvcc", spec)));
    NEED(box.count(Event::Type::command, "--use-pch") > 0, "NVRTC 12.8, and a system that can fix addresses");
    Sandbox plain;
    plain.settings = {"target.gpus=sm_90", "compiler.precompile=false"};
    CHECK((read_file(fast.path) == read_file(plain.session().build(spec).path)));
}

} // namespace kbuild::test
