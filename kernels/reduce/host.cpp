// The host side of the reductions: checks a request, asks for its module, and starts it.
#include "common/host.hpp"
#include "reduce/counters.hpp"
#include "reduce/layout.hpp"
#include "reduce/names.hpp"

namespace kbuild::suite {

using namespace compute::reduce;

namespace {

/// Multiplies sizes. Throws if the product is out of range, and does so even where one of them is 0.
std::size_t product(std::span<const std::size_t> sizes) {
    std::uint64_t total = 1;
    bool empty = false;
    for (const std::size_t size : sizes) {
        if (size > max_elements / total) {
            throw Error(Fault::usage, "the array has more than 2^40 elements", "check its shape for a negative size");
        }
        total *= std::max<std::size_t>(size, 1);
        empty = empty || size == 0;
    }
    return empty ? 0 : total;
}

std::string source_type(Element element) {
    const ElementFacts& facts = facts_of(element);
    if (facts.complex) {
        return std::string("Complex<") + facts.scalar + ">";
    }
    return facts.scalar;
}

/// Gives the name of the kernels' class for a reduction, such as "Sum".
std::string operation_class(Reduction reduction, Element input) {
    // Conjugating a real number changes nothing, so the two can share a module.
    if (reduction == Reduction::vdot && !facts_of(input).complex) {
        reduction = Reduction::dot;
    }
    std::string name = name_of(reduction);
    name[0] = static_cast<char>(name[0] - 'a' + 'A');
    return name;
}

void require_offered(Reduction reduction, Element input, Element result, const Axis& axis) {
    const std::string what = std::string("the ") + name_of(reduction) + " of " + facts_of(input).name;
    if (orders(reduction) && facts_of(input).complex) {
        throw Error(Fault::usage, what + " is not defined: complex numbers have no order",
                    "reduce an Expression whose map gives a real number");
    }
    if (orders(reduction) && axis.length == 0) {
        throw Error(Fault::usage, what + " is not defined on an empty axis", "give the axis at least one element");
    }
    if (const Element right = result_of(reduction, input); result != right) {
        throw Error(Fault::usage, what + " is " + facts_of(right).name + ", not " + facts_of(result).name,
                    std::string("ask for a result of type ") + facts_of(right).name);
    }
}

/// Plans share modules, so one table serves the process. It is never destroyed, since a thread may outlive `main`.
CounterRanges& counter_ranges() {
    static auto* const ranges = new CounterRanges;
    return *ranges;
}

constexpr std::size_t workspace_alignment = 16;

} // namespace

Axis Axis::of(const std::vector<std::size_t>& shape, int axis) {
    const auto rank = static_cast<std::ptrdiff_t>(shape.size());
    if (axis < -rank || axis >= rank) {
        throw Error(Fault::usage,
                    "an array of " + std::to_string(rank) + " dimensions has no axis " + std::to_string(axis),
                    "count axes from 0, or back from -1; Axis::whole reduces everything");
    }
    const auto at = static_cast<std::size_t>(axis < 0 ? axis + rank : axis);
    const std::span all(shape);
    return {product(all.first(at)), shape[at], product(all.subspan(at + 1))};
}

struct ReducePlan::Code {
    using CpuEntry = void(const compute::Threads&, const Problem&, const Arrays&, std::size_t);

    GpuInput in;
    unsigned input_alignment;
    unsigned result_alignment;
    std::size_t workspace_bytes = 0;
    std::string method = "cpu";

    compute::Threads threads{};
    Function<CpuEntry> on_cpu{};
    Kernel on_gpu{};
    Kernel clear_counters{};
    GpuLayout layout{};

    Code(const Axis& axis, Element input, Element result, bool two_inputs)
        : in{{axis.outer, axis.length, axis.inner, {}}, facts_of(input).bytes(), two_inputs ? 2U : 1U},
          input_alignment(facts_of(input).scalar_bytes), result_alignment(facts_of(result).scalar_bytes) {
        product(std::array{axis.outer, axis.length, axis.inner}); // This throws if the array is too large.
    }

    [[nodiscard]] std::uint64_t outputs() const { return in.problem.outer * in.problem.inner; }

    void load(const Session& session, const Place& place, Element input, const Defines& operation,
              const std::vector<Source>& headers = {}) {
        Spec spec = session.read_spec(place.on_gpu ? "reduce-cuda" : "reduce");
        for (const auto& [name, value] : operation) {
            spec.defines[name] = value;
        }
        spec.defines["REDUCE_SCALAR"] = facts_of(input).scalar;
        spec.defines["REDUCE_COMPLEX"] = facts_of(input).complex ? "1" : "0";
        spec.headers.insert(spec.headers.end(), headers.begin(), headers.end());
        if (place.on_gpu) {
            load_gpu(session, spec);
        } else {
            load_cpu(session, place, spec);
        }
        if (workspace_bytes != 0) {
            method += " in parts";
        }
    }

    void load_cpu(const Session& session, const Place& place, const Spec& spec) {
        threads = threads_of(place);
        on_cpu = session.load(spec).function<CpuEntry>("reduce_run");
        const std::uint64_t parts = divide_up(in.problem.length, cpu_part_rows(in.problem));
        if (parts > 1) {
            workspace_bytes = parts * outputs() * max_state_bytes;
        }
    }

