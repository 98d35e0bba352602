// Running nvcc's passes one by one gives what nvcc gives, and runs only the passes whose inputs changed.
// KBUILD_TEST_TOOLKITS may list the roots of further toolkits to compare.
#include "common/sandbox.hpp"
#include "platform/host.hpp"
#include "toolchains/nvidia/nvcc_listing.hpp"

namespace kbuild::test {
namespace {

constexpr const char* kernels = R"(#include <cstdio>
#include <typeinfo>
namespace {
struct Tag { virtual ~Tag() = default; };
__global__ void hidden(float* x) { *x = 2; }
}
static __device__ int counter;
__constant__ float factors[4];
template <class T> __global__ void counted(T* x) {
    *x += factors[counter++]; // BODY
}
__global__ void plain(float* x) {
    printf("%f", *x);
}
const char* run(float* x) {
    plain<<<1, 1>>>(x);
    counted<<<1, 1>>>(x);
    hidden<<<1, 1>>>(x); // HOST
    return typeid(Tag).name();
}
)";

/// What a user can tell of a build. nvcc names its temporary file in an object's symbols, so those are left out.
std::string outcome_of(Sandbox& box, const Spec& spec) {
    try {
        box.last = box.session().build_to(spec, box.path("built"));
    } catch (const Error& error) {
        return error.details().location.str() + ": " + error.message();
    }
    if (spec.kind == Kind::shared) {
        box.shell("objcopy --strip-debug -R .note.gnu.build-id built");
    }
    return digest_of(box.read("built")).hex() + "\n" + box.last.warnings;
}

struct PassBox : Sandbox {
    explicit PassBox(const std::string& targets = "sm_90") {
        settings = {"compiler.device=nvcc", "target.gpus=" + targets};
        write("k.cu", kernels);
    }

    /// Builds, and compares the result with a clean build in which nvcc runs whole.
    std::string compare(const Spec& spec) {
        Sandbox plain;
        plain.settings = settings;
        append(plain.settings, {"compiler.passes=false", "compiler.precompile=false"});
        const std::string outcome = outcome_of(*this, spec);
        CHECK(outcome == outcome_of(plain, spec));
        CHECK(plain.count(Event::Type::progress, "preprocessing") == 0);
        return outcome;
    }

    [[nodiscard]] std::string steps() const {
        std::string text;
        for (const StepTime& step : last.steps) {
            text += step.action + " (" + step.note + ")\n";
        }
        return text;
    }
};

} // namespace

TEST_CASE("nvcc's passes: the result is nvcc's, with several architectures and relocatable code") {
    NEED(!toolkit().empty(), "a CUDA toolkit");
    Strings roots = split(Variables().get("KBUILD_TEST_TOOLKITS"), ":");
    roots.push_back(toolkit());
    for (const std::string& root : roots) {
        INFO(root);
        PassBox box("sm_80 sm_90 compute_90");
        box.settings.push_back("compiler.cuda_root=" + root);
        Spec spec = box.spec({"k.cu"});
        const auto check_joined = [&] {
            box.compare(spec);
            CHECK_HAS(box.steps(), "joining the host and device code of k.cu");
            CHECK_LACKS(box.steps(), "again");
        };
        check_joined();
        spec.optimize = Optimize::none;
        spec.flags["nvcc"] = {"-lineinfo", "--extended-lambda"};
        check_joined();

        spec = box.spec({"k.cu"});
        spec.relocatable_device_code = true;
        check_joined();
        box.write("far.cu", "__device__ int far() { return 4; }\n");
        box.write("near.cu", "__device__ int far();\n__global__ void near(int* x) { *x = far(); }\n");
        Spec several = box.spec({"k.cu", "far.cu", "near.cu"});
        several.relocatable_device_code = true;
        box.compare(several);
        several.kind = Kind::device;
        box.compare(several);

        spec.relocatable_device_code = false;
        spec.debug = true;
        box.compare(spec);
        CHECK_HAS(box.steps(), "compiling the host code of k.cu");
        spec.debug = false;
        spec.kind = Kind::device;
        box.compare(spec);
        CHECK_HAS(box.steps(), "packing the device code of k.cu");
    }
}

