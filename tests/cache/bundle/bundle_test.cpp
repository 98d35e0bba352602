// Bundles and read-only tiers.
#include "cache/bundle/bundle_box.hpp"
#include "common/memory.hpp"

#include "backends/cuda/targets.hpp"
#include "cache/bundle/format.hpp"
#include "platform/host.hpp"

#include <kbuild/suite/rng.hpp>

#include <random>

namespace kbuild::test {
namespace {

TEST_CASE("bundle: a node with no compiler loads it, from another folder, and until the cache is cleared") {
    BundleBox box;
    box.shell("kbuild cache pack m -o again; cp -r m moved");
    box.ship("m");
    CHECK(box.read("b") == box.read("again"));
    box.environment["CXX"] = "/no/such/compiler";
    CHECK(box.session().load(box.session().read_spec(box.path("moved"))).function<int()>("value")() == 1);
    CHECK((box.load() == 1 && box.last.cached && box.count(Event::Type::command) == 0));
    CHECK_HAS(box.last.warnings, "careful");
    box.session().trim_cache(1);
    CHECK(box.session().cache_usage().bundles == 1);
    CHECK(box.kbuild({"build", "m", "--no-compile", "-o", "m.so"}).succeeded());
    box.kbuild({"cache", "clear"});
    CHECK_HAS(box.miss(), "not in the cache");
}

TEST_CASE("bundle: one for other sources or settings is never used, and the miss says what differed") {
    BundleBox box;
    const Environment with_compiler = box.environment;
    box.write("m/module.toml", "sources = ['m.cpp']\ninclude_dirs = ['near', 'far']\nlibraries = ['mine']\n");
    box.write("m/libraries/mine.toml", "defines = { MINE = 1 }\n");
    box.ship("m");
    const auto with_file = [&](const std::string& name, const std::string& text) {
        const std::optional<std::string> old = try_read(box.path(name));
        box.write(name, text);
        std::string said = box.miss();
        old ? void(box.write(name, *old)) : remove_file(box.path(name));
        CHECK(box.load() == 1);
        return said;
    };
    CHECK_HAS(with_file("m/m.cpp", returning("2")), "m.cpp changed");
    CHECK_HAS(with_file("m/far/n.h", "#define N 2\n"), "far/n.h changed");
    CHECK_HAS(with_file("m/near/n.h", "#define N 2\n"), "near/n.h now exists");
    CHECK_HAS(with_file("m/near/cstddef", ""), "near/cstddef now exists");
    CHECK_HAS(with_file("m/libraries/mine.toml", "defines = { MINE = 2 }\n"), "mine.toml changed");
    CHECK_HAS(box.miss({"m", "-DX"}), "the macro X is new");
    CHECK_HAS(box.miss({"m", "--set", "flags.gnu=-DX"}), "other flags");
    CHECK_HAS(box.miss({"m", "--set", "library.mine.defines.MINE=2"}), "another library.mine");
    CHECK_HAS(box.miss({"m", "--set", "target.cpu=other"}), "target.cpu is other");
    CHECK_HAS(box.miss({"m/m.cpp", "-Im/far"}), "since it was packed");
    remove_file(box.path("m/far/n.h"));
    CHECK_HAS(error_of([&] { box.load(); }), "bundle: " + box.path("m/far/n.h") + " is missing");

    // With a compiler, a bundle that does not fit is only a miss.
    box.environment["PATH"] = with_compiler.at("PATH");
    box.write("m/far/n.h", "#define N 2\n");
    CHECK(box.load() == 2);
    CHECK_HAS(join(box.last.reasons, ";"), "a bundle does not serve");
    box.write("m/far/n.h", "#define N 1\n");
    box.environment["CXX"] = "c++";
    CHECK((box.load() == 1 && box.last.cached));
    box.environment["CXX"] = "c++ -DX";
    CHECK_HAS(box.miss(), "the settings here choose");
}

TEST_CASE("bundle: the node's toolchain may differ in every part, but a header that a raw flag reaches may not") {
    BundleBox box;
    std::string tools;
    SUBCASE("outside the module") { tools = "tools"; }
    SUBCASE("inside the module") { tools = "m/tools"; }
    box.write(tools + "/share/settings", "FLAGS=-DX\n");
    box.write("raw/raw.h", "");
    box.write("m/module.toml", "sources = ['m.c']\nflags.gnu = ['-include', '" + box.path("raw/raw.h") + "']\n");
    box.write("m/m.c", returning("1"));
    box.script(tools + "/bin/as", "exec " + which("as") + " \"$@\"");
    box.script(tools + "/bin/cc",
               ". " + box.path(tools + "/share/settings") + "\nexec " + which("gcc") + " $FLAGS \"$@\"");
    box.environment["PATH"] = box.path(tools + "/bin") + ":" + box.environment["PATH"];
    box.ship("m");
    CHECK_LACKS(lines_of(box.read("b")).at(1), "\"/etc/");
    for (const std::string part : {"bin/as", "bin/cc", "bin/ld", "share/settings"}) {
        box.script(tools + "/" + part, "exit 1");
    }
    CHECK(box.miss() == "status 0");
    remove_tree(box.path(tools));
    CHECK(box.load() == 1);
    box.write("raw/raw.h", "#define OTHER\n");
    CHECK_HAS(box.miss(), "raw.h changed");
}

TEST_CASE("bundle: nothing of Clang's or the system's is compared") {
    NEED(real_path(clang()).starts_with("/usr/"), "the system's own Clang");
    BundleBox box;
    box.environment["CXX"] = clang();
    box.shell("kbuild cache pack m -o b");
    CHECK(box.query(lines_of(box.read("b")).at(1), "d['modules'][0]['library_files']") == "{}");
}

TEST_CASE("bundle: a Library's headers need not be on the node, but must not differ") {
    BundleBox box;
    box.write("lib/lib.h", "#define LIB 5\n");
    box.write("m/m.cpp", returning("LIB", "#include <lib.h>"));
    box.environment["CPATH"] = box.path("lib");
    box.ship("m");
    box.write("lib/lib.h", "#define LIB 6\n");
    CHECK_HAS(box.miss(), "lib.h changed");
    remove_tree(box.path("lib"));
    box.environment["CPATH"] = box.path("other");
    CHECK_HAS(box.miss(), "variable CPATH");
    box.environment.erase("CPATH");
    CHECK(box.load() == 5);
}

TEST_CASE("bundle: the user's headers count when they were precompiled, and under an absolute folder") {
    BundleBox box;
    box.write("m/own.h", "#pragma once\nint first;\n#include <map>\n#include <string>\n#define OWN 1\n");
    box.write("outside/out.h", "#pragma once\n");
    for (const char* number : {"1", "2", "3"}) {
        box.write("m/m.cpp", returning(std::string("OWN + ") + number, "#include \"own.h\"\n#include <out.h>"));
        box.shell("kbuild build m -Ioutside; kbuild cache wait");
    }
    CHECK_HAS(box.shell("ls cache/kbuild-v1/blobs"), ".gch");
    box.shell("cp -r m moved");
    box.ship("m -Ioutside");
    CHECK(box.miss({"moved", "-Ioutside"}) == "status 0");
    box.write("moved/own.h", "#define OWN 2\n");
    CHECK_HAS(box.miss({"moved", "-Ioutside"}), "moved/own.h changed");
    remove_file(box.path("outside/out.h"));
    CHECK_HAS(box.miss({"m", "-Ioutside"}), "out.h is missing");
}

TEST_CASE("bundle: its size grows in step with the include folders, and a header that shadows another is noticed") {
    BundleBox box;
    const auto pack_with = [&](int count) {
        std::string folders;
        std::string includes;
        for (int folder = 0; folder < count; ++folder) {
            const std::string name = std::to_string(folder);
            folders += "'p" + name + "',";
            for (const std::string& header : {"h" + name + ".h", "common/h" + name + ".h"}) {
                box.write("m/p" + name + "/" + header, "");
                includes += "#include <" + header + ">\n";
            }
        }
        box.write("m/module.toml", "sources = ['m.c']\ninclude_dirs = [" + folders + "]\n");
        box.write("m/m.c", returning("1", includes + "#include <errno.h>"));
        box.shell("kbuild cache pack m -o b");
        return lines_of(box.read("b")).at(1).size();
    };
    const std::size_t smaller = pack_with(40);
    CHECK(pack_with(120) < 3 * smaller);
    box.ship("m");
    box.write("m/p100/h99.h", "");
    CHECK(box.load() == 1);
    for (const std::string header : {"p98/h99.h", "p0/common/h1.h", "p119/errno.h"}) {
        box.write("m/" + header, "");
        CHECK_HAS(box.miss(), header + " now exists");
        remove_file(box.path("m/" + header));
    }
}

TEST_CASE("bundle: one whose library is gone is passed over") {
    BundleBox box;
    box.write("x.c", "int x(void) { return 9; }\n");
    box.shell("mkdir old new; cc -shared -fPIC x.c -Wl,-soname,libx.so -o old/libx.so");
    box.shell("cc -shared -fPIC x.c -Wl,-soname,libx.so.2 -o new/libx.so.2");
    box.write("m/m.cpp", returning("x()", "extern \"C\" int x();"));
    const std::string path = box.environment["PATH"];
    box.ship("m -lx --set library.x.libs=x --set library.x.lib_dirs=old");
    remove_tree(box.path("old"));
    Spec spec = box.session().read_spec(box.path("m"));
    spec.libraries = {"x"};
    CHECK_HAS(error_of([&] { box.value(spec); }), "bundle: module \"m\" cannot be loaded: libx.so");
    box.environment["PATH"] = path;
    box.environment["PKG_CONFIG_PATH"] =
        parent_of(box.write("new/x.pc", "Name: x\nDescription: x\nVersion: 1\nLibs: -L${pcfiledir} -lx\n"));
    CHECK((box.value(spec) == 9 && !box.last.cached));
}

TEST_CASE("bundle: the best target that the processor can run is used, and no other") {
    NEED(has(host::processor().features, "avx2") && !has(host::processor().features, "xop"), "a processor with AVX2");
    BundleBox box;
    box.write(
        "m/m.cpp",
        returning("LEVEL",
                  "#if __XOP__\n#define LEVEL 9\n#elif __AVX2__\n#define LEVEL 3\n#else\n#define LEVEL 1\n#endif"));
    SUBCASE("of several") {
        box.ship("m --cpu x86-64,bdver4 --cpu x86-64-v3");
        CHECK(box.load() == 3);
        box.settings = {"target.cpu=x86-64"};
        CHECK(box.load() == 1);
    }
    SUBCASE("by name") {
        box.ship("m --cpu bdver4");
        CHECK_HAS(box.miss(), "it is for bdver4, and this processor lacks");
    }
    SUBCASE("by a raw flag") {
        box.write("m/module.toml", "sources = ['m.cpp']\nflags.gnu = ['-mxop']\n");
        box.ship("m --cpu x86-64");
        CHECK_HAS(box.miss(), "xop");
    }
    SUBCASE("of another architecture") {
        box.shell("kbuild cache pack m -o b");
        box.environment["KBUILD_CACHE_READ_ONLY"] =
            box.write("arm", edited(box.read("b"), "\"arch\":\"x86_64\"", "\"arch\":\"aarch64\""));
        box.become_a_node();
        CHECK_HAS(box.miss(), "it is for aarch64 linux");
    }
}

TEST_CASE("bundle: the features that this process finds are those that the compiler does") {
    const Sandbox box;
    const std::string macros = box.shell("c++ -E -dM -x c++ /dev/null " +
                                         std::string(host::arch() == "x86_64" ? "-march" : "-mcpu") + "=native");
    for (const host::CpuFeature& feature : host::cpu_features(host::arch())) {
        INFO(feature.name);
        CHECK((has(host::processor().features, feature.name) || !contains(macros, "#define " + feature.macro + " ")));
    }
}

TEST_CASE("bundle: a damaged one, or one whose paths lead outside, is refused and changes nothing") {
    BundleBox box;
    box.shell("kbuild cache pack m -o b");
    const std::string good = box.read("b");
    const std::size_t at = good.find("\"files\":{\"") + 10;
    const std::string file = good.substr(at, good.find('"', at) - at);
    std::vector<std::pair<std::string, std::string>> cases{
        {"", "not a kbuild bundle"},
        {good + "\n", "checksum"},
        {good.substr(0, 20), "first line"},
        {good.substr(0, good.find('\n')), "damaged"},
        {replace_all(good, "\n", "\r\n"), "line endings"},
        {"kbuild-bundle 2" + good.substr(15), "format 2"},
        {edited(good, file, "../../../../escaped.so"), "lead outside"},
        {edited(good, file, box.path("escaped.so")), "lead outside"},
        {edited(good, file, file + "/../../x.so"), "lead outside"},
        {edited(good, "\"file\":\"" + file, "\"file\":\"/bin/sh"), "lacks the file"},
        {edited(good, "\177ELF", "\177ELG"), "not what its name says"},
        {edited(good, file + "\":", file + "\":9"), "not what its name says"},
        {edited(good, "\"kernels\":[]", "\"kernels\":7"), "cannot be read"},
        {edited(good, "\"kernels\":[]", "\"kernels\":" + std::string(100000, '[')), "too deeply"},
    };
    std::mt19937 random(static_cast<unsigned>(knob("KBUILD_TEST_SEED", 1)));
    for (int round = 0; round < 100; ++round) {
        std::string bytes = good;
        const std::size_t place = random() % (round < 30 ? 50 : bytes.size());
        bytes[place] = static_cast<char>(bytes[place] ^ (1 << (random() % 8)));
        cases.emplace_back(round % 4 == 0 ? good.substr(0, place) : bytes, "bundle");
    }
    box.become_a_node();
    const Session session = box.session();
    for (const auto& [bytes, expected] : cases) {
        CHECK_HAS(error_of([&, &its = bytes] { unpack_bundle(session, box.write("bad", its)); }), expected);
    }
    CHECK(!stamp_of(box.environment["KBUILD_CACHE_DIR"]).exists());
    CHECK(!stamp_of(box.path("escaped.so")).exists());

    unpack_bundle(session, box.path("b"));
    box.load();
    write_file(box.last.path.string(), "damaged");
    CHECK_HAS(box.miss(), "must be unpacked again");
    unpack_bundle(session, box.path("b"));
    CHECK(box.load() == 1);
}

TEST_CASE("bundle: a huge damaged one is refused, and is not read into memory") {
    NEED_GNU_TIME();
    BundleBox box;
    box.write("m/m.cpp", returning("big[1]", "char big[3000000] = {1, 2};"));
    box.shell("kbuild cache pack m -o b");
    const std::string good = box.read("b");
    const std::size_t size = good.size() - good.find('\n', good.find('\n') + 1) - 1;
    const std::string grown =
        edited(good, ".so\":" + std::to_string(size), ".so\":" + std::to_string(size + 300'000'000));
    for (const auto& [bytes, expected] : {std::pair(good, "and should have"),
                                          {good.substr(0, 100), "has no end"},
                                          {grown, "checksum does not match"}}) {
        box.write("bad", bytes);
        box.shell("truncate -s +300000000 bad");
        CHECK(peak_megabytes(box, "cache unpack bad") < 250);
        CHECK_HAS(box.read("said"), expected);
    }
    box.environment["KBUILD_CACHE_DIR"] = box.path("node");
    for (const std::string part : {"files", "modules"}) {
        box.shell("kbuild cache unpack b; find node/kbuild-v1/bundles/*/" + part +
                  " -type f -exec truncate -s 300M {} +");
        CHECK(peak_megabytes(box, "build m --no-compile") < 250);
        CHECK_HAS(box.read("said"), "must be unpacked again");
        CHECK(peak_megabytes(box, "cache unpack b") < 250);
        CHECK((box.load() == 2 && box.last.cached));
    }
}

TEST_CASE("bundle: an embedded GPU shares cubins with no other") {
    const auto cubin = [](const char* arch, int device) { return runs_on({arch}, device, true); };
    const auto ptx = [](const char* arch, int device) { return runs_on({arch, false, true}, device, true); };
    CHECK((cubin("80", 86) && cubin("86", 89) && cubin("87", 87) && cubin("100f", 103) && cubin("101a", 101)));
    CHECK_FALSE((cubin("87", 89) || cubin("72", 75) || cubin("101", 103) || cubin("101f", 103)));
    CHECK_FALSE((cubin("52", 53) || cubin("61", 62) || cubin("70", 72) || cubin("86", 87) || cubin("100", 101)));
    CHECK_FALSE((cubin("86", 80) || cubin("80", 90) || cubin("100a", 103)));
    CHECK((ptx("80", 87) && ptx("87", 89) && ptx("72", 90) && ptx("100f", 103)));
    CHECK_FALSE((ptx("101f", 103) || ptx("100f", 120) || ptx("90a", 100) || runs_on({"80", false, true}, 80, false)));
}

TEST_CASE("bundle: pack loses nothing, and refuses what cannot be cached") {
    BundleBox box;
    CHECK_HAS(box.kbuild({"cache", "pack", "m"}).err, "needs -o");
    CHECK_HAS(box.kbuild({"cache", "pack", "m", "-o", "m/m.cpp"}).err, "would overwrite");
    CHECK_HAS(box.kbuild({"cache", "clear", "--cpu", "x"}).err, "only for");
    box.write("b", "kbuild-bundle old");
    box.write("m/m.cpp", returning("__TIME__[2]"));
    CHECK_HAS(box.kbuild({"cache", "pack", "m", "-o", "b"}).err, "cannot be packed: m.cpp uses __TIME__");
    CHECK(box.read("b") == "kbuild-bundle old");
}

TEST_CASE("bundle: format 1 opens, and serves the same request") {
    NEED(host::arch() == "x86_64" && host::os() == "linux", "x86-64 Linux");
    BundleBox box;
    box.become_a_node();
    CHECK(unpack_bundle(box.session(), source_path("tests/cache/bundle/format-1/module.kbundle")).size() == 1);
    const Module module = box.session().load(box.session().read_spec(source_path("tests/cache/bundle/format-1")));
    CHECK(module.function<int(int)>("scaled")(7) == 42);
}

TEST_CASE("bundle: the API packs generated sources") {
    BundleBox box;
    const Spec spec{.sources = {Source::text("g.c", returning("G + D", "#include \"g.h\""))},
                    .headers = {Source::text("g.h", "#define G 4\n")},
                    .defines = {{"D", "1"}}};
    CHECK(pack_bundle(box.session(), {spec, spec}, box.path("b")).size() == 1);
    box.become_a_node();
    unpack_bundle(box.session(), box.path("b"));
    CHECK(box.value(spec) == 5);
}

TEST_CASE("bundle: a rehearsal tells which modules a program asks for") {
    BundleBox box;
    const auto draw = [](const Session& session) {
        double number = 0;
        suite::Random<double>(session, {}, suite::Generator::mrg31k3p, suite::Distribution::normal)(&number, 1, {7});
        return number;
    };
    std::vector<Spec> asked;
    Options options = box.options();
    options.on_module = [&](const Spec& spec) { asked.push_back(spec); };
    const double expected = draw(Session(options));
    pack_bundle(box.session(), asked, box.path("b"));
    box.become_a_node();
    box.environment["KBUILD_CACHE_READ_ONLY"] = box.path("b");
    CHECK(draw(box.session()) == expected);
}

TEST_CASE("bundle: verify needs no compiler, for the suite or for a module with a check") {
    BundleBox box;
    box.environment["CUDA_VISIBLE_DEVICES"] = "-1";
    box.write("m/module.toml", "sources = ['m.cpp']\ninclude_dirs = ['far']\ncheck = 'check.cpp'\n");
    box.write("m/check.cpp", R"(#include <kbuild/check.hpp>
        KBUILD_CHECK(t) { t.test("one", [&] { t.expect_value("it", t.function<int()>("value")(), 1); }); })");
    box.ship("m rng");
    CHECK_HAS(box.kbuild({"verify", "m", "rng", "--device", "cpu"}).out, "2 passed, 0 failed");
    CHECK_HAS(box.kbuild({"verify", "reduce", "--device", "cpu", "--no-compile"}).out, "0 passed, 1 failed");
    CHECK(load_verified(box.session(), box.session().read_spec(box.path("m"))).function<int()>("value")() == 1);
}

TEST_CASE("tiers: another cache, its bundles, and a bundle file serve, and are never written") {
    BundleBox box;
    box.shell(
        "kbuild build m; mv cache built; kbuild cache pack m -o b; KBUILD_CACHE_DIR=unpacked kbuild cache unpack b");
    const Environment with_compiler = box.environment;
    const auto listing = [&] {
        box.environment = with_compiler;
        return box.shell("find built unpacked b -printf '%p %s %T@\\n' | sort");
    };
    const std::string before = listing();
    box.environment["KBUILD_CACHE_DIR"] = box.path("empty");
    box.settings = {"cache.read_only=" + box.path("built")};
    CHECK((box.load() == 1 && box.last.cached && box.count(Event::Type::command) == 0));
    CHECK((box.load() == 1 && below(box.path("built"), box.last.path.string())));
    box.write("m/far/n.h", "#define N 2\n");
    CHECK(box.load() == 2);
    box.write("m/far/n.h", "#define N 1\n");
    for (const char* tier : {"unpacked", "b"}) {
        box.become_a_node();
        box.environment["KBUILD_CACHE_READ_ONLY"] = box.path("absent") + ":" + box.path(tier);
        CHECK((box.load() == 1 && box.count(Event::Type::note, "absent is not used: it does not exist") == 1));
    }
    write_file(box.last.path.string(), "damaged");
    CHECK(box.load() == 1);
    CHECK(listing() == before);

    box.shell("chmod o+w unpacked; head -c 500 b >cut");
    box.become_a_node();
    box.environment["KBUILD_CACHE_READ_ONLY"] = "unpacked:cut";
    CHECK_HAS(box.miss(), "every user can write to it");
    CHECK_HAS(box.miss(), "checksum does not match");
}

TEST_CASE("bundle: CUDA code is packed for named GPUs, and serves a build for them with no toolkit") {
    NEED(!toolkit().empty(), "a CUDA toolkit");
    BundleBox box;
    box.write("k.cu", "#include <cuda_fp16.h>\nextern \"C\" __global__ void k(half* x) { *x = 1; }\n");
    box.ship("k.cu --kind device --gpu sm_80 --gpu 9.0+PTX");
    CHECK(contains(box.read("b"), "\"library_files\":{}"));
    CHECK(box.miss({"k.cu", "--kind", "device", "--set", "target.gpus=sm_80,compute_90"}) == "status 0");
    CHECK_HAS(box.miss({"k.cu", "--kind", "device", "--set", "target.gpus=sm_75"}), "target.gpus asks for sm_75");
}

TEST_CASE("bundle: a shared module carries the CUDA runtime") {
    NEED(!toolkit().empty(), "a CUDA toolkit");
    BundleBox box;
    box.write("k/module.toml", "sources = ['k.cu']\n");
    box.write("k/k.cu", returning("cudaGetErrorName(cudaSuccess)[0]", "__global__ void k() {}"));
    CHECK_HAS(box.shell("kbuild build k --set target.gpus=sm_75 -o k.so; readelf -d k.so"), "libcudart");
    box.ship("k --gpu 7.5+PTX");
    CHECK(box.load("k") == 'c');
    CHECK_LACKS(Sandbox().shell("readelf -d " + box.last.path.string()), "libcudart");
}

TEST_CASE("GPU bundle: a node with no toolkit runs what fits its GPU, and nothing else") {
    NEED(has_gpu(), "a GPU");
    BundleBox box;
    const int capability = box.session().current_gpu().capability;
    box.write("k/module.toml", "kind = 'device'\nsources = ['k.cu']\ncheck = 'check.cpp'\n");
    box.write("k/k.cu", "extern \"C\" __global__ void count(unsigned* x) { x[threadIdx.x] = threadIdx.x; }\n");
    box.write("k/check.cpp", R"(#include <kbuild/check.hpp>
        KBUILD_CHECK(t) { t.test("count", [&] {
            const auto x = t.output<unsigned>(64);
            t.run([&] { t.launch("count", {{1}, {64}}, x.data()); });
            t.expect(x, [](std::size_t index) { return index; }); }); })");
    std::string arguments;
    std::string expected = "1 passed, 0 failed";
    SUBCASE("a fatbin") { arguments = "k --gpu sm_75,sm_" + std::to_string(capability); }
    SUBCASE("PTX") { arguments = "k --gpu compute_75"; }
    SUBCASE("the suite") { arguments = "rng"; }
    SUBCASE("another generation") {
        arguments = capability < 80 ? "k --gpu sm_80" : "k --gpu sm_75";
        expected = "this GPU is sm_" + std::to_string(capability);
    }
    box.ship(arguments);
    CHECK_HAS(box.kbuild({"verify", split(arguments, " ").front(), "--device", "cuda"}).out, expected);
}

} // namespace
} // namespace kbuild::test
