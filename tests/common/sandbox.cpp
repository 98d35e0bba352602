#include "sandbox.hpp"

#include "build/background.hpp"
#include "platform/host.hpp"
#include "platform/process.hpp"

#include <mutex>

namespace kbuild::test {
namespace {

std::string find_in(const std::string& path, const std::string& program) {
    for (const std::string& folder : split(path, std::string(1, host::list_separator()))) {
        if (std::string file = path_in(folder, program); stamp_of(file).is_file()) {
            return file;
        }
    }
    return "";
}

std::string find_toolkit() {
    for (const std::string& root : {Variables().get("CUDA_HOME"), std::string("/usr/local/cuda")}) {
        if (!root.empty() && stamp_of(root + "/bin/nvcc").is_file()) {
            return real_path(root);
        }
    }
    return "";
}

std::string skip_if_empty(std::string path, const std::string& what) {
    if (path.empty()) {
        skip("it needs " + what);
    }
    return path;
}

} // namespace

void check_has(const std::string& text, const std::string& part, bool expected, const char* file, int line) {
    INFO(std::string(file), ":", line, ": expected ", std::string(expected ? "" : "no "), "\"", part, "\" in:\n", text);
    CHECK(contains(text, part) == expected);
}

std::string which_if_any(const std::string& program) { return find_in(Variables().get("PATH"), program); }

std::string which(const std::string& program) { return skip_if_empty(which_if_any(program), program); }

std::string clang() {
    for (int version = 30; version >= 14; --version) {
        if (std::string path = which_if_any("clang++-" + std::to_string(version)); !path.empty()) {
            return path;
        }
    }
    return skip_if_empty(which_if_any("clang++"), "clang");
}

std::string toolkit() { return skip_if_empty(find_toolkit(), "a CUDA toolkit"); }

bool has_gpu() { return !Sandbox().session().gpus().devices.empty(); }

long knob(const std::string& name, long otherwise) {
    const std::string text = Variables().get(name);
    return text.empty() ? otherwise : static_cast<long>(leading_number(text));
}

std::string error_of(const std::function<void()>& work) {
    try {
        work();
    } catch (const Error& error) {
        return error.what();
    }
    return "no error";
}

std::string returning(const std::string& expression, const std::string& before) {
    return before + "\n#ifdef __cplusplus\nextern \"C\"\n#endif\nint value(void) { return " + expression + "; }\n";
}

struct Sandbox::Events {
    std::mutex mutex;
    std::vector<Event> all;
};

Sandbox::Sandbox(const std::string& name)
    : top_(path_in(real_path(host::temporary_folders(Variables()).front()), "kbuild-test-" + random_name())),
      folder_(path_in(top_, name)), events_(std::make_shared<Events>()) {
    for (const char* folder : {"cache", "home", "tmp"}) {
        make_folders(path(folder));
    }
    environment = {{"HOME", path("home")},
                   {"TMPDIR", path("tmp")},
                   {"KBUILD_CACHE_DIR", path("cache")},
                   {"CUDA_HOME", find_toolkit()}};
    for (const char* kept :
         {"PATH", "LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES", "ASAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS",
          "OPENBLAS_CORETYPE", "OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "POCL_DEVICES"}) {
        environment[kept] = Variables().get(kept);
    }
    std::erase_if(environment, [](const auto& entry) { return entry.second.empty(); });
}

Sandbox::~Sandbox() {
    stop_background_jobs(Store(path("cache"), Store::Access::own));
    remove_tree(top_);
}

std::string Sandbox::path(const std::string& name) const { return path_in(folder_, name); }

std::string Sandbox::write(const std::string& name, const std::string& text) const {
    make_folders(parent_of(path(name)));
    write_file(path(name), text);
    return path(name);
}

std::string Sandbox::script(const std::string& name, const std::string& body) const {
    make_folders(parent_of(path(name)));
    replace_file(path(name), "#!/bin/sh\n" + body + "\n", true);
    return path(name);
}

std::string Sandbox::read(const std::string& name) const { return read_file(path(name)); }

Output Sandbox::run(const Strings& argv) const {
    Command command{argv, folder_, environment};
    command.argv.front() = contains(argv.front(), "/") ? path(argv.front()) : which(argv.front());
    return run_process(command, {.deadline = [end = now() + 600 * second] { return end; }}).value();
}

std::string Sandbox::shell(const std::string& command) const {
    const Output output = run({"sh", "-ec", command});
    INFO(command, "\n", output.out, output.err);
    REQUIRE(output.succeeded());
    return output.out;
}

Output Sandbox::kbuild(const Strings& arguments) const {
    const std::string other = Variables().get("KBUILD_TEST_COMMAND");
    Strings argv{other.empty() ? KBUILD_COMMAND : other};
    append(argv, arguments);
    for (const std::string& setting : settings) {
        append(argv, {"--set", setting});
    }
    return run(argv);
}

Options Sandbox::options() const {
    return {.settings = settings, .environment = environment, .on_event = [events = events_](const Event& event) {
                const std::lock_guard guard(events->mutex);
                events->all.push_back(event);
            }};
}

Spec Sandbox::spec(const Strings& sources) const {
    Spec result{.folder = folder_};
    for (const std::string& name : sources) {
        result.sources.push_back(Source::file(name));
    }
    return result;
}

int Sandbox::value(const Spec& module) {
    events_->all.clear();
    const Module loaded = session().load(module);
    last = loaded.artifact();
    return loaded.unchecked<int()>("value")();
}

std::size_t Sandbox::count(Event::Type type, const std::string& part) const {
    const std::lock_guard guard(events_->mutex);
    return static_cast<std::size_t>(std::ranges::count_if(
        events_->all, [&](const Event& event) { return event.type == type && contains(event.text, part); }));
}

} // namespace kbuild::test
