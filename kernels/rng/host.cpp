// The host side of the generators: finds the state at a Position, and starts the kernels there.
#include "common/host.hpp"
#include "rng/mrg.hpp"

#include <kbuild/suite/rng.hpp>

namespace kbuild::suite {

using namespace compute::rng;

namespace {

/// Both generators give this many bytes at each step, which is called a block.
constexpr unsigned bytes_per_block = 16;

// Philox keeps the substream in the top bits of the word that counts blocks.
constexpr unsigned philox_substream_bits = 2;
constexpr unsigned philox_block_bits = 62;

// In MRG31k3p's sequence, a block is 2^2 steps long, a substream 2^72, and a stream 2^134.
constexpr int mrg_block_log2 = 2;
constexpr int mrg_substream_log2 = 72;
constexpr int mrg_stream_log2 = 134;
constexpr int mrg_substream_bits = mrg_stream_log2 - mrg_substream_log2;
constexpr int mrg_stream_bits = 50;

template <class T> const char* source_name_of() {
    if constexpr (std::is_integral_v<T>) {
        return "uint32_t";
    } else {
        return std::is_same_v<T, float> ? "float" : "double";
    }
}

void require_below(const std::string& what, std::uint64_t value, int bits, const std::string& generator) {
    if (value >> bits != 0) {
        throw Error(Fault::usage, generator + " has no " + what + " " + std::to_string(value),
                    "keep the " + what + " below 2^" + std::to_string(bits));
    }
}

/// States that are multiples of each other give related sequences, so each word hashes the seed. Seed 0 gives the
/// authors' default state.
std::uint32_t seed_word(std::uint64_t seed, std::uint64_t index, std::uint32_t modulus) {
    std::uint64_t hash = seed * 0x9E3779B97F4A7C15U * (2 * index + 1);
    hash = (hash ^ hash >> 30U) * 0xBF58476D1CE4E5B9U;
    hash = (hash ^ hash >> 27U) * 0x94D049BB133111EBU;
    return static_cast<std::uint32_t>(((hash ^ hash >> 31U) + 12344) % (modulus - 1) + 1);
}

MrgState mrg_state(const Position& from, std::uint64_t block) {
    static constexpr auto powers = mrg_powers<mrg_stream_log2 + mrg_stream_bits>();
    MrgState state{};
    for (unsigned i = 0; i < 3; ++i) {
        state.x[i] = seed_word(from.seed, i, mrg_m1);
        state.y[i] = seed_word(from.seed, i + 3, mrg_m2);
    }
    state = mrg_skip(state, powers.power + mrg_stream_log2, from.stream);
    state = mrg_skip(state, powers.power + mrg_substream_log2, from.substream);
    return mrg_skip(state, powers.power + mrg_block_log2, block);
}

Start start_at(Generator generator, const Position& from, unsigned block_values) {
    Start start{};
    start.skip = static_cast<std::uint32_t>(from.offset % block_values);
    const std::uint64_t block = from.offset / block_values;
    if (generator == Generator::philox) {
        require_below("substream", from.substream, philox_substream_bits, "Philox");
        start.philox = {(from.substream << philox_block_bits) + block, from.stream, from.seed};
    } else {
        require_below("stream", from.stream, mrg_stream_bits, "MRG31k3p");
        require_below("substream", from.substream, mrg_substream_bits, "MRG31k3p");
        start.mrg = mrg_state(from, block);
    }
    return start;
}

/// A GPU kernel, with how it cuts up the output.
struct TiledKernel {
    Kernel kernel{};
    std::uint64_t tile_blocks = 0;
    std::uint64_t resident = 0; ///< How many blocks of threads the GPU holds at once.
    std::uint64_t max_rounds = 0;

    TiledKernel() = default;
    TiledKernel(const Gpu& gpu, Kernel code, unsigned thread_blocks, unsigned rounds)
        : kernel(std::move(code)), tile_blocks(gpu_threads * thread_blocks),
          resident(gpu.multiprocessors * kernel.resident_blocks(gpu_threads)), max_rounds(rounds) {}

    void launch(const Start& start, void* out, std::uint64_t count, std::uint64_t blocks, void* stream) const {
        const std::uint64_t tiles = compute::divide_up(blocks, tile_blocks);
        const std::uint64_t rounds = std::min(compute::divide_up(tiles, resident), max_rounds);
        const auto grid = static_cast<unsigned>(compute::divide_up(tiles, rounds));
        kernel.launch({.grid = {grid}, .block = {gpu_threads}, .stream = stream, .overlap_previous = true}, start, out,
                      count, static_cast<unsigned>(rounds));
    }
};

} // namespace

template <class T> struct Random<T>::Code {
    Generator generator{};
    compute::Threads threads{};
    Function<void(const compute::Threads&, const Start&, void*, std::size_t)> on_cpu{};
    TiledKernel direct{};
    TiledKernel staged{};
};

template <class T>
Random<T>::Random(const Session& session, const Place& place, Generator generator, Distribution distribution) {
    if (std::is_integral_v<T> != (distribution == Distribution::bits)) {
        throw Error(Fault::usage, "this distribution does not give values of this type",
                    "use Random<std::uint32_t> for bits, and Random<float> or Random<double> for uniform and normal");
    }
    const bool mrg = generator == Generator::mrg31k3p;
    Spec spec = session.read_spec(place.on_gpu ? "rng-cuda" : "rng");
    spec.defines["RNG_MRG"] = mrg ? "1" : "0";
    spec.defines["RNG_VALUE"] = source_name_of<T>();
    spec.defines["RNG_NORMAL"] = distribution == Distribution::normal ? "1" : "0";
    const Module module = session.load(spec);

    Code code{generator};
    if (place.on_gpu) {
        const Gpu gpu = session.current_gpu();
        // Short-lived blocks write fastest, but each of MRG31k3p's first has to jump to its place.
        const unsigned staged_rounds = mrg ? 16 : 1;
        code.staged = TiledKernel(gpu, module.kernel("staged"), staged_blocks, staged_rounds);
        if (!mrg) {
            code.direct = TiledKernel(gpu, module.kernel("direct"), /*thread_blocks=*/1, /*rounds=*/4);
        }
    } else {
        code.threads = threads_of(place);
        code.on_cpu = module.function<void(const compute::Threads&, const Start&, void*, std::size_t)>("rng_fill");
    }
    code_ = std::make_shared<const Code>(std::move(code));
}

template <class T>
void Random<T>::operator()(T* out, std::size_t count, const Position& from, void* cuda_stream) const {
    constexpr unsigned block_values = bytes_per_block / sizeof(T);
    const Start start = start_at(code_->generator, from, block_values);
    if (count == 0) {
        return;
    }
    require_array("the output", out, alignof(T));
    if (count > max_elements) {
        throw Error(Fault::usage, "cannot draw " + std::to_string(count) + " values in one call",
                    "draw at most 2^40 at a time");
    }
    if (code_->on_cpu) {
        code_->on_cpu(code_->threads, start, out, count);
        return;
    }
    const bool direct = code_->direct.kernel && start.skip == 0 && is_aligned(out, bytes_per_block);
    const std::uint64_t blocks = compute::divide_up<std::uint64_t>(start.skip + count, block_values);
    const TiledKernel& kernel = direct ? code_->direct : code_->staged;
    kernel.launch(start, out, count, blocks, cuda_stream);
}

template class Random<std::uint32_t>;
template class Random<float>;
template class Random<double>;

} // namespace kbuild::suite
