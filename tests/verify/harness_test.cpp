// Checks must be able to fail: faults in a user's kernels, and faults planted in the suite's.
#include "common/user.hpp"

namespace kbuild::test {
namespace {

constexpr const char* faulty_kernel = R"(
#include <kbuild/export.hpp>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void twice(const char* fault, int n, float* x, float* y) {
    const auto is = [&](const char* name) { return strcmp(fault, name) == 0; };
    static int calls = 0;
    for (int i = 0; i < n - is("tail"); ++i) y[i] = 2 * x[i];
    if (is("wrong")) y[5] = y[9] = 7;
    if (is("nan")) y[5] = NAN;
    if (is("past")) y[n] = 0;
    if (is("before")) y[-1] = 0;
    if (is("stray")) y[0] += 0 * x[n];
    if (is("input")) x[3] = 9;
    if (is("race") && ++calls == 2) y[4] = nextafterf(y[4], 9);
    if (is("crash")) fputs("last words\n", stderr), abort();
    if (is("exit")) exit(0);
    if (is("chatter")) puts("noise"), fflush(stdout);
    while (is("hang")) pause();
}
KBUILD_EXPORT(twice)
)";

constexpr const char* its_check = R"(
#include <kbuild/check.hpp>
#include <set>

KBUILD_CHECK(t) {
    const auto twice = t.function<void(const char*, int, float*, float*)>("twice");
    for (const char* fault : {"none", "chatter", "tail", "wrong", "nan", "past", "before", "stray", "input", "race",
                              "crash", "exit", "hang"}) {
        t.test(std::string("<") + fault + ">", [&] {
            const auto x = t.input<float>(33);
            const auto y = t.output<float>(33);
            t.run([&] { twice(fault, 33, x.data(), y.data()); });
            t.expect(y, [&](std::size_t i) { return 2.0 * x[i]; }, {1e-5});
        });
    }
    t.test("<signature>", [&] { t.function<void(const char*, long, float*, float*)>("twice"); });
    t.test("<idle>", [] {});
    t.test("<bytes>", [&] { t.require(false, "a \x1b & \xff <b> \"é\"\nsecond"); });
    t.test("<special>", [&] {
        t.expect_value("NaN", NAN, NAN);
        t.expect_value("infinity", INFINITY, INFINITY);
        t.expect_value("a sum", 1e-4F, kbuild::check::Scaled{0.0, 1000.0}, {1e-6});
    });
    t.test("<overflow>", [&] { t.expect_value("it", INFINITY, 3e38, {1}); });
    t.test("<unsigned>", [&] { t.expect_value("it", 0xFFFFFFFFU, -1); });
    t.test("<misread>", [&] { t.expect_value("it", t.output<int>(1)[0], 0); });
    t.test("<overread>", [&] { t.expect_value("it", t.input<int>(1)[1], 0); });
    t.test("<complex>", [&] { t.expect_value("it", std::complex<float>(1, 2), std::complex<double>(1, -2), {1e-3}); });

    // Each of these leaves element 1 unwritten, and expects there what a poison looks like.
    const auto skip_one = [&](const char* name, auto value, kbuild::check::Repeats repeats, bool writes_all = false) {
        t.test(name, [&] {
            const auto y = t.output<decltype(value)>(3);
            t.run([&] { y.data()[0] = y.data()[2] = y.data()[writes_all] = value; }, repeats);
            t.expect(y, [&](std::size_t) { return value; });
        });
    };
    skip_one("<unwritten -1>", -1, {});
    skip_one("<unwritten huge>", 0x7F7F7F7F, {});
    skip_one("<unwritten NaN>", NAN, {});
    skip_one("<unwritten once>", std::uint8_t{255}, {1});
    skip_one("<unwritten varying>", std::uint8_t{255}, {2, false});
    skip_one("<unwritten bool>", true, {});
    skip_one("<poison as an answer>", std::uint8_t{255}, {1}, true);
    skip_one("<poison as an answer>", 0x7F7F7F7F, {}, true);
    t.test("<unwritten read>", [&] {
        const auto y = t.output<std::int8_t>(1);
        t.run([] {});
        t.expect_value("it", y.read(0, 1)[0], -1);
    });
    t.test("<unwritten part>", [&] {
        const auto y = t.output<std::complex<float>>(1);
        t.run([&] { y.data()->real(1); });
        t.expect(y, [](std::size_t) { return std::complex<float>(1, NAN); });
    });
    t.test("<unwritten scratch>", [&] { t.expect_value("it", t.scratch<float>(1).read(0, 1)[0], NAN); });
    t.test("<poison past>", [&] {
        const auto y = t.output<std::int8_t>(1);
        t.run([&] { y.data()[0] = y.data()[1] = -1; });
    });
    t.test("<empty>", [&] {
        const auto y = t.output<float>(0);
        t.run([] {});
        t.expect(y, [](std::size_t) { return 1.0; });
    });
    t.test("<boundless>", [&] { t.expect_value("it", 1.0, 2.0, {INFINITY}); });
    t.test("<integers near>", [&] {
        t.expect_value("it", 7, 8, {0, 1});
        t.expect_value("it", 1U, -1, {0, 2});
        t.expect_value("it", -1, 0U, {0, 1});
        t.expect_value("it", 0, -1, {0, 1});
        t.expect_value("it", -1010, -1000L, {0.011});
    });
    t.test("<integers far>", [&] { t.expect_value("it", ~0ULL - 2, ~0ULL, {0, 1}); });

    const auto varied = [&](auto zero, std::size_t least) {
        t.test("<elements>", [&] {
            const auto x = t.input<decltype(zero)>(2000);
            const auto y = t.output<decltype(zero)>(2000);
            t.run([&] { std::copy_n(x.data(), 2000, y.data()); });
            t.expect(y, [&](std::size_t i) { return x[i]; });
            std::set<float> values;
            for (const auto value : y.read(0, 2000)) values.insert(static_cast<float>(value));
            t.require(values.size() >= least && *values.begin() >= -1, "the values are not random");
            t.require(least == 2 || *values.rbegin() < 1, "a value is out of range");
        });
    };
    varied(false, 2);
    varied(kbuild::check::Half(), 1000);
    varied(kbuild::check::BFloat16(), 500);
#ifdef __FLT16_MAX__
    varied(_Float16(), 1000);
    t.test("<elements>", [&] {
        for (int bits = 0; bits < 0x7C00; ++bits) {
            _Float16 native;
            std::memcpy(&native, &bits, 2);
            const double step = std::ldexp(1.0, std::max(bits >> 10, 1) - 25);
            for (const double value : {double(native), native + step / 2, -(native + step * 0.7)}) {
                t.expect_value("a conversion", kbuild::check::Half(value), static_cast<_Float16>(value));
            }
        }
    });
#endif

    const auto near = [&](const char* name, auto got, auto expected) {
        t.test(name, [&] { t.expect_value("it", got, expected, {1e-6}); });
    };
    using Complex = std::complex<double>;
    using Widest = std::numeric_limits<long double>;
    near("<scale complex infinity>", Complex(INFINITY, 12345), Complex(INFINITY, 0));
    near("<scale complex huge>", Complex(0, 0), Complex(1.5e308, 1.5e308));
    near("<scale widest>", 0.0L, Widest::max());
    near("<scale widest complex>", std::complex<long double>(), std::complex(Widest::max(), Widest::max()));
    near("<scale given>", -7.0, kbuild::check::Scaled{1.0, INFINITY});
    near("<right at any scale>", Complex(INFINITY, 1 + 1e-9), Complex(INFINITY, 1));
    near("<right at any scale>", Complex(NAN, 1), Complex(NAN, 1));
    near("<right at any scale>", Widest::max() * (1 - 1e-9L), Widest::max());
    near("<right at any scale>", INFINITY, kbuild::check::Scaled{INFINITY, INFINITY});

    const auto one_run_gives = [&](const char* name, int odd_run, auto odd, auto usual) {
        t.test(name, [&] {
            const auto y = t.output<decltype(usual)>(2);
            int number = 0;
            t.run([&] { y.data()[0] = usual, y.data()[1] = ++number == odd_run ? odd : usual; }, {5, false});
            t.expect(y, [&](std::size_t) { return usual; }, {1e-3});
        });
    };
    one_run_gives("<varying low>", 1, -2.0F, -1.0F);
    one_run_gives("<varying high>", 3, 256, 1);
    one_run_gives("<varying NaN>", 4, NAN, 1.0F);
    one_run_gives("<varying number>", 2, 1.0F, NAN);
    one_run_gives("<varying part>", 2, Complex(1, 3), Complex(1, 2));
    one_run_gives("<varying bool>", 2, false, true);
    one_run_gives("<right though varying>", 2, 0.9999F, 1.0F);
    const auto maximum = [&](const char* name, bool initialises, auto take) {
        t.test(name, [&] {
            const auto y = t.output<float>(1);
            float noise = 0;
            t.run([&] { *y.data() = std::fmax(initialises ? 0 : *y.data(), 1 + (noise += 1e-6F)); }, {3, false});
            t.expect_value("it", take(y), 1, {1e-3});
        });
    };
    maximum("<varying result>", false, [](const auto& y) { return y.result(0); });
    maximum("<varying read>", false, [](const auto& y) { return y.read(0, 1)[0]; });
    maximum("<right though varying>", true, [](const auto& y) { return y.result(0); });

    {
        const auto x = t.input<float>(33);
        const auto y = t.output<float>(33);
        const auto expect_twice = [&] { t.expect(y, [&](std::size_t i) { return 2.0 * x[i]; }); };
        const auto shared = [&](const std::string& name, const char* fault) {
            t.test("<shared " + name + ">", [&] {
                t.run([&] { twice(fault, 33, x.data(), y.data()); });
                expect_twice();
            });
        };
        for (const char* fault : {"wrong", "past", "input"}) {
            shared(fault, "none");
            shared(fault, fault);
            shared(fault, "none");
        }
        shared("stale", "none");
        t.test("<shared stale>", expect_twice);
        shared("read", "none");
        t.test("<shared read>", [&] { t.expect_value("it", y.read(0, 1)[0], 2.0 * x[0]); });
    }
    t.test("<bfloat16>", [&] { t.expect_value("it", kbuild::check::BFloat16(3.14159), 3.14159, {1e-4}); });
}
)";

