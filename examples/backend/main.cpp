// Checks, loads and launches a module for a back end that kbuild does not have.
//
//     c++ -std=c++20 main.cpp $(pkg-config --cflags --libs kbuild) -o with-lanes && ./with-lanes .
#include "lanes.hpp"

#include <kbuild/verify.hpp>

#include <cstdio>

int main(int count, char** words) try {
    const auto backend = std::make_shared<lanes::Backend>(std::filesystem::read_symlink("/proc/self/exe").string());
    kbuild::serve_check(count, words, {backend});

    const kbuild::Session session({.compilers = {std::make_shared<lanes::Compiler>()}, .backends = {backend}});
    const kbuild::Spec spec = session.read_spec(count > 1 ? words[1] : ".");

    const kbuild::Module module = session.load(spec);
    const std::array<float, 3> x{1, 2, 3};
    std::array<float, 3> y{};
    module.kernel("map").launch({.grid = {3}}, 3U, x.data(), y.data());
    std::printf("%g %g %g, %s\n", y[0], y[1], y[2], module.artifact().cached ? "cached" : "built");

    const kbuild::Verdict verdict = kbuild::verify(session, spec).front();
    if (verdict.status != kbuild::Status::passed) {
        std::printf("%s did not pass: %s\n", verdict.device.c_str(), verdict.reason.c_str());
        return 1;
    }
    std::printf("%s passed %zu cases\n", verdict.device.c_str(), verdict.cases);
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
