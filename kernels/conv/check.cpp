// Checks of the convolution against its definition, and the cases of `kbuild bench`.
#include "common/check_streams.hpp"
#include "suite.hpp"

#include <kbuild/suite/conv.hpp>

#include <set>

namespace kbuild::suite {
namespace {

using check::Context;
using std::int64_t;
using std::size_t;

std::string describe(const ConvShape& s) {
    const auto pair = [](const char* name, Extent e, int64_t usual) {
        return e.height == usual && e.width == usual ? ""
                                                     : name + std::to_string(e.height) + "x" + std::to_string(e.width);
    };
    return std::to_string(s.batch) + "x" + std::to_string(s.in_channels) + pair("x", s.image, 0) + " to " +
           std::to_string(s.out_channels) + pair(" filter ", s.filter, 0) + pair(" stride ", s.stride, 1) +
           pair(" padding ", s.padding, 0) + pair(" dilation ", s.dilation, 1) +
           (s.groups == 1 ? "" : " groups " + std::to_string(s.groups));
}

/// Random values, of which `infinities` are infinite.
template <class T> std::vector<T> random_values(Context& t, size_t count, size_t infinities) {
    std::vector<T> values = t.random<T>(count);
    for (size_t i = 0; i < infinities; ++i) {
        T& value = values[t.engine()() % count];
        value = std::copysign(std::numeric_limits<T>::infinity(), value);
    }
    return values;
}

/// How many of the input's values, and of the weights, are infinite.
struct Infinities {
    size_t input = 0;
    size_t weights = 0;
};

/// Random operands on the device, and what they should give.
template <class T> class Operands {
public:
    Operands(Context& t, const ConvShape& shape, bool biased = true, size_t offset = 0, Infinities infinities = {})
        : t_(t), shape_(shape), plane_(shape.output()), biased_(biased),
          input_(t.input(random_values<T>(t, shape.input_size(), infinities.input), offset)),
          weights_(t.input(random_values<T>(t, shape.weight_size(), infinities.weights), offset)),
          bias_(t.input(t.random<T>(shape.out_channels), offset)), output_(t.output<T>(shape.output_size(), offset)) {}

    void call(const Conv2d<T>& plan, void* workspace, void* stream) const {
        plan(input_.data(), weights_.data(), biased_ ? bias_.data() : nullptr, output_.data(), workspace, stream);
    }
    void expect() const {
        t_.expect(output_, [this](size_t index) { return expected(static_cast<int64_t>(index)); }, tolerance);
    }

    /// Runs these operands as the last of `batch` images, in arrays too large to mirror.
    void expect_as_last(const Conv2d<T>& plan, size_t batch) const {
        const auto input = t_.scratch<T>(batch * input_.size());
        const auto output = t_.scratch<T>(batch * output_.size());
        const auto workspace = t_.scratch<char>(plan.workspace_bytes());
        input.write(input.size() - input_.size(), input_.read(0, input_.size()));
        t_.run([&] { plan(input.data(), weights_.data(), bias_.data(), output.data(), workspace.data(), t_.stream()); },
               {.count = 1});
        int64_t index = 0;
        for (const T value : output.read(output.size() - output_.size(), output_.size())) {
            t_.expect_value("an output of the last image", value, expected(index++), tolerance);
        }
    }

private:
    using Exact = std::conditional_t<std::is_same_v<T, float>, double, long double>;
    // The absolute part is for Winograd, whose error follows a patch's operands, which are below 1.
    static constexpr check::Tolerance tolerance{8 * std::numeric_limits<T>::epsilon(),
                                                8 * std::numeric_limits<T>::epsilon()};

    [[nodiscard]] check::Scaled<Exact> expected(int64_t index) const {
        const ConvShape& s = shape_;
        const int64_t left = index % plane_.width * s.stride.width - s.padding.width;
        const int64_t top = index / plane_.width % plane_.height * s.stride.height - s.padding.height;
        const int64_t filter = index / plane_.width / plane_.height % s.out_channels;
        const int64_t image = index / plane_.width / plane_.height / s.out_channels;
        const int64_t channels = s.in_channels / s.groups;
        const int64_t first = image * s.in_channels + filter / (s.out_channels / s.groups) * channels;
        Exact sum = biased_ ? bias_[filter] : 0;
        Exact scale = std::abs(sum);
        int64_t weight = filter * channels * s.filter.height * s.filter.width;
        for (int64_t c = first; c < first + channels; ++c) {
            for (int64_t r = 0, y = top; r < s.filter.height; ++r, y += s.dilation.height) {
                for (int64_t q = 0, x = left; q < s.filter.width; ++q, x += s.dilation.width, ++weight) {
                    if (y >= 0 && y < s.image.height && x >= 0 && x < s.image.width) {
                        const Exact term =
                            Exact{input_[(c * s.image.height + y) * s.image.width + x]} * weights_[weight];
                        sum += term;
                        scale += std::abs(term);
                    }
                }
            }
        }
        return {sum, std::isfinite(scale) ? static_cast<double>(scale) : 0};
    }

    Context& t_;
    ConvShape shape_;
    Extent plane_;
    bool biased_;
    check::Buffer<T> input_, weights_, bias_, output_;
};

/// The checks in one type.
template <class T> struct Checks {
    Context& t;
    const Session& session;

    static std::string name(const ConvShape& shape, const std::string& variant) {
        return (sizeof(T) == sizeof(float) ? "float " : "double ") + variant + (variant.empty() ? "" : " ") +
               describe(shape);
    }
    [[nodiscard]] Conv2d<T> plan(const ConvShape& shape, const std::string& variant) const {
        return {session, place_under_test(t), shape, {.variant = variant}};
    }
    [[nodiscard]] std::vector<std::string> variants(const ConvShape& shape) const {
        return Conv2d<T>::variants(session, place_under_test(t), shape);
    }

    /// The `wanted` variant, or the plan's own choice on a GPU that is too small for it.
    [[nodiscard]] std::string if_offered(const ConvShape& shape, const std::string& wanted) const {
        if (t.gpu() && std::ranges::count(variants(shape), wanted) == 0) {
            return {};
        }
        return wanted;
    }

    /// An infinite sum is infinite. The weights get infinities only where none can fall on the padding.
    void infinite(const ConvShape& shape, const std::string& variant) const {
        t.test(name(shape, variant) + " with infinities", [&] {
            const Conv2d<T> convolve = plan(shape, variant);
            const bool padded = shape.padding.height != 0 || shape.padding.width != 0;
            const Operands<T> operands(t, shape, shape.batch % 2 != 0, 0, {.input = 12, .weights = padded ? 0U : 3U});
            const auto workspace = t.scratch<char>(convolve.workspace_bytes());
            t.run([&] { operands.call(convolve, workspace.data(), t.stream()); });
            operands.expect();
        });
    }

    /// An even batch has no bias.
    void one(const ConvShape& shape, const std::string& variant = {}, size_t offset = 0) const {
        t.test(name(shape, variant) + (offset == 0 ? "" : " unaligned"), [&] {
            const Conv2d<T> convolve = plan(shape, variant);
            const Operands<T> operands(t, shape, shape.batch % 2 != 0, offset);
            const auto workspace = t.scratch<char>(convolve.workspace_bytes());
            t.run([&] { operands.call(convolve, workspace.data(), t.stream()); });
            operands.expect();
        });
    }

    void every_variant(const ConvShape& shape) const {
        for (const std::string& variant : variants(shape)) {
            one(shape, variant);
            infinite(shape, variant);
        }
    }

    /// From no image and one pixel to many tiles. The widths are odd, so that one kernel serves all.
    void sizes(ConvShape shape, const std::string& variant, int64_t largest) const {
        for (const auto& [batch, height, width] :
             {std::array<int64_t, 3>{0, 5, 5}, {1, 1, 1}, {2, 2, 33}, {3, 19, 5}, {1, largest + 2, largest}}) {
            shape.batch = batch;
            shape.image = {height, width};
            one(shape, variant);
        }
    }

    void streams(const ConvShape& shape, const std::string& variant) const {
        t.test(name(shape, variant) + " concurrently", [&] {
            const Conv2d<T> convolve = plan(shape, variant);
            const std::array operands{Operands<T>(t, shape), Operands<T>(t, shape)};
            const std::array workspaces{t.scratch<char>(convolve.workspace_bytes()),
                                        t.scratch<char>(convolve.workspace_bytes())};
            run_concurrently(t, session, operands.size(),
                             [&](size_t i, void* stream) { operands[i].call(convolve, workspaces[i].data(), stream); });
            std::ranges::for_each(operands, &Operands<T>::expect);
        });
        if (t.gpu()) {
            t.test(name(shape, variant) + " in a graph", [&] {
                const Conv2d<T> convolve = plan(shape, variant);
                const Operands<T> operands(t, shape);
                const auto workspace = t.scratch<char>(convolve.workspace_bytes());
                run_as_graph(t, session, [&] { operands.call(convolve, workspace.data(), t.stream()); });
                operands.expect();
            });
        }
    }

    void huge(ConvShape shape, const std::string& variant) const {
        t.test("huge " + name(shape, variant), [&] {
            const Conv2d<T> convolve = plan(shape, variant);
            const int64_t batch = std::exchange(shape.batch, 1);
            Operands<T>(t, shape).expect_as_last(convolve, batch);
        });
    }

    void bench(const ConvShape& shape) const {
        t.test(name(shape, {}), [&] {
            const Conv2d<T> convolve(session, t.gpu() ? Place::gpu() : Place::cpu(0), shape);
            const auto input = t.scratch<T>(shape.input_size());
            const auto output = t.scratch<T>(shape.output_size());
            const auto weights = t.input<T>(shape.weight_size());
            const auto workspace = t.scratch<char>(convolve.workspace_bytes());
            const std::vector<T> image = t.random<T>(input.size() / shape.batch);
            for (size_t at = 0; at < input.size(); at += image.size()) {
                input.write(at, image);
            }
            const size_t products = output.size() * (weights.size() / shape.out_channels);
            t.time(static_cast<double>((input.size() + weights.size() + output.size()) * sizeof(T)),
                   2.0 * static_cast<double>(products), [&] {
                       convolve(input.data(), weights.data(), nullptr, output.data(), workspace.data(), t.stream());
                   });
        });
    }
};

ConvShape square(int64_t batch, int64_t channels, int64_t size, int64_t filters, int64_t filter, int64_t stride = 1,
                 int64_t groups = 1) {
    return {batch, channels, filters, {size, size}, {filter, filter}, {stride, stride}, {filter / 2, filter / 2},
            {},    groups};
}

/// `general` is a shape that every variant can run.
template <class T> void check_special_shapes(const Checks<T>& checks, const ConvShape& general) {
    // Deep enough for every split of a matrix product, and for several passes over channels and filters on the CPU.
    for (const ConvShape& shape : {ConvShape{3, 1030, 35, {2, 6}, {1, 1}}, ConvShape{5, 3, 1030, {3, 5}, {1, 1}}}) {
        for (const std::string& variant : checks.variants(shape)) {
            if (!variant.starts_with("direct")) {
                checks.one(shape, variant);
            }
        }
    }
    for (const ConvShape& shape : {square(1, 270, 6, 70, 3), square(2, 130, 5, 9, 3)}) {
        for (const std::string& variant : checks.variants(shape)) {
            if (variant.starts_with("winograd")) {
                checks.one(shape, variant);
                checks.infinite(shape, variant);
            }
        }
    }
    std::set<char> algorithms;
    for (const std::string& variant : checks.variants(general)) {
        if (algorithms.insert(variant[0]).second) {
            checks.one(general, variant, 1);
        }
    }
}

/// Every variant can run the first shape. Between them the others take each kernel down its remaining paths.
template <class T> void check_variants(const Checks<T>& checks) {
    const std::vector<ConvShape> shapes{
        {3, 38, 140, {9, 12}, {3, 3}, {1, 1}, {1, 1}, {1, 1}, 2},
        {2, 3, 37, {21, 25}, {7, 5}, {2, 3}, {3, 2}, {1, 2}},
        {3, 3, 3, {21, 26}, {13, 11}, {1, 2}, {6, 5}, {2, 1}, 3},
    };
    for (const ConvShape& shape : shapes) {
        checks.t.part([&] { checks.every_variant(shape); });
    }
    checks.t.part([&] { check_special_shapes(checks, shapes[0]); });
}

/// The dispatcher's own choice, on shapes at the edges of what is valid.
void check_unusual(const Checks<float>& checks) {
    for (const ConvShape& shape : std::vector<ConvShape>{
             {1, 2, 3, {4, 5}, {1, 1}, {1, 1}, {3, 9}},
             {3, 5, 6, {40, 45}, {40, 45}},
             {1, 4, 8, {50, 300}, {3, 3}, {1, 1}, {200, 200}, {200, 200}, 4},
             {3, 6, 6, {70, 70}, {3, 3}, {1, 1}, {12, 12}, {12, 12}, 6},
             {1, 3, 5, {33, 70}, {2, 2}, {1000000, 17}, {1, 0}},
             {1, 2, 4, {1, 20011}, {1, 129}, {1, 1}, {0, 64}},
             {1, 1, 1, {3, 9001}, {3, 3}, {1, 1}, {1, 1}},
             {1, 1, 2, {5003, 1}, {31, 1}, {1, 1}, {15, 0}},
             square(1, 3, 64, 40, 11, 4),
         }) {
        checks.one(shape);
    }
}

} // namespace

void check_conv(Context& context, const Session& session) {
    const Checks<float> floats{context, session};
    const Checks<double> doubles{context, session};
    const bool gpu = context.gpu();
    const std::string stencil = gpu ? "direct-1x7x4" : "stencil";
    const std::string dense = gpu ? "gemm-64x64" : "dense";
    const ConvShape layer = square(3, 19, 13, 35, 3);
    const std::string winograd = gpu ? floats.if_offered(layer, "winograd-32") : dense;
    context.part([&] {
        floats.sizes(square(1, 2, 1, 2, 5, 1, 2), stencil, 301);
        floats.sizes(layer, winograd, 37);
        doubles.sizes(square(1, 6, 1, 22, 3, 2, 2), dense, 65);
        floats.streams(layer, winograd);
        floats.infinite(layer, winograd);
        floats.infinite({2, 38, 70, {12, 13}, {3, 3}, {1, 1}, {0, 0}, {1, 1}, 2}, winograd);
        if (gpu) {
            floats.sizes(square(1, 3, 1, 20, 7, 2), "direct-8x1x4", 67);
            const ConvShape deep = square(3, 30, 13, 22, 3, 2, 2);
            doubles.streams(deep, doubles.if_offered(deep, "gemm-64x64/4"));
        } else if (const ConvShape shape = square(5, 70, 3, 33, 3);
                   std::ranges::count(floats.variants(shape), "blas") != 0) {
            floats.one(shape, "blas");
        }
    });
    if (!context.full()) {
        return;
    }
    check_variants(floats);
    check_variants(doubles);
    context.part([&] { check_unusual(floats); });
    for (const std::string& variant :
         gpu ? std::vector<std::string>{stencil, dense, winograd} : std::vector{stencil, dense}) {
        floats.huge(square(8200, 16, 128, 1, 3), variant);
        floats.huge({8200, 1, 1, {16, 16}, {3, 3}, {1, 1}, {249, 249}}, variant);
    }
}

void bench_conv(Context& context, const Session& session) {
    const int64_t batch = context.gpu() ? 64 : 4;
    const int64_t size = context.gpu() ? 4096 : 2048;
    for (const ConvShape& shape :
         {square(1, 1, size, 1, 3), square(1, 1, size, 1, 15), square(batch, 144, 56, 144, 3, 1, 144),
          square(batch, 3, 224, 64, 7, 2), square(batch, 64, 56, 64, 3), square(batch, 256, 56, 64, 1)}) {
        Checks<float>{context, session}.bench(shape);
    }
}

} // namespace kbuild::suite
