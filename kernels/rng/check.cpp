// What `kbuild verify rng` and `kbuild bench rng` run.
#include "common/check_streams.hpp"
#include "rng/reference.hpp"
#include "suite.hpp"

namespace kbuild::suite {
namespace {

using check::Context;
using std::size_t;
using std::uint32_t;
using std::uint64_t;

/// The cases of one compiled module.
template <class T> struct Variant {
    Context& t;
    const Session& session;
    Generator generator;
    Distribution distribution;
    std::optional<Random<T>> plan{};

    static constexpr unsigned per_block = 16 / sizeof(T);

    [[nodiscard]] bool philox() const { return generator == Generator::philox; }
    [[nodiscard]] std::string name() const {
        const char* kind = std::array{" bits", " uniform", " normal"}.at(static_cast<size_t>(distribution));
        return (philox() ? "philox" : "mrg31k3p") + std::string(kind) +
               (std::is_integral_v<T> ? ""
                : sizeof(T) == 4      ? " float32"
                                      : " float64");
    }
    void test(const std::string& what, const std::function<void()>& body) {
        t.test(name() + " " + what, [&] {
            if (!plan) {
                plan.emplace(session, place_under_test(t), generator, distribution);
            }
            body();
        });
    }

    Position anywhere(unsigned skip) {
        auto& draw = t.engine();
        const uint64_t offset = draw() / 8 * 4 + skip;
        return philox() ? Position{draw(), draw(), offset, draw() % 4}
                        : Position{0, draw() >> 14U, offset, draw() >> 2U};
    }

    /// Only normal values may differ from the reference.
    void expect(const std::function<T(size_t)>& got, size_t count, const Position& from) {
        const reference::Values values(generator, distribution, sizeof(T), from, count);
        const check::Tolerance within{distribution != Distribution::normal ? 0 : sizeof(T) == 4 ? 1.5e-6 : 2e-15};
        const std::string what = "one of " + std::to_string(count) + " values of stream " +
                                 std::to_string(from.stream) + " from offset " + std::to_string(from.offset);
        for (size_t i = 0; i < count; ++i) {
            const auto [value, scale] = values.at(i);
            t.expect_value(what, got(i), check::Scaled{value, scale}, within);
        }
    }
    void expect(const check::Buffer<T>& out, const Position& from) {
        expect([&](size_t i) { return out.result(i); }, out.size(), from);
    }
    check::Buffer<T> compare(size_t count, const Position& from, size_t misalignment = 0) {
        auto out = t.output<T>(count, misalignment);
        t.run([&] { (*plan)(out.data(), count, from, t.stream()); }, {.count = 2});
        expect(out, from);
        return out;
    }

    void check() {
        test("sizes", [&] {
            for (const size_t count : t.sizes()) {
                if (count < 100000 || (t.full() ? count < 2000000 || t.gpu() : distribution == Distribution::bits)) {
                    compare(count, anywhere(0));
                }
            }
        });
        test("offsets and unaligned outputs", [&] {
            for (unsigned i = 1; i < per_block * per_block; ++i) {
                compare(1 + i % 3, anywhere(i % per_block), i / per_block);
                compare(2500 + i, anywhere(i % per_block), i / per_block);
            }
            compare(t.full() ? 7000003 : 40001, anywhere(1));
            compare(3000, {.offset = (uint64_t{per_block} << 32U) - 1000});
        });
        test("cut into calls", [&] { cut_into_calls(); });
        if (philox()) {
            test("rarest words", [&] { rarest_words(); });
        }
    }

    void cut_into_calls() {
        const Position from{.seed = t.engine()(), .offset = 4};
        const auto whole = t.output<T>(70001);
        const auto pieces = t.output<T>(whole.size());
        t.run([&] {
            (*plan)(whole.data(), whole.size(), from, t.stream());
            for (size_t at = 0, count = 0; at < pieces.size(); at += count) {
                count = std::min<size_t>(pieces.size() - at, 1 + t.engine()() % 9000);
                (*plan)(pieces.data() + at, count, {from.seed, 0, from.offset + at}, t.stream());
            }
        });
        t.expect(pieces, [&](size_t i) { return whole.result(i); });
    }

    /// The ends of the interval, the far tail, and radii near zero, which chance would never show.
    void rarest_words() {
        for (unsigned shift = 0; shift <= 32; ++shift) {
            for (const uint32_t flip : {0U, ~0U}) {
                const auto word = static_cast<uint32_t>(uint64_t{~0U} >> shift) ^ flip;
                for (const reference::Quad& words : {reference::Quad{word, word, word, word}, {flip, word, ~word, 0}}) {
                    const uint64_t seed = t.engine()();
                    const auto out = compare(
                        per_block, reference::philox_position(reference::philox_inverse(words, seed), seed, per_block));
                    const auto first = static_cast<double>(out.result(0));
                    t.require(distribution != Distribution::bits || first == words[0],
                              "the words asked for did not come");
                    t.require(distribution != Distribution::uniform || (first >= 0 && first < 1),
                              "a value left [0, 1)");
                    t.require(distribution != Distribution::normal || words != reference::Quad{} ||
                                  first > (sizeof(T) == 4 ? 6.76 : 9.49),
                              "the tail is cut short");
                }
            }
        }
    }

    void check_streams() {
        test("every stream", [&] {
            constexpr size_t each = 9;
            const auto out = t.output<T>(1024 * each);
            t.run(
                [&] {
                    for (size_t stream = 0; stream < out.size() / each; ++stream) {
                        (*plan)(out.data() + stream * each, each, {.stream = stream}, t.stream());
                    }
                },
                {.count = 1});
            for (size_t stream = 0; stream < out.size() / each; ++stream) {
                expect([&](size_t i) { return out.result(stream * each + i); }, each, {.stream = stream});
            }
        });
        test("concurrent calls", [&] {
            const std::array outs{t.output<T>(70001), t.output<T>(70002), t.output<T>(70003, 1)};
            run_concurrently(t, session, outs.size(), [&](size_t i, void* stream) {
                (*plan)(outs.at(i).data(), outs.at(i).size(), {.stream = i}, stream);
            });
            for (size_t i = 0; i < outs.size(); ++i) {
                expect(outs.at(i), {.stream = i});
            }
        });
        if (t.gpu()) {
            test("in a graph", [&] {
                const auto out = t.output<T>(70001);
                const Position from = anywhere(0);
                run_as_graph(t, session, [&] { (*plan)(out.data(), out.size(), from, t.stream()); });
                expect(out, from);
            });
        }
    }

    void published(const Position& from, const std::vector<T>& words) {
        t.expect(compare(words.size(), from), [&](size_t i) { return words[i]; });
    }

    void huge() {
        const auto out = t.scratch<T>((size_t{1} << 31U) + 100003);
        for (const unsigned skip : {0, 1}) {
            Position from = anywhere(skip);
            t.run([&] { (*plan)(out.data(), out.size(), from, t.stream()); }, {.count = 1});
            constexpr size_t window = 110000;
            for (size_t i = 0; i <= 16; ++i) {
                Position there = from;
                there.offset += (out.size() - window) * i / 16;
                const std::vector<T> got = out.read(there.offset - from.offset, window);
                expect([&](size_t at) { return got[at]; }, window, there);
            }
        }
    }

    void bench(unsigned log_count) {
        t.test(name() + " n=2^" + std::to_string(log_count), [&] {
            const Random<T> random(session, t.gpu() ? Place::gpu() : Place::cpu(0), generator, distribution);
            const auto out = t.scratch<T>(size_t{1} << log_count);
            t.time(static_cast<double>(out.size() * sizeof(T)), 0,
                   [&] { random(out.data(), out.size(), {}, t.stream()); });
        });
    }
};

void check_bits(Context& t, const Session& session, Generator generator) {
    Variant<uint32_t> bits{t, session, generator, Distribution::bits};
    bits.test("published values", [&] {
        if (bits.philox()) {
            bits.published({}, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
            bits.published(reference::philox_position({~0U, ~0U, ~0U, ~0U}, ~uint64_t{0}, 4),
                           {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd});
            bits.published(
                reference::philox_position({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0x299f31d0a4093822, 4),
                {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});
        } else {
            bits.published({}, {1579097239, 1319000434, 236390836});
            bits.published({.substream = 1}, {555271803});
            bits.published({.stream = 1}, {1112561900});
        }
    });
    bits.check();
    bits.check_streams();
}

void check_reals(Context& t, const Session& session, Generator generator, Distribution distribution) {
    // Without --full, Philox makes the floats and MRG31k3p the doubles.
    if (t.full() || generator == Generator::philox) {
        Variant<float>{t, session, generator, distribution}.check();
    }
    if (t.full() || generator == Generator::mrg31k3p) {
        Variant<double>{t, session, generator, distribution}.check();
    }
}

} // namespace

void check_rng(Context& context, const Session& session) {
    for (const Generator generator : {Generator::philox, Generator::mrg31k3p}) {
        context.part([&] {
            check_bits(context, session, generator);
            check_reals(context, session, generator, Distribution::uniform);
        });
        context.part([&] { check_reals(context, session, generator, Distribution::normal); });
        if (context.full()) {
            Variant<uint32_t> bits{context, session, generator, Distribution::bits};
            bits.test("huge", [&] { bits.huge(); });
        }
    }
}

void bench_rng(Context& context, const Session& session) {
    const unsigned large = context.gpu() ? 28 : 25;
    for (const Generator generator : {Generator::philox, Generator::mrg31k3p}) {
        for (const Distribution distribution : {Distribution::uniform, Distribution::normal}) {
            Variant<float>{context, session, generator, distribution}.bench(large);
        }
    }
    Variant<double>{context, session, Generator::philox, Distribution::uniform}.bench(large - 1);
    Variant<float>{context, session, Generator::philox, Distribution::uniform}.bench(20);
}

} // namespace kbuild::suite
