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

TEST_CASE("tracer: it asks for huge pages only for a program that has grown large") {
    NEED(!tracer_bytes().empty(), "a system with glibc");
    NEED(stamp_of("/sys/kernel/mm/transparent_hugepage").exists(), "a kernel with transparent huge pages");
    Sandbox box;
    box.write("tracer.so", std::string(tracer_bytes()));
    box.write("grow.c", R"(
        #include <stdio.h>
        #include <stdlib.h>
        #include <sys/mman.h>
        int main(int count, char** words) {
            for (int piece = atoi(words[1]); piece > 0; --piece)
                *(char*)mmap(0, 2 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
            FILE* maps = fopen("/proc/self/smaps", "r");
            for (int letter; (letter = getc(maps)) != EOF;) putchar(letter);
        })");
    box.shell("cc grow.c -o grow");
    CHECK_HAS(box.shell("LD_PRELOAD=$PWD/tracer.so KBUILD_HUGE_PAGES=1 ./grow 60"), " hg");
    CHECK_LACKS(box.shell("LD_PRELOAD=$PWD/tracer.so KBUILD_HUGE_PAGES=1 ./grow 10"), " hg");
    CHECK_LACKS(box.shell("LD_PRELOAD=$PWD/tracer.so ./grow 60"), " hg");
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
