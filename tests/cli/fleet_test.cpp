// Results of many nodes, and the report that merges them.
#include "common/user.hpp"

namespace kbuild::test {
namespace {

using Fields = std::map<std::string, std::string>;

/// A line of results from a healthy node, but for `changes`. Values are in JSON.
std::string node(const std::string& host, Fields changes = {}) {
    changes.insert({{"host", '"' + host + '"'},
                    {"module", "\"rng\""},
                    {"device", "\"cuda:0\""},
                    {"device_name", "\"H100\""},
                    {"driver", "\"580.65\""},
                    {"compiler", "\"nvrtc 13.0\""},
                    {"status", "\"passed\""},
                    {"seconds", "1"}});
    Strings pairs;
    for (const auto& [key, value] : changes) {
        pairs.push_back('"' + key + "\": " + value);
    }
    return "{\"results\": [{" + join(pairs, ", ") + "}]}\n";
}

std::string healthy(int count, const Fields& changes = {}) {
    std::string text;
    for (int index = 1; index <= count; ++index) {
        text += node("n" + std::to_string(index), changes);
    }
    return text;
}

/// The row of `host`, with single spaces.
std::string row(const Output& output, const std::string& host) {
    return join(split(line_after(output.out, host + " ").value_or("no row in " + output.out + output.err), " "), " ");
}

Output report(const Sandbox& box, const std::string& text, Strings more = {}) {
    more.insert(more.begin(), {"report", box.write("all.json", text)});
    return box.kbuild(more);
}

TEST_CASE("fleet: under mpirun, the report finds the node that fails, the one that differs and the one that is gone") {
    NEED(!which("mpirun").empty(), "mpirun");
    const UserBox box;
    box.write("m/module.toml", "sources = ['m.c']\ncheck = 'check.cpp'\n");
    box.write("m/m.c", returning("getenv(\"BAD_MEMORY\") ? 41 : 42", "#include <stdlib.h>"));
    box.write("m/check.cpp", R"(#include <kbuild/check.hpp>
        KBUILD_CHECK(t) { t.test("answer", [&] { t.expect_value("it", t.function<int()>("value")(), 42); }); })");
    box.write("other.toml", "compiler.c = 'odd'\ntoolchain.odd = { like = 'gcc', program = 'gcc' }\n");
    box.write("broken.toml", "compiler = 3\n");
    box.script("rank", R"(rank=${OMPI_COMM_WORLD_RANK:-$PMI_RANK}
        case $rank in 1) export BAD_MEMORY=1;; 2) exit;; 3) export KBUILD_PROFILE=other.toml;; 4) export KBUILD_PROFILE=broken.toml;; esac
        exec kbuild verify m --host n$rank --exit-zero -o 'out/{host}-{rank}.json')");
    box.shell("mpirun -n 8 ./rank");
    CHECK(box.query(box.read("out/n5-5.json"), "*(d['results'][0][k] for k in ('host', 'rank', 'ranks', 'status'))") ==
          "n5 5 8 passed");

    const Output output = box.kbuild({"report", "out"});
    CHECK(output.status == 1);
    CHECK_HAS(row(output, "n0"), "passed 0 1/1");
    CHECK_HAS(row(output, "n1"), "failed 1 0/1");
    CHECK_HAS(output.out, "it is 41, expected 42\n  repeat: kbuild verify m --device cpu");
    CHECK_HAS(row(output, "(unknown)"), "missing 2 ");
    CHECK_HAS(row(output, "n3"), "compilers: usually ");
    CHECK_HAS(row(output, "n4"), "no check could run");
    CHECK_HAS(output.out, "compiler must be a table");
}

TEST_CASE("fleet: results are tagged from each launcher's variables") {
    UserBox box;
    box.write("m/module.toml", "sources = ['m.c']\n");
    box.write("m/m.c", returning("1"));
    const auto tags = [&](const std::string& variables) {
        return box.query(box.shell(variables + " kbuild verify m --json --compile-only"),
                         "*map(d['results'][0].get, ('host', 'rank', 'ranks'))");
    };
    const std::string here(trim(box.shell("uname -n")));
    const std::string slurm = "SLURM_PROCID=3 SLURM_STEP_NUM_TASKS=9 SLURMD_NODENAME=gpu7";
    CHECK(tags("") == here + " None None");
    CHECK(tags(slurm) == "gpu7 3 9");
    CHECK(tags(slurm + " PMI_RANK=1 PMI_SIZE=2") == here + " 1 2");
    CHECK(tags(slurm + " PMI_RANK=3 PMI_SIZE=9") == "gpu7 3 9");
    CHECK_HAS(box.run({"sh", "-c", slurm + " kbuild verify m --json | kbuild report -"}).out, "0-2,4-8");
    CHECK_HAS(box.kbuild({"verify", "m/m.c"}).err, "only a module can be checked");
    CHECK(lines_of(box.shell(slurm + " kbuild verify m --json --exit-zero")).size() == 1);
}

