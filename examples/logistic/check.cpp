// What `kbuild verify` runs for this module. The expected values come from the textbook formulas, in long double.
#include <kbuild/check.hpp>

namespace {

using real = REAL;
using kbuild::check::Context;
using kbuild::check::Scaled;

constexpr unsigned group_size = 64;

/// Checks the log density and the gradient on random data, with an intercept of `alpha`.
void check_model(Context& t, std::size_t n, std::size_t k, real alpha) {
    std::vector<int> outcomes = t.random<int>(n);
    for (int& outcome : outcomes) {
        outcome &= 1;
    }
    const auto x = t.input<real>(n * k);
    const auto y = t.input(outcomes);
    const auto beta = t.input<real>(k);
    const auto densities = t.output<real>(n);
    const auto slopes = t.output<real>(n);
    const auto result = t.output<real>(k + 2);
    t.run([&] {
        const auto row_groups = static_cast<unsigned>((n + group_size - 1) / group_size);
        t.launch("row_terms", {{row_groups}, {group_size}}, static_cast<int>(n), static_cast<int>(k), x.data(),
                 y.data(), alpha, beta.data(), densities.data(), slopes.data());
        t.launch("totals", {{static_cast<unsigned>(k + 2)}, {group_size}}, static_cast<int>(n), x.data(),
                 densities.data(), slopes.data(), result.data(), kbuild::LocalMemory{group_size * sizeof(real)});
    });

    std::vector<Scaled<long double>> expected(k + 2, {0, 0});
    const auto add = [&](std::size_t total, long double term) {
        expected[total].value += term;
        expected[total].scale += static_cast<double>(std::abs(term));
    };
    for (std::size_t row = 0; row < n; ++row) {
        long double predictor = alpha;
        for (std::size_t column = 0; column < k; ++column) {
            predictor += static_cast<long double>(x[column * n + row]) * beta[column];
        }
        const long double sign = 2 * y[row] - 1;
        const long double slope = sign / (1 + std::exp(sign * predictor));
        // Beyond this point exp may overflow, and the exact value differs from the limit by less than it can show.
        if (sign * predictor < -100) {
            add(0, sign * predictor);
        } else {
            add(0, -std::log1p(std::exp(-sign * predictor)));
        }
        add(1, slope);
        for (std::size_t column = 0; column < k; ++column) {
            add(column + 2, slope * x[column * n + row]);
        }
    }
    const kbuild::check::Tolerance within{200 * std::numeric_limits<real>::epsilon(), std::numeric_limits<real>::min()};
    t.expect(result, [&](std::size_t total) { return expected[total]; }, within);
}

} // namespace

KBUILD_CHECK(t) {
    t.each_size("three predictors", [&](std::size_t n) { check_model(t, n, 3, 0.25); });
    t.test("no predictors", [&] { check_model(t, 100, 0, -0.5); });
    t.test("many predictors", [&] { check_model(t, 257, 70, 0.25); });
    // Here the plain formulas overflow, or round a small term to zero.
    for (const int alpha : {-800, -40, 40, 800}) {
        t.test("intercept " + std::to_string(alpha), [&] { check_model(t, 100, 3, static_cast<real>(alpha)); });
        t.test("one row, intercept " + std::to_string(alpha), [&] { check_model(t, 1, 0, static_cast<real>(alpha)); });
    }
}
