#include "support/text.hpp"

#include "common/sandbox.hpp"

namespace kbuild::test {
namespace {

TEST_CASE("text: splitting drops empty pieces, and joining keeps them") {
    CHECK(split(",a,,b;", ",;") == Strings{"a", "b"});
    CHECK(lines_of("a\r\n\nb") == Strings{"a", "b"});
    CHECK(join({"", "a", ""}, ",") == ",a,");
    CHECK(join({}, ",") == "");
}

TEST_CASE("text: trimming, replacing and finding a line") {
    CHECK(std::string(trim(" \ta b\r\n")) == "a b");
    CHECK(trim("  ").empty());
    CHECK(replace_all("aXaa", "a", "aa") == "aaXaaaa");
    CHECK(upper("az_\xC3\xA9") == "AZ_\xC3\xA9");
    CHECK(line_after("not key: 1\nkey: 2 \nkey: 3", "key:") == "2");
    CHECK_FALSE(line_after("not key: 1", "key:"));
}

TEST_CASE("text: shortening does not cut a character in two") {
    CHECK(shorten("abc", 3) == "abc");
    CHECK(shorten("a\xC3\xA9z", 2) == "a...");
}

TEST_CASE("text: append_new skips what is there, in short lists and in long ones") {
    Strings list{"b"};
    append_new(list, {"a", "b", "a"});
    CHECK(list == Strings{"b", "a"});
    append_new(list, split("a b c d c d e e f", " "));
    CHECK(join(list, "") == "bacdef");
}

TEST_CASE("text: words are split as a shell does, but Windows paths survive") {
    CHECK(split_words(R"(a\ b 'c\ "' "d\"\$\ " "")") == Strings{"a b", R"(c\ ")", R"(d"$\ )", ""});
    CHECK(split_words(R"(C:\dir\1 end\)") == Strings{R"(C:\dir\1)", R"(end\)"});
    CHECK_FALSE(split_words("'left open"));
}

TEST_CASE("text: a shell reads back what to_shell wrote") {
    const Strings words{"plain-1.c", "", "a b", "it's", "$x\\"};
    CHECK(split_words(to_shell(words)) == words);
    CHECK(to_shell(Command{.argv = {"cc"}, .folder = "a b", .environment = {{"A", ""}}}) == "cd 'a b' && A='' cc");
}

TEST_CASE("text: versions are compared by their numbers") {
    CHECK(compare_versions("9.2", "12.0") < 0);
    CHECK(compare_versions("node10", "node9") > 0);
    CHECK(compare_versions("12", "12.0.0") == 0);
}

TEST_CASE("text: paths are taken apart and put together") {
    CHECK(path_in("/a", "b") == "/a/b");
    CHECK(path_in("/", "b") == "/b");
    CHECK(path_in("/a", "") == "/a");
    CHECK(path_in("/a", "C:/b") == "C:/b");
    CHECK(parent_of("/a/b") == "/a");
    CHECK(parent_of("/a") == "/");
    CHECK(parent_of("a") == "");
    CHECK(suffix_of("a.b/c") == "");
    CHECK(suffix_of("c.tar.gz") == ".gz");
    CHECK(below("/a/", "/a//b/c") == "b/c");
    CHECK_FALSE(below("/a", "/ab/c"));
}

TEST_CASE("text: a tidy path stays inside its folder") {
    CHECK(is_tidy_relative("a/b.h"));
    for (const char* path : {"", "/a", "a/../b", "a\\..\\b", "./a", "a/"}) {
        CHECK_FALSE(is_tidy_relative(path));
    }
}

} // namespace
} // namespace kbuild::test
