#include "conv/gpu_variants.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace kbuild::suite::conv {
namespace {

using compute::divide_up;
using compute::round_up;
using std::int64_t;

struct TileChoice {
    const char* name;
    Algorithm algorithm;
    Tile tile;   ///< For floats. Doubles have half the columns, and half the depth of a matrix product.
    double pace; ///< What the estimate charges for a multiplication, in instructions.
};

// Of 45 tiles timed on 231 shapes on an H100, these come within 1% of the best on average. A direct tile is named by
// a thread's filters, rows and columns, the others by a block's filters and pixels.
constexpr TileChoice tile_choices[] = {
    {"direct-1x2x4", Algorithm::direct, {1, 2, 4, 1, 128, 0, 8}, 2.06},
    {"direct-1x4x8", Algorithm::direct, {1, 4, 8, 1, 64, 0, 10}, 1.62},
    {"direct-1x7x2", Algorithm::direct, {1, 7, 2, 1, 128, 0, 5}, 1.84},
    {"direct-1x7x4", Algorithm::direct, {1, 7, 4, 1, 64, 0, 8}, 1.84},
    {"direct-1x8x1", Algorithm::direct, {1, 8, 1, 1, 128, 0, 6}, 2.14},
    {"direct-4x1x8", Algorithm::direct, {4, 1, 8, 1, 128, 0, 6}, 1.40},
    {"direct-8x1x4", Algorithm::direct, {8, 1, 4, 1, 128, 0, 6}, 1.51},
    {"direct-16x1x4", Algorithm::direct, {16, 1, 4, 1, 128, 0, 4}, 1.51},
    {"direct-16x2x2", Algorithm::direct, {16, 2, 2, 1, 128, 0, 4}, 1.70},
    {"gemm-32x64", Algorithm::gemm, {4, 1, 4, 8, 16, 16, 6}, 0.78},
    {"gemm-64x64", Algorithm::gemm, {8, 1, 4, 8, 16, 16, 4}, 0.78},
    {"gemm-64x128", Algorithm::gemm, {8, 1, 8, 8, 16, 16, 3}, 0.88},
    {"winograd-32", Algorithm::winograd, {8, 1, 8, 4, 4, 8, 2}, 1.82},
    {"winograd-64", Algorithm::winograd, {16, 1, 8, 4, 4, 8, 1}, 1.49},
};

constexpr int64_t workspace_limit = int64_t{256} << 20;

/// A thread loads or stores at most this many bytes at once.
constexpr int widest_access = 16;
constexpr int float_bytes = 4;

// A direct variant must keep within these. A thread's row must fit its registers, and the code must stay short.
constexpr int longest_span = 160;
constexpr int most_row_bytes = 320;
constexpr int most_row_products = 4096;
constexpr int most_channel_bytes = 48 << 10;
constexpr int most_held_weights = 96;

/// A direct variant stages the weights of as many channels as fit this much shared memory.
constexpr int staged_weight_bytes = 24 << 10;
constexpr int most_staged_channels = 16;

int taps_of(const Job& job) { return job.window.rows * job.window.columns; }
int block_filters(const Tile& tile) { return tile.filters * tile.filter_threads; }
int block_pixels(const Tile& tile) { return tile.columns * tile.pixel_threads; }

int64_t span_of(const Tile& tile, const Window& w) {
    return int64_t{tile.columns - 1} * w.stride_x + int64_t{w.columns - 1} * w.dilation_x + 1;
}

// Each of these completes a variant, and says whether it can run the job.

bool fit_direct(GpuVariant& v, const Job& job) {
    const auto& [w, p, bytes] = job;
    Tile& t = v.tile;
    const int wide = widest_access / bytes;
    const int64_t span = span_of(t, w);
    const int64_t row_products = int64_t{w.columns} * t.filters * t.rows * t.columns;
    const int64_t channel_bytes = round_up<int64_t>(int64_t{w.columns} * t.filters, wide) * w.rows * bytes;
    const int64_t reach =
        (int64_t{p.height} + 2 * int64_t{p.pad_y} + int64_t{t.rows} * w.stride_y) * std::max(p.width, p.out_width);
    const bool fits_registers =
        span <= longest_span && std::min<int64_t>(span, w.columns * t.columns) * bytes <= most_row_bytes;
    const bool rows_are_far_apart = t.rows > 1 && (w.stride_y > 4 || w.dilation_y > 8);
    const bool offsets_fit_int = reach + span + p.pad_x <= INT32_MAX;
    if (!fits_registers || row_products > most_row_products || channel_bytes > most_channel_bytes ||
        rows_are_far_apart || !offsets_fit_int) {
        return false;
    }
    // Unrolled code holds the weights that several of its rows use, and too many would spill.
    if (t.rows > 1 && row_products * w.rows <= direct_unroll_limit &&
        t.filters * w.columns * std::min(t.rows, w.rows) > most_held_weights) {
        return false;
    }
    t.depth = std::clamp<int>(static_cast<int>(staged_weight_bytes / channel_bytes), 1, most_staged_channels);
    if (p.channels <= std::min(t.depth, 4)) {
        v.access.whole = 1;
        t.depth = p.channels;
    }
    v.access.load = std::gcd(std::gcd(wide, p.width), t.columns * (w.stride_x % wide));
    v.access.store = std::gcd(std::gcd(wide, p.out_width), t.columns);
    v.access.lead = round_up(p.pad_x, v.access.load) - p.pad_x;
    v.shared_bytes = static_cast<int>(channel_bytes) * t.depth;
    return true;
}

bool fit_gemm(GpuVariant& v, const Job& job) {
    const auto& [w, p, bytes] = job;
    const int wide = widest_access / bytes;
    v.tile.depth = v.tile.depth * float_bytes / bytes;
    if (is_pointwise(job) && p.height * p.width % wide == 0) {
        v.access.load = wide;
        v.access.store = wide;
    }
    v.shared_bytes = gemm_stages * v.tile.depth * (block_filters(v.tile) + gemm_skew + block_pixels(v.tile)) * bytes;
    return true;
}

bool fit_winograd(GpuVariant& v, const Job& job) {
    const auto& [w, p, bytes] = job;
    v.threads *= winograd_points;
    v.access.store = std::gcd(2, p.out_width);
    if (p.channels <= winograd_run) {
        v.access.whole = 1;
    }
    v.shared_bytes = 2 * v.tile.depth * winograd_points * (block_filters(v.tile) + block_pixels(v.tile)) * bytes;
    v.workspace = round_up<int64_t>(p.filters, block_filters(v.tile)) * round_up<int64_t>(p.channels, v.tile.depth) *
                  p.groups * winograd_points;
    return bytes == float_bytes && w.rows == 3 && w.columns == 3 && w.stride_y == 1 && w.stride_x == 1 &&
           w.dilation_y == 1 && w.dilation_x == 1 && v.workspace * bytes <= workspace_limit;
}

bool fit(GpuVariant& v, const Job& job) {
    switch (v.algorithm) {
    case Algorithm::direct:
        return fit_direct(v, job);
    case Algorithm::gemm:
        return fit_gemm(v, job);
    case Algorithm::winograd:
        return fit_winograd(v, job);
    }
    return false;
}

/// One thread's instructions apart from multiplications, its cycles of the L1 cache, and its waits for memory.
struct Effort {
    double products, overhead, cache_cycles, wait_cycles;
};

// The constants here and in `estimate` were fitted, with the paces above, to timings of 307 shapes on that card.
Effort effort_of(const GpuVariant& v, const Job& job) {
    const auto& [w, p, bytes] = job;
    const Tile& t = v.tile;
    const double outputs = t.filters * t.rows * t.columns;
    const double stores = outputs / v.access.store;
    if (v.algorithm == Algorithm::winograd) {
        const double stages = divide_up(p.channels, t.depth);
        return {.products = stages * t.depth * outputs,
                .overhead = 84 * stages + (22 * stores + 341) * divide_up(p.channels, winograd_run),
                .cache_cycles = 0,
                .wait_cycles = 619 * stages};
    }
    if (v.algorithm == Algorithm::gemm) {
        const double stages = divide_up(divide_up(p.channels * taps_of(job), t.depth), v.parts);
        const double loads = stages * t.depth * (block_filters(t) + 1.0 * block_pixels(t) / v.access.load) / v.threads;
        return {.products = stages * t.depth * outputs,
                .overhead = 33 * loads + 14 * stores + 19,
                .cache_cycles = 0,
                .wait_cycles = 204 * stages};
    }
    const int rows = std::min((t.rows - 1) * w.stride_y + (w.rows - 1) * w.dilation_y + 1, t.rows * w.rows);
    const int span = std::min(v.access.lead + static_cast<int>(span_of(t, w)), w.columns * (t.columns + v.access.load));
    const double loads = 1.0 * p.channels * rows * divide_up(span, v.access.load);
    const double products = taps_of(job) * outputs;
    const double waits = 1.0 * p.channels * (products <= direct_unroll_limit ? 1 : w.rows + t.rows - 1);
    const double lines = std::min(32.0, 1.0 * t.columns * w.stride_x * bytes / 4);
    return {.products = p.channels * products,
            .overhead = 6.1 * loads + 1.1 * stores + 65,
            .cache_cycles = 0.86 * (loads * lines + stores * t.columns),
            .wait_cycles = 406 * waits};
}

/// A call is limited by instructions, by the L1 cache, by the latency of one warp or by memory.
double estimate(const GpuVariant& v, double pace, const Job& job, const Gpu& gpu) {
    const Problem& p = job.problem;
    const Effort effort = effort_of(v, job);
    const double instructions = pace * effort.products * job.element_bytes / 4 + effort.overhead;
    const auto blocks = static_cast<double>(divide_up<int64_t>(count_blocks(v, p) * v.parts, gpu.multiprocessors));
    const double warps = blocks * v.threads / 32;
    double scatter = 1;
    if (v.algorithm == Algorithm::direct) {
        scatter = 0.69 + 0.31 * v.tile.columns / v.access.store;
    }
    const double elements = 1.0 * p.batch * p.groups *
                            (1.0 * p.channels * p.height * p.width + scatter * p.filters * p.out_height * p.out_width);
    const double bytes_per_cycle = 13.1 * gpu.multiprocessors;
    double cubes = 0;
    for (const double limit : {warps * instructions / 4, warps * effort.cache_cycles,
                               std::max(1.0, blocks / v.tile.blocks) * (instructions + effort.wait_cycles),
                               elements * job.element_bytes / bytes_per_cycle}) {
        cubes += limit * limit * limit;
    }
    if (v.workspace == 0) {
        return std::cbrt(cubes);
    }
    const double second_kernel = 2925 + 0.73 * static_cast<double>(v.workspace) * job.element_bytes / bytes_per_cycle;
    return std::cbrt(cubes) + second_kernel;
}

/// Gives how many blocks cover the output pixels of the whole batch, for one block of filters.
int64_t count_pixel_blocks(const GpuVariant& variant, const Problem& p) {
    const Tile& t = variant.tile;
    const auto patches = [&](int rows, int columns) {
        return int64_t{p.batch} * divide_up(p.out_height, rows) * divide_up(p.out_width, columns);
    };
    if (variant.algorithm == Algorithm::direct) {
        return divide_up<int64_t>(patches(t.rows, t.columns), t.pixel_threads);
    }
    if (variant.algorithm == Algorithm::gemm) {
        return divide_up<int64_t>(patches(1, 1), block_pixels(t));
    }
    return divide_up<int64_t>(patches(2, 2), block_pixels(t));
}

/// A matrix product with too few blocks to fill the GPU can split its depth into parts, which a second kernel adds up.
void add_split_variants(const GpuVariant& whole, double pace, const Job& job, const Gpu& gpu,
                        std::vector<GpuVariant>& found) {
    const Problem& p = job.problem;
    const int64_t blocks = count_blocks(whole, p);
    const int64_t most_blocks = int64_t{2} * gpu.multiprocessors * whole.tile.blocks;
    for (const int parts : {2, 3, 4, 6, 8, 12, 16, 32}) {
        if (blocks * parts > most_blocks || p.channels * taps_of(job) < 2 * parts * whole.tile.depth) {
            continue;
        }
        GpuVariant split = whole;
        split.name += "/" + std::to_string(parts);
        split.parts = parts;
        split.workspace = int64_t{parts} * p.batch * p.groups * p.filters * p.out_height * p.out_width;
        split.cycles = estimate(split, pace, job, gpu);
        found.push_back(std::move(split));
    }
}

} // namespace

