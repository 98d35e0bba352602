// What scripts/setup.sh makes of a machine's tools. Nothing is installed.
#include "common/sandbox.hpp"

namespace kbuild::test {
namespace {

/// Runs the commands after a copy of the script, with the sandbox's `bin` first on PATH.
Output after_setup(const Sandbox& box, const std::string& commands) {
    box.write("scripts/setup.sh", read_file(KBUILD_SOURCE_ROOT "/scripts/setup.sh"));
    return box.run({"bash", "-euc", "PATH=$PWD/bin:$PATH; . scripts/setup.sh; " + commands});
}

TEST_CASE("setup: an old Meson or gcc counts as missing") {
    NEED(!which("g++").empty(), "GCC");
    const Sandbox box;
    for (const std::string version : {"0.9.0", "0.61.2", "0.63.0", "1.12.0"}) {
        CAPTURE(version);
        box.script("bin/meson", "echo " + version);
        CHECK(after_setup(box, "have_meson").succeeded() == (version == "0.63.0" || version == "1.12.0"));
    }
    for (const std::string version : {"11", "12"}) {
        CAPTURE(version);
        box.script("bin/c++", "exec g++ -U__GNUC__ -D__GNUC__=" + version + " \"$@\"");
        CHECK(after_setup(box, "have_compiler").succeeded() == (version == "12"));
    }
}

TEST_CASE("setup: it finds conda's .pc files, and counts processors without nproc") {
    NEED(!which("pkg-config").empty(), "pkg-config");
    const Sandbox box;
    box.write("build-conda/lib/pkgconfig/sample.pc", "Name: sample\nDescription: A sample\nVersion: 4.2\n");
    CHECK(after_setup(box, "pkg-config --modversion sample").out == "4.2\n");

    box.script("bin/nproc", "exit 127");
    box.script("bin/getconf", "echo 7");
    CHECK(after_setup(box, "echo $jobs").out == "7\n");
}

} // namespace
} // namespace kbuild::test
