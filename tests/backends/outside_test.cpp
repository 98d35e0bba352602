// A back end and a dialect that are added through the public API.
#include "common/user.hpp"
#include "examples/backend/lanes.hpp"

#include <kbuild/bundle.hpp>

#include <thread>

namespace kbuild::test {
namespace {

Options with_lanes(const Sandbox& box) {
    Options options = box.options();
    options.compilers = {std::make_shared<lanes::Compiler>()};
    options.backends = {std::make_shared<lanes::Backend>(example_program("backend"))};
    return options;
}

float map_of(const Module& module, float x) {
    float y = 0;
    module.kernel("map").launch({}, 1U, &x, &y);
    return y;
}

std::string mapping(const std::string& expression) {
    return "void map(unsigned i, unsigned n, const float* x, float* y) { if (i < n) y[i] = " + expression + "; }\n";
}

/// A back end whose traits a test has changed.
class AlteredBackend final : public Backend {
public:
    explicit AlteredBackend(const std::function<void(BackendTraits&)>& alter) { alter(traits_); }

    [[nodiscard]] const BackendTraits& traits() const override { return traits_; }
    [[nodiscard]] const Devices& devices() const override { return real_.devices(); }
    [[nodiscard]] std::shared_ptr<const LoadedCode> load(const Artifact& artifact) const override {
        return real_.load(artifact);
    }
    [[nodiscard]] std::unique_ptr<TestDevice> open(const Device& device) const override { return real_.open(device); }

private:
    lanes::Backend real_{example_program("backend")};
    BackendTraits traits_ = real_.traits();
};

} // namespace

TEST_CASE("back ends: the example is checked on its own device, and planted faults fail") {
    const UserBox box;
    box.shell("cp -r " + to_shell(Strings{source_path("examples/backend")}) + "/. .");
    const auto run = [&] { return box.run({example_program("backend")}).out; };
    CHECK(run() == "1 4 9, built\nlanes:0 passed 17 cases\n");
    CHECK(run() == "1 4 9, cached\nlanes:0 passed 17 cases\n");
    box.write("square.lane", mapping("x[i] + x[i]"));
    CHECK_HAS(run(), "2 4 6, built\nlanes:0 did not pass: element 0 of 1 is");
    box.write("square.lane", replace_all(mapping("x[i] * x[i]"), "i < n", "i <= n"));
    CHECK_HAS(run(), "the kernel wrote past the end");
}

TEST_CASE("back ends: what an added one built is built again when its program changes") {
    const UserBox box;
    box.shell("cp -r " + to_shell(Strings{source_path("examples/backend")}) + "/. .");
    box.shell("cp " + to_shell(Strings{example_program("backend")}) + " program");
    const auto run = [&] {
        return box.shell("LD_LIBRARY_PATH=" + to_shell(Strings{parent_of(KBUILD_COMMAND)}) + " ./program");
    };
    CHECK_HAS(run(), "built");
    box.shell("cp program copy; mv copy program");
    CHECK_HAS(run(), "cached");
    box.shell("echo >> program");
    CHECK_HAS(run(), "built");
}

TEST_CASE("back ends: one from outside gets the cache, checked arguments, its settings and bundles") {
    Sandbox box;
    box.write("k.lane", "#include \"factor.h\"\n" + mapping("FACTOR * x[i] + SHIFT"));
    box.write("factor.h", "#define FACTOR 2\n");
    box.settings = {"flags.lanes=-DSHIFT=1", "compiler.lanes=gcc"};
    Spec spec = box.spec({"k.lane"});
    spec.kind = Kind::device;
    const Session session(with_lanes(box));
    CHECK(session.backends().back() == "lanes");
    CHECK(map_of(session.load(spec), 3) == 7);
    CHECK(session.load(spec).artifact().cached);
    box.write("factor.h", "#define FACTOR 3\n");
    const Module module = session.load_for(spec, session.device_of("lanes"));
    CHECK(map_of(module, 3) == 10);

    double wide = 0;
    CHECK_HAS(error_of([&] { module.kernel("map").launch({}, 1U, &wide, &wide); }), "expected: pointer to float");
    CHECK_HAS(error_of([&] { static_cast<void>(module.kernel("map").raw()); }), "does not offer");
    CHECK_HAS(error_of([&] { static_cast<void>(session.load_for(spec, session.device_of("cpu"))); }),
              "is Lanes code, which cpu does not run");

    CHECK(pack_bundle(session, {spec}, box.path("k.kbundle")).front().gpus == Strings{"loop"});
    Options node = with_lanes(box);
    node.no_compile = true;
    append(node.settings, {"cache.dir=" + box.path("node"), "cache.read_only=" + box.path("k.kbundle")});
    CHECK(map_of(Session(node).load(spec), 3) == 10);

    // The worker has neither the back end nor its Compiler, and must still accept their settings.
    box.write("m.cpp", returning("4"));
    Spec host = box.spec({"m.cpp"});
    host.check = Source::text("check.cpp", "#include <kbuild/check.hpp>\nKBUILD_CHECK(t) { t.test(\"v\", [&] {"
                                           " t.expect_value(\"v\", t.function<int()>(\"value\")(), 4); }); }");
    CHECK(verify(session, host).front().status == Status::passed);
}

TEST_CASE("back ends: a build that fails for one device does not fail one that is under way for another") {
    /// It fails slowly for any device but "loop".
    class Picky final : public Compiler {
    public:
        [[nodiscard]] const Traits& traits() const override { return real_.traits(); }
        [[nodiscard]] std::vector<Step> probe(const Tool& tool, const Target& target,
                                              const std::string& work) const override {
            return real_.probe(tool, target, work);
        }
        [[nodiscard]] Recognition recognise(Tool& tool, const std::vector<Output>& outputs) const override {
            return real_.recognise(tool, outputs);
        }
        [[nodiscard]] LibraryFlags spell(const Usage& /*usage*/, const Target& /*target*/) const override { return {}; }
        [[nodiscard]] Strings code_flags(const Tool& /*tool*/, const Settings& /*settings*/,
                                         Language /*language*/) const override {
            return {};
        }
        [[nodiscard]] Step compile(const Tool& tool, const Settings& settings, const CompileJob& job) const override {
            if (settings.target.gpus.front().arch != "loop") {
                return {.command = {{"/bin/sh", "-c", "sleep 0.2; exit 1"}, job.folder}};
            }
            return real_.compile(tool, settings, job);
        }
        [[nodiscard]] Step link(const Tool& tool, const Settings& settings, const LinkJob& job) const override {
            return real_.link(tool, settings, job);
        }
        [[nodiscard]] Report read(const Tool& tool, const Step& step, const Output& output) const override {
            return real_.read(tool, step, output);
        }

    private:
        lanes::Compiler real_;
    };

    const Sandbox box;
    Options options = with_lanes(box);
    options.compilers = {std::make_shared<Picky>()};
    const Session session(options);
    const Spec spec{.kind = Kind::device, .sources = {Source::text("k.lane", mapping("x[i]"))}};
    const Device good = session.device_of("lanes");
    Device bad = good;
    bad.arch = "other";
    // The failing builds follow each other, so one of them starts while the good one would be waiting.
    std::array<std::future<std::string>, 4> failures;
    const auto load_for = [&](const Device& device) {
        return error_of([&] { static_cast<void>(session.load_for(spec, device)); });
    };
    for (std::future<std::string>& failure : failures) {
        failure = std::async(std::launch::async, load_for, bad);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    CHECK(load_for(good) == "no error");
    for (std::future<std::string>& failure : failures) {
        CHECK_HAS(failure.get(), "ended with status 1");
    }
}

TEST_CASE("back ends: a language or a dialect that nothing registered is an error, and never C++") {
    Sandbox box;
    box.write("k.lane", mapping("x[i]"));
    CHECK_HAS(error_of([&] { static_cast<void>(box.session().build(box.spec({"k.lane"}))); }), "is not a source file");
    const Session session(with_lanes(box));
    CHECK_HAS(error_of([&] { static_cast<void>(session.build(box.spec({"k.lane"}))); }), "kind = \"device\"");
    Spec mixed = box.spec({"k.lane", "k.cu"});
    mixed.kind = Kind::device;
    CHECK_HAS(error_of([&] { static_cast<void>(session.build(mixed)); }), "the module also has Lanes code");

    Options without_compiler = with_lanes(box);
    without_compiler.compilers.clear();
    mixed.sources.pop_back();
    CHECK_HAS(error_of([&] { static_cast<void>(Session(without_compiler).build(mixed)); }), "Options::compilers");

    box.settings = {"flags.lanes=-DX"};
    CHECK_HAS(error_of([&] { static_cast<void>(box.session()); }), "unknown key \"flags.lanes\"");
}

TEST_CASE("back ends: one that clashes with another is refused, and one without a check program is skipped") {
    const Sandbox box;
    const auto session_with = [&](const std::function<void(BackendTraits&)>& alter) {
        Options options = with_lanes(box);
        options.backends = {std::make_shared<AlteredBackend>(alter)};
        return Session(options);
    };
    const auto refusal = [&](const std::function<void(BackendTraits&)>& alter) {
        return error_of([&] { session_with(alter); });
    };
    CHECK_HAS(refusal([](BackendTraits& traits) { traits.name = "cuda"; }), "another has that name");
    CHECK_HAS(refusal([](BackendTraits& traits) { traits.languages.front().suffixes = {".c"}; }), ".c files are cpu's");
    CHECK_HAS(refusal([](BackendTraits& traits) { traits.languages.front().language = Language::cxx; }), "from 100 up");
    CHECK_HAS(refusal([](BackendTraits& traits) { traits.languages.clear(); }), "one language");

    const Session session = session_with([](BackendTraits& traits) { traits.check_program.clear(); });
    const Verdict verdict = verify(session, {source_path("examples/backend")}).front();
    CHECK(verdict.status == Status::skipped);
    CHECK_HAS(verdict.reason, "check_program");
}

} // namespace kbuild::test