TEST_CASE("nvcc's passes: an edit or a new architecture runs only what it touches") {
    NEED(!toolkit().empty(), "a CUDA toolkit");
    PassBox box;
    const Spec spec = box.spec({"k.cu"});
    const std::string first = box.compare(spec);

    std::string text = replace_all(kernels, "// BODY", "\n    for (int i = 0; i < 3; ++i) {\n x[i] *= 7;\n }");
    box.write("k.cu", text);
    CHECK(box.compare(spec) != first);
    CHECK_HAS(box.steps(), "assembling k.cu for sm_90");
    CHECK_LACKS(box.steps(), "compiling the host code");

    text = replace_all(text, "// HOST", "std::puts(\"launched\");");
    box.write("k.cu", text);
    box.compare(spec);
    CHECK_HAS(box.steps(), "compiling the host code");
    CHECK_LACKS(box.steps(), "assembling");

    box.settings.back() = "target.gpus=sm_80 sm_90";
    box.compare(spec);
    CHECK_HAS(box.steps(), "compiling the device code of k.cu for compute_80");
    CHECK_LACKS(box.steps(), "compiling the device code of k.cu for compute_90");
    CHECK_LACKS(box.steps(), "sm_90");
    CHECK_LACKS(box.steps(), "separating");
    CHECK_LACKS(box.steps(), "compiling the host code");
}

TEST_CASE("nvcc's passes: host code that can see a change is compiled again") {
    NEED(!toolkit().empty(), "a CUDA toolkit");
    PassBox box;
    Spec spec = box.spec({"k.cu"});
    spec.flags["gnu"] = {"-Wall", "-Wfloat-equal"};
    for (const char* last_line : {"int line() { return __builtin_LINE(); }", "int line() { return __LINE__; }",
                                  "bool warns(float x) { return x == 1; }"}) {
        INFO(last_line);
        box.write("k.cu", std::string(kernels) + last_line);
        const std::string before = box.compare(spec);
        box.write("k.cu", replace_all(kernels, "// BODY", "\n\n") + last_line);
        CHECK(box.compare(spec) != before);
    }
    // The toolkit's own headers test this macro when the host's code is compiled.
    box.write("k.cu", std::string(kernels) + "int archs[] = {__CUDA_ARCH_LIST__};");
    box.compare(spec);
    spec.defines["CUDA_API_PER_THREAD_DEFAULT_STREAM"] = "1";
    box.compare(spec);
    box.settings.back() = "target.gpus=sm_80 sm_90";
    box.compare(spec);
}

TEST_CASE("nvcc's passes: errors and warnings are nvcc's") {
    NEED(!toolkit().empty(), "a CUDA toolkit");
    PassBox box("sm_80 sm_90");
    const Spec spec = box.spec({"k.cu"});
    box.write("k.cu", "__global__ void k() { int unused; }\nvoid host() { int idle; }\n");
    CHECK_HAS(box.compare(spec), "never referenced");
    box.write("k.cu", "#if __CUDA_ARCH__ == 900\nint first = missing;\n#else\nint second = absent;\n#endif\n");
    CHECK_HAS(box.compare(spec), "k.cu:4");
    box.write("k.cu", "#include \"none.h\"\n");
    CHECK_HAS(box.compare(spec), "none.h");
    box.write("k.cu", "__global__ void k(char* x) { __shared__ char large[99999]; *x = large[*x]++; }\n");
    CHECK_HAS(box.compare(spec), "shared");
}

