// The public API: checks shapes and arguments, and hands a plan to its device.
#include "conv/runner.hpp"

#include <algorithm>

namespace kbuild::suite {
namespace conv {
namespace {

using std::int64_t;
using std::to_string;

[[noreturn]] void refuse(const std::string& fault, const std::string& help) {
    throw Error(Fault::usage, "invalid convolution: " + fault, help);
}

int in_range(const std::string& name, int64_t value, int64_t least) {
    if (value < least || value > count_limit) {
        refuse(name + " is " + to_string(value),
               "give a value from " + to_string(least) + " to " + to_string(count_limit));
    }
    return static_cast<int>(value);
}

void limit_product(const std::string& what, std::initializer_list<int64_t> factors, int64_t limit,
                   const std::string& help) {
    int64_t room = limit;
    for (const int64_t factor : factors) {
        room /= std::max<int64_t>(factor, 1);
    }
    if (room == 0) {
        refuse(what + " has more than " + to_string(limit) + " elements", help);
    }
}

struct Axis {
    int size, filter, stride, padding, dilation, output;
    int64_t padded;
};

Axis make_axis(const ConvShape& shape, int64_t Extent::* side, const std::string& name) {
    Axis axis{};
    axis.size = in_range("image." + name, shape.image.*side, 1);
    axis.filter = in_range("filter." + name, shape.filter.*side, 1);
    axis.stride = in_range("stride." + name, shape.stride.*side, 1);
    axis.padding = in_range("padding." + name, shape.padding.*side, 0);
    axis.dilation = in_range("dilation." + name, shape.dilation.*side, 1);
    axis.padded = axis.size + int64_t{2} * axis.padding;
    const int64_t reach = int64_t{axis.filter - 1} * axis.dilation + 1;
    if (reach > axis.padded) {
        refuse("the filter spans a " + name + " of " + to_string(reach) + ", but the padded image's is " +
                   to_string(axis.padded),
               "add padding, or use a smaller filter or dilation");
    }
    axis.output = static_cast<int>((axis.padded - reach) / axis.stride + 1);
    // A dilation that spreads nothing should not cost a compile.
    if (axis.filter == 1) {
        axis.dilation = 1;
    }
    return axis;
}

int share_of(const std::string& name, int64_t channels, int groups) {
    if (in_range(name, channels, 1) % groups != 0) {
        refuse(name + " is " + to_string(channels) + ", which " + to_string(groups) + " groups cannot share equally",
               "make in_channels and out_channels multiples of groups");
    }
    return static_cast<int>(channels / groups);
}

std::vector<std::string> names_of(const std::vector<GpuVariant>& variants) {
    std::vector<std::string> names(variants.size());
    std::ranges::transform(variants, names.begin(), &GpuVariant::name);
    return names;
}

std::size_t choose(const std::vector<std::string>& names, const ConvOptions& options) {
    std::string offered;
    for (std::size_t i = 0; i < names.size(); ++i) {
        if (!options.allow_winograd && names[i].starts_with("winograd")) {
            continue;
        }
        if (options.variant.empty() || options.variant == names[i]) {
            return i;
        }
        if (!offered.empty()) {
            offered += ", ";
        }
        offered += names[i];
    }
    refuse("variant \"" + options.variant + "\" cannot run this shape here",
           "leave it empty, or use one of: " + offered);
}

void check_pointer(const char* name, const void* address, std::size_t alignment) {
    if (address == nullptr) {
        refuse(std::string(name) + " is null", "only the bias, and a workspace of 0 bytes, may be null");
    }
    if (reinterpret_cast<std::uintptr_t>(address) % alignment != 0) {
        refuse(std::string(name) + " is misaligned", "align it to " + to_string(alignment) + " bytes");
    }
}

} // namespace

Job make_job(const ConvShape& shape, int element_bytes) {
    const int batch = in_range("batch", shape.batch, 0);
    const int groups = in_range("groups", shape.groups, 1);
    const int channels = share_of("in_channels", shape.in_channels, groups);
    const int filters = share_of("out_channels", shape.out_channels, groups);
    const Axis y = make_axis(shape, &Extent::height, "height");
    const Axis x = make_axis(shape, &Extent::width, "width");
    limit_product("one padded image plane", {y.padded, x.padded}, count_limit, "convolve it in strips");
    limit_product("the array of weights", {shape.out_channels, channels, y.filter, x.filter}, count_limit,
                  "split the output channels");
    constexpr int64_t array_limit = int64_t{1} << 40;
    limit_product("the input", {batch, shape.in_channels, y.size, x.size}, array_limit, "split the batch");
    limit_product("the output", {batch, shape.out_channels, y.output, x.output}, array_limit, "split the batch");
    const Window window{.rows = y.filter,
                        .columns = x.filter,
                        .stride_y = y.stride,
                        .stride_x = x.stride,
                        .dilation_y = y.dilation,
                        .dilation_x = x.dilation};
    const Problem problem{.batch = batch,
                          .groups = groups,
                          .channels = channels,
                          .filters = filters,
                          .height = y.size,
                          .width = x.size,
                          .out_height = y.output,
                          .out_width = x.output,
                          .pad_y = y.padding,
                          .pad_x = x.padding};
    return {window, problem, element_bytes};
}

std::string braced(std::initializer_list<int> values) {
    std::string text;
    for (const int value : values) {
        text += (text.empty() ? "{" : ", ") + to_string(value);
    }
    return text + "}";
}

Spec specialise(const Session& session, const std::string& module, const Job& job) {
    Spec spec = session.read_spec(module);
    const Window& w = job.window;
    spec.defines["CONV_REAL"] = job.element_bytes == sizeof(float) ? "float" : "double";
    spec.defines["CONV_WINDOW"] = braced({w.rows, w.columns, w.stride_y, w.stride_x, w.dilation_y, w.dilation_x});
    return spec;
}

} // namespace conv

Extent ConvShape::output() const {
    const conv::Problem problem = conv::make_job(*this, 1).problem;
    return {problem.out_height, problem.out_width};
}

std::size_t ConvShape::input_size() const {
    static_cast<void>(output()); // This throws if the shape is invalid.
    return batch * in_channels * image.height * image.width;
}

std::size_t ConvShape::weight_size() const {
    return conv::make_job(*this, 1).problem.channels * out_channels * filter.height * filter.width;
}

std::size_t ConvShape::output_size() const {
    const Extent plane = output();
    return batch * out_channels * plane.height * plane.width;
}

template <class T> struct Conv2d<T>::State {
    bool empty;
    std::string variant;
    conv::Runner<T> runner;
};

template <class T>
Conv2d<T>::Conv2d(const Session& session, const Place& place, const ConvShape& shape, const ConvOptions& options) {
    const conv::Job job = conv::make_job(shape, sizeof(T));
    const bool empty = shape.batch == 0;
    if (place.on_gpu) {
        const std::vector<conv::GpuVariant> offered = conv::gpu_variants(job, session.current_gpu());
        const conv::GpuVariant& chosen = offered[conv::choose(conv::names_of(offered), options)];
        state_ = std::make_shared<State>(State{empty, chosen.name, conv::gpu_runner<T>(session, job, chosen)});
        return;
    }
    const std::vector<std::string> offered = conv::cpu_variants(session, place, job, /*all=*/!options.variant.empty());
    const std::string& chosen = offered[conv::choose(offered, options)];
    state_ = std::make_shared<State>(State{empty, chosen, conv::cpu_runner<T>(session, place, job, chosen)});
}

template <class T>
std::vector<std::string> Conv2d<T>::variants(const Session& session, const Place& place, const ConvShape& shape) {
    const conv::Job job = conv::make_job(shape, sizeof(T));
    if (place.on_gpu) {
        return conv::names_of(conv::gpu_variants(job, session.current_gpu()));
    }
    return conv::cpu_variants(session, place, job, /*all=*/true);
}

template <class T> const std::string& Conv2d<T>::variant() const noexcept { return state_->variant; }

template <class T> std::size_t Conv2d<T>::workspace_bytes() const noexcept { return state_->runner.workspace_bytes; }

template <class T>
void Conv2d<T>::operator()(const T* input, const T* weights, const T* bias, T* output, void* workspace,
                           void* stream) const {
    if (state_->empty) {
        return;
    }
    conv::check_pointer("the input", input, sizeof(T));
    conv::check_pointer("the array of weights", weights, sizeof(T));
    conv::check_pointer("the output", output, sizeof(T));
    if (bias != nullptr) {
        conv::check_pointer("the bias", bias, sizeof(T));
    }
    if (workspace_bytes() != 0) {
        constexpr std::size_t workspace_alignment = 16;
        conv::check_pointer("the workspace", workspace, workspace_alignment);
    }
    state_->runner.run({input, weights, bias, output, static_cast<T*>(workspace)}, stream);
}

template class Conv2d<float>;
template class Conv2d<double>;

} // namespace kbuild::suite
