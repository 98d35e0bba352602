#include "toolchains/toolchains.hpp"

#include "common/sandbox.hpp"

namespace kbuild::test {
namespace {

/// Gives the targets as nvcc names them: sm_ for machine code, and compute_ for PTX.
std::string targets_of(const Strings& words) {
    Strings names;
    for (const GpuTarget& target : parse_gpu_targets(words, {})) {
        if (target.cubin) {
            names.push_back("sm_" + target.arch);
        }
        if (target.ptx) {
            names.push_back("compute_" + target.arch);
        }
    }
    return join(names, " ");
}

TEST_CASE("gpu targets: the spellings of nvcc, CMake and PyTorch are all read") {
    for (const char* word : {"sm_90", "90-real", "9.0"}) {
        CHECK(targets_of({word}) == "sm_90");
    }
    for (const char* word : {"compute_90", "90-virtual"}) {
        CHECK(targets_of({word}) == "compute_90");
    }
    for (const char* word : {"90", "9.0+PTX", "sm_90+PTX", "Hopper"}) {
        CHECK(targets_of({word}) == "sm_90 compute_90");
    }
}

TEST_CASE("gpu targets: a list is merged, and sorted by number") {
    CHECK(targets_of({"sm_100f;sm_90a, compute_80", "sm_80 sm_90"}) == "sm_80 compute_80 sm_90 sm_90a sm_100f");
    CHECK(targets_of({"ampere"}) == "sm_80 sm_86 compute_86");
}

TEST_CASE("gpu targets: native names none, and all stands alone") {
    CHECK(targets_of({"native"}) == "");
    const std::vector<GpuTarget> all = parse_gpu_targets({"sm_80", "all-major"}, {});
    REQUIRE(all.size() == 1);
    CHECK(all.front().arch == "all-major");
}

TEST_CASE("gpu targets: anything else is refused") {
    for (const char* word : {"sm_9", "sm_9000", "sm_90b", "gfx90a", "sm_"}) {
        CHECK_HAS(error_of([&] { targets_of({word}); }), in_quotes(word) + " is not a GPU architecture");
    }
}

} // namespace
} // namespace kbuild::test
