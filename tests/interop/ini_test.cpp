#include "toolchains/formats/ini.hpp"

#include "common/sandbox.hpp"

namespace kbuild::test {
namespace {

using Values = std::map<std::string, std::string>;

TEST_CASE("ini: Python's forms are read") {
    const Sandbox box;
    const std::string text = "\xEF\xBB\xBF[BLAS]\r\n# comment\n; comment\nLdFlags = -LC:/Lib\n    -lblas\n"
                             "[global]\n  device: cuda=0\n  empty =\n";
    CHECK(read_ini(box.write("rc", text)) ==
          Values{{"blas.ldflags", "-LC:/Lib -lblas"}, {"global.device", "cuda=0"}, {"global.empty", ""}});
    CHECK(read_ini(box.write("empty", "")).empty());
}

TEST_CASE("ini: an error names its line, even after a continued value") {
    const Sandbox box;
    const std::string path = box.write("rc", "[a]\nkey = 1\n  2\n\nno value\n");
    CHECK_HAS(error_of([&] { read_ini(path); }), path + ":5");
}

} // namespace
} // namespace kbuild::test
