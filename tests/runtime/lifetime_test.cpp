// What becomes of a module's code after its last handle is dropped, and of a fork while it loads.
#include "common/user.hpp"
#include "toolchains/toolchains.hpp"

#include <csignal>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

namespace kbuild::test {
namespace {

bool is_mapped(const std::string& file) { return contains(read_start("/proc/self/maps", 1U << 24U), file); }

Spec from_text(const std::string& name, const std::string& text) { return {.sources = {Source::text(name, text)}}; }

/// Runs `work` in a forked child, and gives its wait status.
int status_of_child(const std::function<int()>& work) {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
        for (const int number : {SIGALRM, SIGSEGV, SIGABRT}) {
            std::signal(number, SIG_DFL);
        }
        alarm(60);
        int status = 1;
        error_of([&] { status = work(); });
        _exit(status);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

void wait_for(const std::atomic<int>& value, int wanted) {
    for (const Time end = now() + 60 * second; value != wanted && now() < end;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

TEST_CASE("lifetime: an exception outlives the module that threw it, and an edit still takes effect") {
    const Sandbox box;
    for (const std::string linking : {"-shared-libgcc", "-static-libstdc++"}) {
        for (const std::string message : {"first", "edited"}) {
            Spec spec = from_text("m.cpp", "#include <exception>\nstruct Own : std::exception { const char* what() "
                                           "const noexcept override { return \"" +
                                               message + "\"; } };\nextern \"C\" void fail() { throw Own(); }\n");
            spec.link_flags["gnu"] = {linking};
            CHECK_THROWS_WITH(box.session().load(spec).unchecked<void()>("fail")(), message.c_str());
        }
    }
}

TEST_CASE("lifetime: a module's thread goes on after the module is dropped") {
    const Sandbox box;
    const std::string body = "static void* run(void* shared) { int* state = (int*)shared;\n"
                             "while (__atomic_load_n(state, __ATOMIC_SEQ_CST) != 1) {}\n"
                             "__atomic_store_n(state, 2, __ATOMIC_SEQ_CST); return 0; }\n";
    box.write("pool.c", "#include <pthread.h>\nvoid in_background(void* (*run)(void*), void* state) {\n"
                        "pthread_t thread; pthread_create(&thread, 0, run, state); pthread_detach(thread); }\n");
    Spec spec;
    SUBCASE("std::thread") {
        spec = from_text("m.cpp", "#include <thread>\n" + body +
                                      "extern \"C\" void start(void* state) { std::thread(run, state).detach(); }\n");
    }
    SUBCASE("a thread of a library that another library needs") {
        box.write("front.c",
                  "void in_background(void*, void*);\nvoid submit(void* a, void* b) { in_background(a, b); }");
        box.shell("cc -shared -fPIC -pthread -Wl,--hash-style=sysv pool.c -o pool.so && "
                  "cc -shared -fPIC front.c $PWD/pool.so -o front.so");
        spec = from_text("m.c", body + "void submit(void* (*)(void*), void*);\n"
                                       "void start(void* state) { submit(run, state); }\n");
        spec.link_flags["gnu"] = {box.path("front.so")};
    }
    spec.flags["gnu"] = {"-pthread"};
    std::atomic<int> state = 0;
    box.session().load(spec).unchecked<void(void*)>("start")(&state);
    state = 1;
    wait_for(state, 2);
    CHECK(state == 2);
}

TEST_CASE("lifetime: handlers for signals, for a thread's end and for the program's run after the module is dropped") {
    NEED(stamp_of("/proc/self/maps").exists(), "Linux");
    const Sandbox box;
    const auto install = [&](const std::string& call) {
        const Spec spec = from_text("m.c", "#define _GNU_SOURCE\n#include <pthread.h>\n#include <signal.h>\n"
                                           "#include <stdlib.h>\n#include <unistd.h>\n"
                                           "static void handler(void) { _exit(0); }\nstatic pthread_key_t key;\n"
                                           "void install(void) { void* any = handler; " +
                                               call + "; }\n");
        box.session().load(spec).unchecked<void()>("install")();
    };
    CHECK(status_of_child([&] {
              install("signal(SIGUSR1, any)");
              return std::raise(SIGUSR1) + 1;
          }) == 0);
    CHECK(status_of_child([&] {
              std::thread(install, "pthread_key_create(&key, any); pthread_setspecific(key, &key)").join();
              return 1;
          }) == 0);
    for (const char* call : {"on_exit(any, 0)", "atexit(any)"}) {
        CHECK(status_of_child([&]() -> int {
                  install(call);
                  std::exit(1);
              }) == 0);
    }
}

TEST_CASE("lifetime: OpenMP's runtime stays, however it came in") {
    NEED(!which("gcc").empty() && stamp_of("/proc/self/maps").exists(), "GCC on Linux");
    Sandbox box;
    // A copy under another name, since this process may hold the real one already.
    box.write("sum.c", "int sum(void) { int total = 0;\n#pragma omp parallel reduction(+ : total) num_threads(2)\n"
                       "total += 1;\nreturn total; }\n");
    box.shell("LC_ALL=C sed s/libgomp.so.1/libgomq.so.1/g \"$(gcc -print-file-name=libgomp.so.1)\" > libgomq.so.1 && "
              "gcc -c -fPIC -fopenmp sum.c && gcc -shared sum.o libgomq.so.1 -Wl,-rpath,$PWD -o sum.so");
    Spec spec = from_text("m.c", returning("sum()", "int sum(void);\nconst int kbuild_unloadable = 1;"));
    spec.link_flags["gnu"] = {box.path("sum.so")};
    CHECK(status_of_child([&] {
              const bool right = box.value(spec) == 2 && is_mapped(box.path("libgomq.so.1"));
              return static_cast<int>(!right || is_mapped(box.last.path.string()));
          }) == 0);
}

TEST_CASE("lifetime: a plain C++ module and its plain library are unloaded") {
    NEED(stamp_of("/proc/self/maps").exists(), "/proc");
    Sandbox box;
    box.write("plain.c", "int plain(void) { return 3; }\n");
    box.shell("cc -shared -fPIC plain.c -o plain.so");
    Spec spec = from_text("m.cpp", returning("int(words.emplace_back(plain(), 'x').size())",
                                             "#include <string>\n#include <vector>\nextern \"C\" int plain();\n"
                                             "static std::vector<std::string> words;"));
    spec.link_flags["gnu"] = {box.path("plain.so")};
    CHECK(box.value(spec) == 3);
    CHECK(!is_mapped(box.last.path.string()));
    CHECK(!is_mapped(box.path("plain.so")));
}

TEST_CASE("lifetime: a module stays if it calls a function that is not known to keep nothing of it") {
    NEED(stamp_of("/proc/self/maps").exists(), "/proc");
    Sandbox box;
    const std::map<std::string, std::string> bodies{
        {"memory_resource", "static std::pmr::monotonic_buffer_resource own; std::pmr::set_default_resource(&own)"},
        {"stdio.h", R"(static char own[9]; fputs("x", fmemopen(own, sizeof own, "w")))"},
        {"string.h", R"(static char own[] = "a b"; strtok(own, " "))"},
        {"stdlib.h", "static char own[32]; initstate(1, own, sizeof own)"},
        {"iostream", "static struct : std::streambuf {} own; std::clog.rdbuf(&own)"}};
    for (const auto& [header, body] : bodies) {
        INFO(body);
        const Spec spec =
            from_text("m.cpp", "#include <" + header + ">\nextern \"C\" int value() { " + body + "; return 0; }\n");
        CHECK(status_of_child([&] { return box.value(spec) + int{!is_mapped(box.last.path.string())}; }) == 0);
    }
}

TEST_CASE("lifetime: a module that computes, allocates and prints is unloaded, and so is one that calls a BLAS") {
    NEED(stamp_of("/proc/self/maps").exists(), "/proc");
    Sandbox box;
    box.write("blas.c", "#include <pthread.h>\nvoid* start = (void*)pthread_create;\n"
                        "double cblas_dnrm2(void) { return 1; }\ndouble ddot_(void) { return 2; }\n");
    box.shell("cc -shared -fPIC -pthread blas.c -o blas.so");
    Spec spec = from_text("m.cpp", R"(
        #include <algorithm>
        #include <complex>
        #include <cstring>
        #include <functional>
        #include <iostream>
        #include <map>
        #include <memory>
        #include <unordered_map>
        #include <vector>
        extern "C" double cblas_dnrm2(), ddot_();
        extern "C" int value() {
            const double one = cblas_dnrm2();
            std::vector<double> all(9 * one, std::exp(one) + sinf(one) + std::abs(std::exp(std::complex(one, one))));
            std::memcpy(&all.at(4), all.data(), 8 * one);
            std::sort(all.begin(), all.end());
            const std::map<int, std::string> ordered{{1, std::to_string(one)}};
            const std::unordered_map<std::string, std::shared_ptr<int>> hashed{{ordered.at(1), std::make_shared<int>()}};
            static const std::function<double()> two = ddot_;
            if (one < 0) std::cout << "size " << hashed.size() << all[4] << std::endl;
            return two();
        })");
    spec.link_flags["gnu"] = {box.path("blas.so")};
    CHECK(box.value(spec) == 2);
    CHECK(!is_mapped(box.last.path.string()));
    CHECK(is_mapped(box.path("blas.so")));
}

TEST_CASE("lifetime: a library that stayed and is then replaced gets a note") {
    NEED(stamp_of("/proc/self/maps").exists(), "/proc");
    Sandbox box;
    Spec spec = from_text("m.c", returning("answer()", "int answer(void);"));
    spec.link_flags["gnu"] = {box.path("lasting.so")};
    box.write("lasting.c", "#include <signal.h>\nint answer(void) { return N; }\nvoid* install = (void*)signal;\n");
    for (const std::size_t edits : {0, 1}) {
        box.shell("rm -f lasting.so; cc -shared -fPIC lasting.c -o lasting.so -DN=" + std::to_string(edits));
        CHECK(box.value(spec) == 0);
        CHECK(box.count(Event::Type::note, "lasting.so has changed") == edits);
    }
}

TEST_CASE("loading: the refusal of an executable stack has a remedy") {
    CHECK_HAS(help_for_loading("cannot enable executable stack as shared object requires: Invalid argument"),
              "-z,noexecstack");
}

TEST_CASE("lifetime: a fork waits for a load on another thread, and a module's constructor may itself fork") {
    const Sandbox box;
    const Spec slow = from_text("m.c", "#define _GNU_SOURCE\n#include <fcntl.h>\n#include <sys/wait.h>\n"
                                       "#include <unistd.h>\n"
                                       "__attribute__((constructor)) static void start(void) {\n"
                                       "if (fork() == 0) _exit(0);\nwait(0);\nclose(creat(\"" +
                                           box.path("begun") + "\", 0600));\nusleep(200000);\nclose(creat(\"" +
                                           box.path("done") + "\", 0600)); }\n");
    const Spec other = from_text("other.c", returning("0"));
    static_cast<void>(box.session().build(other));
    std::future<Module> loading = box.session().load_async(slow);
    while (!stamp_of(box.path("begun")).exists() &&
           loading.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
    }
    CHECK(status_of_child([&] {
              if (!stamp_of(box.path("done")).exists()) {
                  return 1;
              }
              return box.session().load(other).unchecked<int()>("value")();
          }) == 0);
    CHECK(loading.get().artifact().name == "m");
}

} // namespace
} // namespace kbuild::test
