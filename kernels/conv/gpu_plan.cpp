// Loads a GPU variant's kernels and launches them.
#include "conv/runner.hpp"

#include <algorithm>
#include <mutex>

namespace kbuild::suite::conv {
namespace {

using compute::divide_up;
using std::int64_t;

struct Kernels {
    Kernel convolve;
    Kernel helper; ///< Winograd's transforms the weights first. That of a matrix product adds up its parts afterwards.
};

Kernels load_kernels(const Session& session, const Job& job, const GpuVariant& variant, const Access& access) {
    Spec spec = specialise(session, "conv-cuda", job);
    const Tile& t = variant.tile;
    spec.defines["CONV_TILE"] =
        braced({t.filters, t.rows, t.columns, t.filter_threads, t.pixel_threads, t.depth, t.blocks});
    spec.defines["CONV_ACCESS"] = braced({access.load, access.store, access.lead, access.whole});
    if (variant.algorithm == Algorithm::direct) {
        return {session.load(spec).kernel("convolve"), {}};
    }
    if (variant.algorithm == Algorithm::gemm) {
        spec.defines.emplace("CONV_GEMM", "1");
        const Module module = session.load(spec);
        return {module.kernel("convolve"), module.kernel("add_parts")};
    }
    spec.defines.emplace("CONV_WINOGRAD", "1");
    const Module module = session.load(spec);
    return {module.kernel("convolve"), module.kernel("transform_weights")};
}

template <class T> class GpuPlan {
public:
    GpuPlan(const Session& session, const Job& job, const GpuVariant& variant)
        : session_(session), job_(job), variant_(variant),
          aligned_(load_kernels(session, job, variant, variant.access)) {}

    void run(Arrays<T> arrays, void* stream) {
        const Kernels& kernels = kernels_for(arrays);
        Problem p = job_.problem;
        const bool winograd = variant_.algorithm == Algorithm::winograd;
        if (winograd) {
            kernels.helper.launch(one_thread_each(variant_.workspace / winograd_points, stream), p, arrays.weights,
                                  arrays.workspace);
        }
        const int64_t plane = int64_t{p.out_height} * p.out_width;
        const int64_t image_outputs = plane * p.groups * p.filters;
        // A kernel counts pixels in an int, so a large batch takes several launches.
        for (int left = p.batch; left > 0; left -= p.batch) {
            p.batch = static_cast<int>(std::min<int64_t>(left, count_limit / plane));
            const Dim3 grid{static_cast<unsigned>(count_blocks(variant_, p)), static_cast<unsigned>(variant_.parts)};
            const Launch launch{.grid = grid,
                                .block = {static_cast<unsigned>(variant_.threads)},
                                .shared_bytes = static_cast<unsigned>(variant_.shared_bytes),
                                .stream = stream,
                                .overlap_previous = winograd};
            T* const sums = variant_.parts > 1 ? arrays.workspace : arrays.output;
            if (winograd) {
                kernels.convolve.launch(launch, p, arrays.input, arrays.workspace, arrays.bias, sums, arrays.weights);
            } else {
                kernels.convolve.launch(launch, p, arrays.input, arrays.weights, arrays.bias, sums);
            }
            if (variant_.parts > 1) {
                const auto size = static_cast<int>(image_outputs * p.batch);
                Launch after = one_thread_each(size, stream);
                after.overlap_previous = true;
                kernels.helper.launch(after, static_cast<const T*>(sums), variant_.parts, size, arrays.output);
            }
            arrays.input += int64_t{p.batch} * p.groups * p.channels * p.height * p.width;
            arrays.output += p.batch * image_outputs;
        }
    }

private:
    static Launch one_thread_each(int64_t count, void* stream) {
        constexpr unsigned threads = 256;
        return {
            .grid = {static_cast<unsigned>(divide_up<int64_t>(count, threads))}, .block = {threads}, .stream = stream};
    }

    const Kernels& kernels_for(const Arrays<T>& arrays) {
        const auto fits = [](const T* address, int width) {
            return reinterpret_cast<std::uintptr_t>(address) % (width * sizeof(T)) == 0;
        };
        if (fits(arrays.input, variant_.access.load) && fits(arrays.output, variant_.access.store)) {
            return aligned_;
        }
        const std::scoped_lock lock(mutex_);
        if (!unaligned_.convolve) {
            unaligned_ = load_kernels(session_, job_, variant_,
                                      {.load = 1, .store = 1, .lead = 0, .whole = variant_.access.whole});
        }
        return unaligned_;
    }

    Session session_;
    Job job_;
    GpuVariant variant_;
    Kernels aligned_;
    std::mutex mutex_;
    Kernels unaligned_;
};

} // namespace

template <class T> Runner<T> gpu_runner(const Session& session, const Job& job, const GpuVariant& variant) {
    const auto plan = std::make_shared<GpuPlan<T>>(session, job, variant);
    return {variant.workspace * sizeof(T),
            [plan](const Arrays<T>& arrays, void* stream) { plan->run(arrays, stream); }};
}

template Runner<float> gpu_runner(const Session&, const Job&, const GpuVariant&);
template Runner<double> gpu_runner(const Session&, const Job&, const GpuVariant&);

} // namespace kbuild::suite::conv
