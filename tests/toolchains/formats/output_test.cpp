#include "toolchains/formats/output.hpp"

#include <doctest/doctest.h>

namespace kbuild::test {
namespace {

/// Gives each diagnostic as "error|place|message", followed by the places that led to it.
std::string diagnostics_in(std::string_view text) {
    Strings lines;
    for (const Diagnostic& one : parse_diagnostics(text)) {
        Strings fields{one.error ? "error" : "warning", one.location.str(), one.message};
        for (const Location& place : one.context) {
            fields.push_back(place.str());
        }
        lines.push_back(join(fields, "|"));
    }
    return join(lines, "\n");
}

TEST_CASE("tool output: GCC's error has its instantiations first, and then its includers") {
    CHECK(diagnostics_in(R"(In file included from m.cpp:1:
a.h: In instantiation of 'void f(T) [with T = int]':
m.cpp:2:13:   required from here
a.h:1:36: error: request for member 'x' in 't', which is of non-class type 'int'
    1 | template <class T> void f(T t) { t.x; } // a.h:9: error: only quoted
      |                                  ~~^
)") == "error|a.h:1:36|request for member 'x' in 't', which is of non-class type 'int'|m.cpp:2:13|m.cpp:1");
}

TEST_CASE("tool output: Clang's notes belong to the diagnostic before them") {
    CHECK(diagnostics_in(R"(m.cpp:9:1: note: this follows nothing
In file included from m.cpp:1:
./a.h:1:35: error: member reference base type 'int' is not a structure or union
m.cpp:2:12: note: in instantiation of function template specialization 'f<int>' requested here
m.cpp:3:5: warning: unused variable 'y' [-Wunused-variable]
1 warning and 1 error generated.
)") == "error|./a.h:1:35|member reference base type 'int' is not a structure or union|m.cpp:2:12|m.cpp:1\n"
       "warning|m.cpp:3:5|unused variable 'y' [-Wunused-variable]");
}

TEST_CASE("tool output: NVIDIA's and Microsoft's places stand in parentheses") {
    CHECK(diagnostics_in(R"(k.cu(1): error: expression must have class type
          detected during instantiation of "void f(T) [with T=int]" at line 3 of main.cu
k.cu(7): warning #177-D: variable "y" was declared but never referenced
)") == "error|k.cu:1|expression must have class type|main.cu:3\n"
       "warning|k.cu:7|variable \"y\" was declared but never referenced");
    CHECK(diagnostics_in("C:/a (x86)/m.cpp(4,9): error C2065: 'x': undeclared identifier") ==
          "error|C:/a (x86)/m.cpp:4:9|'x': undeclared identifier");
    CHECK(diagnostics_in("C:/a:1/m.cpp:4: fatal error: no") == "error|C:/a:1/m.cpp:4|no");
    CHECK(diagnostics_in("nvcc fatal   : Unknown option '-x'") == "error||Unknown option '-x'");
}

TEST_CASE("tool output: a linker's errors count, and the driver's summary of them does not") {
    CHECK(diagnostics_in(R"(/usr/bin/ld: m.o: in function `value':
m.c:(.text+0x5): undefined reference to `absent'
/usr/bin/ld: x.a(x.o): relocation R_X86_64_PC32 against symbol `n' can not be used
x.so: file format not recognized
collect2: error: ld returned 1 exit status
)") == "error||undefined reference to `absent'\n"
       "error||x.a(x.o): relocation R_X86_64_PC32 against symbol `n' can not be used\n"
       "error||x.so: file format not recognized");
}

TEST_CASE("tool output: the word error alone makes no diagnostic") {
    CHECK(diagnostics_in("") == "");
    CHECK(diagnostics_in("m.c: errors: many\n  goto error: x\nm.c: error handling that goes on for long: x") == "");
}

TEST_CASE("tool output: the first complaint is the first error, or else the last line") {
    CHECK(first_complaint("a.c:1:1: warning: w\na.c:2:1: error: e\na.c:3:1: error: f") == "e");
    CHECK(first_complaint("one\n  two \n") == "two");
    CHECK(first_complaint("") == "it failed and said nothing");
}

TEST_CASE("tool output: a make rule's escapes are undone") {
    CHECK(parse_make_dependencies("output: m.c \\\n /usr/a.h \\\r\n b.h\nb.h: other") ==
          Strings{"m.c", "/usr/a.h", "b.h"});
    CHECK(parse_make_dependencies(R"(output: a\ b.h c\#d.h e$$f.h C:\g\h.h)") ==
          Strings{"a b.h", "c#d.h", "e$f.h", R"(C:\g\h.h)"});
    CHECK(parse_make_dependencies(R"(output: odd\\\ one even\\ two)") == Strings{R"(odd\ one)", R"(even\)", "two"});
    CHECK(parse_make_dependencies("output: a.h\\\nb.h\\") == Strings{"a.h", "b.h"});
    CHECK(parse_make_dependencies("no rule").empty());
}

TEST_CASE("tool output: nvcc's rule escapes only spaces") {
    CHECK(parse_nvcc_dependencies("output : k.cu \\\n    /a\\ b/c#$.h \\\n    d.h\n") ==
          Strings{"k.cu", "/a b/c#$.h", "d.h"});
    CHECK(parse_nvcc_dependencies("no rule").empty());
}

TEST_CASE("tool output: the search lists are taken out of what the user sees") {
    Report report;
    CHECK(take_search_lists(R"(ignoring nonexistent directory "/absent"
ignoring duplicate directory "/usr/include"
  as it is a non-system directory that duplicates a system directory
#include "..." search starts here:
 quoted
#include <...> search starts here:
 /usr/include
 /Frameworks (framework directory)
End of search list.
 m.c:1:1: warning: w
)",
                            report) == " m.c:1:1: warning: w\n");
    CHECK(report.search_dirs == Strings{"/usr/include", "/Frameworks"});
    CHECK(report.unordered_dirs == Strings{"/absent", "quoted"});
}

TEST_CASE("tool output: macros may be empty or have several words") {
    CHECK(parse_macros("#define A 1\n#define B\n#define C long int \n#undef D\n") ==
          std::map<std::string, std::string>{{"A", "1"}, {"B", ""}, {"C", "long int"}});
}

TEST_CASE("tool output: a path that looks like an option gets a folder") {
    CHECK(as_operand("-x.c") == "./-x.c");
    CHECK(as_operand("@x.c") == "./@x.c");
    for (const char* path : {"", "x.c", "../x.c", "/x.c"}) {
        CHECK(as_operand(path) == path);
    }
}

TEST_CASE("tool output: only a very long command spills its macros and folders into a file") {
    Step step;
    CHECK(spill_include_flags({"-O2", "-DA"}, "/w", step) == Strings{"-O2", "-DA"});
    const std::string macro = "-DA=" + std::string(40000, 'a');
    CHECK(spill_include_flags({macro}, "/a,b", step) == Strings{macro});
    CHECK(step.files.empty());
    CHECK(spill_include_flags({"-O2", macro, "-I", "a\"b"}, "/w", step) ==
          Strings{"-Wp,@/w/preprocessor-arguments", "-O2"});
    CHECK(step.files.at("/w/preprocessor-arguments") == in_quotes(macro) + "\n\"-I\"\n\"a\\\"b\"\n");
}

} // namespace
} // namespace kbuild::test
