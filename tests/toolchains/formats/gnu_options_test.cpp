#include "toolchains/formats/gnu_options.hpp"

#include <doctest/doctest.h>

namespace kbuild::test {
namespace {

/// Gives the options of a command line, with bars between them.
std::string options_in(std::string_view line) {
    Strings options;
    for (const Option& option : split_options(split(line, " "))) {
        options.push_back(join(option, " "));
    }
    return join(options, " | ");
}

TEST_CASE("gnu options: an operand stays with its option") {
    CHECK(options_in("-I a -Ib -include -x.h m.c -D") == "-I a | -Ib | -include -x.h | m.c | -D");
    CHECK(options_in("-Xclang -load -Xclang p.so -O2") == "-Xclang -load -Xclang p.so | -O2");
    CHECK(options_in("-Wl,-rpath -Wl,/x -Xlinker -z -Xlinker now") == "-Wl,-rpath -Wl,/x | -Xlinker -z -Xlinker now");
    CHECK(options_in("-Wl,--unknown -Wl,value -Wl,libx.a m.o") == "-Wl,--unknown -Wl,value | -Wl,libx.a | m.o");
    CHECK(options_in("") == "");
}

TEST_CASE("gnu options: a list for the linker is cut only where it has a switch") {
    CHECK(options_in("-Wl,-z,now,-O1") == "-Wl,-z,now,-O1");
    CHECK(options_in("-Wl,--whole-archive,x.a,--no-whole-archive") ==
          "-Wl,--whole-archive | -Wl,x.a | -Wl,--no-whole-archive");
    CHECK(link_switch({"-Wl,-Bstatic"}) == LinkSwitch::archives_only);
    CHECK(link_switch({"-Xlinker", "-("}) == LinkSwitch::start_group);
    CHECK_FALSE(link_switch({"-static"}));
}

TEST_CASE("gnu options: an operand may be joined or apart") {
    CHECK(operand_of({"-Ia"}, "-I") == "a");
    CHECK(operand_of({"-I", "a"}, "-I") == "a");
    CHECK_FALSE(operand_of({"-I"}, "-I"));
    CHECK_FALSE(operand_of({"-La"}, "-I"));
}

TEST_CASE("gnu options: a comma reaches the linker whole") {
    CHECK(to_linker({"-rpath", "/a"}) == Option{"-Wl,-rpath,/a"});
    CHECK(to_linker({"-rpath", "/a,b"}) == Option{"-Xlinker", "-rpath", "-Xlinker", "/a,b"});
    CHECK(linker_words(to_linker({"-rpath", "/a,b"})) == Strings{"-rpath", "/a,b"});
}

TEST_CASE("gnu options: a folder that is named both ways is searched as a system folder") {
    CHECK(search_order({"a", "b", "c"}, {"d", "a"}) == Strings{"b", "c", "d", "a"});
}

TEST_CASE("gnu options: a library's file is known by its name") {
    for (const char* word : {"x.a", "/l/libx.so", "libx.so.1.2", "x.lib", "x.o"}) {
        CHECK(is_library_file(word));
    }
    for (const char* word : {"m", "-l:x.a", "/l.so.1/x", "x.c"}) {
        CHECK_FALSE(is_library_file(word));
    }
}

} // namespace
} // namespace kbuild::test
