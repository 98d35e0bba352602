// Builds a C file with a Compiler that kbuild does not have, and prints what its `int answer(void)` returns.
// Any words after the file's name are flags for that Compiler.
//
//     c++ -std=c++20 main.cpp $(pkg-config --cflags --libs kbuild) -o with-tcc && ./with-tcc answer.c
#include "tcc.hpp"

#include <cstdio>

int main(int count, char** words) try {
    const kbuild::Session session({.settings = {"compiler.c=tcc"}, .compilers = {std::make_shared<Tcc>()}});
    const char* source = "answer.c";
    if (count > 1) {
        source = words[1];
    }
    kbuild::Spec spec{.sources = {kbuild::Source::file(source)}};
    for (int index = 2; index < count; ++index) {
        spec.flags["tcc"].emplace_back(words[index]);
    }
    const kbuild::Module module = session.load(spec);
    const kbuild::Artifact& artifact = module.artifact();
    const char* origin = "built by";
    if (artifact.cached) {
        origin = "cached from";
    }
    std::printf("%d, %s %s\n", module.unchecked<int()>("answer")(), origin, artifact.compiler.c_str());
} catch (const kbuild::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
