// The harness for checks: the suite's, and a module's own `check = "check.cpp"`. It needs C++17.
#pragma once

#include <kbuild/check_buffer.hpp>
#include <kbuild/export.hpp>

#include <cmath>
#include <complex>
#include <exception>
#include <limits>
#include <random>
#include <sstream>
#include <type_traits>
#include <utility>

/// Opens the check of a module: `KBUILD_CHECK(t) { t.test("name", [&] { ... }); }`.
#define KBUILD_CHECK(context)                                                                                          \
    static void kbuild_check_body(::kbuild::check::Context&);                                                          \
    extern "C" KBUILD_VISIBLE void kbuild_check(const ::kbuild::check::Harness* harness) {                             \
        ::kbuild::check::Context(*harness).enter(kbuild_check_body);                                                   \
    }                                                                                                                  \
    static void kbuild_check_body(::kbuild::check::Context&(context))

namespace kbuild::check {

/// A value passes within `absolute + relative * |expected|`. NaN matches only NaN, an infinity only itself.
struct Tolerance {
    double relative = 0;
    double absolute = 0;
};

/// An expected value with the magnitude that its error is measured against: for a sum, the sum of the terms' sizes.
template <class T> struct Scaled {
    T value;
    double scale;
};
template <class T> Scaled(T, double) -> Scaled<T>;

struct Repeats {
    int count = 3;
    bool same_bits = true; ///< False for kernels whose rounding may vary, as with float atomics.
};

class Context {
public:
    explicit Context(const Harness& harness) : harness_(harness) { seed_engine(""); }

    [[nodiscard]] bool gpu() const { return harness_.gpu; }
    /// Whether `--full` was given.
    [[nodiscard]] bool full() const { return harness_.full; }
    /// The stream to queue work on; null on the CPU.
    [[nodiscard]] void* stream() const { return harness_.stream; }

    /// 0, 1, both sides of the usual vector, warp and block widths, and large primes.
    [[nodiscard]] std::vector<std::size_t> sizes() const {
        std::vector<std::size_t> all{0, 1, 2, 3, 7, 16, 31, 32, 33, 255, 256, 257, 1023, 1025, 4099, 65537, 1000003};
        if (full()) {
            all.push_back(16777259);
        }
        return all;
    }

    /// One named case. Its random values depend only on the seed and the name. Any exception fails it.
    template <class Body> void test(const std::string& name, Body&& body) {
        if (!harness_.begin(harness_.self, name.c_str())) {
            return;
        }
        // What is drawn between the cases must not depend on which of them were asked for.
        const std::mt19937_64 outer_engine = engine_;
        error_ = 0;
        comparisons_ = 0;
        values_ = 0;
        const bool was_enclosed = std::exchange(is_enclosed_, true);
        try {
            play_for_every_run(name, body);
            harness_.end(harness_.self, nullptr, error_, comparisons_, values_);
        } catch (const std::exception& failure) {
            harness_.end(harness_.self, failure.what(), error_, comparisons_, values_);
        }
        is_enclosed_ = was_enclosed;
        replayed_run_ = 0;
        engine_ = outer_engine;
    }
    /// A case for each of `sizes()`, named "NAME n=SIZE".
    template <class Body> void each_size(const std::string& name, Body&& body) {
        for (const std::size_t size : sizes()) {
            test(name + " n=" + std::to_string(size), [&] { body(size); });
        }
    }
    /// Groups cases that need nothing from the others. Under `--full` each part runs in a process of its own, beside
    /// other parts. Inside a case or another part, this only calls `body`.
    template <class Body> void part(Body&& body) {
        if (is_enclosed_) {
            body();
            return;
        }
        if (!harness_.begin_part(harness_.self)) {
            return;
        }
        // What is drawn after a part must not depend on whether this process ran it.
        const std::mt19937_64 outer_engine = engine_;
        is_enclosed_ = true;
        enter([&](Context&) { body(); });
        is_enclosed_ = false;
        engine_ = outer_engine;
        harness_.end_part(harness_.self);
    }

