// Inputs that once brought a parser down. Each must give a result or an Error.
#include "common/sandbox.hpp"
#include "targets.hpp"

namespace kbuild::test {
namespace {

using namespace std::string_view_literals;

constexpr std::pair<const char*, std::string_view> found[] = {
    {"toml", "["sv},
    {"toml", "[$HOME]"sv},
    {"toml", "[\xC3\xA9lan]"sv},
};

TEST_CASE("parsers: inputs that once aborted are harmless") {
    const Sandbox box;
    for (const auto& input : found) {
        CAPTURE(input.first);
        CHECK_NOTHROW(error_of([&] { fuzz::targets().at(input.first)(input.second, box.path()); }));
    }
}

std::string repeated(const std::string& text, std::size_t count) { return join(Strings(count, text), ""); }

TEST_CASE("parsers: deep nesting does not exhaust the stack") {
    const Sandbox box;
    const auto read = [&](const char* target, const std::string& text) {
        return error_of([&] { fuzz::targets().at(target)(text, box.path()); });
    };
    const std::string parts = repeated("a.", 300000) + "a = 1";
    CHECK_HAS(read("toml", R"("\"".)" + parts), "parts between dots");
    CHECK_HAS(read("toml", "x = {y = '''\n'''', " + parts + "}"), "input:2");
    CHECK_HAS(read("toml", "x = " + repeated("[\n{a.a.a = ", 100) + "1" + repeated("}]", 100)), "nested");
    CHECK(read("toml", "# " + parts + "\nx = \"\"\"\n" + parts + "\"\"\"\ny = [" + repeated("1.5,", 50) + "]") ==
          "no error");
    CHECK(read("survey", "#if " + repeated("!", 100000) + "1\n#endif\n") == "no error");
}

TEST_CASE("parsers: each takes empty input") {
    const Sandbox box;
    for (const auto& target : fuzz::targets()) {
        CAPTURE(target.first);
        CHECK_NOTHROW(error_of([&] { target.second("", box.path()); }));
    }
}

} // namespace
} // namespace kbuild::test
