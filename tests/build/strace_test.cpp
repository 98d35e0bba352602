// Holds the evidence of real steps against the kernel's own account of them.
#include "common/sandbox.hpp"

#include "build/observed_run.hpp"
#include "session/request_scope.hpp"

#include <filesystem>

namespace kbuild::test {
namespace {

/// One system call that named a path.
struct Call {
    std::string name;
    std::string path;
    bool found = false;
};

std::string between(std::string_view text, char open, char close) {
    const std::size_t start = text.find(open);
    return start == std::string_view::npos
               ? ""
               : std::string(text.substr(start + 1, text.find(close, start + 1) - start - 1));
}

/// With -y, strace writes a descriptor's path after it: openat(AT_FDCWD</a>, "b", O_RDONLY) = 3</a/b>
std::optional<Call> parse_call(const std::string& line, const std::string& folder) {
    Call call{line.substr(0, line.find('(')), between(line, '"', '"'), !contains(line, " = -1 ")};
    const std::string start = between(std::string_view(line).substr(0, line.find('"')), '<', '>');
    if (call.name == "getdents64") {
        call.path = start;
    }
    if (call.path.empty() || call.name == "getcwd" || call.name == "statfs" ||
        (!call.found && !contains(line, " ENOENT "))) {
        return std::nullopt;
    }
    call.path = path_in(start.empty() ? folder : start, call.path);
    return call;
}

std::vector<Call> calls_under_strace(const Builder& builder, const Sandbox& box, Step step) {
    const Work logs = builder.cache.writable().work();
    const Strings strace{which("strace"), "-ff", "-y", "-o", logs.path() + "/log", "-e", "trace=%file,getdents64"};
    builder.processes.find_worker(step.command);
    step.command.argv.insert(step.command.argv.begin(), strace.begin(), strace.end());
    const Output output = builder.processes.run(step, box.path("tmp"));
    REQUIRE_MESSAGE(output.succeeded(), output.err);
    std::vector<Call> calls;
    for (const std::string& name : list_folder(logs.path())) {
        for (const std::string& line : lines_of(read_file(path_in(logs.path(), name)))) {
            if (std::optional<Call> call = parse_call(line, step.command.folder)) {
                calls.push_back(std::move(*call));
            }
        }
    }
    return calls;
}

/// Says which calls some evidence accounts for. Paths are compared with their links resolved.
class Account {
public:
    Account(const Evidence& evidence, const World& scene) {
        for (const FileFact& fact : evidence.files) {
            (fact.expect == FileFact::Expect::content ? read_ : existing_).insert(resolved(scene.locate(fact.path)));
        }
        for (const FolderFact& fact : evidence.folders) {
            for (const std::string& name : split(fact.absent, std::string_view("\0", 1))) {
                absent_.insert(resolved(path_in(scene.locate(fact.path), name)));
            }
            if (!fact.answers.empty()) {
                asked_about_.insert(resolved(scene.locate(fact.path)));
            }
        }
    }

    [[nodiscard]] bool covers(const Call& call) const {
        std::string path = resolved(call.path);
        if (!call.found) {
            // realpath and the loader stop at the first folder on the way that is missing.
            if (const auto next = absent_.lower_bound(path + "/");
                call.name != "openat" && next != absent_.end() && below(path, *next)) {
                return true;
            }
            while (path.size() > 1 && !absent_.contains(path)) {
                path = parent_of(path);
            }
            return path.size() > 1;
        }
        if (call.name == "getdents64" || asked_about_.contains(path)) {
            return asked_about_.contains(path);
        }
        const bool only_tests = contains(call.name, "access") || call.name.starts_with("readlink");
        return stamp_of(path).is_folder() || read_.contains(path) || (only_tests && existing_.contains(path));
    }