TEST_CASE("nvcc's passes: both sides agree on the names of private symbols") {
    NEED(!toolkit().empty(), "a CUDA toolkit");
    PassBox box;
    // Each side names them after the first public symbol that it sees.
    box.write("k.cu", std::string("#ifndef __CUDA_ARCH__\nvoid only_on_the_host() {}\n#endif\n") + kernels);
    box.compare(box.spec({"k.cu"}));
    CHECK_HAS(box.steps(), "for compute_90 again");
}

TEST_CASE("nvcc's passes: the start of the host's code is precompiled for other modules too") {
    NEED(!toolkit().empty(), "a CUDA toolkit");
    PassBox box;
    box.write("library/library.h", "#pragma once\n#include <cstdio>\n#include <map>\n#include <typeinfo>\n"
                                   "namespace library { namespace { struct Key { int value = 3; }; int calls; }\n"
                                   "inline int count() { return ++calls + Key().value; } }\n");
    const auto module_in = [&](const std::string& folder, const std::string& source, const std::string& more) {
        box.write(folder + "/" + source, "#include <library.h>\n" + replace_all(kernels, "#include", "//") + more);
        Spec spec{.folder = box.path(folder), .sources = {{source}}, .defines = {{"NAME_" + folder, "1"}}};
        spec.flags["gnu"] = {"-isystem", box.path("library"), "-Wno-attributes"};
        spec.optimize = Optimize::none;
        spec.precompile = {"library.h"};
        return spec;
    };
    box.compare(module_in("one", "k.cu", ""));
    box.session().wait_for_precompiling();
    box.compare(module_in("two", "a-longer-name.cu", "int f() { return library::count() + library::calls; }"));
    CHECK_HAS(box.steps(), "with a precompiled header");
    // The name of that namespace is now data, and then a part of it is the user's.
    box.compare(module_in("three", "k.cu", "const char* f() { return typeid(library::Key).name(); }"));
    CHECK_LACKS(box.steps(), "with a precompiled header");
    box.compare(module_in("four", "k.cu",
                          "namespace library { namespace { int g() { return calls; } } }\n"
                          "int f() { return library::g(); }"));
}

TEST_CASE("nvcc's passes: sources in memory, and template kernels") {
    NEED(!toolkit().empty(), "a CUDA toolkit");
    PassBox box;
    Spec spec{.sources = {Source::text("k.cu", kernels)}};
    box.last = box.session().build(spec);
    spec.sources.front().content = replace_all(kernels, "// BODY", "*x *= 3;");
    box.last = box.session().build(spec);
    CHECK_HAS(box.steps(), "assembling");
    CHECK_LACKS(box.steps(), "compiling the host code");

    spec = {.kind = Kind::device,
            .sources = {Source::text("k.cu", "template <int N> __global__ void k(int* x) { *x = N; }")},
            .kernels = {"k<7>"}};
    box.compare(spec);
    CHECK_HAS(box.read("built"), "_Z1kILi7EEvPi");
}

TEST_CASE("nvcc's passes: nvcc runs whole where its plan is not understood") {
    NEED(!toolkit().empty(), "a CUDA toolkit");
    PassBox box;
    Spec spec = box.spec({"k.cu"});
    spec.flags["nvcc"] = {"--time", "times.csv"};
    box.last = box.session().build(spec);
    CHECK_HAS(box.steps(), "nvcc ran whole, since it has the flag --time");
    CHECK_HAS(box.read("times.csv"), "cicc");

    CHECK(parse_nvcc_listing("#$ A=1\n#$ \"/a b\"/cc -D\"F(x)=x;\" k.cu\nwarning\n")->commands ==
          std::vector<Strings>{{"/a b/cc", "-DF(x)=x;", "k.cu"}});
    for (const char* line : {"#$ cc $HOME", "#$ cc \"`id`\"", "#$ cc *.cu", "#$ cc > out", "#$ cc \"open"}) {
        CHECK_MESSAGE(!parse_nvcc_listing(line), line);
    }
}

} // namespace kbuild::test
