#include "toolchains/nvidia/nvrtc.hpp"

#include <doctest/doctest.h>

namespace kbuild::test {
namespace {

using Lines = std::vector<Strings>;
using nvrtc::tokens_by_line;

TEST_CASE("nvrtc tokens: comments and empty lines are dropped, and continued lines are joined") {
    CHECK(tokens_by_line("a // b\n\n/* c\n */ d\n") == Lines{{"a"}, {"d"}});
    CHECK(tokens_by_line("#def\\\nine A \\\r\n 1 /* x\n */ 2") == Lines{{"#", "define", "A", "1", "2"}});
    CHECK(tokens_by_line("/* left open").empty());
}

TEST_CASE("nvrtc tokens: a number holds its separators and its exponent") {
    CHECK(tokens_by_line("1'000+1.5e-3f-.5+0x1p+2") == Lines{{"1'000", "+", "1.5e-3f", "-", ".5", "+", "0x1p+2"}});
}

TEST_CASE("nvrtc tokens: a literal holds its prefix, and whatever is inside it") {
    CHECK(tokens_by_line(R"(u8"a\"//" '\'' x"y")") == Lines{{R"(u8"a\"//")", R"('\'')", "x", R"("y")"}});
    CHECK(tokens_by_line("R\"x(a)\"\n#if)x\" b") == Lines{{"R\"x(a)\"\n#if)x\"", "b"}});
    CHECK(tokens_by_line("#error don't\nnext") == Lines{{"#", "error", "don", "'t"}, {"next"}});
}

TEST_CASE("nvrtc tokens: the operators that the survey looks for are whole") {
    CHECK(tokens_by_line("a&&!b||c==d::e") == Lines{{"a", "&&", "!", "b", "||", "c", "==", "d", "::", "e"}});
}

TEST_CASE("nvrtc tokens: a skim gives the same directives, and gives up at a token that matters") {
    const auto is_call = [](std::string_view token, std::string_view next) { return token == "f" && next == "("; };
    const std::string text = "a\nb /*\n#if 1 */\n#def\\\nine A f(\n #if A\nR\"(\n#else)\" # f\n#endif";
    Lines whole = tokens_by_line(text);
    std::erase_if(whole, [](const Strings& line) { return line.front() != "#"; });
    CHECK(nvrtc::skim_directives(text, is_call) == Lines{{";"}, whole.at(0), whole.at(1), {";"}, whole.at(2)});
    CHECK(!nvrtc::skim_directives("f\n#if A\n(", is_call));
}

} // namespace
} // namespace kbuild::test