/// One for all the tests, since compiling the check is most of their time.
const UserBox& faulty() {
    static const UserBox box;
    if (!stamp_of(box.path("module.toml")).exists()) {
        box.write("module.toml", "sources = ['twice.cpp']\ncheck = 'check.cpp'\n");
        box.write("twice.cpp", faulty_kernel);
        box.write("check.cpp", its_check);
    }
    return box;
}

Verdict verdict_of(const std::string& name, std::uint64_t seed = 1) {
    return verify(faulty().session(), Strings{faulty().path()},
                  {.seed = seed, .only_case = "<" + name + ">", .time_limit = name == "hang" ? 1.0 : 60.0})
        .at(0);
}

TEST_CASE("harness: right answers pass, and no case is no pass") {
    for (const char* name : {"none", "chatter", "special"}) {
        const Verdict verdict = verdict_of(name);
        INFO(verdict.reason);
        CHECK(verdict.status == Status::passed);
        CHECK(verdict.cases == 1);
    }
    CHECK(verdict_of("absent").status == Status::skipped);
    CHECK(verdict_of("empty").status == Status::skipped);
}

TEST_CASE("harness: short reals and bools are drawn and compared, and integers have tolerances") {
    for (const char* name : {"elements", "integers near", "poison as an answer"}) {
        const Verdict verdict = verdict_of(name);
        INFO(name, ": ", verdict.reason);
        CHECK(verdict.status == Status::passed);
    }
    CHECK_HAS(verdict_of("bfloat16").reason, "it is 3.140625, expected 3.14159");
    CHECK_HAS(verdict_of("integers far").reason, "it is 18446744073709551613, expected 18446744073709551615");
    CHECK_HAS(verdict_of("boundless").reason, "tolerance is not finite");
}

