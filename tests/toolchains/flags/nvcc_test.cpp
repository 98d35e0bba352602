// Flags keep their meaning through nvcc and its passes.
#include "toolchains/flags/helpers.hpp"

namespace kbuild::test {
namespace {

Spec device_module(const Sandbox& box, const std::string& source) {
    box.write("k.cu", source);
    Spec spec = box.spec({"k.cu"});
    spec.kind = Kind::device;
    return spec;
}

TEST_CASE("flags: a standard among the raw flags holds for all of nvcc's passes") {
    NEED(!toolkit().empty(), "a CUDA toolkit");
    Sandbox box;
    box.settings = {"target.gpus=sm_80"};
    box.write("m.cu", returning("__cplusplus / 100", "template <class T> concept Any = true;\n__global__ void k() {}"));
    Spec spec = box.spec({"m.cu"});
    spec.flags["gnu"] = {"-std=c++20"};
    CHECK(box.value(spec) == 2020);
}

TEST_CASE("flags: exact_math undoes nvcc's fast math and its parts") {
    NEED(!toolkit().empty(), "a CUDA toolkit");
    Sandbox box;
    box.settings = {"target.gpus=compute_80", "compiler.device=nvcc"};
    Spec spec = device_module(box, "extern \"C\" __global__ void k(float* x) { x[0] = x[1] / x[2]; }");
    spec.flags["nvcc"] = {"--no-compress"};
    SUBCASE("in raw flags") { append(spec.flags["nvcc"], {"--use_fast_math", "-prec-div", "false", "--ftz=true"}); }
    SUBCASE("in nvcc's variable") { box.environment["NVCC_APPEND_FLAGS"] = "-use_fast_math"; }
    const auto divides = [&] {
        return box.shell("grep -ao 'div\\.[.a-z0-9]*' " + box.session().build(spec).path.string());
    };
    CHECK_HAS(divides(), "ftz");
    spec.exact_math = true;
    CHECK(divides() == "div.rn.f32\n");
}

TEST_CASE("flags: all and all-major are what nvcc makes of them") {
    NEED(!toolkit().empty(), "a CUDA toolkit");
    const Sandbox box;
    box.write("k.cu", "");
    const std::string nvcc = toolkit() + "/bin/nvcc --dryrun -fatbin k.cu ";
    const std::string images = " 2>&1 | grep -o 'kind=[a-z]*,sm=[0-9]*' | sort";
    for (const std::string name : {"all", "all-major"}) {
        const std::string ours = "$(" + std::string(KBUILD_COMMAND) + " build k.cu --kind device --dry-run " +
                                 "--set compiler.device=nvcc --set target.gpus=" + name +
                                 " | grep -o -e '-gencode[^ ]*')";
        CHECK(box.shell(nvcc + ours + images) == box.shell(nvcc + "-arch=" + name + images));
    }
}

TEST_CASE("flags: device code links the device runtime and a Library's archive") {
    NEED(!toolkit().empty(), "a CUDA toolkit");
    Sandbox box;
    box.write("twice.cu", "__device__ int twice(int x) { return 2 * x; }");
    box.shell(toolkit() + "/bin/nvcc -arch=sm_80 -dc -Xcompiler -fPIC twice.cu && ar rc libtwice.a twice.o");
    box.settings = {"target.gpus=sm_80", "library.twice.libs=twice", "library.twice.lib_dirs=" + box.path(),
                    "library.twice.needs=cuda", "library.twice.probe.load=false"};
    Spec spec = device_module(box, "__device__ int twice(int);\n__global__ void child(int* p) { *p = twice(*p); }\n"
                                   "__global__ void parent(int* p) { child<<<1, 1>>>(p); }\n" +
                                       returning("7"));
    spec.relocatable_device_code = true;
    CHECK_HAS(build_error(box, spec), "add the Library whose archive has it");
    spec.libraries = {"twice"};
    CHECK_HAS(box.shell("readelf -sW " + box.session().build(spec).path.string()), "_Z5twicei");
    spec.kind = Kind::shared;
    CHECK(value_in(box, box.session().build(spec).path.string()) == "7");
}

TEST_CASE("flags: a linked device module keeps the kernels that no host code launches, and takes no others") {
    NEED(!toolkit().empty(), "a CUDA toolkit");
    Sandbox box;
    box.settings = {"target.gpus=sm_90"};
    box.write("a.cu", "__device__ int f();\nextern \"C\" __global__ void unlaunched(int* p) { *p = f(); }\n");
    box.write("b.cu",
              "__device__ int f() { return 1; }\n__global__ void other() {}\nvoid go() { other<<<1, 1>>>(); }\n");
    Spec spec = box.spec({"a.cu", "b.cu"});
    spec.kind = Kind::device;
    const std::string sections = box.shell("readelf -SW " + box.session().build(spec).path.string() + " 2>/dev/null");
    CHECK_HAS(sections, ".text.unlaunched");
    CHECK_LACKS(sections, "cuda_device_runtime");
}

TEST_CASE("flags: a GPU or an nvcc flag that fails is blamed on its own setting") {
    NEED(!toolkit().empty(), "a CUDA toolkit");
    Sandbox box;
    Spec spec = device_module(box, "");
    box.environment["CUDA_HOME"] = toolkit();
    box.environment["TORCH_CUDA_ARCH_LIST"] = "2.0 8.0";
    const std::string error = build_error(box, spec);
    CHECK_HAS(error, "--> environment variable TORCH_CUDA_ARCH_LIST");
    CHECK_LACKS(error, "CUDA_HOME");
    box.settings = {"target.gpus=sm_80", "compiler.device=nvcc"};
    spec.flags["nvcc"] = {"-Xcompiler -fopenmp"};
    CHECK_HAS(build_error(box, spec), "each word is an item of its own");
    spec.flags["nvcc"] = {"-gencode", "arch=compute_90,code=sm_90"};
    CHECK_HAS(build_error(box, spec), "name the architectures in target.gpus");
}

} // namespace
} // namespace kbuild::test
