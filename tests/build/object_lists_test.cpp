// A module with many sources reuses lists of objects. Each test compares the result with that of a clean build.
#include "common/sandbox.hpp"

#include "session/pipeline.hpp"

#include <thread>

namespace kbuild::test {
namespace {

class ManySources {
public:
    explicit ManySources(std::size_t count = 18) {
        box.write("include/common.h", "#ifndef COMMON\n#define COMMON 1\n#endif\n");
        box.write("rare.h", "#define RARE 1\n");
        for (std::size_t number = 0; number < count; ++number) {
            add("s" + std::to_string(number));
        }
        edit("s3", "#include \"rare.h\"\nint rare = RARE;\n");
        edit("s5", "#warning fifth\n");
        edit("s11", "#warning eleventh\n");
        build();
    }

    /// Gives the source a text that it never had.
    void edit(const std::string& name, const std::string& more = "") {
        box.write(name + ".c", "#include \"common.h\"\n" + more + "int " + name + "(void) { return COMMON + " +
                                   std::to_string(++edits_) + "; }\n");
    }
    void add(const std::string& name) {
        edit(name);
        sources.push_back(name + ".c");
    }

    /// Builds, and gives the number of sources that were compiled.
    std::size_t build() {
        // After this the stamps can be trusted, so the shortcuts that rest on them are taken.
        std::this_thread::sleep_for(std::chrono::milliseconds(30));
        const std::size_t before = box.count(Event::Type::progress, "compiling ");
        module = build_in("cache");
        return box.count(Event::Type::progress, "compiling ") - before;
    }

    /// Does the same, and checks the result against a build from an empty cache.
    std::size_t build_and_compare() {
        const std::size_t compiled = build();
        remove_tree(box.path("clean"));
        const BuiltModule clean = build_in("clean");
        CHECK(module.artifact.digest == clean.artifact.digest);
        CHECK(module.artifact.warnings == clean.artifact.warnings);
        CHECK(own_inputs(module) == own_inputs(clean));
        return compiled;
    }

    /// Gives the paths of the records that keep objects.
    [[nodiscard]] Strings object_records() const {
        return lines_of(
            box.shell("grep -rlaE '^[0-9a-f]{32} [0-9a-f]{32}[.]o$' " + box.path("cache/kbuild-v1/records")));
    }
    /// Gives the path of the object that was made from a source which was never edited.
    [[nodiscard]] std::string object_of(const std::string& name) const {
        return lines_of(box.shell("grep -laF " + name + ".c " + box.path("cache/kbuild-v1/blobs") + "/*.o")).at(0);
    }

    Sandbox box;
    Strings sources;
    Defines defines;
    BuiltModule module;

private:
    BuiltModule build_in(const std::string& cache) {
        box.environment["KBUILD_CACHE_DIR"] = box.path(cache);
        Spec spec = box.spec(sources);
        spec.name = "many";
        spec.include_dirs = {"include"};
        spec.defines = defines;
        SessionState state(box.options());
        return build_module(state, spec, {});
    }

    static std::string own_inputs(const BuiltModule& built) {
        std::string text;
        for (const FileFact& fact : built.evidence.files) {
            if (!is_absolute(fact.path)) {
                text += fact.path + " " + fact.digest.hex() + "\n";
            }
        }
        return text;
    }