    std::mt19937_64& engine() { return engine_; }
    /// Reals and complex parts in [-1, 1); integers in [-100, 100], or in [0, 200] if unsigned.
    template <class T> std::vector<T> random(std::size_t count) {
        std::vector<T> values(count);
        for (auto&& place : values) {
            T value{};
            element::draw(engine_, value);
            place = value;
        }
        return values;
    }

    /// Arrays are aligned to 256 bytes, then moved by `offset` elements.
    template <class T> Buffer<T> input(const std::vector<T>& values, std::size_t offset = 0) {
        return watch<T>(Role::input, unpacked(values).data(), values.size(), offset);
    }
    template <class T> Buffer<T> input(std::size_t count) { return input(random<T>(count)); }
    template <class T> Buffer<T> inout(const std::vector<T>& values, std::size_t offset = 0) {
        return watch<T>(Role::inout, unpacked(values).data(), values.size(), offset);
    }
    template <class T> Buffer<T> inout(std::size_t count) { return inout(random<T>(count)); }
    template <class T> Buffer<T> output(std::size_t count, std::size_t offset = 0) {
        return watch<T>(Role::output, nullptr, count, offset);
    }
    /// Poisoned once and never mirrored: for workspaces and huge arrays.
    template <class T> Buffer<T> scratch(std::size_t count, std::size_t offset = 0) {
        return watch<T>(Role::scratch, nullptr, count, offset);
    }

    /// Runs `work` several times on fresh outputs, and inspects every live array after each.
    template <class Work> void run(Work&& work, Repeats repeats = {}) {
        if (repeats.count < 1) {
            fail("the check asks `run` for no repeats: the count must be at least 1");
        }
        int first = 1;
        int last = repeats.count;
        if (!repeats.same_bits) {
            most_varying_runs_ = std::max(most_varying_runs_, repeats.count);
            if (replayed_run_ > 0) {
                // The run before it is made too, since that leaves the workspace used.
                last = std::min(last, replayed_run_);
                first = std::max(1, last - 1);
            }
        }
        Round round;
        for (int number = first; number <= last; ++number) {
            round.swaps_poison = (repeats.count - number) % 2 == 1;
            run_once(work, round);
            round.is_first = false;
            round.must_repeat = repeats.same_bits;
        }
        if (repeats.count > 1 && repeats.same_bits) {
            return;
        }
        // One result, or results that vary, can equal the poison by chance. So many in a row cannot.
        constexpr int telling_rounds = 6;
        round.must_repeat = false;
        round.keeps_results = false;
        for (int done = last - first + 1; done < telling_rounds && has_unwritten(); ++done) {
            round.swaps_poison = !round.swaps_poison;
            run_once(work, round);
        }
    }

    /// Compares each element with `expected(index)`, which gives a value, best in higher precision, or a Scaled one.
    /// The results of all the runs that were asked for must pass.
    template <class T, class Expected> void expect(const Buffer<T>& got, Expected&& expected, Tolerance within = {}) {
        count_comparison(got.size(), within);
        for (std::size_t index = 0; index < got.size(); ++index) {
            const T value = got.last_seen(index);
            const auto wanted = scaled(expected(index));
            const bool unwritten = got.memory_->is_unwritten(index);
            if (unwritten || !matches(element::widen(value), wanted, within)) {
                mismatch(got.name_of(index), value, wanted.value, unwritten);
            }
            if (!got.memory_->varies()) {
                continue;
            }
            for (const unsigned char* extremes : {got.memory_->least(), got.memory_->greatest()}) {
                const T extreme = got.element(extremes, index);
                if (!matches(element::widen(extreme), wanted, within)) {
                    mismatch("in an earlier run, " + got.name_of(index), extreme, wanted.value, is_poison(extreme));
                }
            }
        }
    }
    template <class T, class U> void expect_value(const std::string& what, T got, U expected, Tolerance within = {}) {
        count_comparison(1, within);
        const auto wanted = scaled(expected);
        // Arithmetic does not make the NaN that is the poison, so that one came from memory which nothing wrote.
        if ((element::is_real<T> && is_poison(got)) || !matches(element::widen(got), wanted, within)) {
            mismatch(what, got, wanted.value, is_poison(got));
        }
    }
    void require(bool condition, const std::string& failure) {
        count_comparison(1, {});
        if (!condition) {
            fail(failure);
        }
    }

