// Checks of OpenCL modules: the example passes, and planted faults fail with the right words.
#include "backends/opencl/opencl_box.hpp"

namespace kbuild::test {
namespace {

/// A module whose kernel `twice` has this body. Its check has one case, with the statements in `test`.
Verdict verdict_of(const OpenclBox& box, const std::string& body, const std::string& test) {
    Spec spec{.name = "planted", .kind = Kind::device};
    spec.sources = {Source::text("k.cl", "kernel void twice(int n, global float* x, global float* y) {\n"
                                         "    const int i = get_global_id(0);\n"
                                         "    if (i < n) { " +
                                             body + " }\n}\n")};
    spec.check = Source::text("check.cpp", "#include <kbuild/check.hpp>\n"
                                           "KBUILD_CHECK(t) { t.test(\"case\", [&] {" +
                                               test + "}); }\n");
    const std::vector<Verdict> verdicts = verify(box.session(), spec, {.device = box.device.id()});
    REQUIRE(verdicts.size() == 1);
    CHECK(verdicts.front().device == box.device.id());
    return verdicts.front();
}

void check_failure(const Verdict& verdict, const std::string& reason) {
    CHECK(verdict.status == Status::failed);
    CHECK_HAS(verdict.reason, reason);
}

/// The statements of a case whose arrays start `offset` elements after an aligned address.
std::string doubling(int offset, const std::string& arguments = "100, x.data(), y.data()") {
    const std::string moved = std::to_string(offset);
    return "const auto x = t.input(t.random<float>(100), " + moved + "); const auto y = t.output<float>(100, " + moved +
           "); t.run([&] { t.launch(\"twice\", {{4}, {32}}, " + arguments +
           "); }); t.expect(y, [&](std::size_t i) { return 2 * x[i]; });";
}

TEST_CASE("opencl: the example passes on every device, and fails with the plain formula") {
    NEED(!opencl_list().devices().list.empty(), "an OpenCL device");
    const UserBox box;
    box.shell("cp -r " + to_shell(Strings{source_path("examples/logistic")}) + " m");
    const std::string devices = std::to_string(opencl_list().devices().list.size());
    const Output passed = box.kbuild({"verify", "m"});
    CHECK_HAS(passed.out + passed.err, devices + " passed, 0 failed");
    CHECK_HAS(passed.out, opencl_list().preferred().name);

    const std::string stable = "fmin(z, (real)0) - log1p(exp(-fabs(z)))";
    box.write("m/logistic.h", replace_all(box.read("m/logistic.h"), stable, "-log(1 + exp(-z))"));
    const Output failed = box.kbuild({"verify", "m", "--device", "opencl"});
    CHECK_HAS(failed.out, "0 passed, " + devices + " failed");
    CHECK_HAS(failed.out, "intercept");
}

TEST_CASE("opencl: faults in a kernel fail its check, at any alignment") {
    on_each_opencl_device([](const Device& device) {
        const OpenclBox box(device);
        for (const int offset : {0, 3}) {
            INFO("offset ", offset);
            const auto with = [&](const std::string& body) { return verdict_of(box, body, doubling(offset)); };
            const Verdict right = with("y[i] = 2 * x[i];");
            INFO(right.reason);
            CHECK(right.status == Status::passed);
            check_failure(with("y[i] = 2 * x[i] + (i == 57);"), "element 57 of 100 is");
            check_failure(with("if (i < 99) y[i] = 2 * x[i];"), "it looks unwritten");
            check_failure(with("y[i] = 2 * x[i]; y[n] = 0;"), "wrote past the end of array 2");
            check_failure(with("y[i] = 2 * x[i]; y[-1] = 0;"), "wrote before the start of array 2");
            check_failure(with("y[i] = 2 * x[i]; x[i] = 0;"), "array 1 was overwritten");
        }
    });
}

TEST_CASE("opencl: a crash is only a failed verdict") {
    on_each_opencl_device([](const Device& device) {
        const Verdict verdict = verdict_of(OpenclBox(device), "y[(long)n << 38] = 1;", doubling(0));
        CHECK(verdict.status == Status::failed);
        CHECK(verdict.failed_case == "case");
        INFO(verdict.reason);
        CHECK((contains(verdict.reason, "died of signal") || contains(verdict.reason, "failed: ")));
    });
}

TEST_CASE("opencl: a check's wrong arguments are refused") {
    on_each_opencl_device([](const Device& device) {
        const OpenclBox box(device);
        const auto with = [&](const std::string& arguments) {
            return verdict_of(box, "y[i] = 2 * x[i];", doubling(0, arguments));
        };
        check_failure(with("100.0F, x.data(), y.data()"), "argument 1 of kernel \"twice\" has the wrong type");
        check_failure(with("100, t.input<int>(100).data(), y.data()"),
                      "argument 2 of kernel \"twice\" has the wrong type");
        check_failure(with("100, x.data(), std::vector<float>(100).data()"),
                      "argument 3 points outside the check's arrays");
    });
}

TEST_CASE("opencl: a check may pass several pointers into one array, and a null one") {
    const std::string test = R"(
        const auto both = t.inout<float>(300);
        t.run([&] {
            t.launch("twice", {{4}, {32}}, 100, both.data() + 1, both.data() + 102);
            t.launch("twice", {{1}, {32}}, 1, both.data(), both.data() + 299);
            t.launch("twice", {{1}, {32}}, 0, nullptr, both.data());
        });
        t.expect(both, [&](std::size_t i) {
            if (i <= 100) return 0.0F;
            if (i >= 102 && i < 202) return 2 * both[i - 101];
            return i == 299 ? 2 * both[0] : both[i];
        });)";
    on_each_opencl_device([&](const Device& device) {
        const Verdict verdict = verdict_of(OpenclBox(device), "y[i] = 2 * x[i]; x[i] = 0;", test);
        INFO(verdict.reason);
        CHECK(verdict.status == Status::passed);
    });
}

} // namespace
} // namespace kbuild::test
