#include "toolchains/toolchains.hpp"

#include "support/text.hpp"

#include <doctest/doctest.h>

namespace kbuild::test {
namespace {

Usage compile_usage(std::string_view line) { return sort_flags(split(line, " "), false); }
Usage link_usage(std::string_view line) { return sort_flags(split(line, " "), true); }

TEST_CASE("sorting flags: folders and macros become fields") {
    const Usage usage = compile_usage("-isystem /s -I/a -I /b -DA -DB=x=y -DC= -pthread");
    CHECK(usage.system_include_dirs == Strings{"/a", "/b", "/s"});
    CHECK(usage.defines == Defines{{"A", "1"}, {"B", "x=y"}, {"C", ""}});
    CHECK(usage.flags.at("gnu") == Strings{"-pthread"});
}

TEST_CASE("sorting flags: the last of -D and -U wins") {
    CHECK(compile_usage("-DA -UA").defines.empty());
    CHECK(compile_usage("-UA -DA=2").flags.at("gnu") == Strings{"-UA", "-DA=2"});
}

TEST_CASE("sorting flags: libraries keep their places among the linker's switches") {
    const Usage usage = link_usage("-L/l -Wl,-Bstatic -la -Wl,-Bdynamic /l/libb.so -framework Metal -fopenmp");
    CHECK(usage.lib_dirs == Strings{"/l"});
    CHECK(usage.libs == Strings{"a", "/l/libb.so"});
    CHECK(usage.link_flags.at("gnu") == Strings{"-Wl,-Bstatic", "-Wl,-Bdynamic"});
    CHECK(usage.link_flags_before == std::vector<std::size_t>{1, 2});
    CHECK(usage.frameworks == Strings{"Metal"});
    CHECK(usage.flags.at("gnu") == Strings{"-fopenmp"});
    CHECK(linked_libraries(usage).front().archives_only);
    CHECK_FALSE(linked_libraries(usage).back().archives_only);
}

TEST_CASE("sorting flags: run paths are taken out of a list for the linker") {
    const Usage usage = link_usage("-Wl,-rpath,/a:/b,-z,now -Wl,-rpath=/c -Wl,-R -Wl,/d");
    CHECK(usage.runtime_dirs == Strings{"/a", "/b", "/c", "/d"});
    CHECK(usage.link_flags.at("gnu") == Strings{"-Wl,-z,now"});
}

TEST_CASE("sorting flags: a slash starts either an MSVC flag or a path") {
    const Usage compile = compile_usage("/IC:/inc /DA=1 /EHsc -include /Include/x.h");
    CHECK(compile.system_include_dirs == Strings{"C:/inc"});
    CHECK(compile.defines == Defines{{"A", "1"}});
    CHECK(compile.flags.at("msvc") == Strings{"/EHsc"});
    CHECK(compile.flags.at("gnu") == Strings{"-include", "/Include/x.h"});

    const Usage link = link_usage("/LIBPATH:C:/a -libpath:C:/b /DEBUG /Intel/x.lib");
    CHECK(link.lib_dirs == Strings{"C:/a", "C:/b"});
    CHECK(link.link_flags.at("msvc") == Strings{"/DEBUG"});
    CHECK(link.libs == Strings{"/Intel/x.lib"});
}

} // namespace
} // namespace kbuild::test