    /// A function of the module under test. One marked with KBUILD_EXPORT must have this signature.
    template <class Signature> Signature* function(const std::string& name) const {
        kbuild_signature::Text text{};
        kbuild_signature::Type<Signature>::put(text);
        void* address = nullptr;
        demand(harness_.symbol(harness_.self, name.c_str(), text.letters, &address));
        return reinterpret_cast<Signature*>(address);
    }
    /// Launches a kernel of the module under test, on `stream()`.
    template <class... Arguments>
    void launch(const std::string& name, Launch shape, const Arguments&... arguments) const {
        const std::vector<Argument> described{Argument::of(arguments)...};
        shape.stream = stream();
        demand(harness_.launch(harness_.self, name.c_str(), &shape, described.data(), described.size()));
    }

    /// For `kbuild bench`: times `work`, which must move at least `bytes` and do `flops` float operations.
    template <class Work> void time(double bytes, double flops, Work work) const {
        const auto call = [](void* argument) { (*static_cast<Work*>(argument))(); };
        demand(harness_.time(harness_.self, call, &work, bytes, flops));
    }

    /// Runs a whole check. An exception outside any case becomes a failed one.
    template <class Body> void enter(Body&& body) {
        try {
            body(*this);
        } catch (const std::exception& failure) {
            harness_.end(harness_.self, failure.what(), 0, 0, 0);
        }
    }

private:
    static constexpr long double largest = std::numeric_limits<long double>::max();

    struct Watched {
        std::weak_ptr<Memory> memory;
        std::string name;
    };

    /// An expected value in its widened form, with the scale of its relative tolerance.
    template <class T> struct Wanted {
        T value;
        long double scale;
    };

    void seed_engine(const std::string& name) {
        std::vector<std::uint32_t> words(name.begin(), name.end());
        words.push_back(static_cast<std::uint32_t>(harness_.seed));
        words.push_back(static_cast<std::uint32_t>(harness_.seed >> 32U));
        std::seed_seq sequence(words.begin(), words.end());
        engine_.seed(sequence);
    }

    /// A value that the check takes out of an array is that of one run. If the runs differed there, the case is played
    /// again for each of the others.
    template <class Body> void play_for_every_run(const std::string& name, Body& body) {
        saw_one_run_ = false;
        most_varying_runs_ = 0;
        play(name, body);
        if (!saw_one_run_) {
            return;
        }
        const int runs = most_varying_runs_;
        for (replayed_run_ = 1; replayed_run_ < runs; ++replayed_run_) {
            play(name, body);
        }
    }
    template <class Body> void play(const std::string& name, Body& body) {
        seed_engine(name);
        reset_shared_arrays();
        body();
    }

    /// The arrays that are still alive were made outside the case. They start each case as they were made.
    void reset_shared_arrays() {
        for (const Watched& array : std::exchange(watched_, {})) {
            if (const std::shared_ptr<Memory> memory = array.memory.lock()) {
                add_watched(memory);
            }
        }
        each_array([](Memory& memory, const Watched&) { memory.reset(); });
    }
    void add_watched(const std::shared_ptr<Memory>& memory) {
        watched_.push_back({memory, "array " + std::to_string(watched_.size() + 1)});
    }

    template <class T> Buffer<T> watch(Role role, const void* values, std::size_t count, std::size_t offset) {
        auto memory =
            std::make_shared<Memory>(harness_, role, Layout::of<T>(), values, count * sizeof(T), offset * sizeof(T));
        add_watched(memory);
        return {memory, count, saw_one_run_};
    }
    template <class Visit> void each_array(Visit visit) {
        for (const Watched& array : watched_) {
            if (const std::shared_ptr<Memory> memory = array.memory.lock()) {
                visit(*memory, array);
            }
        }
    }

    template <class Work> void run_once(Work& work, const Round& round) {
        each_array([&](Memory& memory, const Watched&) { memory.prepare(round); });
        work();
        demand(harness_.finish(harness_.self));
        each_array([&](Memory& memory, const Watched& array) { memory.inspect(array.name, round); });
    }
    bool has_unwritten() {
        bool found = false;
        each_array([&](const Memory& memory, const Watched&) { found = found || memory.has_unwritten(); });
        return found;
    }

