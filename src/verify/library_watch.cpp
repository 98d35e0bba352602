#include "verify/library_watch.hpp"

#include "build/traced_files.hpp"

namespace kbuild {

LibraryWatch::LibraryWatch(const Builder& builder, const std::string& work)
    : builder_(builder), site_{.folder = working_folder(), .work = work, .fence = write_fence(work)} {
    if (builder.world.value({Fact::Topic::observing}) != "false") {
        log_ = TraceLog::create(site_.folder);
    }
}

void LibraryWatch::attach(Environment& environment) const {
    if (log_) {
        log_->attach(builder_.processes.tracer(), environment);
    }
}

void LibraryWatch::record(Observer& observer) const {
    Trace trace;
    if (log_ && log_->read([](const TraceEntry&) {})) {
        Command worker{{worker_program}};
        builder_.processes.find_worker(worker);
        trace = read_trace(*log_, worker.argv.front());
    }
    if (trace.programs.empty() || trace.programs.front().libraries.empty()) {
        observer.unrepeatable("kbuild cannot see which libraries the check loaded");
        return;
    }
    // A driver reads and writes much that says nothing of the code under test.
    std::erase_if(trace.paths, [](const auto& entry) { return !entry.second.has(TraceEvent::library); });
    trace.missing.clear();

    // The cache's files are named by their content, and the names of the module and its check are in the pass's key.
    const std::string cache = builder_.cache.writable().top();
    const IsInKey is_in_key = [&](const std::string& path) {
        return path == builder_.processes.tracer() || below(cache, path).has_value();
    };
    record_traced_files(trace, site_, cache, is_in_key, observer);
    observer.variable("LD_LIBRARY_PATH");
    observer.variable("LD_PRELOAD");
}

} // namespace kbuild
