// `kbuild verify` and `kbuild bench` on the bundled suite.
#include "common/sandbox.hpp"

namespace kbuild::test {

TEST_CASE("the suite passes on the CPU under gcc and clang") {
    Sandbox box;
    for (const std::string& compiler : split("g++ " + clang(), " ")) {
        box.settings = {"compiler.cxx=" + compiler};
        const Output output = box.kbuild({"verify", "--device", "cpu"});
        CHECK_HAS(output.out, "3 passed, 0 failed, 0 skipped");
        CHECK(output.status == 0);
    }
}

TEST_CASE("the suite's GPU sources build under NVRTC and nvcc") {
    NEED(!toolkit().empty(), "the CUDA toolkit");
    Sandbox box;
    for (const std::string family : {"nvrtc", "nvcc"}) {
        box.settings = {"compiler.device=" + family, "target.gpus=sm_90"};
        const Output output = box.kbuild({"build", "rng-cuda", "reduce-cuda", "conv-cuda", "limits-cuda"});
        CHECK(output.err == "");
        CHECK(lines_of(output.out).size() == 4);
    }
}

TEST_CASE("bench times the suite beside the machine's limit") {
    const Output output = Sandbox().kbuild({"bench", "rng", "--device", "cpu", "--json"});
    CHECK(output.status == 0);
    CHECK_HAS(output.out, "\"share_of_limit\": ");
}

} // namespace kbuild::test
