// Resolving Libraries, on the machine's own and on small ones built here.
#include "common/sandbox.hpp"

#include "platform/dynamic_library.hpp"

namespace kbuild::test {
namespace {

Spec using_libraries(const Sandbox& box, const std::string& source, const Strings& libraries) {
    box.write("m.cpp", source);
    Spec spec = box.spec({"m.cpp"});
    spec.libraries = libraries;
    return spec;
}

std::string blas_caller() {
    return returning("int(cblas_ddot(3, x, -1, x, 1))", "#include <cblas.h>\nstatic const double x[] = {1, 2, 3};");
}

/// A small real BLAS, whose width, names and faults `flags` choose.
void make_blas(const Sandbox& box, const std::string& file, const std::string& flags = "") {
    box.write("blas.c", R"(
        #ifndef I
        #define I int
        #endif
        #ifndef N
        #define N(name) name
        #endif
        #ifndef FLOAT
        #define FLOAT float
        #endif
        #ifndef MOST
        #define MOST n
        #endif
        #define DOT { double s = 0; if (a < 0) x += (1 - n) * a; for (I i = 0; i < n && i < MOST; ++i) s += x[i * a] * y[i * b]; return s; }
        double N(cblas_ddot)(I n, const double* x, I a, const double* y, I b) DOT
        FLOAT N(cblas_sdot)(I n, const float* x, I a, const float* y, I b) DOT
        void N(cblas_zdotu_sub)(I n, const _Complex double* x, I a, const _Complex double* y, I b, _Complex double* s) {
            *s = 0; for (I i = 0; i < n; ++i) *s += x[i * a] * y[i * b]; }
        void N(cblas_dgemm)(int o, int p, int q, I m, I n, I k, double u, const double* x, I a, const double* y, I b, double v, double* z, I c) {
            for (I i = 0; i < m * n; ++i) z[i] = N(cblas_ddot)(k, x + i / n * a, 1, y + i % n, b); })");
    box.shell("mkdir -p " + parent_of(file) + "; gcc -fPIC " + flags +
              (file.ends_with(".a") ? " -c blas.c; ar rc " + file + " blas.o"
                                    : " -shared blas.c -Wl,-soname," + name_of(file) + " -o " + file));
}

} // namespace

TEST_CASE("libraries: blas, lapack, pthreads and openmp combine") {
    Sandbox box;
    const Spec spec = using_libraries(box, returning("run()", R"(
        #include <cstdlib>
        #include <kbuild/lapack.h>
        #include <omp.h>
        #include <pthread.h>
        extern "C" void KBUILD_LAPACK(dlarnv)(kbuild_blas_int*, kbuild_blas_int*, kbuild_blas_int*, double*);
        static double x[] = {1, 2, 3}, dot;
        static int run() {
            x[0] = 1;
            pthread_t thread;
            pthread_create(&thread, nullptr, [](void*) -> void* { dot = cblas_ddot(3, x, 1, x, 1); return nullptr; }, nullptr);
            pthread_join(thread, nullptr);
            kbuild_blas_int one = 1, seed[] = {1, 2, 3, 5};
            KBUILD_LAPACK(dlarnv)(&one, seed, &one, x);
            int threads = 0;
            #pragma omp parallel num_threads(2) reduction(+ : threads)
            ++threads;
            return int(dot) * 100 + threads * 10 + (x[0] < 1);
        })"),
                                      {"lapack", "pthreads", "blas", "openmp"});
    CHECK(box.value(spec) == 1421);
    CHECK(box.value(spec) == 1421);
    CHECK(box.count(Event::Type::command) == 0);
    box.shell("g++ -shared -fPIC m.cpp -Wl,-z,defs " +
              std::string(trim(box.kbuild({"flags", "lapack", "openmp"}).out)));
    CHECK(box.kbuild({"flags", "pthreads", "--cflags", "--dialect", "nvcc"}).out == "-Xcompiler=-pthread\n");
    CHECK_HAS(box.kbuild({"flags", "blas", "--cflags", "--dialect", "msvc"}).out, "/I");
}

TEST_CASE("libraries: a BLAS's width and names are measured, and one source calls any") {
    Sandbox box;
    box.settings = {"library.blas.provider=openblas", "library.blas.root=" + box.path("b")};
    SUBCASE("only a versioned file, and no header") { make_blas(box, "b/lib/libopenblas.so.0"); }
    SUBCASE("64-bit integers under the usual names") { make_blas(box, "b/lib64/libopenblas.so", "-DI=long"); }
    SUBCASE("a prefix and a suffix") { make_blas(box, "b/lib/libopenblas.so", "-DI=long '-DN(n)=scipy_##n##64_'"); }
    SUBCASE("an archive") { make_blas(box, "b/lib/libopenblas.a"); }
    const Output built =
        box.kbuild({"build", using_libraries(box, blas_caller(), {}).sources.front().name, "-l", "blas", "-o", "m.so"});
    CHECK(built.err == "");
    // In a process of its own, as this one may hold the machine's OpenBLAS under the same name.
    box.write("main.c", "int value(void); int main(void) { return value(); }");
    box.shell("gcc main.c ./m.so -Wl,--allow-shlib-undefined -o main");
    CHECK(box.run({"./main"}).status == 10);
}

TEST_CASE("libraries: a BLAS that is wrong is rejected, with the reason") {
    Sandbox box;
    box.settings = {"library.blas.provider=openblas", "library.blas.root=" + box.path("b")};
    const Spec spec = using_libraries(box, blas_caller(), {"blas"});
    for (const auto& [flags, reason] : {std::pair("'-DN(n)=other_##n'", "no CBLAS interface"),
                                        std::pair("-DFLOAT=double", "returns its float in another way"),
                                        std::pair("-DMOST=65536", "wrong on a large input"),
                                        std::pair("'-DMOST=*(volatile int*)0'", "died of signal 11")}) {
        make_blas(box, "b/lib/libopenblas.so", flags);
        CHECK_HAS(error_of([&] { box.value(spec); }), reason);
    }
    make_blas(box, "b/lib/libopenblas.so", "-DI=long");
    box.write("b/include/cblas.h", "");
    CHECK_HAS(error_of([&] { box.value(spec); }), "its cblas.h has 32-bit integers, and its binary 64-bit");
}

TEST_CASE("libraries: one that lacks what the module asks for is rejected by name, before compiling") {
    Sandbox box;
    Spec spec = using_libraries(box, "this is never compiled", {"blas"});
    SUBCASE("a header") {
        spec.require["blas"].headers = {"mkl_vml_of_nowhere.h"};
        CHECK_HAS(error_of([&] { box.value(spec); }), "mkl_vml_of_nowhere.h is missing");
    }
    SUBCASE("a symbol") {
        spec.require["blas"].symbols = {"cblas_ddot", "vsNothing"};
        CHECK_HAS(error_of([&] { box.value(spec); }), "vsNothing");
    }
    SUBCASE("a version") {
        spec.libraries = {"blas >= 9999.1"};
        CHECK_HAS(error_of([&] { box.value(spec); }), ">= 9999.1 is needed");
        spec.libraries = {"blas >= 99999999999999999999999"};
        CHECK_HAS(error_of([&] { box.value(spec); }), ">= 99999999999999999999999 is needed");
    }
    CHECK(box.count(Event::Type::progress, "compiling") == 0);
}

TEST_CASE("libraries: a root of /usr does not break the C++ library's headers") {
    NEED(stamp_of("/usr/include/math.h").exists(), "the system's own C headers");
    Sandbox box;
    box.settings = {"library.math.root=/usr", "library.math.libs=m", "library.math.probe.header=math.h"};
    CHECK(box.value(using_libraries(box, returning("std::abs(-7)", "#include <cstdlib>"), {"math"})) == 7);
}

TEST_CASE("libraries: pkg-config serves any other name, and installing or editing a package takes effect at once") {
    Sandbox box;
    box.environment["PKG_CONFIG_PATH"] = box.path("pc");
    Spec spec = using_libraries(box, returning("V", "#ifndef KBUILD_HAVE_MY_LIB\n#define V 0\n#endif"), {});
    spec.optional_libraries = {"my-lib >= 1.2"};
    CHECK(box.value(spec) == 0);
    box.write("pc/my-lib.pc", "Name: a\nDescription: a\nVersion: 1.1\nRequires: inner\n");
    box.write("pc/inner.pc", "Name: b\nDescription: b\nVersion: 1\nCflags: -DV=1\n");
    CHECK(box.value(spec) == 0);
    box.write("pc/my-lib.pc", "Name: a\nDescription: a\nVersion: 1.10\nRequires: inner\n");
    CHECK(box.value(spec) == 1);
    box.write("pc/inner.pc", "Name: b\nDescription: b\nVersion: 1\nCflags: -DV=2\n");
    CHECK(box.value(spec) == 2);
}

TEST_CASE("libraries: providers are tried in order and by their conditions, from a file beside the module") {
    Sandbox box;
    box.write("libraries/pick.toml",
              "probe.header = 'pick.h'\nneeds = ['base']\n"
              "[[provider]]\nname = 'mac'\nwhen = { os = 'macos' }\ninclude_dirs = ['last']\ndefines.V = 1\n"
              "[[provider]]\nname = 'first'\nroots = ['${UNSET}', 'first']\ndefines.V = 2\n"
              "[[provider]]\nname = 'last'\ninclude_dirs = ['last']\ndefines.V = 3\n");
    box.write("libraries/base.toml", "defines.B = 40");
    box.write("libraries/last/pick.h", "");
    const Spec spec = using_libraries(box, returning("B + V", "#include <pick.h>"), {"pick"});
    CHECK(box.value(spec) == 43);
    box.settings = {"library.pick.provider=first"};
    CHECK_HAS(error_of([&] { box.value(spec); }), "pick.h is missing");
    box.write("libraries/first/include/pick.h", "");
    box.settings.clear();
    CHECK(box.value(spec) == 42);
    box.write("libraries/base.toml", "needs = ['pick']");
    CHECK_HAS(error_of([&] { box.value(spec); }), "cycle: pick -> base -> pick");
}

TEST_CASE("libraries: a private library that needs another loads unaided, or the missing one is named") {
    Sandbox box;
    box.write("inner.c", "int inner(void) { return 7; }");
    box.write("outer.c", "int inner(void); int outer(void) { return inner(); }");
    box.shell("mkdir x; gcc -shared -fPIC inner.c -o x/libinner.so; gcc -shared -fPIC outer.c -Lx -linner -o "
              "x/libouter.so; mv x/libinner.so away");
    box.settings = {"library.legacy.flags=-L" + box.path("x") + " -louter -DX=10"};
    const Spec spec = using_libraries(box, returning("outer() + X", "extern \"C\" int outer();"), {"legacy"});
    CHECK_HAS(error_of([&] { box.value(spec); }), "libinner.so");
    box.shell("mv away x/libinner.so");
    CHECK(box.value(spec) == 17);
}

TEST_CASE("libraries: archives may need each other, and what cannot work fails at the link") {
    Sandbox box;
    box.write("a.c", "int b(void); int a(void) { return b(); }");
    box.write("b.c", "int c(void); int b(void) { return c(); }");
    box.write("c.c", "int seven = 7; int c(void) { return seven; }");
    box.shell("gcc -fPIC -c a.c b.c c.c; ar rc liba.a a.o c.o; ar rc libb.a b.o");
    box.settings = {"library.pair.lib_dirs=" + box.path(), "library.pair.libs=a,b"};
    CHECK(box.value(using_libraries(box, returning("a()", "extern \"C\" int a();"), {"pair"})) == 7);
    CHECK_HAS(error_of([&] { box.value(using_libraries(box, returning("absent(1)", "int absent(int);"), {"pair"})); }),
              "undefined reference to `absent(int)'");
    box.write("c.c", "int seven[] = {7}; int* volatile at; int c(void) { at = seven; return *at; }");
    box.shell("gcc -fno-pic -fno-pie -c c.c; ar rc liba.a c.o");
    CHECK_HAS(error_of([&] { box.value(using_libraries(box, returning("a()", "extern \"C\" int a();"), {"pair"})); }),
              "position-independent");
}

TEST_CASE("libraries: a clash of C++ ABIs is refused, or shown by its demangled name") {
    Sandbox box;
    box.write("old.cpp", "#include <string>\nint length(const std::string& text) { return int(text.size()); }");
    box.shell("g++ -shared -fPIC -D_GLIBCXX_USE_CXX11_ABI=0 old.cpp -o libold.so");
    box.settings = {"library.old.libs=" + box.path("libold.so")};
    Spec spec = using_libraries(
        box, returning("length(\"four\")", "#include <string>\nint length(const std::string&);"), {"old"});
    const std::string error = error_of([&] { box.value(spec); });
    CHECK_HAS(error, "length(std::__cxx11::basic_string");
    CHECK_HAS(error, "_GLIBCXX_USE_CXX11_ABI");
    box.settings.emplace_back("library.old.defines._GLIBCXX_USE_CXX11_ABI=0");
    CHECK(box.value(spec) == 4);
    spec.defines["_GLIBCXX_USE_CXX11_ABI"] = "1";
    CHECK_HAS(error_of([&] { box.value(spec); }), "\"old\" needs _GLIBCXX_USE_CXX11_ABI=0");
}

TEST_CASE("libraries: another BLAS that answers at run time is reported, with both files") {
    Sandbox box;
    make_blas(box, "rival/librival.so");
    const DynamicLibrary rival(box.path("rival/librival.so"), DynamicLibrary::Scope::global);
    box.value(using_libraries(box, blas_caller(), {"blas"}));
    CHECK(box.count(Event::Type::note, "this program brought " + box.path("rival/librival.so")) == 1);
}

TEST_CASE("libraries: two OpenMP runtimes that meet are reported, with who brought each") {
    Sandbox box;
    box.write("omp.c", "int omp_get_num_threads(void) { return 1; }");
    box.shell("gcc -shared -fPIC omp.c -Wl,-soname,libotheromp.so -o libotheromp.so");
    box.settings = {"library.vendor.libs=" + box.path("libotheromp.so")};
    const Session session = box.session();
    Spec first = using_libraries(box, returning("omp_get_max_threads()", "#include <omp.h>"), {"openmp"});
    first.name = "first";
    const Module one = session.load(first);
    CHECK(box.count(Event::Type::note) == 0);
    const Module two = session.load(using_libraries(box, returning("1"), {"vendor"}));
    CHECK(box.count(Event::Type::note, "libotheromp.so") == 1);
    CHECK(box.count(Event::Type::note, "\"first\" brought") == 1);
}

TEST_CASE("doctor uses each component, fails only for what is demanded, and tells no secret") {
    Sandbox box;
    box.environment["API_TOKEN"] = "hunter2";
    const Output output = box.kbuild({"doctor", "--json"});
    CHECK(output.status == 0);
    CHECK_LACKS(output.out, "hunter2");
    CHECK_HAS(output.out, "\"name\": \"blas\",\n      \"status\": \"ok\"");
    CHECK_HAS(output.out, "\"kind\": \"opencl\",\n      \"name\": \"opencl:0\",\n      \"status\": \"ok\"");
    box.write("home/.config/kbuild/libraries/crashy.toml",
              "probe.source = 'KBUILD_PROBE { return *(volatile int*)0; }'");
    box.write("home/.config/kbuild/profile.toml", "");
    const Output demanded = box.kbuild({"doctor", "crashy"});
    CHECK(demanded.status == 1);
    CHECK_HAS(demanded.out, "died of signal 11");
    CHECK_HAS(demanded.out, "cache");
}

} // namespace kbuild::test
