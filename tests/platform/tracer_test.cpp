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

TEST_CASE("tracer: a look at a file through `syscall` is an input like any other") {
    NEED(!tracer_bytes().empty(), "a system with glibc");
    Sandbox box;
    box.write("wrapper.c", R"(
        #include <fcntl.h>
        #include <stdlib.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int main(int count, char** words) {
            long room[64];
            int found = syscall(SYS_faccessat, AT_FDCWD, FOLDER "/tested", R_OK) == 0;
            found += syscall(SYS_newfstatat, AT_FDCWD, FOLDER "/examined", room, 0) == 0;
            found += syscall(SYS_readlinkat, AT_FDCWD, FOLDER "/link", room, sizeof room) > 0;
        #ifdef SYS_access
            syscall(SYS_access, "/sys/devices/system/node/node1", R_OK);
        #endif
            char define[] = "-DFOUND=0";
            define[8] += found;
            char** more = calloc(count + 2, sizeof(char*));
            more[0] = "cc";
            more[1] = define;
            for (int index = 1; index < count; ++index) more[index + 1] = words[index];
            return execvp("cc", more);
        })");
    box.shell("mkdir marks && cc wrapper.c -DFOLDER=\\\"$PWD/marks\\\" -o wrapper");
    box.settings = {"compiler.c=" + box.path("wrapper")};
    box.write("m.c", returning("FOUND"));
    const Spec spec = box.spec({"m.c"});
    int found = 0;
    for (const char* change : {"true", "touch marks/tested", "touch marks/examined", "ln -s tested marks/link"}) {
        INFO(change);
        box.shell(change);
        CHECK(box.value(spec) == found);
        CHECK(box.value(spec) == found);
        CHECK(box.last.cached);
        ++found;
    }
}

} // namespace
} // namespace kbuild::test
