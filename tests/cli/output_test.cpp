// Every option that writes a file must leave the user's other files alone.
#include "common/user.hpp"

#include <kbuild/bundle.hpp>

namespace kbuild::test {
namespace {

void write_module(const Sandbox& box) {
    box.write("module.toml", "sources = ['m.c']\n");
    box.write("m.c", returning("VALUE", "#include \"a.h\"\n#include \"empty\""));
    box.write("a.h", "#define VALUE 1\n");
    box.write("empty", "");
}

const std::vector<Strings>& writing_commands() {
    static const std::vector<Strings> all{{"build", ".", "-o"},
                                          {"build", ".", "--compile-commands", "-o"},
                                          {"cache", "pack", ".", "-o"},
                                          {"verify", ".", "--compile-only", "-o"},
                                          {"verify", ".", "--compile-only", "--junit"},
                                          {"bench", ".", "--exit-zero", "-o"},
                                          {"report", "node.json", "--html"},
                                          {"profile", "export", "--to", "cmake", "-o"}};
    return all;
}

Output write_to(const Sandbox& box, Strings command, const std::string& file) {
    command.push_back(file);
    return box.kbuild(command);
}

constexpr const char* node_result = R"({"results": [{"host": "a", "module": "m", "status": "passed"}]})";

TEST_CASE("output: each option replaces its own kind of file, and no other") {
    const Sandbox box;
    write_module(box);
    box.write("node.json", node_result);
    box.write("notes.txt", "a week of notes\n");
    box.write("package.json", R"({"name": "mine"})");
    box.write("empty.hpp", "");
    box.shell("ln -s a.h link; mkdir folder");
    int number = 0;
    for (const Strings& command : writing_commands()) {
        INFO(join(command, " "));
        for (const char* file : {"m.c", "a.h", "link", "module.toml", "notes.txt", "package.json", "empty.hpp"}) {
            const std::string before = box.read(file);
            const Output output = write_to(box, command, file);
            CHECK(output.status == 2);
            CHECK_HAS(output.err, "would overwrite");
            CHECK(box.read(file) == before);
        }
        CHECK_HAS(write_to(box, command, "folder").err, "is not an ordinary file");
        const std::string own = box.write("out" + std::to_string(++number), "");
        CHECK(write_to(box, command, own).status == 0);
        CHECK(!read_file(own).empty());
        CHECK(write_to(box, command, own).status == 0);
    }
    // This is what a shell makes of `report --html *.json`.
    box.write("other.json", node_result);
    CHECK(box.kbuild({"report", "--html", "node.json", "other.json"}).status == 2);
    CHECK(box.read("node.json") == node_result);
    CHECK_HAS(box.kbuild({"verify", ".", "-o", "both", "--junit", "both"}).err, "both name");
}

TEST_CASE("output: build_to and pack_bundle refuse an input that looks like their own kind of file") {
    Sandbox box;
    write_module(box);
    box.write("base.c", "int base(void) { return 1; }\n");
    box.shell("cc -shared -fPIC base.c -o libbase.so");
    box.settings = {"library.base.libs=" + box.path("libbase.so")};
    const Session session = box.session();
    Spec spec = session.read_spec(box.path());
    spec.libraries = {"base"};
    for (const char* input : {"empty", "libbase.so"}) {
        const std::string before = box.read(input);
        CHECK_HAS(error_of([&] { session.build_to(spec, box.path(input)); }), "would overwrite an input");
        CHECK_HAS(error_of([&] { pack_bundle(session, {spec}, box.path(input)); }), "would overwrite");
        CHECK(box.read(input) == before);
    }

    // A link into the cache gives way, and the cache's file stays as it is.
    const std::string cached = session.build(spec).path.string();
    const std::string before = read_file(cached);
    make_link(box.path("m.so"), cached);
    spec.debug = true;
    session.build_to(spec, box.path("m.so"));
    CHECK(read_file(cached) == before);
    CHECK(box.read("m.so") != before);
}

TEST_CASE("output: a module replaces no program, and results replace no other program's results") {
    const Sandbox box;
    write_module(box);
    box.write("app.c", "int main(void) { return 0; }\n");
    box.write("script.so", "INPUT(libother.so)\n");
    box.shell("cc -fPIE -pie app.c -o app && cp app app.so && cc -nostdlib -fPIE -static-pie -e main app.c -o static");
    for (const char* file : {"app", "app.so", "static", "script.so"}) {
        CHECK_HAS(box.kbuild({"build", ".", "-o", file}).err, "a file that is not a built module");
    }
    for (const std::string text :
         {R"({"results": [{"accuracy": 0.9}], "notes": "mine"})", R"({"results": [{"module": "m", "loss": 1}]})",
          R"({"results": [], "run": 2})", R"({"error": {"message": "no such model", "code": 404}})"}) {
        box.write("mine.json", text);
        CHECK_HAS(box.kbuild({"verify", ".", "--compile-only", "-o", "mine.json"}).err, "would overwrite");
        CHECK(box.read("mine.json") == text);
    }
    // What a node wrote when it could not even begin is replaced by its next results.
    CHECK(box.kbuild({"verify", "absent", "-o", "node.json"}).status == 2);
    CHECK_HAS(box.read("node.json"), "\"error\": {");
    CHECK(box.kbuild({"verify", ".", "--compile-only", "-o", "node.json"}).status == 0);
}

TEST_CASE("output: a module replaces no library that it needs through other libraries") {
    Sandbox box;
    box.write("one.c", "int NAME(void) { return 1; }\n");
    box.shell("mkdir deep far && cc='cc -shared -fPIC one.c -Wl,--no-as-needed' && "
              "$cc -DNAME=far -o far/libfar.so && $cc -DNAME=deep -o deep/libdeep.so -Lfar -lfar && "
              "$cc -DNAME=near -o libnear.so -Ldeep -ldeep '-Wl,-rpath,$ORIGIN/deep' && cp libnear.so unrelated.so");
    box.environment["LD_LIBRARY_PATH"] = box.path("far");
    box.write("m.c", returning("near()", "int near(void);"));
    box.write("module.toml", "sources = ['m.c']\nlink_flags.gnu = ['-L.', '-lnear']\n");
    for (const char* library : {"deep/libdeep.so", "far/libfar.so"}) {
        const std::string before = box.read(library);
        CHECK_HAS(box.kbuild({"build", ".", "-o", library}).err, "would overwrite an input");
        CHECK(box.read(library) == before);
    }
    CHECK(box.kbuild({"build", ".", "-o", "unrelated.so"}).status == 0);
}

TEST_CASE("output: a stream is written through, in its place among the job's own output") {
    const UserBox box;
    write_module(box);
    box.write("node.json", node_result);
    // A link of the test's own stands for /dev/stdout, which a fault here would replace.
    box.shell("ln -s /dev/fd/1 stdout; mkfifo pipe");
    for (const Strings& command : writing_commands()) {
        INFO(join(command, " "));
        box.shell("{ echo earlier; kbuild " + to_shell(command) + " stdout; echo later; } > job.log; test -L stdout");
        const std::string log = box.read("job.log");
        CHECK(log.starts_with("earlier\n"));
        CHECK(log.ends_with("later\n"));
        CHECK(log.size() > 40);
    }
    box.shell("kbuild build . -o m.so && kbuild build . -o stdout | cmp - m.so");
    box.shell("kbuild build . -o pipe & timeout 60 cmp pipe m.so && wait && test -p pipe");
}

TEST_CASE("output: compile commands are added to those of other files") {
    const UserBox box;
    write_module(box);
    box.write("compile_commands.json", R"([{"directory": "/x", "command": "cc -c other.c", "file": "other.c"}])");
    box.shell("kbuild build . --compile-commands -D OLD && kbuild build . --compile-commands -D NEW");
    const std::string text = box.read("compile_commands.json");
    CHECK(box.query(text, "*sorted(entry['file'].split('/')[-1] for entry in d)") == "m.c other.c");
    CHECK_HAS(text, "NEW");

    const std::string deep = R"([{"a": )" + std::string(200000, '[') + std::string(200000, ']') + R"(, "file": "x"}])";
    for (const std::string& bad : {std::string(R"([{"name": 1}])"), std::string("[{"), deep}) {
        box.write("compile_commands.json", bad);
        CHECK_HAS(box.kbuild({"build", ".", "--compile-commands"}).err, "not a valid list");
        CHECK(box.read("compile_commands.json") == bad);
    }
}

} // namespace
} // namespace kbuild::test
