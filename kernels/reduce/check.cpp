// What `kbuild verify reduce` and `kbuild bench reduce` run.
#include "common/check_streams.hpp"
#include "reduce/counters.hpp"
#include "reduce/reference.hpp"
#include "suite.hpp"

#include <set>

namespace kbuild::suite {
namespace {

using check::Context;
using reference::Expected;
using reference::Line;
using reference::Number;
using std::size_t;
using std::uint8_t;
using Numbers = std::vector<Number>;
using Judge = std::function<Expected(const Line&)>;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Between them these take every method, with and without parts, and every ragged edge.
const std::vector<Axis>& axes() {
    static const std::vector<Axis> all{{1, 70001, 1}, {5, 4099, 1},  {301, 8, 1},   {67, 260, 1}, {1500, 33, 1},
                                       {999, 1, 1},   {203, 5, 3},   {1, 30011, 3}, {3, 257, 31}, {2, 7, 1031},
                                       {1, 1100, 70}, {2, 300, 131}, {0, 300, 1},   {2, 300, 0}};
    return all;
}

size_t elements(const Axis& axis) { return axis.outer * axis.length * axis.inner; }
bool single(Element element) { return element == Element::float32 || element == Element::complex64; }
bool integer(Element element) { return element <= Element::int64; }

std::string describe(const Axis& axis) {
    return std::to_string(axis.outer) + "x" + std::to_string(axis.length) + "x" + std::to_string(axis.inner);
}

Numbers random_numbers(Context& t, Element element, size_t count) {
    Numbers numbers = t.random<Number>(count);
    for (Number& number : numbers) {
        // Integers are large enough for their sums to need 64 bits, and bytes tie all the time.
        number = element == Element::uint8 ? (number + 1.0) * 127.9 : integer(element) ? number * 3e6 : number;
    }
    return numbers;
}

/// A plan with its arrays. `shift` moves them off their alignment by that many scalars.
struct Trial {
    Context& t;
    ReducePlan plan;
    Element input;
    Element result;
    Axis axis;
    Numbers x;
    Numbers y{};
    size_t shift = 0;
    Parameters parameters{};
    check::Buffer<uint8_t> xs = t.input(reference::encode(input, x), shift* facts_of(input).scalar_bytes);
    check::Buffer<uint8_t> ys = t.input(reference::encode(input, y), 2 * shift * facts_of(input).scalar_bytes);
    check::Buffer<uint8_t> out =
        t.output<uint8_t>(axis.outer * axis.inner * facts_of(result).bytes(), shift* facts_of(result).scalar_bytes);
    check::Buffer<uint8_t> workspace = t.scratch<uint8_t>(plan.workspace_bytes());

    void call(void* stream) const {
        plan.run(xs.data(), y.empty() ? nullptr : ys.data(), out.data(), workspace.data(), stream, parameters);
    }
    void expect(const Judge& judge) const {
        const check::Tolerance within{integer(result) ? 0 : single(result) ? 4e-6 : 1e-14};
        const std::string what = "a result for " + describe(axis) + " (" + plan.method() + ")";
        const std::vector<uint8_t> bytes = out.read(0, out.size());
        for (size_t i = 0; i < axis.outer * axis.inner; ++i) {
            const size_t at = axis.length == 0 ? 0 : i / axis.inner * axis.length * axis.inner + i % axis.inner;
            const Expected expected =
                judge({x.data() + at, y.empty() ? nullptr : y.data() + at, axis.length, axis.inner});
            const reference::Precise got = reference::decode(result, &bytes[i * facts_of(result).bytes()]);
            t.expect_value(what, got.real(), check::Scaled{expected.value.real(), expected.scale}, within);
            if (facts_of(result).complex) {
                t.expect_value(what, got.imag(), check::Scaled{expected.value.imag(), expected.scale}, within);
            }
        }
    }
    void run_and_expect(const Judge& judge) const {
        t.run([&] { call(t.stream()); }, {.count = 2});
        expect(judge);
    }
};

/// The cases of one reduction of one type.
struct Variant {
    Context& t;
    const Session& session;
    Reduction reduction;
    Element input;

