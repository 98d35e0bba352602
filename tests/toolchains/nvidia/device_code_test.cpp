#include "toolchains/nvidia/device_code.hpp"

#include <doctest/doctest.h>

namespace kbuild::test {
namespace {

constexpr const char* ptx = R"(.version 8.0
.global .align 8 .u64 kbuild_kernel_0 = _Z4fillIfEvPT_;
.global .align 8 .u64 kbuild_kernel_1 = _Z4fillIfEvPT_;
.visible .entry nothing()
{
}
.visible .entry _Z4fillIfEvPT_(
    .param .u64 .ptr .align 1 _Z4fillIfEvPT__param_0,
    .param .f32 _Z4fillIfEvPT__param_1,
    .param .align 8 .b8 _Z4fillIfEvPT__param_2[24],
    .param .s16 _Z4fillIfEvPT__param_3
)
{
}
.entry nothing()
.entry cut_short)";

TEST_CASE("device code: each kernel is listed once, with the size and type of its parameters") {
    const std::vector<KernelEntry> kernels = parse_ptx_kernels(ptx, "");
    REQUIRE(kernels.size() == 2);
    CHECK(kernels[0].symbol == "nothing");
    CHECK(kernels[0].parameters.empty());
    using Type = Argument::Type;
    std::vector<std::pair<std::size_t, Type>> parameters;
    for (const KernelParameter& one : kernels[1].parameters) {
        parameters.emplace_back(one.size, one.type);
    }
    CHECK(parameters ==
          decltype(parameters){{8, Type::integer}, {4, Type::real}, {24, Type::other}, {2, Type::integer}});
}

TEST_CASE("device code: two names may be one kernel, and a name may be none") {
    const std::vector<KernelEntry> kernels =
        parse_ptx_kernels(ptx, instantiate_kernels({"fill<float>", "fill<Real>", "absent<int>"}));
    REQUIRE(kernels.size() == 4);
    CHECK(kernels[2].alias == "fill<float>");
    CHECK(kernels[3].alias == "fill<Real>");
    CHECK(kernels[3].symbol == "_Z4fillIfEvPT_");
    CHECK(instantiate_kernels({}) == "");
}

TEST_CASE("device code: fast math is dropped in each of its spellings") {
    CHECK(without_fast_math({"--use_fast_math", "-use_fast_math", "--ftz=true", "-prec-div", "false", "-O3", "ftz",
                             "--", ""}) == Strings{"-O3", "ftz", "--", ""});
    CHECK(without_fast_math({"--prec-sqrt"}).empty());
}

TEST_CASE("device code: flags follow the settings") {
    CHECK(device_code_flags({.debug = true, .fast_math = true, .relocatable_device_code = true}) ==
          Strings{"-std=c++17", "--use_fast_math", "-rdc=true", "-lineinfo"});
    CHECK(device_code_flags({.optimize = Optimize::none, .debug = true, .fast_math = true, .exact_math = true}) ==
          Strings{"-std=c++17", "-G"});
}

} // namespace
} // namespace kbuild::test