TEST_CASE("harness: an unwritten result does not pass by equalling the poison") {
    for (const std::string name : {"-1", "huge", "NaN", "once", "varying", "bool", "read", "part", "scratch"}) {
        INFO(name);
        const Verdict verdict = verdict_of("unwritten " + name);
        CHECK(verdict.status == Status::failed);
        CHECK_HAS(verdict.reason, "(it looks unwritten)");
    }
    CHECK_HAS(verdict_of("poison past").reason, "wrote past the end");
}

TEST_CASE("harness: an array that cases share is watched in each, and carries nothing from one to the next") {
    const std::map<std::string, std::string> reasons{{"wrong", "element 5 of 33 is 7"},
                                                     {"past", "wrote past the end of array 2"},
                                                     {"input", "element 3 of array 1 was overwritten"},
                                                     {"stale", "no `run` of this case"},
                                                     {"read", "(it looks unwritten)"}};
    for (const auto& [name, reason] : reasons) {
        const Verdict verdict = verdict_of("shared " + name);
        CHECK(verdict.status == Status::failed);
        CHECK_HAS(verdict.reason, reason);
        CHECK_LACKS(verdict.reason, "more failed");
    }
}

TEST_CASE("harness: a relative tolerance never becomes infinite") {
    for (const std::string name : {"complex infinity", "complex huge", "widest", "widest complex"}) {
        CHECK_HAS(verdict_of("scale " + name).reason, ", expected ");
    }
    CHECK_HAS(verdict_of("scale given").reason, "not finite");
    const Verdict right = verdict_of("right at any scale");
    INFO(right.reason);
    CHECK(right.status == Status::passed);
}

