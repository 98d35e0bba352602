#include <kbuild/check.hpp>

KBUILD_CHECK(t) {
    t.each_size("square", [&](std::size_t size) {
        const auto n = static_cast<unsigned>(size);
        const auto x = t.input<float>(n);
        const auto y = t.output<float>(n);
        t.run([&] { t.launch("map", {{(n + 63) / 64}, {64}}, n, x.data(), y.data()); });
        t.expect(y, [&](std::size_t index) { return double{x[index]} * x[index]; }, {1e-6});
    });
}
