// The suite on GPUs other than the one at hand.
#include "common/older_nvrtc.hpp"

#include "platform/host.hpp"

namespace kbuild::test {
namespace {

/// Builds each of the suite's GPU kernels once, with NVRTC alone.
void check_builds(Sandbox& box, const std::string& gpu) {
    box.settings = {"compiler.device=nvrtc", "target.gpus=" + gpu};
    for (const Strings& request : std::vector<Strings>{
             {"rng-cuda", "-D", "RNG_NORMAL=1"},
             {"rng-cuda", "-D", "RNG_MRG=1"},
             {"reduce-cuda", "-D", "REDUCE_KERNEL=rows", "-D", "REDUCE_OP=Mean"},
             {"reduce-cuda", "-D", "REDUCE_KERNEL=columns", "-D", "REDUCE_OP=Variance"},
             {"reduce-cuda", "-D", "REDUCE_KERNEL=slabs"},
             {"reduce-cuda", "-D", "REDUCE_KERNEL=strips"},
             {"conv-cuda"},
             {"conv-cuda", "-D", "CONV_GEMM=1", "-D", "CONV_TILE={4, 1, 4, 8, 16, 16, 6}"},
             {"conv-cuda", "-D", "CONV_WINOGRAD=1", "-D", "CONV_TILE={8, 1, 8, 4, 4, 8, 2}"},
         }) {
        Strings arguments{"build"};
        append(arguments, request);
        const Output built = box.kbuild(arguments);
        CHECK_HAS(built.out + built.err, ".cubin");
        CHECK_LACKS(built.err, "warning #"); // CUDA 12.8 also warns that old GPUs are deprecated, with no number.
    }
}

} // namespace

TEST_CASE("suite: the GPU sources build under NVRTC, for old and new GPUs") {
    NEED(!toolkit().empty(), "a CUDA toolkit");
    Sandbox box;
    check_builds(box, "sm_75");
    check_builds(box, "sm_90");
}

TEST_CASE("suite: the GPU sources build for the GPUs that only CUDA 12 serves") {
    Sandbox box;
    const std::string root = Variables().get("KBUILD_TEST_CUDA_12");
    NEED(!root.empty(), "the root of a CUDA 12 toolkit in KBUILD_TEST_CUDA_12");
    box.environment["CUDA_HOME"] = root;
    check_builds(box, "sm_50");
    check_builds(box, "sm_61");
}

TEST_CASE("GPU: the suite's code for sm_75 and sm_80 is right, as PTX") {
    NEED(has_gpu() && !toolkit().empty(), "a GPU and a CUDA toolkit");
    NEED(Sandbox().session().current_gpu().capability >= 90, "a GPU that runs no cubin for sm_80");
    for (const std::string arch : {"75", "80"}) {
        Sandbox box;
        use_older_nvrtc(box, arch);
        const Output built = box.kbuild({"build", "reduce-cuda"});
        CHECK_HAS(built.err, "builds PTX for compute_" + arch);
        const Output verified = box.kbuild({"verify", "--device", "cuda:0"});
        CHECK_MESSAGE(verified.succeeded(), (verified.out + verified.err));
    }
}

} // namespace kbuild::test