    [[nodiscard]] GpuLayout choose_layout(unsigned multiprocessors) const {
        if (in.kernel() == GpuKernel::strips) {
            return strip_layout(in);
        }
        if (in.kernel() == GpuKernel::slabs) {
            return slab_layout(in, multiprocessors);
        }
        return direct_layout(in, multiprocessors * max_gpu_threads * on_gpu.resident_blocks(max_gpu_threads));
    }

    void load_gpu(const Session& session, Spec& spec) {
        method = std::array{"rows", "columns", "slabs", "strips"}.at(static_cast<std::size_t>(in.kernel()));
        spec.defines["REDUCE_KERNEL"] = method;
        spec.defines["REDUCE_BATCH"] = std::to_string(in.batch());
        const Module module = session.load(spec);
        on_gpu = module.kernel("reduce");
        if (outputs() == 0) {
            return;
        }
        layout = choose_layout(session.current_gpu().multiprocessors);
        layout.launch.overlap_previous = true;
        workspace_bytes = layout.workspace_bytes();
        if (workspace_bytes != 0) {
            on_gpu = module.kernel("reduce_in_parts");
            clear_counters = module.kernel("clear_counters");
        }
    }

    /// Finds counters that will be zero when the next launch in the stream starts.
    [[nodiscard]] Counters zeroed_counters(void* workspace, void* stream) const {
        const unsigned count = layout.launch.grid.x;
        if (const std::optional<unsigned> first = counter_ranges().reserve(workspace, count)) {
            return {.in_workspace = nullptr, .first = *first};
        }
        auto* const counters = static_cast<unsigned*>(workspace) + layout.state_bytes / sizeof(unsigned);
        constexpr unsigned clearing_threads = 256;
        clear_counters.launch({.block = {clearing_threads}, .stream = stream, .overlap_previous = true}, counters,
                              count);
        return {.in_workspace = counters, .first = 0};
    }
};

ReducePlan::ReducePlan(const Session& session, const Place& place, Reduction reduction, Element input, Element result,
                       const Axis& axis) {
    require_offered(reduction, input, result, axis);
    Code code(axis, input, result, takes_two(reduction));
    code.load(session, place, input, {{"REDUCE_OP", operation_class(reduction, input)}});
    code_ = std::make_shared<const Code>(std::move(code));
}

ReducePlan::ReducePlan(const Session& session, const Place& place, const Expression& expression, Element input,
                       Element result, const Axis& axis) {
    std::vector<Source> headers{Source::text("expression/preamble", expression.preamble + "\n")};
    for (const auto& [name, text] : {std::pair{"neutral", expression.neutral},
                                     {"reduce", expression.reduce},
                                     {"map", expression.map},
                                     {"finish", expression.finish}}) {
        if (text.find_first_not_of(" \t\r\n") == std::string::npos) {
            throw Error(Fault::usage, std::string("the expression's `") + name + "` is empty",
                        R"(a sum of squares is {.neutral = "0", .reduce = "a + b", .map = "x * x"})");
        }
        headers.push_back(Source::text(std::string("expression/") + name, text + "\n"));
    }
    Code code(axis, input, result, expression.two_inputs);
    code.load(session, place, input,
              {{"REDUCE_OP", "Custom"},
               {"REDUCE_CUSTOM", std::to_string(code.in.arrays)},
               {"REDUCE_RESULT", source_type(result)}},
              headers);
    code_ = std::make_shared<const Code>(std::move(code));
}

std::size_t ReducePlan::workspace_bytes() const noexcept { return code_->workspace_bytes; }

std::string ReducePlan::method() const { return code_->method; }

void ReducePlan::run(const void* x, const void* y, void* out, void* workspace, void* cuda_stream,
                     const Parameters& parameters) const {
    const Code& code = *code_;
    if (code.outputs() == 0) {
        return;
    }
    Problem problem = code.in.problem;
    std::ranges::copy(parameters, problem.parameter);
    if (problem.length != 0) {
        require_array("the input", x, code.input_alignment);
        if (code.in.arrays == 2) {
            require_array("the second input", y, code.input_alignment);
        } else if (y != nullptr) {
            throw Error(Fault::usage, "this reduction takes one input, and was given two",
                        "pass x alone, or set the Expression's two_inputs");
        }
    }
    require_array("the output", out, code.result_alignment);
    if (code.workspace_bytes != 0) {
        require_array("the workspace", workspace, workspace_alignment);
    }

    const Arrays arrays{x, y, out, workspace};
    if (code.on_cpu) {
        code.on_cpu(code.threads, problem, arrays, cpu_part_rows(problem));
        return;
    }
    Launch launch = code.layout.launch;
    Grid grid = code.layout.grid;
    const unsigned pack = code.in.pack();
    const unsigned pack_bytes = pack * code.in.element_bytes;
    grid.aligned =
        is_aligned(x, pack_bytes) && is_aligned(y, pack_bytes) && (problem.outer == 1 || problem.length % pack == 0);
    launch.stream = cuda_stream;
    if (code.workspace_bytes == 0) {
        code.on_gpu.launch(launch, problem, arrays, grid);
    } else {
        code.on_gpu.launch(launch, problem, arrays, grid, code.zeroed_counters(workspace, cuda_stream));
    }
}

} // namespace kbuild::suite
