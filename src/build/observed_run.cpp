#include "build/observed_run.hpp"

#include "build/traced_files.hpp"
#include "build/traced_scripts.hpp"

namespace kbuild {
namespace {

bool has_large_input(const Step& step) {
    constexpr std::size_t large_text = 2U << 20U;
    return std::ranges::any_of(step.files, [](const auto& file) { return file.second.size() > large_text; });
}

} // namespace

ObservedRun::ObservedRun(const Builder& builder, const Step& step, const std::string& work, Time limit,
                         Programs programs)
    : builder_(builder), step_(step), site_{step.command.folder, work, step.links, write_fence(work)} {
    if (builder.world.value({Fact::Topic::observing}) == "false") {
        trace_.gap = "cache.observe is false";
    } else if (run_traced(limit, programs)) {
        return;
    }
    output_ = builder.processes.run(step, work, limit);
}

/// Returns false, and says why in the trace, if the step must run without the tracer.
bool ObservedRun::run_traced(Time limit, Programs programs) {
    log_ = TraceLog::create(site_.folder);
    if (!log_) {
        trace_.gap = "this system cannot observe tools";
        return false;
    }
    tracer_ = builder_.processes.tracer();
    const auto attach = [&](Environment& environment) {
        // Evidence does not tell an empty variable from one that is not set, so the tool must not be able to either.
        std::erase_if(environment, [](const auto& variable) {
            return variable.second.empty() || is_withheld_variable(variable.first);
        });
        log_->attach(tracer_, environment);
        prefer_huge_pages(environment, has_large_input(step_));
    };
    {
        std::optional<SideTask> digesting;
        if (programs == Programs::new_to_cache && builder_.jobs.limit() > 1) {
            digesting.emplace([this](const auto& end) { digest_programs_until(end); });
        }
        output_ = builder_.processes.run(step_, site_.work, limit, attach);
    }
    // The loader of a program for another processor, or for another C library, complains of the tracer by name.
    if (contains(output_.err, tracer_ + ")") || contains(output_.err, tracer_ + "'") ||
        contains(output_.err, tracer_ + ": ")) {
        trace_.gap = "one of its programs cannot load kbuild's tracer";
        return false;
    }
    Command command{{step_.command.argv.front()}};
    builder_.processes.find_worker(command);
    trace_ = read_trace(*log_, command.argv.front());
    return true;
}

void ObservedRun::digest_programs_until(const SideTask::EndsWithin& step_ends_within) const {
    std::set<std::string_view> seen;
    const std::string& cache = builder_.cache.writable().top();
    constexpr std::chrono::microseconds polling_period(500);
    while (!step_ends_within(polling_period)) {
        log_->read([&](const TraceEntry& entry) {
            const bool is_code = entry.event == TraceEvent::started || entry.event == TraceEvent::library;
            if (is_code && is_absolute(entry.text) && !below(cache, entry.text) && seen.insert(entry.text).second) {
                Observer(builder_.world).file(std::string(entry.text));
            }
        });
    }
}

Strings ObservedRun::record(Observer& observer, const Strings& keyed) const {
    observer.value({Fact::Topic::observing}); // A tool gets other variables without the tracer.
    if (trace_.programs.empty()) {
        return {};
    }
    // The cache's files are named by their content, and a step gets them only through its key.
    const std::set<std::string> listed(keyed.begin(), keyed.end());
    Strings blob_folders;
    for (const Store* store : builder_.cache.readable()) {
        blob_folders.push_back(store->blob_path(""));
    }
    const IsInKey is_in_key = [&](const std::string& path) {
        const auto holds = [&](const std::string& folder) { return below(folder, path + "/").has_value(); };
        return path == tracer_ || listed.contains(path) || std::ranges::any_of(blob_folders, holds);
    };
    record_variables_and_scripts(trace_, site_, step_.command.environment, observer);
    return record_traced_files(trace_, site_, builder_.cache.writable().top(), is_in_key, observer);
}

void ObservedRun::record_or_refuse(Observer& observer) const {
    record(observer);
    const std::string name = name_of(step_.command.argv.front());
    if (!gap().empty()) {
        observer.unrepeatable("kbuild cannot see all that " + name + " reads, since " + gap());
    }
    if (std::ranges::any_of(programs(), &TracedProgram::read_clock)) {
        observer.unrepeatable(name + " reads the clock");
    }
}

} // namespace kbuild
