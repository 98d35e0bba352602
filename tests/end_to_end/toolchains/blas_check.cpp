#include <kbuild/check.hpp>

KBUILD_CHECK(t) {
    auto* dot = t.function<double(int, const double*, const double*)>("reversed_dot");
    t.each_size("dot", [&](std::size_t n) {
        const auto x = t.input<double>(n);
        const auto y = t.input<double>(n);
        long double sum = 0;
        for (std::size_t i = 0; i < n; ++i) {
            sum += x[n - 1 - i] * y[i];
        }
        t.expect_value("the dot product", dot(static_cast<int>(n), x.data(), y.data()), sum, {0, 1e-9});
    });
}