TEST_CASE("harness: where results may vary, those of every run must be right") {
    for (const std::string name : {"low", "high", "NaN", "number", "part", "bool"}) {
        INFO(name);
        CHECK_HAS(verdict_of("varying " + name).reason, "in an earlier run, element 1 of 2 is ");
    }
    CHECK_HAS(verdict_of("varying result").reason, "it is 3.39");
    CHECK_HAS(verdict_of("varying read").reason, "it is 3.39");
    const Verdict right = verdict_of("right though varying");
    INFO(right.reason);
    CHECK(right.status == Status::passed);
}

TEST_CASE("harness: a type that cannot be drawn or compared does not compile") {
    const Sandbox box;
    box.write("check.cpp", R"(#include <kbuild/check.hpp>
        struct Pair { short low, high; };
        KBUILD_CHECK(t) { t.expect(t.input<Pair>(1), [](std::size_t) { return 0; }); })");
    const Output output = box.run({"c++", "-std=c++17", "-fsyntax-only", "-I" + source_path("include"), "check.cpp"});
    CHECK(output.status != 0);
    CHECK_HAS(output.err, "cannot draw random values of this type");
    CHECK_HAS(output.err, "cannot compare values of this type");
}

TEST_CASE("harness: each kind of fault is caught and named") {
    const std::map<std::string, std::string> reasons{{"tail", "(it looks unwritten)"},
                                                     {"wrong", "element 5 of 33 is 7, expected "},
                                                     {"nan", "element 5 of 33 is nan"},
                                                     {"past", "wrote past the end of array 2"},
                                                     {"before", "wrote before the start of array 2"},
                                                     {"stray", "element 0 of 33"},
                                                     {"input", "element 3 of array 1 was overwritten"},
                                                     {"race", "element 4 of array 2 differs between two runs"},
                                                     {"crash", "in this case: last words"},
                                                     {"exit", "ended with status 0 in this case"},
                                                     {"hang", "within 1 s"},
                                                     {"signature", "has another signature"},
                                                     {"idle", "compares nothing"},
                                                     {"overflow", "it is inf"},
                                                     {"unsigned", "it is 4294967295, expected -1"},
                                                     {"misread", "use result(index)"},
                                                     {"overread", "the check itself reads past"},
                                                     {"complex", "it is (1,2), expected (1,-2)"}};
    for (const auto& [name, reason] : reasons) {
        const Verdict verdict = verdict_of(name);
        CHECK(verdict.status == Status::failed);
        CHECK(verdict.failed_case == "<" + name + ">");
        CHECK_HAS(verdict.reason, reason);
    }
}

TEST_CASE("harness: the printed command repeats a failure, and the seed changes its inputs") {
    const Output first = faulty().kbuild({"verify", ".", "--case", "wrong", "--seed", "77"});
    CHECK(first.status == 1);
    const Output again = faulty().run({"sh", "-c", line_after(first.out, "  repeat: ").value_or("true")});
    CHECK(again.status == 1);
    CHECK_HAS(first.out, verdict_of("wrong", 77).reason);
    CHECK_HAS(again.out, verdict_of("wrong", 77).reason);
    CHECK_LACKS(again.out, verdict_of("wrong", 78).reason);
}