TEST_CASE("fleet: each GPU of a mock driver is tagged with its own address") {
    UserBox box;
    box.write("driver.c", R"(#include <dlfcn.h>
        #include <stdio.h>
        int cuInit(unsigned flags) { return 0; }
        int cuDriverGetVersion(int* version) { *version = 99010; return 0; }
        int cuDeviceGetCount(int* count) { *count = 2; return 0; }
        int cuDeviceGetName(char* name, int size, int device) { sprintf(name, "Mock"); return 0; }
        int cuDeviceGetPCIBusId(char* id, int size, int device) { sprintf(id, "0000:%d0:00.0", device + 1); return 0; }
        int cuDeviceGetAttribute(int* value, int which, int device) { *value = which == 75 ? 8 : 0; return 0; }
        int cuDeviceTotalMem(size_t* bytes, int device) { *bytes = 1 << 30; return 0; }
        int cuGetProcAddress_v2(const char* name, void** found) {
            return (*found = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name)) == 0;
        })");
    box.shell("mkdir driver; cc -shared -fPIC driver.c -o driver/libcuda.so.1 -ldl");
    box.environment["LD_LIBRARY_PATH"] = box.path("driver");
    box.write("module.toml", "kind = 'device'\nsources = ['k.cu']\n");
    box.write("k.cu", "");
    // The mock runs nothing, so both fail.
    const std::string text = box.kbuild({"verify", ".", "--json", "--host", "n1"}).out;
    CHECK(box.query(text, "*(r['gpu'] for r in d['results'])") == "0000:10:00.0 0000:20:00.0");
    CHECK_HAS(row(report(box, text), "n1"), "failed - 0/2 2 x Mock ");
    CHECK_HAS(row(report(box, text), "n1"), "CUDA 99.1");
}

TEST_CASE("fleet: differences in driver, compiler, GPUs and checks are shown, and do not fail the report") {
    const Sandbox box;
    const Output output = report(box, healthy(5) + node("old", {{"driver", "\"535.1\""}}) +
                                          node("nvcc", {{"compiler", "\"nvcc 12.2\""}}) +
                                          node("two", {{"gpu", "\"1a\""}}) + node("two", {{"gpu", "\"2b\""}}) +
                                          node("cpu", {{"device", "\"cpu\""}, {"device_name", "\"\""}}));
    CHECK(output.status == 0);
    CHECK_HAS(row(output, "old"), "535.1 nvrtc 13.0 1x driver: usually 580.65");
    CHECK_HAS(row(output, "nvcc"), "compilers: usually nvrtc 13.0");
    CHECK_HAS(row(output, "two"), "2 x H100");
    CHECK_HAS(row(output, "cpu"), "GPUs: usually 1 x H100; did not run rng on cuda");
    CHECK_HAS(output.out, "9 nodes: 4 differ, 5 passed");
}

TEST_CASE("fleet: a slow device is found, but a compile is not mistaken for one") {
    const Sandbox box;
    const Output checks =
        report(box, healthy(4) + node("slow", {{"seconds", "3"}}) + node("noisy", {{"seconds", "1.5"}}) +
                        node("cold", {{"seconds", "9"}, {"compiled", "true"}}));
    CHECK_HAS(row(checks, "slow"), "cuda:0 takes 3x the usual time");
    CHECK_HAS(checks.out, "1 differs, 6 passed");
    Fields timing{{"share_of_limit", "0.9"}, {"case", "\"big\""}, {"gpu", "\"1a\""}};
    const std::string others = healthy(4, timing);
    timing["seconds"] = "1.5";
    CHECK_HAS(row(report(box, others + node("hot", timing)), "hot"), "GPU 1a takes 1.5x the usual time");
}

TEST_CASE("fleet: a node that is missing, ran nothing or was cut short fails the report") {
    const Sandbox box;
    box.write("hosts", "# The rack\nn1 slots=8\nn2.cluster:4\n\ngone\ngone\n");
    const Output missing = report(box, healthy(2), {"--hosts", "hosts"});
    CHECK_HAS(missing.out, "3 nodes: 1 missing, 2 passed");
    CHECK_HAS(row(missing, "gone"), "missing");
    const Output ranks = report(box, node("a", {{"rank", "1"}, {"ranks", "4000000000"}}) + node("a", {{"rank", "2"}}));
    CHECK_HAS(row(ranks, "(unknown)"), "missing 0,3-3999999999 ");
    const Output idle = report(box, healthy(2) + node("idle", {{"status", "\"skipped\""}}));
    CHECK_HAS(row(idle, "idle"), "skipped");
    const Output cut = report(box, healthy(2), {box.write("cut.json", node("n3").substr(0, 30))});
    CHECK_HAS(cut.out, "this file is cut short");
    const Output odd = report(box, healthy(2) + node("odd", {{"status", "\"fine\""}}));
    for (const Output& output : {missing, ranks, idle, cut, odd}) {
        CHECK(output.status == 1);
    }
}

