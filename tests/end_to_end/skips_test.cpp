// A missing tool cannot shrink a test in silence.
#include "common/sandbox.hpp"

namespace kbuild::test {
namespace {

TEST_CASE("sample: a test that goes on without its tools" * doctest::skip()) {
    CHECK(clang().empty());
    CHECK(which("ld.gold").empty());
}

TEST_CASE("skips: a test that ran in part counts as skipped, and the workflow refuses that") {
    NEED(stamp_of("/proc/self/exe").exists(), "/proc");
    Sandbox box;
    const Output sample =
        box.run({"env", "PATH=" + box.path(), real_path("/proc/self/exe"), "--no-skip", "-tc=sample:*"});
    CHECK_HAS(sample.out, "0 passed, 0 failed, 1 skipped");

    const auto check_skips = [&](const std::string& log) {
        return box.run({KBUILD_SOURCE_ROOT "/.ci/check-skips", box.write("log", log)});
    };
    const Output refusal = check_skips(sample.out);
    CHECK(refusal.status == 1);
    CHECK_HAS(refusal.err, "it needs clang");
    CHECK_HAS(refusal.err, "it needs ld.gold");
    CHECK(check_skips("skipped: a kernel: it needs a GPU\n").succeeded());
    CHECK(check_skips("1 passed, 0 failed, 0 skipped\n").succeeded());
}

} // namespace
} // namespace kbuild::test
