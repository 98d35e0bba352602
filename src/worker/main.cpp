// The worker runs whatever might crash, hang or spoil the host's CUDA context. The library carries it.
#include "build/background.hpp"
#include "platform/dynamic_library.hpp"
#include "platform/host.hpp"
#include "platform/process.hpp"
#include "platform/self.hpp"
#include "support/embedded.hpp"
#include "support/worker_task.hpp"
#include "verify/device_list.hpp"
#include "worker/precompile_task.hpp"
#include "worker/suite_runner.hpp"

#include <cstdio>
#include <cstdlib>

namespace kbuild {
namespace {

std::string own_path;

/// `probe MODULE LIBRARY...`: opens the libraries, then the module, and calls its kbuild_probe.
int run_probe(const Strings& argv) {
    const auto open = [](const std::string& path, DynamicLibrary::Scope scope) {
        DynamicLibrary library(path, scope);
        if (!library) {
            throw Error(Fault::failure, "it cannot be loaded: " + replace_all(library.error(), path + ": ", ""));
        }
        auto* probe = library.function<int()>("kbuild_probe");
        library.keep();
        return probe;
    };
    self::become_disposable();
    std::setvbuf(stdout, nullptr, _IONBF, 0);
    for (const std::string& path : std::span(argv).subspan(3)) {
        open(path, DynamicLibrary::Scope::global);
    }
    auto* probe = open(argv.at(2), DynamicLibrary::Scope::local);
    if (probe == nullptr) {
        throw Error(Fault::failure, "its probe.source does not define KBUILD_PROBE");
    }
    std::puts("loaded");
    return probe() == 0 ? 0 : 1;
}

/// `relay RESULT FOLDER PROGRAM...`: runs a program for a host that would lose its exit status.
int run_relay(const Strings& argv) {
    const Cancel cancel;
    self::cancel_on_interrupt(cancel);
    self::change_folder(argv.at(3));
    const auto write_out = [](std::string_view bytes) {
        std::fwrite(bytes.data(), 1, bytes.size(), stdout);
        std::fflush(stdout);
    };
    const Output output = run_process({{argv.begin() + 4, argv.end()}, "", Variables().all()},
                                      {.cancelled = [&] { return cancel.requested(); }, .on_output = write_out})
                              .value();
    std::fwrite(output.err.data(), 1, output.err.size(), stderr);
    write_file(argv[2], std::to_string(output.status) + " " + std::to_string(output.signal));
    return 0;
}

/// `check JOB`: runs the CheckJob in that file.
int run_check_task(const Strings& argv) {
    run_check(argv.at(2), {}, make_suite_runner().get());
    return 0;
}

int run_task(const Strings& argv) {
    WorkerTasks tasks{{check_task, run_check_task},
                      {devices_task, run_devices_task},
                      {"probe", run_probe},
                      {"relay", run_relay},
                      {precompile_task, run_precompile_task}};
    add_toolchain_tasks(tasks);
    add_backend_tasks(tasks);
    const auto task = tasks.find(argv.at(1));
    if (task == tasks.end()) {
        throw Error(Fault::usage, "the worker has no task " + in_quotes(argv[1]));
    }
    return task->second(argv);
}

} // namespace

std::string_view worker_bytes() {
    static const std::string bytes = read_file(own_path);
    return bytes;
}

std::string_view build_id() {
    static const std::string id = Variables().get("KBUILD_WORKER_ID");
    return id;
}

} // namespace kbuild

int main(int count, char** words) {
    int status = 1;
    try {
        const kbuild::Strings argv = kbuild::self::begin(count, words);
        kbuild::own_path = argv.at(0);
        status = kbuild::run_task(argv);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
    }
    // The libraries under test may have threads running, and nothing of theirs needs to be torn down.
    std::fflush(nullptr);
    std::_Exit(status);
}