    [[nodiscard]] std::string name() const { return std::string(facts_of(input).name) + " " + name_of(reduction); }
    [[nodiscard]] ReducePlan plan(const Axis& axis, const Place& place) const {
        return {session, place, reduction, input, result_of(reduction, input), axis};
    }
    [[nodiscard]] Trial trial(const Axis& axis, Numbers x, size_t shift = 0, double ddof = 0) const {
        return {t,
                plan(axis, place_under_test(t)),
                input,
                result_of(reduction, input),
                axis,
                std::move(x),
                random_numbers(t, input, takes_two(reduction) ? elements(axis) : 0),
                shift,
                {ddof}};
    }
    [[nodiscard]] Numbers random(const Axis& axis) const { return random_numbers(t, input, elements(axis)); }
    [[nodiscard]] Judge judge(double ddof = 0) const {
        return [ddof, *this](const Line& line) { return reference::reduce(reduction, line, ddof); };
    }
    std::string compare(const Axis& axis, Numbers x, size_t shift = 0, double ddof = 0) const {
        const Trial one = trial(axis, std::move(x), shift, ddof);
        one.run_and_expect(judge(ddof));
        return one.plan.method();
    }

    /// Compares the mean or variance of `x` times `unit`, a power of two. The reference works without that factor, so
    /// that it stays in range where long double is no wider than double.
    void compare_scaled(const Axis& axis, Numbers x, double unit) const {
        std::ranges::for_each(x, [&](Number& number) { number *= unit; });
        const double factor = reduction == Reduction::variance ? unit * unit : unit;
        trial(axis, std::move(x)).run_and_expect([&](const Line& line) {
            Numbers plain(line.length);
            for (size_t i = 0; i < line.length; ++i) {
                plain[i] = line.x[i * line.stride] / unit;
            }
            const Expected expected = reference::reduce(reduction, {plain.data(), nullptr, line.length, 1}, 0);
            return Expected{expected.value * static_cast<long double>(factor), expected.scale * factor};
        });
    }

    /// Without `every_axis`, a GPU compiles one kernel in place of four.
    void check(bool every_axis) const {
        t.test(name() + " whole arrays", [&] {
            for (const size_t count : t.sizes()) {
                const bool cheap = count < 2000000 || input == Element::float32;
                if (cheap && (count > 0 || !orders(reduction)) && (every_axis || count == 0 || count > 128)) {
                    compare(Axis::whole(count), random(Axis::whole(count)));
                }
            }
        });
        const std::span<const Axis> shapes = std::span(axes()).first(every_axis ? axes().size() : 4);
        t.test(name() + " along axes", [&] {
            std::set<std::string> methods;
            for (const Axis& axis : shapes) {
                methods.insert(compare(axis, random(axis), 0, 1));
                compare(axis, random(axis), 1);
            }
            if (!orders(reduction) && every_axis) {
                compare({3, 0, 5}, {});
            }
            t.require(!every_axis || methods.size() == (t.gpu() ? 6 : 2), "these shapes no longer reach every method");
        });
        t.test(name() + " hard values", [&] {
            for (const Axis& axis : shapes) {
                if (elements(axis) != 0) {
                    hard_values(axis);
                }
            }
        });
    }