TEST_CASE("fleet: what is no result at all is bad usage") {
    const Sandbox box;
    for (const char* text :
         {"", "prose", "[]", "{\"results\": []}", "{\"results\": [3]}", "{\"results\": [{\"host\": 1}]}"}) {
        const Output output = report(box, text);
        CHECK(output.status == 2);
        CHECK_HAS(output.err, "holds no results");
    }
    CHECK(box.kbuild({"report"}).status == 2);
    CHECK(box.kbuild({"report", "absent.json"}).status == 2);
    CHECK_HAS(report(box, healthy(1), {"--html", "all.json"}).err, "would overwrite an input");
}

TEST_CASE("fleet: the report neither waits for a stray pipe nor reads without end") {
    const UserBox box;
    box.write("out/n.json", healthy(1));
    box.shell("mkfifo out/pipe.json");
    const auto run = [&](const std::string& command) {
        return box.run({"sh", "-c", replace_all(command, "kbuild", "timeout 60 kbuild")});
    };
    const Output stray = run("kbuild report out");
    CHECK(stray.status == 1);
    CHECK_HAS(stray.out, "1 failed, 1 passed");
    CHECK(run("cat out/n.json > out/pipe.json & kbuild report out/pipe.json").status == 0);

    // The writers stop at last, so that a fault here fails the test and does not fill the memory.
    CHECK_HAS(run("(head -c 400000000 /dev/zero && echo all read >&2) | kbuild report -").err, "holds no results");
    CHECK_LACKS(run("(head -c 1000000 /dev/zero && echo all read >&2) | kbuild report -").err, "all read");
    CHECK_HAS(run("yes | head -c 400000000 | kbuild report -").err, "holds more than 256 MiB");
}

TEST_CASE("fleet: --hosts takes only a list of hosts") {
    const Sandbox box;
    box.write("folder/empty", "# none\n");
    CHECK_HAS(report(box, healthy(1), {"--hosts", "folder"}).err, "cannot read folder");
    CHECK_HAS(report(box, healthy(1), {"--hosts", "folder/empty"}).err, "is not a list of hosts");
    CHECK_HAS(report(box, healthy(1), {"--hosts", KBUILD_COMMAND}).err, "is not a list of hosts");
}

TEST_CASE("fleet: no file of results ends the command by a signal") {
    const Sandbox box;
    const std::string deep = std::string(300000, '[') + std::string(300000, ']');
    const Output nested = report(box, healthy(1) + R"({"a": )" + deep + R"(, "b": 1, "c": 2, "results": []})");
    CHECK(nested.status == 1);
    CHECK_HAS(nested.out, "1 failed, 1 passed");
    const Output huge = report(box, node("n", {{"rank", "0"}, {"ranks", "1e300"}, {"cases", "-1e300"}}));
    CHECK_HAS(row(huge, "(unknown)"), "missing 1-1099511627775");
}

TEST_CASE("fleet: 10,000 nodes fit a screen, and the page holds them all, escaped") {
    const UserBox box;
    const std::string text =
        healthy(9999) + node("<script>", {{"status", "\"failed\""}, {"reason", "\"<img src=x>\""}});
    const Output output = report(box, text, {"--html", "page.html"});
    CHECK(lines_of(output.out).size() < 12);
    CHECK_HAS(output.out, "10000 nodes: 1 failed, 9999 passed");
    const std::string page = box.read("page.html");
    CHECK(contains(page, ">n9999<"));
    CHECK(contains(page, "&#60;img src=x&#62;"));
    for (const char* outside : {"<script", "<img", "<link", "url(", "://"}) {
        CHECK(!contains(page, outside));
    }
    CHECK(box.query(report(box, text, {"--json"}).out,
                    "len(d['nodes']), d['nodes'][0]['status'], d['nodes'][10]['host']") == "10000 failed n10");
}

TEST_CASE("GPU fleet: results name the GPU and its driver") {
    NEED(has_gpu(), "a GPU");
    const UserBox box;
    const std::string text = box.shell("kbuild verify rng --device cuda:0 --case 'philox bits published' --json");
    CHECK(box.query(
              text,
              "all(r['gpu'].count(':') == 2 and 'CUDA 1' in r['driver'] and r['device_name'] for r in d['results'])") ==
          "True");
    CHECK_HAS(report(box, text).out, "1 node: 1 passed");
}

} // namespace
} // namespace kbuild::test
