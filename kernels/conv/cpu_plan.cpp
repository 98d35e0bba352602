// Chooses and loads a CPU algorithm.
#include "common/host.hpp"
#include "conv/runner.hpp"

namespace kbuild::suite::conv {
namespace {

using std::int64_t;

bool stencil_fits(const Window& w) {
    constexpr int longest_stride = 4;
    constexpr int reach_limit = 128;
    return w.stride_y <= longest_stride && w.stride_x <= longest_stride &&
           int64_t{w.rows - 1} * w.dilation_y < reach_limit && int64_t{w.columns - 1} * w.dilation_x < reach_limit;
}

int64_t output_plane(const Problem& p) { return int64_t{p.out_height} * p.out_width; }

bool blas_fits(const Job& job) {
    constexpr int64_t most_elements = 1024;
    return output_plane(job.problem) <= most_elements && int64_t{job.window.rows} * job.window.columns <= most_elements;
}

/// A tuned BLAS beats `dense` on a batch of small images with many channels and filters.
bool suits_blas(const Job& job) {
    constexpr int fewest_filters = 128;
    constexpr int fewest_channels = 32;
    const int largest_plane = is_pointwise(job) ? 256 : 64;
    const Problem& p = job.problem;
    return output_plane(p) <= largest_plane && p.batch >= 2 && p.filters >= fewest_filters &&
           p.channels >= fewest_channels;
}

/// The first variant is the default.
void add_variant(std::vector<std::string>& names, const char* name, bool is_best) {
    names.insert(is_best ? names.begin() : names.end(), name);
}

enum class Blas { none, generic, tuned };

/// A library that goes by the interface's own name may be the reference one, which is many times slower than `dense`.
Blas find_blas(const Session& session) {
    try {
        const auto generic = [](const std::string& flag) {
            const std::string name = std::filesystem::path(flag).filename().string();
            return name == "-lblas" || name == "-lcblas" || name.starts_with("libblas.") ||
                   name.starts_with("libcblas.");
        };
        return std::ranges::any_of(session.flags({"blas"}).link, generic) ? Blas::generic : Blas::tuned;
    } catch (const Error& error) {
        if (error.fault() != Fault::failure) {
            throw;
        }
        return Blas::none;
    }
}

} // namespace

std::vector<std::string> cpu_variants(const Session& session, const Place& place, const Job& job, bool all) {
    std::vector<std::string> names{"dense"};
    if (stencil_fits(job.window)) {
        constexpr int fewest_filters_for_dense = 4;
        add_variant(names, "stencil", job.problem.filters < fewest_filters_for_dense);
    }
    // BLAS decides its own number of threads, so it is chosen only where the caller allows every processor.
    const bool unlimited = place.pool.run == nullptr && threads_of(place).count >= threads_of(Place::cpu(0)).count;
    const bool blas_wins = unlimited && suits_blas(job);
    if (blas_fits(job) && (blas_wins || all)) {
        if (const Blas blas = find_blas(session); blas != Blas::none) {
            add_variant(names, "blas", blas_wins && blas == Blas::tuned);
        }
    }
    return names;
}

template <class T>
Runner<T> cpu_runner(const Session& session, const Place& place, const Job& job, const std::string& variant) {
    Spec spec = specialise(session, "conv", job);
    compute::Threads threads = threads_of(place);
    if (variant == "blas") {
        spec.defines.emplace("CONV_BLAS", "1");
        spec.libraries.emplace_back("blas");
        threads.count = 1;
    } else if (variant == "stencil") {
        spec.defines.emplace("CONV_STENCIL", "1");
    }
    const Module module = session.load(spec);

    Problem p = job.problem;
    if (is_pointwise(job)) {
        // A plane is then one long row, which copies faster.
        p.width *= p.height;
        p.out_width = p.width;
        p.height = 1;
        p.out_height = 1;
    }
    // Waking a thread costs about as much as this many products.
    constexpr double products_per_thread = 1e5;
    const double products = 1.0 * p.batch * p.groups * p.filters * p.out_height * p.out_width * p.channels *
                            job.window.rows * job.window.columns;
    threads.count =
        static_cast<unsigned>(std::clamp(products / products_per_thread, 1.0, static_cast<double>(threads.count)));

    Band band{};
    const std::size_t bytes =
        module.function<std::size_t(const Problem&, const compute::Threads&, Band&)>("plan")(p, threads, band);
    const auto convolve =
        module.function<void(const Problem&, const compute::Threads&, const Band&, const Arrays<T>&)>("convolve");
    return {bytes, [=](const Arrays<T>& arrays, void* /*stream*/) { convolve(p, threads, band, arrays); }};
}

template Runner<float> cpu_runner(const Session&, const Place&, const Job&, const std::string&);
template Runner<double> cpu_runner(const Session&, const Place&, const Job&, const std::string&);

} // namespace kbuild::suite::conv