    void hard_values(const Axis& axis) const {
        const auto changed = [&](const std::function<Number(Number)>& change) {
            Numbers x = random(axis);
            std::ranges::transform(x, x.begin(), change);
            return x;
        };
        const auto sprinkled = [&](Numbers x, double value) {
            for (size_t i = 0; i < 2 + axis.outer * axis.inner; ++i) {
                x[t.engine()() % x.size()] = value;
            }
            return x;
        };
        compare(axis, changed([](Number x) { return x.real() > 0.9 ? 7 : 5; }));
        if (orders(reduction)) {
            const double end = input == Element::uint8   ? 255
                               : input == Element::int32 ? 0x1p31 - 1
                               : integer(input)          ? 0x1p62
                                                         : infinity;
            compare(axis, Numbers(elements(axis), end));
            compare(axis, Numbers(elements(axis), input == Element::uint8 ? 0 : -end - 1));
        }
        if (integer(input)) {
            return;
        }
        compare(axis, sprinkled(random(axis), not_a_number));
        if (!takes_two(reduction)) {
            compare(axis, sprinkled(sprinkled(random(axis), infinity), -infinity));
        }
        if (reduction == Reduction::variance) {
            Numbers far = changed([&](Number x) { return x + (single(input) ? 1e6 : 1e14); });
            compare(axis, far);
            far[0] = 0;
            compare(axis, far);
            // The sum of the squares overflows, and so does the last one alone.
            Numbers wide = random(axis);
            wide.back() = 7;
            compare_scaled(axis, wide, single(input) ? 0x1p62 : 0x1p510);
            compare_scaled(axis, wide, single(input) ? 0x1p-55 : 0x1p-500);
        }
        if (reduction == Reduction::mean) {
            const double huge = single(input) ? 0x1p127 : 0x1p1023;
            const Numbers positive = changed([](Number x) { return (x + Number(3, 3)) / 8.0; });
            compare_scaled(axis, random(axis), huge / 2);
            compare_scaled(axis, positive, huge);
            compare_scaled(axis, positive, single(input) ? 0x1p-120 : 0x1p-1015);
            const double largest =
                single(input) ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
            trial(axis, Numbers(elements(axis), -largest)).run_and_expect([&](const Line& /*line*/) {
                return Expected{-largest, largest};
            });
        }
        if (reduction == Reduction::norm) {
            for (const double scale :
                 single(input) ? std::array{1e35, 1e-33, 1e19} : std::array{1e305, 1e-300, 1e150}) {
                compare(axis, changed([&](Number x) { return (x + 1.5) * scale; }));
            }
        }
    }

    void check_streams() const {
        const Axis axis = Axis::whole(300007);
        t.test(name() + " concurrent calls", [&] {
            std::array trials{trial(axis, random(axis)), trial(axis, random(axis)), trial(axis, random(axis))};
            trials[1].plan = trials[2].plan = trials[0].plan;
            run_concurrently(t, session, trials.size(), [&](size_t i, void* stream) { trials.at(i).call(stream); });
            for (const Trial& one : trials) {
                one.expect(judge());
            }
        });
        t.test(name() + " same bits at any alignment and thread count", [&] {
            const Trial one = trial(axis, random(axis));
            Trial other = trial(axis, one.x, 1);
            other.plan = plan(axis, t.gpu() ? Place::gpu() : Place::cpu(1));
            t.run([&] { one.call(t.stream()), other.call(t.stream()); });
            t.expect(one.out, [&](size_t i) { return other.out.result(i); });
        });
        if (t.gpu()) {
            t.test(name() + " in a graph", [&] {
                const Trial one = trial(axis, random(axis));
                run_as_graph(t, session, [&] { one.call(t.stream()); });
                one.expect(judge());
            });
        }
    }

    /// Uses up the module's own counters, so it comes last. Each workspace holds what an earlier call left there.
    void check_many_workspaces() const {
        t.test(name() + " with more workspaces than counters", [&] {
            constexpr size_t count = compute::reduce::module_counters / CounterRanges::smallest_range + 8;
            const Axis axis{5, 70001, 1};
            const Trial one = trial(axis, random(axis));
            const auto workspaces = t.scratch<uint8_t>(one.plan.workspace_bytes() + 16 * count);
            const auto call = [&](size_t i) {
                one.plan.run(one.xs.data(), nullptr, one.out.data(), workspaces.data() + 16 * i, t.stream());
            };
            t.run([&] {
                for (size_t i = count; i > 0; --i) {
                    call(i);
                }
            });
            one.expect(judge());
            run_as_graph(t, session, [&] { call(0); });
            one.expect(judge());
        });
    }

