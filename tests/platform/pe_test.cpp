#include "platform/pe.hpp"

#include "common/sandbox.hpp"

namespace kbuild::test {
namespace {

using namespace std::string_literals;

constexpr const char* mingw = "x86_64-w64-mingw32-g++-posix";

/// Gives the names in order, with a star after each variable.
std::string names_of(const std::vector<pe::Symbol>& symbols) {
    Strings names;
    for (const pe::Symbol& symbol : symbols) {
        names.push_back(symbol.name + (symbol.data ? "*" : ""));
    }
    std::ranges::sort(names);
    return join(names, " ");
}

TEST_CASE("pe: other bytes give empty answers") {
    for (const std::string& bytes : {""s, "MZ"s, "\177ELF"s, std::string(500, '\xFF')}) {
        CHECK(pe::arch_of(bytes) == "");
        CHECK(pe::exports_of(bytes).empty());
        CHECK(pe::plain_definitions_of(bytes).empty());
        CHECK(pe::needs_of(bytes).dlls.empty());
    }
}

TEST_CASE("pe: a module definition quotes its names") {
    CHECK(pe::module_definition("", {{"DATA"}}) == "EXPORTS\n\"DATA\"\n");
    CHECK(pe::module_definition("a.dll", {{"n", true}}) == "LIBRARY \"a.dll\"\nEXPORTS\n\"n\" DATA\n");
}

TEST_CASE("pe: an import library names each DLL once") {
    CHECK(pe::dlls_behind("f\0lib-a.1.dll\0g\0lib-a.1.dll\0B.DLL\0c.dll.a"s) == Strings{"lib-a.1.dll", "B.DLL"});
}

TEST_CASE("pe: MinGW's objects and DLLs are read") {
    NEED(!which_if_any(mingw).empty(), "MinGW");
    const Sandbox box;
    box.write("m.cpp", R"(extern "C" {
int count = 1;
inline int from_header() { return 1; }
int a_long_function_name() { return from_header(); }
__declspec(dllexport) int exported() { return 2; }
})");
    box.write("run-path.obj", pe::run_path_object({"C:/a", "C:/b c"}, "x86_64"));
    box.shell(mingw + " -c m.cpp"s);
    box.shell(mingw + " -c -Wa,-mbig-obj m.cpp -o big.o"s);
    box.shell(mingw + " -shared m.o run-path.obj -o m.dll"s);
    CHECK(names_of(pe::plain_definitions_of(box.read("m.o"))) == "a_long_function_name count*");
    CHECK(names_of(pe::plain_definitions_of(box.read("big.o"))) == "a_long_function_name count*");

    const std::string dll = box.read("m.dll");
    CHECK(pe::arch_of(dll) == "x86_64");
    CHECK(names_of(pe::exports_of(dll)) == "exported");
    CHECK(has(pe::needs_of(dll).dlls, "KERNEL32.dll"));
    CHECK(pe::needs_of(dll).folders == Strings{"C:/a", "C:/b c"});
}

} // namespace
} // namespace kbuild::test
