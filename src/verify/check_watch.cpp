#include "verify/check_watch.hpp"

#include "build/traced_files.hpp"
#include "build/traced_scripts.hpp"

#include "toolchains/formats/driver_files.hpp"

namespace kbuild {
namespace {

void forget_driver_files(Trace& trace, const Strings& prefixes) {
    const auto is_drivers = [&](std::string_view path) {
        // With a slash, a folder matches the prefix that stands for its contents.
        const std::string as_folder = std::string(path) + "/";
        return std::ranges::any_of(prefixes, [&](const std::string& prefix) { return as_folder.starts_with(prefix); });
    };
    std::erase_if(trace.paths, [&](const auto& entry) { return is_drivers(entry.first); });
    for (auto& entry : trace.missing) {
        const std::string folder(entry.first);
        std::erase_if(entry.second, [&](std::string_view name) { return is_drivers(folder + std::string(name)); });
    }
    std::erase_if(trace.missing, [](const auto& entry) { return entry.second.empty(); });
}

bool uses_relative_path(const Trace& trace) {
    const auto is_relative = [](const auto& entry) { return !is_absolute(entry.first); };
    return std::ranges::any_of(trace.paths, is_relative) || std::ranges::any_of(trace.missing, is_relative);
}

} // namespace

CheckWatch::CheckWatch(const Builder& builder, const std::string& work)
    : builder_(builder), site_{.folder = working_folder(), .work = work, .fence = write_fence(work)} {
    if (builder.world.value({Fact::Topic::observing}) != "false") {
        log_ = TraceLog::create(site_.folder);
    }
}

void CheckWatch::attach(Environment& environment) {
    driver_prefixes_ = driver_path_prefixes(environment);
    if (log_) {
        log_->attach(builder_.processes.tracer(), environment);
    }
}

void CheckWatch::record(Observer& observer) const {
    Trace trace;
    if (log_ && log_->read([](const TraceEntry&) {})) {
        Command worker{{worker_program}};
        builder_.processes.find_worker(worker);
        trace = read_trace(*log_, worker.argv.front());
    }
    if (trace.programs.empty() || trace.programs.front().libraries.empty()) {
        observer.unrepeatable("kbuild cannot see what the check reads");
        return;
    }
    forget_driver_files(trace, driver_prefixes_);
    if (uses_relative_path(trace)) {
        observer.value({Fact::Topic::working_folder});
    }
    record_variables_and_scripts(trace, site_, {}, observer);

    // The cache's files are named by their content, and the names of the module and its check are in the pass's key.
    const std::string cache = builder_.cache.writable().top();
    const IsInKey is_in_key = [&](const std::string& path) {
        return path == builder_.processes.tracer() || below(cache, path).has_value();
    };
    record_traced_files(trace, site_, cache, is_in_key, observer);
    observer.variable("LD_PRELOAD");
}

} // namespace kbuild
