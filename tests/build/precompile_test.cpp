// An automatic precompiled header never changes the result. Each test compares a build that may use one with a build
// that may not.
#include "common/sandbox.hpp"
#include "support/text.hpp"

namespace kbuild::test {
namespace {

constexpr const char* large_headers = "#include <map>\n#include <string>\n#include <vector>\n";

/// What a user can tell of a build: the module's bytes and the warnings, or else the error.
std::string outcome_of(const Sandbox& box, const Spec& spec) {
    try {
        const Artifact artifact = box.session().build(spec);
        return artifact.digest + "\n" + artifact.warnings;
    } catch (const Error& error) {
        return error.details().location.str() + ": " + error.message();
    }
}

struct Comparison {
    std::string outcome;
    bool was_precompiled = false; ///< The last compile used a precompiled header, and its result was kept.
};

/// Builds the source after each of three edits, and compares the last build with one that has no precompiled header.
Comparison compare(Sandbox& box, const Spec& spec, const std::string& text) {
    const std::string source = spec.sources.front().name;
    const auto compiles = [&] { return box.count(Event::Type::command, " " + source + " "); };
    const auto uses = [&] {
        return box.count(Event::Type::command, "-include-pch ") +
               box.count(Event::Type::command, "-include " + box.path("cache"));
    };
    for (const char* edit : {"\n// The first edit.\n", "\n// The second edit.\n"}) {
        box.write(source, text + edit);
        outcome_of(box, spec);
        box.session().wait_for_precompiling();
    }
    box.write(source, text + "\n// The last edit.\n");
    const std::size_t compiles_before = compiles();
    const std::size_t uses_before = uses();
    Comparison result{outcome_of(box, spec)};
    result.was_precompiled = uses() - uses_before == 1 && compiles() - compiles_before == 1;

    Sandbox plain;
    plain.settings = box.settings;
    plain.settings.emplace_back("compiler.precompile=false");
    CHECK(result.outcome == outcome_of(plain, spec));
    return result;
}

void with_gcc_and_clang(const std::function<void(Sandbox&)>& body) {
    NEED(!clang().empty(), "clang");
    for (const std::string& compiler : {std::string("g++"), clang()}) {
        INFO(compiler);
        Sandbox box;
        box.settings = {"compiler.cxx=" + compiler};
        body(box);
    }
}

/// A library must be precompiled, and must give the same bytes.
void compare_library(const std::string& text, const Strings& flags = {}, const Strings& libraries = {}) {
    with_gcc_and_clang([&](Sandbox& box) {
        Spec spec = box.spec({"m.cpp"});
        spec.flags["gnu"] = flags;
        spec.libraries = libraries;
        CHECK(compare(box, spec, text).was_precompiled);
    });
}

/// The include folder that holds the header: the system's, or that of the prefix that supplies g++. Empty if neither
/// does.
std::string folder_with(const std::string& header) {
    const std::string compiler = which("g++");
    for (const std::string& folder : {parent_of(parent_of(compiler)) + "/include", std::string("/usr/include")}) {
        if (stamp_of(folder + "/" + header).is_file()) {
            return folder;
        }
    }
    return "";
}

} // namespace

TEST_CASE("precompiled: what a header leaves in force, or does when it is included again, is kept") {
    struct Sample {
        const char* first_lines;
        const char* header;
        const char* rest;
    };
    constexpr Sample samples[] = {
        {"", "#pragma once\n#pragma pack(1)\n", "struct S { char c; int i; }; int size = sizeof(S);"},
        {"", "#pragma once\n_Pragma(\"pack(push, 2)\")\n", "struct S { char c; int i; }; int size = sizeof(S);"},
        {"", "#pragma once\n#pragma GCC visibility push(hidden)\n", "int hidden() { return 1; }"},
        {"", "#pragma once\n#pragma GCC optimize(\"O0\")\n", "int twice(int x) { return x + x; }"},
        {"", "#pragma once\n#pragma GCC diagnostic warning \"-Wfloat-equal\"\n",
         "bool same(float x) { return x == 1; }"},
        {"#include <cassert>\n", "#pragma once\n#define NDEBUG\n", "int one() { int n = 0; assert(++n); return n; }"},
        {"", "#ifdef AGAIN\n#define MORE 1\n#endif\n#define AGAIN\n", "#ifdef MORE\nint more;\n#endif"},
        {"", "#pragma once\nstatic const char unit[] = __BASE_FILE__;\n", "int size = sizeof unit;"},
        {"", "#pragma once\nconstexpr auto size = __builtin_strlen(__builtin_FILE());\n", "int copy = size;"},
        {"", "#pragma once\n#define A 1\n#pragma push_macro(\"A\")\n#undef A\n#define A 2\n",
         "#pragma pop_macro(\"A\")\nint a = A;"},
        {"", "#pragma once\n#warning in the header\n", ""},
        {"", "#pragma once\n#pragma GCC push_options\n#pragma GCC optimize(\"O0\")\n#pragma GCC pop_options\n",
         "double half(double x) { return x * 1.5; }"},
    };
    with_gcc_and_clang([&](Sandbox& box) {
        int number = 0;
        for (const Sample& sample : samples) {
            INFO(std::string(sample.header));
            const std::string header = "h" + std::to_string(++number) + ".h";
            box.write(header, sample.header);
            Spec spec = box.spec({"m.cpp"});
            compare(box, spec,
                    std::string(sample.first_lines) + "#include <string>\n#include " + in_quotes(header) + "\n" +
                        sample.rest);
        }
    });
}

TEST_CASE("precompiled: a module's own headers keep their names, and balanced pragmas do not stand in the way") {
    with_gcc_and_clang([](Sandbox& box) {
        box.write("src/own.h", "#ifdef __GNUC__\n#pragma once\n#endif\n#include <random>\n#include <regex>\n#pragma "
                               "pack(push, 1)\nstruct S { char c; int i; };\n"
                               "#pragma pack(pop)\nconstexpr int counted = __COUNTER__, level = __INCLUDE_LEVEL__;\n");
        box.write("include/far.h", "#pragma once\ninline const char* far() { return __FILE__; }\n");
        Spec spec = box.spec({"src/m.cpp"});
        spec.include_dirs = {"include"};
        const std::string start =
            std::string("#include <cassert>\n") + large_headers + "#include \"own.h\"\n#include <far.h>\n";
        const std::string rest =
            "int numbers[] = {sizeof(S), counted, __COUNTER__, level}; const char* name = far();\n";
        CHECK(compare(box, spec, start + rest).was_precompiled);

        box.write("src/named.h", "#pragma once\ninline const char* named() { return __FILE__; }\n");
        CHECK(compare(box, spec, start + "#include \"named.h\"\nconst char* name = named();").was_precompiled);
    });
}

TEST_CASE("precompiled: diagnostics are those of an ordinary compile") {
    with_gcc_and_clang([](Sandbox& box) {
        box.write("own.h",
                  "#pragma once\n#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored \"-Wfloat-equal\"\n"
                  "template <class T> bool quiet(T x) { return x == 1; }\n#pragma GCC diagnostic pop\n"
                  "template <class T> bool loud(T x) { return x == 1; }\n");
        Spec spec = box.spec({"m.cpp"});
        spec.flags["gnu"] = {"-Wall", "-Wfloat-equal"};
        const std::string start = std::string(large_headers) + "#include \"own.h\"\n";
        const Comparison in_source = compare(box, spec, start + "void f() { int unused; }");
        CHECK(in_source.was_precompiled);
        CHECK_HAS(in_source.outcome, "unused");
        CHECK_LACKS(compare(box, spec, start + "bool f(float x) { return quiet(x); }").outcome, "warning");
        spec.defines["ANOTHER"] = "1";
        CHECK_HAS(compare(box, spec, start + "bool f(float x) { return loud(x); }").outcome, "own.h:6");
    });
}

TEST_CASE("precompiled: a header's variables are initialised in their order") {
    with_gcc_and_clang([](Sandbox& box) {
        box.write("system/text.h",
                  "#pragma once\n#include <string>\nnamespace lib { static const std::string start = \"a\"; }\n"
                  "static const std::string whole = lib::start + \"b\";\n");
        box.write("system/banner.h",
                  "#pragma once\n#include <iostream>\nstatic bool said = bool(std::cout << \"\");\n");
        Spec spec = box.spec({"m.cpp"});
        spec.flags["gnu"] = {"-isystem", box.path("system")};
        CHECK(compare(box, spec, "#include <iostream>\n#include <text.h>\nauto size = whole.size();").was_precompiled);
        compare(box, spec, "#include <banner.h>\n");
        spec.flags["gnu"].emplace_back("-w");
        compare(box, spec, "#include <banner.h>\n");
    });
}

TEST_CASE("precompiled: a forced include keeps its place") {
    with_gcc_and_clang([](Sandbox& box) {
        box.write("forced.h", "#ifdef _GLIBCXX_VECTOR\n#define ORDER 2\n#else\n#define ORDER 1\n#endif\n");
        Spec spec = box.spec({"m.cpp"});
        spec.flags["gnu"] = {"-Wp,-include,forced.h"};
        CHECK_FALSE(compare(box, spec, std::string(large_headers) + "int order = ORDER;").was_precompiled);
    });
}

TEST_CASE("precompiled: the standard library") {
    compare_library("#include <algorithm>\n#include <cassert>\n#include <iostream>\n#include <map>\n#include <random>\n"
                    "int f(int n) { assert(n > 0); std::mt19937 random(n); std::map<int, std::string> m{{1, \"a\"}};\n"
                    "std::cout << m[n] << std::normal_distribution<>()(random); return m.size(); }");
}

TEST_CASE("precompiled: Eigen") {
    const std::string folder = folder_with("eigen3/Eigen/Core");
    NEED(!folder.empty(), "Eigen");
    // Before version 5 its variables need constructors, so only GCC precompiles it.
    const bool is_old = !stamp_of(folder + "/eigen3/Eigen/Version").exists();
    with_gcc_and_clang([&](Sandbox& box) {
        Spec spec = box.spec({"m.cpp"});
        spec.flags["gnu"] = {"-isystem", folder + "/eigen3"};
        const Comparison result =
            compare(box, spec,
                    "#include <Eigen/Core>\n"
                    "float f(const Eigen::Matrix4f& a, const Eigen::VectorXf& v) { return (a * a).sum() + v.norm(); }");
        CHECK(result.was_precompiled == (!is_old || box.settings.front() == "compiler.cxx=g++"));
    });
}

TEST_CASE("precompiled: Boost") {
    const std::string folder = folder_with("boost/version.hpp");
    NEED(!folder.empty(), "Boost");
    compare_library("#include <boost/circular_buffer.hpp>\n#include <boost/rational.hpp>\n"
                    "int f(int n) { boost::circular_buffer<boost::rational<int>> m(3); m.push_back({n, 6});\n"
                    "return m[0].denominator(); }",
                    {"-idirafter", folder});
}

TEST_CASE("precompiled: nlohmann/json, also as a copy that is compiled with warnings as errors") {
    const std::string folder = folder_with("nlohmann/json.hpp");
    NEED(!folder.empty(), "nlohmann/json");
    const std::string text = "#include <nlohmann/json.hpp>\nbool f(double x) { return nlohmann::json(x) == 2; }";
    compare_library(text, {"-idirafter", folder});
    with_gcc_and_clang([&](Sandbox& box) {
        box.shell("mkdir third; cp -r '" + folder + "/nlohmann' third");
        Spec spec = box.spec({"m.cpp"});
        spec.include_dirs = {"third"};
        spec.optimize = Optimize::none;
        spec.flags["gnu"] = {"-Wall", "-Wextra", "-Wfloat-equal", "-Werror"};
        CHECK_LACKS(compare(box, spec, text).outcome, "json.hpp");
    });
}

TEST_CASE("precompiled: pybind11") {
    const std::string folder = folder_with("pybind11/pybind11.h");
    NEED(!folder.empty(), "pybind11");
    compare_library("#include <pybind11/pybind11.h>\n"
                    "PYBIND11_MODULE(m, module) { module.def(\"twice\", [](int x) { return 2 * x; }); }",
                    {"-O1", "-idirafter", folder}, {"python"});
}

} // namespace kbuild::test
