// Seeded round trips through the real shell, the real compilers and the cache's keys.
#include "common/sandbox.hpp"

#include "build/source_text.hpp"
#include "support/digest.hpp"
#include "toolchains/formats/output.hpp"

#include <random>

namespace kbuild::test {
namespace {

std::string awkward_word(std::mt19937& random, const std::string& banned = "") {
    static const Strings pieces{" ", "'", "\"", "\\", "$",  "$HOME", "`", ",",  "#",  ":", ";", "(", ")",
                                "[", "*", "é",  "a",  "b7", "-",     "=", "\n", "\t", "%", "@", "~"};
    std::string word;
    for (std::size_t count = random() % 6; count > 0; --count) {
        const std::string& piece = pieces[random() % pieces.size()];
        word += piece.find_first_of(banned) == std::string::npos ? piece : "x";
    }
    return word;
}

} // namespace

TEST_CASE("property: quoted words come back unchanged from a shell, and from split_words") {
    std::mt19937 random(1);
    Strings words(500);
    std::ranges::generate(words, [&] { return awkward_word(random); });
    CHECK(Sandbox().shell("printf '%s\\0' " + to_shell(words)) == join(words, std::string(1, '\0')) + '\0');
    CHECK(split_words(to_shell(words)) == words);
    CHECK_FALSE(split_words("a 'b"));
}

TEST_CASE("property: dependency files give back the paths that each compiler read") {
    const Sandbox box;
    std::mt19937 random(2);
    Strings names;
    std::string source;
    for (int index = 0; index < 60; ++index) {
        names.push_back("h" + awkward_word(random, "\"\\\n\t") + std::to_string(index) + ".h");
        box.write(names.back(), "");
        source += "#include " + in_quotes(names.back()) + "\n";
    }
    box.write("m.cu", source);
    const auto own = [](Strings paths) {
        std::erase_if(paths, [](const std::string& path) { return !path.starts_with('h'); });
        return paths;
    };
    for (const std::string& compiler : split("g++ " + clang(), " ")) {
        CHECK(own(parse_make_dependencies(box.shell(compiler + " -x c++ -M -MT output m.cu"))) == names);
    }
    if (!toolkit().empty()) {
        CHECK(own(parse_nvcc_dependencies(box.shell(toolkit() + "/bin/nvcc -M -MT output m.cu"))) == names);
    }
}

TEST_CASE("property: keys differ whenever their fields do") {
    std::mt19937 random(3);
    std::map<Digest, Strings> seen;
    for (int round = 0; round < 20000; ++round) {
        Strings fields(random() % 4);
        std::ranges::generate(fields, [&] { return std::string(random() % 3, "1:a"[random() % 3]); });
        Key key("test");
        for (const std::string& field : fields) {
            key.add(field);
        }
        REQUIRE(seen.emplace(key.digest(), fields).first->second == fields);
    }
}

TEST_CASE("property: each field of a Spec that can change the result changes it") {
    Sandbox box;
    const std::vector<std::function<void(Spec&)>> changes{
        [](Spec&) {},
        [](Spec& spec) { spec.defines["A"] = "1"; },
        [](Spec& spec) { spec.defines["A"] = "2"; },
        [](Spec& spec) { spec.standard = "c++20"; },
        [](Spec& spec) { spec.optimize = Optimize::none; },
        [](Spec& spec) { spec.optimize = Optimize::size; },
        [](Spec& spec) { spec.fast_math = true; },
        [](Spec& spec) { spec.flags["gnu"] = {"-DA=3"}; },
        [](Spec& spec) { spec.headers = {Source::text("extra.h", "#define A 4\n")}; },
        [](Spec& spec) { spec.headers = {Source::text("extra.h", "#define A 5\n")}; },
        [](Spec& spec) { spec.optional_libraries = {"pthreads"}; },
    };
    std::string text = "#if __has_include(<extra.h>)\n#include <extra.h>\n#endif\n#ifndef A\n#define A "
                       "0\n#endif\nconstexpr int flags = 0";
    for (const char* macro :
         {"__OPTIMIZE__", "__OPTIMIZE_SIZE__", "__FAST_MATH__", "KBUILD_HAVE_PTHREADS", "__cpp_concepts"}) {
        text += std::string(" + 0\n#ifdef ") + macro + "\n+ (1 << (__LINE__ / 3))\n#endif\n";
    }
    std::set<int> values;
    for (const auto& change : changes) {
        Spec spec{.sources = {Source::text("m.cpp", returning("flags * 10 + A", text + ";"))}};
        change(spec);
        CHECK(values.insert(box.value(spec)).second);
    }
}

TEST_CASE("a source's leading includes end at anything that could change their meaning") {
    const LeadingLines lines = leading_lines(
        "\xEF\xBB\xBF/* x\n */ # include <a//b.h>\r\n#define A 1\n#include \"c.h\" // d\nint x;\n#include <e>\n",
        TextRole::source);
    REQUIRE(lines.directives.size() == 3);
    CHECK(lines.directives[0].include == Include{"a//b.h", false});
    CHECK(lines.directives[1].definition == "#define A 1");
    CHECK(lines.directives[2].include == Include{"c.h", true});
    CHECK(!lines.are_all);
    const LeadingLines header = leading_lines("#ifndef H\n#define H\n#include <a>\n#endif // H\n", TextRole::header);
    CHECK((header.guard == "H" && header.directives.size() == 1 && header.are_all));
    CHECK(!leading_lines("#ifndef H\n#define H\n#endif\n#include <a>\n", TextRole::header).are_all);
    for (const char* text :
         {"// \\\n#include <a>\n", "#define A \\\n#include <a>\n", "#include A\n", "#include <a> b\n",
          "#include_next <a>\n", "/* #include <a>\n", "#include <a\n>\n", "#pragma once\n#include <a>\n"}) {
        CHECK(leading_lines(text, TextRole::source).directives.empty());
    }
}

TEST_CASE("a text's mentions of headers are found through splices and comments") {
    Mentions found;
    add_mentions("# /* y */ inc\\\nlude /* z */ <a.h>\n#if __has_include_next ( \"b.h\" )\nf(options.include);\n"
                 "#define __has_include(x) 0\n#if defined(__has_include)\n",
                 found);
    CHECK(found.headers == std::set<Include>{{"a.h", false}, {"b.h", true}});
    CHECK_FALSE(found.computes_a_query);
    CHECK_FALSE(found.feeds_assembler);
    add_mentions("#if __has_include(NAME)\nasm(\".include \\\"x.s\\\"\");", found);
    CHECK(found.computes_a_query);
    CHECK(found.feeds_assembler);
}

} // namespace kbuild::test