TEST_CASE("harness: JUnit output is well formed, whatever a failure says") {
    const auto junit = [](const std::string& input, const std::string& only) {
        const int status = faulty().kbuild({"verify", input, "--case", only, "--junit", "out/junit.xml"}).status;
        return std::to_string(status) + " " + faulty().shell(R"(python3 -c 'import xml.etree.ElementTree as x
suite = x.parse("out/junit.xml").getroot()[0]
print(*(suite.get(key) for key in ("tests", "failures", "skipped")), *((e.tag, e.text) for e in suite[0]))')");
    };
    CHECK(junit(".", "<none>") == "0 1 0 0\n");
    CHECK_HAS(junit(".", "absent"), "1 1 0 1 ('skipped'");
    CHECK_HAS(junit(".", "<bytes>"),
              "1 1 1 0 ('failure', 'case: <bytes>\\na   & \uFFFD <b> \"é\"\\nsecond\\nrepeat: kbuild");
    CHECK_HAS(junit("nowhere", ""), "2 1 1 0 ('failure'");
}

TEST_CASE("harness: load_verified remembers a pass until the module or a library changes") {
    Sandbox box;
    const auto set_library = [&](const std::string& value) {
        box.write("base.c", "int base(void) { return " + value + "; }\n");
        box.shell("cc -shared -fPIC base.c -o new.so && mv new.so libbase.so");
    };
    set_library("40");
    box.settings = {"library.base.libs=" + box.path("libbase.so")};
    Spec spec{.sources = {Source::text("m.cpp", returning("base() + 2", "extern \"C\" int base();"))},
              .libraries = {"base"}};
    const auto load = [&] { return load_verified(box.session(), spec).unchecked<int()>("value")(); };
    CHECK_HAS(error_of(load), "has no check");

    spec.check = Source::text("check.cpp", R"(#include <kbuild/check.hpp>
        KBUILD_CHECK(t) { t.test("answer", [&] { t.expect_value("it", t.function<int()>("value")(), 42); }); })");
    const auto checks_run = [&] { return box.count(Event::Type::command, ".worker check "); };
    CHECK(load() == 42);
    CHECK(load() == 42);
    CHECK(checks_run() == 1);

    set_library("41");
    CHECK_HAS(error_of(load), "it is 43, expected 42");
    CHECK_HAS(error_of(load), "case: answer");
    CHECK(checks_run() == 3);
    spec.sources = {Source::text("m.cpp", returning("base() + 1", "extern \"C\" int base();"))};
    CHECK(load() == 42);
    CHECK(checks_run() == 4);
    CHECK_HAS(error_of([&] { load_verified(box.session(), spec, {.only_case = "absent"}); }), "did not pass");
}

struct Planted {
    std::string file; ///< Under kernels/.
    std::string from;
    std::string to;
    std::string cases;
    std::string reason; ///< Empty if the change is harmless.
};

/// The suite's sources travel inside the command, so a copy of it with one of them patched is a faulty release.
void plant(const std::string& device, const Planted& fault) {
    INFO(fault.file, ": ", fault.to);
    const std::string original = read_file(source_path("kernels/" + fault.file));
    REQUIRE(contains(original, fault.from));
    // The file must keep its size, and has indentation to spare.
    std::string patched = replace_all(replace_all(original, fault.from, fault.to), "\n    ", "\n");
    REQUIRE(patched.size() <= original.size());
    patched.resize(original.size(), '\n');
    const std::string command = read_file(KBUILD_COMMAND);
    REQUIRE(contains(command, original));
    // Only now, so that a patch which no longer applies is noticed on any machine.
    NEED(device == "cpu" || has_gpu(), "a GPU");

    const Sandbox box;
    replace_file(box.path("kbuild"), replace_all(command, original, patched), true);
    const bool hangs = contains(fault.reason, "did not finish");
    const Output output =
        box.run({"./kbuild", "verify", parent_of(fault.file), "--device", device, "--case", fault.cases, "--timeout",
                 !hangs            ? "60"
                 : device == "cpu" ? "2"
                                   : "10"});
    CHECK(output.status == (fault.reason.empty() ? 0 : 1));
    CHECK_HAS(output.out, fault.reason.empty() ? ", 0 failed" : "\n0 passed");
    CHECK_HAS(output.out, fault.reason.empty() ? "1 passed" : "repeat: kbuild verify");
    CHECK_HAS(output.out, fault.reason);
    CHECK_LACKS(output.out, "while: compiling");
}

const std::string cpu_fill = "auto* const out = static_cast<Value*>(values);";
const std::string gpu_fill = "wait_for_previous();";

TEST_CASE("planted: a harmless change passes") {
    plant("cpu", {"rng/cpu.cpp", cpu_fill, cpu_fill + ";", "philox bits", ""});
}
TEST_CASE("planted: generators past the 300th are dead") {
    plant("cpu", {"rng/cpu.cpp", cpu_fill, cpu_fill + "if (start.philox.stream >= 300) return;",
                  "philox bits every stream", "unwritten"});
}
TEST_CASE("planted: a dropped tail") {
    plant("cpu", {"rng/cpu.cpp", cpu_fill, cpu_fill + "if (count > 1000) count -= count % 4;", "philox bits sizes",
                  "unwritten"});
}
TEST_CASE("planted: a write past the end") {
    plant("cpu", {"rng/cpu.cpp", cpu_fill, cpu_fill + "out[count] = 0;", "philox bits sizes", "wrote past the end"});
}
TEST_CASE("planted: a wrong constant") {
    plant("cpu", {"rng/philox.hpp", "0xBB67AE85U", "0xBB67AE84U", "philox bits published", ", expected "});
}
TEST_CASE("planted: a flipped filter") {
    plant("cpu", {"conv/cpu_stencil.hpp", "filter_columns + s)", "filter_columns + filter_columns - 1 - s)", "stencil",
                  ", expected "});
}
TEST_CASE("planted: a crash") {
    plant("cpu", {"rng/cpu.cpp", cpu_fill, cpu_fill + "__builtin_trap();", "philox bits sizes", "it died of"});
}
TEST_CASE("planted: an endless loop") {
    plant("cpu", {"rng/cpu.cpp", cpu_fill, cpu_fill + "for (volatile bool on = true; on;) {}", "philox bits sizes",
                  "did not finish"});
}

TEST_CASE("GPU planted: a missing barrier in a complex dot") {
    plant("cuda:0", {"reduce/cuda_merge.hpp", "__syncthreads();", "", "complex64 dot", "in case \"complex64 dot"});
}
TEST_CASE("GPU planted: generators past the 300th are dead") {
    plant("cuda:0", {"rng/cuda.cu", gpu_fill, gpu_fill + "if (blockIdx.x * blockDim.x + threadIdx.x >= 320) return;",
                     "bits sizes", "in case"});
}
TEST_CASE("GPU planted: a dropped tail, a write past the end and a wrong constant") {
    plant("cuda:0", {"rng/cuda.cu", gpu_fill, gpu_fill + "if (count > 1000) count -= count % 4;", "philox bits sizes",
                     "unwritten"});
    plant("cuda:0", {"rng/cuda.cu", gpu_fill, gpu_fill + "static_cast<Value*>(values)[count] = 0;", "philox bits sizes",
                     "wrote past the end"});
    plant("cuda:0", {"rng/philox.hpp", "0xBB67AE85U", "0xBB67AE84U", "philox bits published", ", expected "});
}
TEST_CASE("GPU planted: a flipped filter") {
    plant("cuda:0", {"conv/cuda_direct.hpp", "staged ? w[s * thread_filters + k] : weights[s]",
                     "staged ? w[(filter_columns - 1 - s) * thread_filters + k] : weights[filter_columns - 1 - s]",
                     "direct", ", expected "});
}
TEST_CASE("GPU planted: a crash and an endless loop") {
    plant("cuda:0", {"rng/cuda.cu", gpu_fill, gpu_fill + "__trap();", "philox bits sizes", "in case"});
    plant("cuda:0",
          {"rng/cuda.cu", gpu_fill, gpu_fill + "while (clock64() != 0) {}", "philox bits sizes", "did not finish"});
}

} // namespace
} // namespace kbuild::test
