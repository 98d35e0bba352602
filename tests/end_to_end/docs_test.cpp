// The examples, and every code block of the manual.
#include "common/user.hpp"

#include <sstream>

namespace kbuild::test {
namespace {

struct Block {
    Strings words; ///< After the opening fence.
    std::string text;
};

std::vector<Block> blocks_of(const std::string& page) {
    std::vector<Block> blocks;
    std::istringstream stream(read_file(source_path("docs/" + page)));
    bool inside = false;
    for (std::string line; std::getline(stream, line);) {
        const bool fence = line.starts_with("```");
        inside = inside != fence;
        if (fence && inside) {
            blocks.push_back({split(line.substr(3), " "), ""});
        } else if (inside) {
            blocks.back().text += line + "\n";
        }
    }
    return blocks;
}

/// "..." stands for any text.
bool shows(const std::string& line, const std::string& pattern) {
    std::size_t at = 0;
    for (const std::string& piece : split(replace_all(pattern, "...", "\n"), "\n")) {
        if (at = line.find(trim(piece), at); at == std::string::npos) {
            return false;
        }
    }
    return true;
}

bool is_met(const UserBox& box, const std::string& need) {
    if (need == "opencl") {
        return !box.session().devices("opencl").list.empty();
    }
    return need == "gpu"    ? has_gpu()
           : need == "cuda" ? !toolkit().empty()
           : need == "blas" ? box.has_library(need)
                            : !which(need).empty();
}

/// A block whose first line is a comment is the file of that name. An `sh` block is run, unless it is `manual`: it must
/// succeed unless it `fails`, and it may say what it `needs=`. A `text` block is part of what that one printed.
void follow(const std::string& page) {
    const UserBox box;
    std::optional<std::string> printed;
    for (const auto& [words, text] : blocks_of(page)) {
        INFO(page, ":\n", text);
        REQUIRE(!words.empty());
        if (words.front() == "text") {
            INFO(printed.value_or(""));
            for (const std::string& pattern : printed ? lines_of(text) : Strings{}) {
                CHECK(std::ranges::any_of(lines_of(*printed), [&](const auto& line) { return shows(line, pattern); }));
            }
        } else if (words.front() != "sh") {
            const Strings title = split(lines_of(text).front(), " ");
            REQUIRE(title.size() == 2);
            box.write(title.back(), text);
        } else if (const std::string need = line_after(join(words, "\n"), "needs=").value_or("");
                   has(words, "manual") || (!need.empty() && !is_met(box, need))) {
            printed.reset();
            // The GPU's blocks have a test of their own.
            if (!need.empty() && need != "gpu") {
                skip("a block needs " + need);
            }
        } else {
            const Output output = box.run({"sh", "-ec", text});
            printed = output.out + output.err;
            INFO(*printed);
            CHECK(output.status == (has(words, "fails") ? 1 : 0));
        }
    }
}

std::string run_example(const UserBox& box, const std::string& name, const Strings& arguments) {
    return box.shell(to_shell(Strings{example_program(name)}) + " " + to_shell(arguments));
}

TEST_CASE("docs: the tutorial") { follow("tutorial.md"); }
TEST_CASE("docs: commands") { follow("commands.md"); }
TEST_CASE("docs: profiles") { follow("profiles.md"); }
TEST_CASE("docs: libraries") { follow("libraries.md"); }
TEST_CASE("docs: modules") { follow("modules.md"); }
TEST_CASE("docs: checks") { follow("checks.md"); }
TEST_CASE("docs: the API") { follow("api.md"); }
TEST_CASE("docs: bundles") { follow("bundles.md"); }
TEST_CASE("docs: clusters") { follow("cluster.md"); }
TEST_CASE("docs: OpenCL") { follow("opencl.md"); }
TEST_CASE("docs: the fleet") { follow("fleet.md"); }

TEST_CASE("GPU docs: checks") {
    NEED(has_gpu(), "a GPU");
    follow("checks.md");
}

TEST_CASE("docs: the CUDA check builds, and is never passed without a GPU") {
    NEED(!toolkit().empty(), "a CUDA toolkit");
    UserBox box;
    for (const auto& [words, text] : blocks_of("checks.md")) {
        if (const std::string name = split(lines_of(text).front(), " ").back(); name.starts_with("square/")) {
            box.write(name, text);
        }
    }
    box.shell("kbuild build square --set target.gpus=sm_80; c++ -std=c++17 -fsyntax-only square/check.cpp $(pkg-config "
              "--cflags kbuild)");
    box.environment["CUDA_VISIBLE_DEVICES"] = "-1";
    CHECK_HAS(box.kbuild({"verify", "square"}).out, "0 passed, 0 failed, 1 skipped");
    CHECK(box.kbuild({"verify", "square", "--device", "cuda"}).status == 1);
}

TEST_CASE("docs: the manual names every option of every command") {
    const UserBox box;
    std::string manual;
    for (const std::string& page : list_folder(source_path("docs"))) {
        manual += try_read(source_path("docs/" + page)).value_or("");
    }
    for (const std::string& word : split(box.shell("kbuild generate bash"), " '\n|)")) {
        if (word.starts_with("--") && word.size() > 2) {
            INFO(word);
            CHECK(contains(manual, word));
        }
    }
}

TEST_CASE("examples: axpy") {
    const UserBox box;
    NEED(box.has_library("blas"), "a BLAS");
    CHECK(run_example(box, "axpy", {source_path("examples/axpy")}) == "12 24 36\n");
}

TEST_CASE("examples: the expression compiler") {
    UserBox box;
    box.environment["CUDA_VISIBLE_DEVICES"] = "-1";
    CHECK_HAS(run_example(box, "expression", {"a * b - -2 * (c + cos(0))"}), "cpu: 6 13 22\ncuda: skipped: ");
    CHECK_HAS(box.run({example_program("expression"), "a * (b"}).err, "makes no sense");
    NEED(!toolkit().empty(), "a CUDA toolkit");
    CHECK_HAS(run_example(box, "expression", {"a * b - -2 * (c + cos(0))", "sm_80"}), "cuda: built by nv");
}

TEST_CASE("GPU examples: the expression compiler") {
    NEED(has_gpu(), "a GPU");
    CHECK(run_example(UserBox(), "expression", {"a * b - -2 * (c + cos(0))"}) == "cpu: 6 13 22\ncuda: 6 13 22\n");
}

TEST_CASE("examples: the logistic regression") {
    const UserBox box;
    NEED(is_met(box, "opencl") && box.has_library("opencl"), "an OpenCL device and OpenCL's headers");
    const std::string folder = to_shell(Strings{source_path("examples/logistic")});
    box.shell("c++ -std=c++20 " + folder + "/main.cpp $(pkg-config --cflags --libs kbuild) -lOpenCL -o logistic");
    CHECK(box.shell("./logistic " + folder) == "alpha -1.0986, beta 2.1972, log density -4.4987\n");
}

TEST_CASE("examples: the CPython extension") {
    const UserBox box;
    NEED(box.has_library("python"), "Python's headers");
    CHECK(box.kbuild({"build", source_path("examples/python-extension"), "-o", "collatz.so"}).succeeded());
    CHECK(box.shell("python3 -c 'import collatz; print(collatz.steps(27))'") == "111\n");
}

TEST_CASE("examples: ctypes") {
    const UserBox box;
    const auto script = [&](const std::string& last) {
        return box.run({"python3", source_path("examples/ctypes/polynomial.py"), "2", "0", last});
    };
    const Output first = script("1");
    CHECK(first.out == "1.0 3.0 9.0 19.0\n");
    CHECK_HAS(first.err, "built by");
    CHECK(script("1").err == "cached\n");
    CHECK_HAS(script("nonsense").err, "nonsense");
}

TEST_CASE("examples: a Compiler from outside is cached, and never stale") {
    NEED(!which("tcc").empty(), "tcc");
    UserBox box;
    CHECK_HAS(run_example(box, "compiler", {source_path("examples/compiler/answer.c")}), "42, built by tcc");
    // Without this segment, glibc refuses the module from 2.41 on.
    CHECK_HAS(box.shell("find cache -name '*.so' -exec grep -l answer {} + | xargs readelf -lW"), "GNU_STACK");
    box.write("answer.c", "#include \"number.h\"\nint answer(void) { return NUMBER; }\n");
    box.environment["CPATH"] = parent_of(box.write("far/number.h", "#define NUMBER 1\n"));
    CHECK_HAS(run_example(box, "compiler", {}), "1, built by tcc");
    CHECK_HAS(run_example(box, "compiler", {}), "1, cached from tcc");
    box.write("far/number.h", "#define NUMBER 2\n");
    CHECK_HAS(run_example(box, "compiler", {}), "2, built");
    box.write("number.h", "#define NUMBER 3\n");
    CHECK_HAS(run_example(box, "compiler", {}), "3, built");
    box.write("number.h", "\n");
    CHECK_HAS(run_example(box, "compiler", {"answer.c", "-DNUMBER=4"}), "4, built");
    CHECK_HAS(run_example(box, "compiler", {"answer.c", "-DNUMBER=5"}), "5, built");
    CHECK_HAS(box.run({example_program("compiler")}).err, "--> answer.c:2");
}

} // namespace
} // namespace kbuild::test