    int edits_ = 0;
};

} // namespace

TEST_CASE("object lists: an edit compiles one source, and the others keep their warnings") {
    ManySources many;
    for (const char* name : {"s0", "s7", "s0"}) {
        many.edit(name);
        CHECK(many.build_and_compare() == 1);
        CHECK_HAS(many.module.artifact.warnings, "fifth");
        CHECK_HAS(many.module.artifact.warnings, "eleventh");
    }

    // Only the units of the edited source's own group are looked up one by one.
    std::ranges::for_each(many.object_records(), remove_file);
    many.edit("s7");
    CHECK(many.build_and_compare() < many.sources.size() / 2);
}

TEST_CASE("object lists: a header is edited, shadowed or no longer included") {
    ManySources many;
    many.box.write("rare.h", "#define RARE 2\n");
    CHECK(many.build_and_compare() == 1);
    many.box.write("include/common.h", "#define COMMON 2\n");
    CHECK(many.build_and_compare() == many.sources.size());
    many.box.write("common.h", "#define COMMON 3\n");
    CHECK(many.build_and_compare() == many.sources.size());
    many.edit("s3");
    CHECK(many.build_and_compare() == 1);
    many.box.write("rare.h", "#error it is not included\n");
    CHECK(many.build() == 0);
}

TEST_CASE("object lists: a flag, a variable or the compiler changes") {
    ManySources many;
    many.defines["COMMON"] = "2";
    CHECK(many.build_and_compare() == many.sources.size());
    many.defines.clear();
    many.box.environment["CFLAGS"] = "-DCOMMON=3";
    CHECK(many.build_and_compare() == many.sources.size());
    many.box.environment.erase("CFLAGS");

    // This variable reaches no key, so only the evidence shows that it matters.
    many.box.settings = {"compiler.c=" + many.box.script("wrapper", "exec gcc -DCOMMON=${CHOICE:-4} \"$@\"")};
    CHECK(many.build() == many.sources.size());
    many.box.environment["CHOICE"] = "5";
    CHECK(many.build_and_compare() == many.sources.size());
    many.box.script("wrapper", "exec gcc -DCOMMON=6 \"$@\"");
    CHECK(many.build_and_compare() == many.sources.size());
}

TEST_CASE("object lists: sources are added, removed and reordered") {
    ManySources many;
    many.add("added");
    CHECK(many.build_and_compare() == 1);
    many.sources.erase(many.sources.begin() + 5);
    CHECK(many.build_and_compare() == 0);
    CHECK_LACKS(many.module.artifact.warnings, "fifth");
    std::ranges::reverse(many.sources);
    CHECK(many.build_and_compare() == 0);
}

TEST_CASE("object lists: an object is evicted or damaged") {
    ManySources many;
    many.edit("s0");
    many.build();
    for (const char* name : {"s1", "s2"}) {
        remove_file(many.object_of(name));
    }
    many.edit("s0");
    CHECK(many.build_and_compare() == 3);

    for (const char* name : {"s4", "s6", "s8"}) {
        const std::string path = many.object_of(name);
        const std::string bytes = replace_all(read_file(path), std::string(name) + ".c", "no.c");
        many.box.shell("chmod u+w " + path);
        write_file(path, bytes);
    }
    many.edit("s0");
    CHECK(many.build_and_compare() == 4);
}

TEST_CASE("object lists: a source that reads the clock is compiled each time") {
    ManySources many;
    many.edit("s9", "const char* when = __TIME__;\n");
    CHECK(many.build() == 1);
    CHECK(many.build() == 1);
}

TEST_CASE("object lists: objects that are reused count as recently used") {
    ManySources many;
    many.box.shell("find cache/kbuild-v1/records -type f -exec touch -t 200001010000 {} +");
    many.edit("s0");
    CHECK(many.build() == 1);
    const auto is_old = [](const std::string& path) { return now() - stamp_of(path).modified > 86400 * second; };
    const Strings records = many.object_records();
    CHECK(records.size() == many.sources.size() + 1);
    CHECK(std::ranges::count_if(records, is_old) == 1); // That of the edited source's earlier text.
}

TEST_CASE("object lists: a saved digest does not hide an edit that keeps the size and the time") {
    ManySources many(70);
    many.box.shell("cp -p s20.c old && sed s/+/-/ old > s20.c && touch -r old s20.c");
    CHECK(many.build_and_compare() == 1);
}

TEST_CASE("object lists: a large link gives what the plain command does") {
    NEED(host::os() == "linux", "Linux");
    for (const std::string& compiler : {std::string("g++"), clang()}) {
        if (compiler.empty()) {
            continue;
        }
        Sandbox box("a box, with a comma");
        box.settings = {"compiler.cxx=" + compiler};
        Strings sources;
        for (int number = 0; number < 16; ++number) {
            const std::string name = "s" + std::to_string(number);
            sources.push_back(box.write(name + ".cpp", "int " + name + "() { return 1; }\n"));
        }
        std::vector<Command> commands = box.session().commands(box.spec(sources));
        Command link = commands.back();
        commands.pop_back();
        Strings objects;
        for (const Command& command : commands) {
            box.shell(to_shell(command));
            objects.push_back(command.argv.back());
        }
        const auto list = std::ranges::find(link.argv, "-Xlinker");
        REQUIRE(list != link.argv.end());
        REQUIRE(list[1].starts_with('@'));
        link.argv.insert(link.argv.erase(list, list + 2), objects.begin(), objects.end());
        CHECK(link.environment.erase("GLIBC_TUNABLES") == 1);
        box.shell(to_shell(link));
        CHECK(digest_of_file(link.argv.back()).hex() == box.session().build(box.spec(sources)).digest);
    }
}

} // namespace kbuild::test
