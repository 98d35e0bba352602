// The tracer is preloaded into other people's programs, so it must bring no other library into them.
#include "common/sandbox.hpp"
#include "platform/trace_log.hpp"

namespace kbuild::test {
namespace {

TEST_CASE("portability: the tracer needs only the C library") {
    NEED(!tracer_bytes().empty(), "a system with glibc");
    NEED(!which("readelf").empty(), "readelf");
    Sandbox box;
    box.write("tracer.so", std::string(tracer_bytes()));
    const std::string needed = box.shell("readelf -d tracer.so | grep NEEDED");
    CHECK_HAS(needed, "[libc.so");
    for (const std::string& line : lines_of(needed)) {
        INFO(line);
        CHECK((contains(line, "[libc.so") || contains(line, "[libdl.so") || contains(line, "[ld")));
    }
}

} // namespace
} // namespace kbuild::test
