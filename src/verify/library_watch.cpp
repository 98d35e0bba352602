#include "verify/library_watch.hpp"

#include "build/traced_files.hpp"

namespace kbuild {

LibraryWatch::LibraryWatch(Context& context, const std::string& work)
    : context_(context), site_{.folder = working_folder(), .work = work, .fence = write_fence(work)} {
    const TomlValue* wanted = context.workshop.profile.user().find("cache.observe");
    if (wanted == nullptr || wanted->text != "false") {
        log_ = TraceLog::create(site_.folder);
    }
}

void LibraryWatch::attach(Environment& environment) const {
    if (log_) {
        log_->attach(context_.tracer(), environment);
    }
}

void LibraryWatch::record(Observer& observer) const {
    Trace trace;
    if (log_ && log_->read([](const TraceEntry&) {})) {
        Command worker{{worker_program}};
        context_.find_worker(worker);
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
    const std::string cache = context_.cache.writable().top();
    const IsInKey is_in_key = [&](const std::string& path) {
        return path == context_.tracer() || below(cache, path).has_value();
    };
    record_traced_files(trace, site_, cache, is_in_key, observer);
    observer.variable("LD_LIBRARY_PATH");
    observer.variable("LD_PRELOAD");
}

} // namespace kbuild