    /// Runs on arrays that are too large to mirror, and returns the last result.
    [[nodiscard]] long double last_result(const Axis& axis, const void* x) const {
        const ReducePlan huge = plan(axis, place_under_test(t));
        const size_t bytes = facts_of(result_of(reduction, input)).bytes();
        const auto out = t.scratch<uint8_t>(axis.outer * axis.inner * bytes);
        const auto workspace = t.scratch<uint8_t>(huge.workspace_bytes());
        t.run([&] { huge.run(x, nullptr, out.data(), workspace.data(), t.stream()); }, {.count = 1});
        return reference::decode(result_of(reduction, input), out.read(out.size() - bytes, bytes).data()).real();
    }

    void bench(const Axis& axis) const {
        t.test(name() + " " + describe(axis), [&] {
            const ReducePlan timed = plan(axis, t.gpu() ? Place::gpu() : Place::cpu(0));
            const size_t floats = elements(axis) * facts_of(input).bytes() / sizeof(float);
            const auto in = t.scratch<float>(takes_two(reduction) ? 2 * floats : floats);
            const std::vector<float> values = t.random<float>(1U << 20U);
            for (size_t at = 0; at < in.size(); at += values.size()) {
                in.write(at, {values.data(), values.data() + std::min(values.size(), in.size() - at)});
            }
            const auto out =
                t.scratch<uint8_t>(axis.outer * axis.inner * facts_of(result_of(reduction, input)).bytes());
            const auto workspace = t.scratch<uint8_t>(timed.workspace_bytes());
            t.time(static_cast<double>(in.size() * sizeof(float) + out.size()), 0, [&] {
                timed.run(in.data(), takes_two(reduction) ? in.data() + floats : nullptr, out.data(), workspace.data(),
                          t.stream());
            });
        });
    }
};

/// Checks every reduction of one type. The two dot products of a real type have the same modules, and so share a part.
void check_reductions(Context& t, const Session& session, Element input) {
    const auto part = [&](Reduction first, Reduction last) {
        t.part([&] {
            for (int reduction = static_cast<int>(first); reduction <= static_cast<int>(last); ++reduction) {
                Variant{t, session, Reduction{reduction}, input}.check(true);
            }
        });
    };
    part(Reduction::sum, Reduction::variance);
    if (!facts_of(input).complex) {
        part(Reduction::min, Reduction::argmax);
    }
    part(Reduction::dot, Reduction::norm);
}

void check_expression(Context& t, const Session& session, Element input, Element result, const Expression& expression,
                      const Judge& judge) {
    t.test(std::string(facts_of(input).name) + " expression " + expression.map, [&] {
        for (const Axis& axis : axes()) {
            const Trial one{t,
                            ReducePlan(session, place_under_test(t), expression, input, result, axis),
                            input,
                            result,
                            axis,
                            random_numbers(t, input, elements(axis)),
                            random_numbers(t, input, expression.two_inputs ? elements(axis) : 0),
                            0,
                            {0.25, 0, 0, 3}};
            one.run_and_expect(judge);
        }
    });
}

void check_expressions(Context& t, const Session& session) {
    check_expression(t, session, Element::float32, Element::int64,
                     {.neutral = "0",
                      .reduce = "a + b",
                      .map = "x - y > p[0] ? i : 0",
                      .finish = "a + n * R(p[3])",
                      .two_inputs = true},
                     [](const Line& line) {
                         const auto term = [&](size_t i) {
                             const bool above = static_cast<float>((line.at(i) - line.other(i)).real()) > 0.25F;
                             return static_cast<long double>(above ? i + 3 : 3);
                         };
                         return reference::sum_of(line.length, term);
                     });
    check_expression(t, session, Element::complex128, Element::float64,
                     {.neutral = "-1",
                      .reduce = "fmax(a, b)",
                      .map = "size(x)",
                      .preamble = "KBUILD_INLINE double size(Complex<double> z) { return hypot(z.re, z.im); }"},
                     [](const Line& line) {
                         long double most = -1;
                         for (size_t i = 0; i < line.length; ++i) {
                             most = std::max(most, std::abs(line.at(i)));
                         }
                         return Expected{most, 1};
                     });
    check_expression(t, session, Element::complex64, Element::complex64,
                     {.neutral = "R{0, 0}", .reduce = "a + b", .map = "conj(x) * y", .two_inputs = true},
                     [](const Line& line) { return reference::reduce(Reduction::vdot, line, 0); });
    check_expression(t, session, Element::uint8, Element::uint8, {.neutral = "0", .reduce = "a ^ b"},
                     [](const Line& line) {
                         unsigned bits = 0;
                         for (size_t i = 0; i < line.length; ++i) {
                             bits ^= static_cast<unsigned>(line.at(i).real());
                         }
                         return Expected{bits, 0};
                     });
}

void check_huge(Context& t, const Session& session) {
    t.test("huge bytes", [&] {
        // Scratch memory starts as 255s.
        const size_t count = size_t{33} * 130150600;
        const auto x = t.scratch<uint8_t>(count);
        x.write(count - 1, {5});
        const auto of = [&](Reduction reduction, const Axis& axis) {
            return static_cast<size_t>(Variant{t, session, reduction, Element::uint8}.last_result(axis, x.data()));
        };
        t.expect_value("the sum", of(Reduction::sum, Axis::whole(count)), 255 * count - 250);
        t.expect_value("the argmin", of(Reduction::argmin, Axis::whole(count)), count - 1);
        t.expect_value("the last column's argmin", of(Reduction::argmin, {1, count / 3, 3}), count / 3 - 1);
        t.expect_value("the last strip's min", of(Reduction::min, {1, 30, count / 30}), 5);
        t.expect_value("the last row's min", of(Reduction::min, {count / 33, 33, 1}), 5);
        t.expect_value("the last long row's min", of(Reduction::min, {count / 1320, 1320, 1}), 5);
    });
    t.test("huge floats", [&] {
        constexpr size_t period = 1000003;
        std::vector<float> values = t.random<float>(period);
        std::ranges::for_each(values, [](float& value) { value += 100; });
        const auto x = t.scratch<float>(2150 * period);
        for (size_t at = 0; at < x.size(); at += period) {
            x.write(at, values);
        }
        const Numbers numbers(values.begin(), values.end());
        for (const Reduction reduction : {Reduction::mean, Reduction::variance}) {
            const long double got =
                Variant{t, session, reduction, Element::float32}.last_result(Axis::whole(x.size()), x.data());
            t.expect_value(name_of(reduction), got,
                           reference::reduce(reduction, {numbers.data(), nullptr, period, 1}, 0).value.real(), {4e-6});
        }
    });
}

} // namespace

void check_reduce(Context& context, const Session& session) {
    const Variant sum{context, session, Reduction::sum, Element::float32};
    if (context.full()) {
        for (int element = 0; element <= static_cast<int>(Element::complex128); ++element) {
            check_reductions(context, session, Element{element});
        }
        context.part([&] { check_expressions(context, session); });
        check_huge(context, session);
    } else {
        sum.check(true);
        Variant{context, session, Reduction::argmax, Element::float32}.check(true);
        Variant{context, session, Reduction::dot, Element::float64}.check(false);
        Variant{context, session, Reduction::dot, Element::complex64}.check(false);
    }
    sum.check_streams();
    if (context.gpu()) {
        sum.check_many_workspaces();
    }
}

void bench_reduce(Context& context, const Session& session) {
    const size_t large = size_t{1} << (context.gpu() ? 28U : 25U);
    const auto bench = [&](Reduction reduction, const Axis& axis, Element input = Element::float32) {
        Variant{context, session, reduction, input}.bench(axis);
    };
    for (const Reduction reduction :
         {Reduction::sum, Reduction::argmax, Reduction::variance, Reduction::dot, Reduction::norm}) {
        bench(reduction, Axis::whole(large));
    }
    bench(Reduction::dot, Axis::whole(large / 2), Element::complex64);
    bench(Reduction::sum, {large / 33, 33, 1});
    bench(Reduction::variance, {1, large / 8192, 8192});
    bench(Reduction::argmax, {1, large / 3, 3});
    bench(Reduction::sum, Axis::whole(1U << 20U));
}

} // namespace kbuild::suite