    static std::string resolved(const std::string& path) {
        std::error_code ignored;
        const std::string whole = std::filesystem::weakly_canonical(path, ignored).string();
        return whole.size() > 1 && whole.ends_with('/') ? parent_of(whole) : whole;
    }

private:
    std::set<std::string> read_;
    std::set<std::string> existing_;
    std::set<std::string> absent_;
    std::set<std::string> asked_about_;
};

/// The kernel's files, and those that the C library reads for itself, which docs/cache.md lists.
bool is_no_input(const std::string& path) {
    // TBB, which mold uses, asks whether this is loaded already. The loader then opens it, but maps nothing.
    if (path.ends_with("/libiomp5.so")) {
        return true;
    }
    constexpr std::array parts{"/locale/",           "/gconv/",      "/etc/localtime",
                               "/zoneinfo/",         "/etc/passwd",  "/etc/nsswitch.conf",
                               "/etc/ld.so.preload", "/etc/selinux/"};
    return path.starts_with("/proc") || path.starts_with("/sys") || path.starts_with("/dev") ||
           std::ranges::any_of(parts, [&](const char* part) { return contains(path, part); });
}

/// Runs each command twice: under kbuild's tracer, and under strace.
void hold_against_strace(const Sandbox& box, const std::vector<Command>& commands) {
    SessionState state(box.options());
    const RequestScope scope(state, box.path());
    const Builder& builder = scope.builder;
    for (const Command& command : commands) {
        INFO(to_shell(command));
        const Step step{command};
        const std::vector<Call> calls = calls_under_strace(builder, box, step);
        const ObservedRun run(builder, step, box.path("tmp"));
        CHECK(run.gap() == "");
        Observer observer(builder.world);
        run.record(observer);
        const Account account(observer.evidence(), builder.world);

        Strings unaccounted;
        for (const Call& call : calls) {
            const bool is_kbuilds = below(box.path("cache"), call.path) || contains(call.path, box.path("tmp"));
            if (!is_kbuilds && !is_no_input(call.path) && !account.covers(call)) {
                append_new(unaccounted, {call.name + " " + call.path + (call.found ? "" : " (absent)")});
            }
        }
        CHECK(calls.size() > 10);
        CHECK(join(unaccounted, "\n") == "");
    }
}

/// A module that makes its tools search for headers, archives and shared libraries, and read a script.
Spec module_with_inputs(const Sandbox& box, const std::string& source) {
    box.write(source,
              returning("V + part()", "#include <stdio.h>\n#include \"v.h\"\n#if __has_include(<none.h>)\n#endif\n"
                                      "#ifdef __cplusplus\n#include <vector>\nextern \"C\"\n#endif\nint part(void);"));
    box.write("include/v.h", "#define V 1\n");
    box.write("part.c", "int part(void) { return 2; }");
    box.write("exports.map", "{ global: value; local: *; };");
    box.shell("mkdir -p empty lib; cc -fPIC -c part.c; ar rcT lib/libpart.a part.o");
    Spec spec = box.spec({source});
    spec.include_dirs = {"empty", "include"};
    spec.link_flags["gnu"] = {"-Lempty", "-Llib", "-lpart", "-Wl,--version-script=exports.map"};
    return spec;
}

void hold_build_against_strace(const std::string& source, const Strings& settings, const Strings& link_flags = {}) {
    Sandbox box;
    box.settings = settings;
    Spec spec = module_with_inputs(box, source);
    append(spec.link_flags["gnu"], link_flags);
    hold_against_strace(box, box.session().commands(spec));
}

} // namespace

#define NEED_STRACE() NEED(!which("strace").empty(), "strace")

TEST_CASE("strace: gcc and ld.bfd") {
    NEED_STRACE();
    hold_build_against_strace("m.c", {"compiler.c=gcc"}, {"-fuse-ld=bfd"});
    hold_build_against_strace("m.cpp", {"compiler.cxx=g++", R"(flags.gnu=["-flto"])"}, {"-fuse-ld=bfd"});
}

TEST_CASE("strace: clang") {
    NEED_STRACE();
    NEED(!clang().empty(), "clang");
    hold_build_against_strace("m.cpp", {"compiler.cxx=" + clang()});
}

TEST_CASE("strace: gold") {
    NEED_STRACE();
    NEED(!which("ld.gold").empty(), "gold");
    hold_build_against_strace("m.cpp", {"compiler.cxx=g++"}, {"-fuse-ld=gold"});
}

TEST_CASE("strace: lld") {
    NEED_STRACE();
    NEED(!which("ld.lld").empty(), "lld");
    hold_build_against_strace("m.cpp", {"compiler.cxx=g++"}, {"-fuse-ld=lld"});
}

TEST_CASE("strace: mold") {
    NEED_STRACE();
    NEED(!which("ld.mold").empty(), "mold");
    hold_build_against_strace("m.cpp", {"compiler.cxx=g++"}, {"-fuse-ld=mold"});
}

TEST_CASE("strace: mpicxx") {
    NEED_STRACE();
    NEED(!which("mpicxx").empty(), "mpicxx");
    hold_build_against_strace("m.cpp", {"compiler.cxx=mpicxx"});
}

TEST_CASE("strace: nvcc's passes, nvlink and NVRTC") {
    NEED_STRACE();
    NEED(!toolkit().empty(), "a CUDA toolkit");
    Sandbox box;
    box.settings = {"target.gpus=sm_80,sm_90"};
    Spec shared = module_with_inputs(box, "m.cu");
    shared.relocatable_device_code = true;
    hold_against_strace(box, box.session().commands(shared));

    box.settings = {"target.gpus=sm_90", "compiler.device=nvrtc"};
    box.write("k.cu", "#include <v.h>\n#include <cuda_fp16.h>\n__global__ void k(half* x) { *x = V; }\n");
    Spec device = box.spec({"k.cu"});
    device.kind = Kind::device;
    device.include_dirs = shared.include_dirs;
    hold_against_strace(box, box.session().commands(device));
}

TEST_CASE("strace: pkg-config, a shell script and Python") {
    NEED_STRACE();
    NEED(!which("pkg-config").empty() && !which("python3").empty(), "pkg-config and Python");
    Sandbox box;
    box.write("pc/outer.pc", "Name: o\nDescription: o\nVersion: 1\nRequires: inner\n");
    box.write("pc/inner.pc", "Name: i\nDescription: i\nVersion: 1\nCflags: -DINNER\n");
    box.write("site/answer.py", "import json\nprint(json.dumps(1))\n");
    box.script("asker", ". ./settings; ls pc/*.pc; cat $NAME");
    box.write("settings", "NAME=site/answer.py\n");
    box.environment["PKG_CONFIG_PATH"] = box.path("none") + ":" + box.path("pc");
    box.environment["PYTHONPATH"] = box.path("site");
    box.environment["PYTHONDONTWRITEBYTECODE"] = "1";
    const std::string python(trim(box.shell("python3 -c 'import sys; print(sys.executable)'")));
    hold_against_strace(box, {{{which("pkg-config"), "--cflags", "outer"}, box.path()},
                              {{box.path("asker")}, box.path()},
                              {{python, "-m", "answer"}, box.path()}});
}

} // namespace kbuild::test
