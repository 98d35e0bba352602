// What `kbuild verify conv` cannot cover: errors, the number of compiles, missing libraries, pools and stray reads.
#include "common/sandbox.hpp"

#include <kbuild/suite/conv.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <random>

using namespace kbuild;
using namespace kbuild::suite;

namespace {

const ConvShape usual{2, 6, 10, {19, 37}, {3, 3}, {1, 1}, {1, 1}};

/// The tests share one cache, so that each kernel is compiled once.
Options options() {
    static const test::Sandbox box;
    return box.options();
}

std::vector<float> noise(std::size_t count) {
    std::minstd_rand engine(count);
    std::vector<float> values(count);
    std::ranges::generate(values, [&] { return std::uniform_real_distribution<float>(-1, 1)(engine); });
    return values;
}

std::vector<float> run(const Conv2d<float>& plan, const ConvShape& shape, const float* input = nullptr) {
    std::vector<float> output(shape.output_size(), NAN);
    std::vector<char> workspace(plan.workspace_bytes());
    plan(input != nullptr ? input : noise(shape.input_size()).data(), noise(shape.weight_size()).data(),
         noise(shape.out_channels).data(), output.data(), workspace.data());
    return output;
}

bool near(const std::vector<float>& a, const std::vector<float>& b) {
    return std::ranges::equal(a, b, [](float x, float y) { return std::abs(x - y) < 1e-4; });
}

} // namespace

TEST_CASE("an invalid convolution shape names its fault") {
    const auto refused = [](const char* fault, const auto& spoil) {
        ConvShape shape = usual;
        spoil(shape);
        CHECK_THROWS_WITH_AS(Conv2d<float>(Session(options()), Place::cpu(), shape), doctest::Contains(fault), Error);
    };
    refused("batch is -1", [](ConvShape& s) { s.batch = -1; });
    refused("groups is 0", [](ConvShape& s) { s.groups = 0; });
    refused("stride.width is 0", [](ConvShape& s) { s.stride.width = 0; });
    refused("padding.height is -2", [](ConvShape& s) { s.padding.height = -2; });
    refused("out_channels is 10, which 3 groups", [](ConvShape& s) { s.groups = 3; });
    refused("spans a height of 23, but the padded image's is 21", [](ConvShape& s) { s.dilation.height = 11; });
    refused("image plane has more than", [](ConvShape& s) { s.image = {50000, 50000}; });
    refused("image.width is", [](ConvShape& s) { s.image.width = INT64_MAX; });
    refused("the input has more than", [](ConvShape& s) { s.batch = 2'000'000'000; });
}

TEST_CASE("a convolution refuses bad arguments") {
    const Session session(options());
    CHECK_THROWS_WITH_AS(Conv2d<float>(session, Place::cpu(), usual, {.variant = "fft"}),
                         doctest::Contains("one of: dense"), Error);
    const Conv2d<float> plan(session, Place::cpu(), usual);
    alignas(16) float some[4] = {};
    CHECK_THROWS_WITH_AS(plan(nullptr, some, nullptr, some, some), doctest::Contains("the input is null"), Error);
    CHECK_THROWS_WITH_AS(plan(some, some, nullptr, some, nullptr), doctest::Contains("the workspace is null"), Error);
    CHECK_THROWS_WITH_AS(plan(some, some, nullptr, some, some + 1), doctest::Contains("16 bytes"), Error);
}

TEST_CASE("new convolution sizes need no compile, and a bounded workspace") {
    const Conv2d<float> first(Session(options()), Place::cpu(), usual);
    Options frozen = options();
    frozen.no_compile = true;
    const Session cache_only(frozen);
    for (std::int64_t size = 1; size < 40000; size = size * 3 / 2 + 1) {
        const ConvShape shape{size % 7, size % 40 + 1, size % 90 + 4,    {size, size + 3},
                              {3, 3},   {1, 1},        {1 + size % 3, 1}};
        CHECK(Conv2d<float>(cache_only, Place::cpu(2), shape).workspace_bytes() < 2 << 20);
    }
}

TEST_CASE("a convolution that would use BLAS is right without it") {
    const ConvShape shape{8, 40, 130, {3, 3}, {3, 3}, {1, 1}, {1, 1}};
    Options absent = options();
    absent.libraries["blas"] = "[[provider]]\nname = 'absent'\nlibs = ['absent']\n[probe]\nsymbol = 'absent'\n";
    const Session bare(absent);
    CHECK(std::ranges::count(Conv2d<float>::variants(bare, Place::cpu(0), shape), "blas") == 0);
    const Conv2d<float> without(bare, Place::cpu(0), shape);
    CHECK(without.variant() == "dense");

    const Session session(options());
    NEED(Conv2d<float>::variants(session, Place::cpu(0), shape).size() == 3, "a BLAS");
    const Conv2d<float> with(session, Place::cpu(0), shape);
    CHECK(with.variant() == "blas");
    CHECK(near(run(with, shape), run(without, shape)));
}

TEST_CASE("a convolution gives the same bits on any threads or pool") {
    const Session session(options());
    const ConvShape shape{1, 20, 40, {45, 50}, {3, 3}, {1, 1}, {1, 1}};
    unsigned asked = 0;
    const Pool backwards{&asked, [](void* self, unsigned count, void (*work)(void*, unsigned), void* argument) {
                             *static_cast<unsigned*>(self) = count;
                             while (count > 0) {
                                 work(argument, --count);
                             }
                         }};
    const std::vector<float> alone = run({session, Place::cpu(), shape}, shape);
    CHECK(run({session, Place::cpu(7), shape}, shape) == alone);
    CHECK(run({session, Place::cpu(backwards, 5), shape}, shape) == alone);
    CHECK(asked == 5);
}

TEST_CASE("a convolution reads nothing beside its input") {
    const Session session(options());
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    auto* const pages = static_cast<char*>(mmap(nullptr, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    REQUIRE(mprotect(pages + page, page, PROT_READ | PROT_WRITE) == 0);
    const ConvShape shape{2, 2, 2, {7, 19}, {3, 3}, {2, 2}, {2, 2}};
    const std::vector<float> values = noise(shape.input_size());
    for (const char* variant : {"stencil", "dense"}) {
        const Conv2d<float> plan(session, Place::cpu(), shape, {.variant = variant});
        for (float* input :
             {reinterpret_cast<float*>(pages + page), reinterpret_cast<float*>(pages + 2 * page) - values.size()}) {
            std::ranges::copy(values, input);
            CHECK(run(plan, shape, input) == run(plan, shape));
        }
    }
    munmap(pages, 3 * page);
}

TEST_CASE("a convolution is right with the plain vectors that cl.exe gets") {
    Options arrays = options();
    arrays.settings.emplace_back(R"(flags.gnu=["-DKBUILD_PLAIN_VECTORS"])");
    const Session plain(arrays);
    const ConvShape shape{2, 3, 5, {20, 41}, {3, 3}, {2, 2}, {1, 1}};
    for (const char* variant : {"stencil", "dense"}) {
        CHECK(near(run({plain, Place::cpu(), shape, {.variant = variant}}, shape),
                   run({Session(options()), Place::cpu(), shape}, shape)));
    }
}
