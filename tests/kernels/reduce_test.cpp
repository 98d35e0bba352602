// What `kbuild verify reduce` cannot cover: errors, the number of compiles, and GPU launches where there is no GPU.
#include "common/sandbox.hpp"
#include "reduce/counters.hpp"
#include "reduce/layout.hpp"

#include <kbuild/suite/reduce.hpp>

#include <random>

using namespace kbuild;
using namespace kbuild::suite;
using namespace kbuild::test;

TEST_CASE("reduce: a bad request names its cause") {
    const Sandbox box;
    const Session session = box.session();
    const Axis ten = Axis::whole(10);
    CHECK_HAS(error_of([&] { Reduce<float>(session, {}, Reduction::argmax, ten); }), "is int64, not float32");
    CHECK_HAS(error_of([&] { Reduce<float>(session, {}, Reduction::min, {3, 0, 2}); }), "empty axis");
    CHECK_HAS(error_of([&] { Reduce<std::complex<float>>(session, {}, Reduction::max, ten); }), "no order");
    CHECK_HAS(error_of([&] { Reduce<float>(session, {}, Reduction::sum, {1ULL << 32U, 1ULL << 32U, 1}); }), "2^40");
    CHECK_HAS(error_of([&] { Axis::of({4, 5}, -3); }), "has no axis -3");
    CHECK_HAS(error_of([&] { Reduce<float>(session, {}, {.neutral = "0"}, ten); }), "`reduce` is empty");

    const std::string report = error_of([&] { Reduce<float>(session, {}, {"0", "a + b", "x * wieght"}, ten); });
    CHECK_HAS(report, "expression/map:1");
    CHECK_HAS(report, "x * wieght");

    const std::vector<float> x(1 << 20);
    float out = 0;
    const Reduce<float> dot(session, {}, Reduction::dot, Axis::whole(x.size()));
    CHECK_HAS(error_of([&] { dot(x.data(), &out, nullptr); }), "the second input is null");
    CHECK_HAS(error_of([&] { dot({x.data(), x.data()}, &out, nullptr); }), "the workspace is null");
}

TEST_CASE("reduce: one compile serves every shape, and int64 keeps all its bits") {
    const Sandbox box;
    const Session session = box.session();
    constexpr std::int64_t large = (std::int64_t{1} << 62) + 1;
    const std::vector<std::int64_t> x{large, 2, large, 4, large, 6};
    std::array<std::int64_t, 3> out{};
    Reduce<std::int64_t>(session, {}, Reduction::sum, Axis::of({3, 2}, -1))(x.data(), out.data(), nullptr);
    CHECK(out == std::array{large + 2, large + 4, large + 6});
    const std::size_t commands = box.count(Event::Type::command);
    CHECK(commands > 0);

    Reduce<std::int64_t>(session, Place::cpu(2), Reduction::sum, Axis::of({3, 2}, 0))(x.data(), out.data(), nullptr);
    CHECK(out[0] == 4 - large);
    CHECK(out[1] == 12);
    for (std::size_t size = 1; size < 1ULL << 30U; size *= 7) {
        CHECK(Reduce<std::int64_t>(session, {}, Reduction::sum, {3, size, 300}).workspace_bytes() <=
              max_workspace_bytes);
    }
    CHECK(box.count(Event::Type::command) == commands);
}

TEST_CASE("reduce: every shape gets a launch that a GPU accepts and that covers it") {
    std::mt19937_64 draw(1);
    const auto size = [&](unsigned bits) { return 1 + draw() % (std::uint64_t{1} << draw() % bits); };
    for (int trial = 0; trial < 100000; ++trial) {
        const GpuInput in{
            {size(22), size(34), size(22), {}}, std::array{1U, 4U, 8U, 16U}.at(draw() % 4), 1U + trial % 2};
        const Problem& p = in.problem;
        if (p.length > (std::uint64_t{1} << 36U) / p.outer / p.inner || in.kernel() == GpuKernel::strips) {
            continue;
        }
        const bool slabs = in.kernel() == GpuKernel::slabs;
        const GpuLayout layout = slabs ? slab_layout(in, 132) : direct_layout(in, 512 * size(10));
        const Launch& launch = layout.launch;
        const compute::reduce::Grid& grid = layout.grid;
        const auto [x, y, z] = launch.block;
        const std::uint64_t groups = launch.grid.x / grid.tiles;
        const bool accepted = x * y * z > 0 && x * y * z <= compute::reduce::max_gpu_threads && z <= 64 &&
                              launch.grid.x >> 31U == 0 && launch.grid.y < 65536 && launch.shared_bytes <= 48 << 10 &&
                              layout.workspace_bytes() <= max_workspace_bytes;
        const bool covered = slabs ? groups * grid.slab_items >= p.outer
                             : in.kernel() == GpuKernel::rows
                                 ? groups * y >= p.outer && std::has_single_bit(x) && x * y % 32 == 0
                                 : groups * z >= p.outer && std::uint64_t{grid.tiles} * x >= p.inner;
        if (!accepted || !covered) {
            FAIL(p.outer << " x " << p.length << " x " << p.inner << " of " << in.element_bytes << " bytes");
        }
    }
    CHECK(direct_layout({{1, 1 << 28, 1, {}}, 4}, 200000).launch.grid.y > 132);
}

TEST_CASE("reduce: a mean or variance that fits is found, although its sum overflows") {
    const Sandbox box;
    const Session session = box.session();
    std::vector<char> workspace(max_workspace_bytes);
    const auto of = [&](Reduction reduction, const std::vector<float>& x) {
        float out = 0;
        Reduce<float>(session, {}, reduction, Axis::whole(x.size()))(x.data(), &out, workspace.data());
        return static_cast<double>(out);
    };
    std::vector<float> x(100000, 3e38F);
    CHECK(of(Reduction::mean, x) / 3e38 == doctest::Approx(1));
    x.back() = -INFINITY;
    CHECK(of(Reduction::mean, x) == -INFINITY);
    CHECK(of(Reduction::mean, std::vector(100000, 2e-38F)) / 2e-38 == doctest::Approx(1).epsilon(1e-4));

    x.assign(100000, 0);
    x[777] = 1e21F;
    CHECK(of(Reduction::variance, x) / 1e37 == doctest::Approx(1).epsilon(1e-4));
    x[777] = 1e23F;
    CHECK(of(Reduction::variance, x) == INFINITY);
    x[777] = 1e-16F;
    CHECK(of(Reduction::variance, x) / 1e-37 == doctest::Approx(1).epsilon(1e-4));
}

TEST_CASE("reduce: no two workspaces share a counter, and each keeps its own") {
    CounterRanges ranges;
    const std::vector<char> workspaces(compute::reduce::module_counters);
    const std::optional<unsigned> first = ranges.reserve(workspaces.data(), 100);
    REQUIRE(first == 0U);
    unsigned end = 100;
    for (unsigned i = 1; const std::optional<unsigned> next = ranges.reserve(&workspaces.at(i), 1 + i % 70); ++i) {
        CHECK(*next >= end);
        end = *next + 1 + i % 70;
    }
    CHECK(end <= compute::reduce::module_counters);
    CHECK(end > compute::reduce::module_counters / 2);
    CHECK(ranges.reserve(workspaces.data(), 100) == first);
    CHECK(!ranges.reserve(workspaces.data(), 1000));
}
