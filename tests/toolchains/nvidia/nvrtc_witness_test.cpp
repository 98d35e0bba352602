// A failure of NVRTC's is not repeated at each edit, and what is built never depends on its being remembered.
#include "device_modules.hpp"

namespace kbuild::test {
namespace {

constexpr const char* skipped = "NVRTC was not tried";

/// A module that is edited again and again. Each build is held against one that remembers no failure.
struct EditedModule {
    Sandbox box;
    Sandbox plain;
    int builds = 0;

    Artifact build(const std::string& source) {
        CAPTURE(source);
        Spec spec = device_spec(box, source);
        Artifact artifact = build_with(box, "auto", spec);
        spec.name = "new" + std::to_string(++builds);
        const Artifact fresh = build_with(plain, "auto", spec);
        CHECK_LACKS(reasons_of(fresh), skipped);
        CHECK(artifact.compiler == fresh.compiler);
        CHECK(kernels_of(box, artifact) == kernels_of(box, fresh));
        return artifact;
    }
    std::string explain(const std::string& source) { return reasons_of(build(source)); }
};

std::string kernel(const std::string& value) { return "__global__ void k(float* x) {\n*x = " + value + ";\n}\n"; }

} // namespace

TEST_CASE("nvrtc witness: edits skip NVRTC while the line that it blamed is there") {
    NEED_TOOLKIT;
    EditedModule module;
    const std::string host = "int f() { return 1; }\n";
    CHECK_HAS(module.explain(kernel("1") + host), "nvcc took over: it holds host code");
    const std::string second = module.explain("#define TWO 2\n// New.\n" + kernel("*x * TWO") + host);
    CHECK_HAS(second, skipped);
    CHECK_HAS(second, "it holds host code");
    CHECK_HAS(module.explain(kernel("1") + "__device__\n" + host), "nvrtc took it back");
    CHECK_LACKS(module.explain(kernel("2")), "took");

    CHECK_LACKS(module.explain(kernel("std::sqrt(*x) * 2")), skipped);
    CHECK_HAS(module.explain(kernel("std::sqrt(*x) * 3")), skipped);
    CHECK(is_by_nvrtc(module.build("/*\n" + kernel("std::sqrt(*x) * 3") + "*/")));
}

TEST_CASE("nvrtc witness: a macro, a header or a flag that removes the cause gives NVRTC the module back") {
    NEED_TOOLKIT;
    EditedModule module;
    const std::string optional_host = "#if HOST\nint f() { return 1; }\n#endif\n";
    CHECK(!is_by_nvrtc(module.build("#define HOST 1\n" + optional_host)));
    CHECK(is_by_nvrtc(module.build("#define HOST 0\n" + optional_host)));

    module.box.write("inc/mine.h", "int f() { return 1; }\n" + kernel("1"));
    CHECK(!is_by_nvrtc(module.build("#include <mine.h>\n")));
    module.box.write("inc/mine.h", "int f() { return 1; }\n" + kernel("2"));
    CHECK_HAS(module.explain("#include <mine.h>\n"), skipped);
    module.box.write("inc/mine.h", kernel("2"));
    CHECK(is_by_nvrtc(module.build("#include <mine.h>\n")));

    Spec spec = device_spec(module.box, optional_host);
    spec.flags["nvcc"] = {"-DHOST=1"};
    CHECK(!is_by_nvrtc(build_with(module.box, "auto", spec)));
    spec.flags["nvcc"] = {"-DHOST=0"};
    CHECK(is_by_nvrtc(build_with(module.box, "auto", spec)));
}

TEST_CASE("nvrtc witness: a failure in a library, or with no line, is remembered too") {
    NEED_TOOLKIT;
    EditedModule module;
    const Sandbox elsewhere;
    const std::string library = "#ifdef __CUDACC_RTC__\n#endif\nstruct alignas(64) Map { char bytes[128]; };\n";
    elsewhere.write("maps/map.h", library + "#include <vector>\n");
    module.box.environment["CPATH"] = module.plain.environment["CPATH"] = elsewhere.path();
    const std::string include = "#include <maps/map.h>\n";
    CHECK_HAS(module.explain(include + kernel("1")), "lacks the header <vector>");
    CHECK_HAS(module.explain(include + kernel("*x + 1")), skipped);
    elsewhere.write("maps/map.h", library);
    CHECK(is_by_nvrtc(module.build(include + kernel("*x + 1"))));

    const std::string takes_map = include + "__global__ void m(Map) {}\n";
    CHECK_LACKS(module.explain(takes_map + kernel("1")), skipped);
    CHECK_HAS(module.explain(takes_map + kernel("*x + 2")), skipped);
    CHECK(is_by_nvrtc(module.build(include + kernel("*x + 2"))));
}

TEST_CASE("nvrtc witness: a wrong prediction changes neither the meaning nor whether the module builds") {
    NEED_TOOLKIT;
    Sandbox box;
    // The blamed line stays as it is, but a declaration above it mends it.
    const std::string uses_name = "__device__ int one() { return 1; }\n__device__ u_int number;\n";
    const std::string mended = "typedef unsigned u_int;\n" + uses_name;
    const auto build = [&](const std::string& source) { return build_with(box, "auto", device_spec(box, source)); };

    const std::string tells_apart = testing("defined(__CUDACC_RTC__)");
    CHECK(!says_yes(build(tells_apart + uses_name)));
    CHECK(says_yes(build(tells_apart + mended)));

    box.write("inc/mine/which.h", tells_apart);
    CHECK(!says_yes(build("#include <mine/which.h>\n" + uses_name)));
    CHECK(says_yes(build("#include <mine/which.h>\n" + mended)));

    CHECK(!is_by_nvrtc(build(uses_name)));
    CHECK_HAS(reasons_of(build(mended)), skipped);
    CHECK(is_by_nvrtc(build(mended + kernel("fmax(*x, 0)")))); // nvcc rejects this call.
}

TEST_CASE("nvrtc witness: an error in the source is not held against NVRTC") {
    NEED_TOOLKIT;
    Sandbox box;
    CHECK_HAS(error_of([&] { build_with(box, "auto", device_spec(box, kernel("oops"))); }), "\"oops\" is undefined");
    CHECK(box.count(Event::Type::progress, "compiling k.cu") == 2);
    const Artifact mended = build_with(box, "auto", device_spec(box, "constexpr int oops = 1;\n" + kernel("oops")));
    CHECK(is_by_nvrtc(mended));
    CHECK_LACKS(reasons_of(mended), "took");
}

} // namespace kbuild::test