    void count_comparison(std::size_t values, Tolerance within) {
        if (!std::isfinite(within.relative) || !std::isfinite(within.absolute)) {
            fail("the check's tolerance is not finite, so it would prove nothing");
        }
        ++comparisons_;
        values_ += values;
    }

    template <class U> static auto scaled(const Scaled<U>& expected) {
        const auto value = element::widen(expected.value);
        return Wanted<std::decay_t<decltype(value)>>{value, expected.scale};
    }
    template <class U> static auto scaled(const U& expected) {
        const auto value = element::widen(expected);
        return Wanted<std::decay_t<decltype(value)>>{value, finite_size(value)};
    }
    /// A part that is not finite is compared exactly, and adds nothing to the tolerance of the other part.
    template <class T> static long double finite_size(T value) {
        if constexpr (element::is_complex<T>) {
            return std::min(std::hypot(finite_size(value.real()), finite_size(value.imag())), largest);
        } else {
            const long double size = std::abs(static_cast<long double>(value));
            if (!std::isfinite(size)) {
                return 0;
            }
            return size;
        }
    }

    bool is_within(long double distance, long double scale, Tolerance within) {
        long double measure = 1;
        long double allowed = within.absolute;
        if (within.relative > 0) {
            if (!std::isfinite(scale) || scale < 0) {
                fail("the scale of the check's tolerance is negative or not finite, so it would prove nothing");
            }
            measure = scale + within.absolute / within.relative;
            allowed = std::min(allowed + within.relative * scale, largest);
        }
        if (measure > 0) {
            error_ = std::max(error_, static_cast<double>(distance / measure));
        }
        return distance <= allowed;
    }
    bool near(long double got, long double expected, long double scale, Tolerance within) {
        if (!std::isfinite(got) || !std::isfinite(expected)) {
            return got == expected || (std::isnan(got) && std::isnan(expected));
        }
        return is_within(std::abs(got - expected), scale, within);
    }
    /// Takes widened values.
    template <class T, class U> bool matches(T got, Wanted<U> expected, Tolerance within) {
        static_assert(element::is_complex<T> == element::is_complex<U>,
                      "the harness compares a complex value only with another complex value");
        if constexpr (std::is_integral_v<T> && std::is_integral_v<U>) {
            return is_within(element::integer_distance(got, expected.value), expected.scale, within);
        } else if constexpr (element::is_complex<T>) {
            return near(got.real(), expected.value.real(), expected.scale, within) &&
                   near(got.imag(), expected.value.imag(), expected.scale, within);
        } else {
            return near(got, expected.value, expected.scale, within);
        }
    }

    template <class T> static bool is_poison(const T& value) {
        const auto* bytes = reinterpret_cast<const unsigned char*>(&value);
        const unsigned char poison = Layout::of<T>().poison;
        return std::all_of(bytes, bytes + sizeof(T), [&](unsigned char byte) { return byte == poison; });
    }
    template <class T, class U>
    [[noreturn]] static void mismatch(const std::string& what, const T& got, const U& expected, bool unwritten) {
        std::ostringstream text;
        text.precision(std::numeric_limits<double>::max_digits10);
        if (sizeof(T) <= sizeof(float)) {
            text.precision(std::numeric_limits<float>::max_digits10);
        }
        text << what << " is " << element::widen(got) << ", expected " << expected;
        if (unwritten) {
            text << " (it looks unwritten)";
        }
        fail(text.str());
    }

    const Harness& harness_;
    std::mt19937_64 engine_;
    std::vector<Watched> watched_;
    double error_ = 0;
    std::uint64_t comparisons_ = 0;
    std::uint64_t values_ = 0;
    bool is_enclosed_ = false;  ///< A case or a part is running.
    bool saw_one_run_ = false;  ///< The case has taken a value that was different in another run.
    int most_varying_runs_ = 0; ///< The largest count that the case has asked for without `same_bits`.
    int replayed_run_ = 0;      ///< While the case is played again, `run` stops after the run of this number.
};

} // namespace kbuild::check
