#include <kbuild/check.hpp>

KBUILD_CHECK(t) {
    t.test("digits", [&] { t.expect_value("the count", t.function<int(int)>("digits")(12345), 5); });
}