int64_t count_blocks(const GpuVariant& variant, const Problem& p) {
    return count_pixel_blocks(variant, p) * p.groups * divide_up(p.filters, block_filters(variant.tile));
}

std::vector<GpuVariant> gpu_variants(const Job& job, const Gpu& gpu) {
    const Problem& p = job.problem;
    std::vector<GpuVariant> found;
    for (const TileChoice& choice : tile_choices) {
        GpuVariant v{.name = choice.name,
                     .algorithm = choice.algorithm,
                     .tile = choice.tile,
                     .access = {.load = 1, .store = 1, .lead = 0, .whole = 0}};
        v.tile.columns = std::max(1, v.tile.columns * float_bytes / job.element_bytes);
        v.threads = v.tile.filter_threads * v.tile.pixel_threads;
        if (!fit(v, job) || v.shared_bytes > gpu.max_shared_bytes) {
            continue;
        }
        if (v.algorithm == Algorithm::winograd && count_blocks(v, p) <= gpu.multiprocessors) {
            // Blocks start while the kernel before them ends, and would pair up on the first free multiprocessors.
            v.shared_bytes = std::max(v.shared_bytes, gpu.max_shared_bytes / 2 + 1024);
        }
        v.cycles = estimate(v, choice.pace, job, gpu);
        found.push_back(v);
        if (v.algorithm == Algorithm::gemm) {
            add_split_variants(v, choice.pace, job, gpu, found);
        }
    }
    std::ranges::stable_sort(found, {}, &GpuVariant::cycles);
    return found;
}

} // namespace kbuild::suite::conv
