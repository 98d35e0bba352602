#include "build/process_runner.hpp"

#include "config/secrets.hpp"
#include "platform/trace_log.hpp"
#include "support/embedded.hpp"

namespace kbuild {

void lay_out(const Step& step) {
    for (const auto& [path, text] : step.files) {
        make_folders(parent_of(path));
        write_file(path, text);
    }
    for (const auto& [path, target] : step.links) {
        make_link(path, target);
    }
}

Store store_for(Cache& cache, const Compiler& compiler) {
    const Store& usual = cache.writable();
    if (!compiler.traits().plain_work || is_plain(real_path(usual.folder()) + usual.folder(), "./-")) {
        return usual;
    }
    Store plain = cache.private_store(/*plain=*/true);
    plain.collect_leftovers();
    return plain;
}

const std::string& ProcessRunner::worker() {
    std::call_once(helpers_->worker_ready, [&] {
        const auto write_worker = [&](Observer&) { return CachedValue{"", cache_.publish(worker_bytes(), ".worker")}; };
        helpers_->worker = cache_.remember(Key("worker").id(), World{}, write_worker).blob.path;
    });
    return helpers_->worker;
}

const std::string& ProcessRunner::tracer() {
    std::call_once(helpers_->tracer_ready, [&] {
        const Tree files{{"kbuild-tracer.so", std::string(tracer_bytes())}};
        // The loader splits its list of libraries to preload at spaces and colons, and expands dollars in it.
        const bool is_usable = cache_.writable().top().find_first_of(" :$") == std::string::npos;
        const Store store = is_usable ? cache_.writable() : cache_.private_store(/*plain=*/true);
        helpers_->tracer = path_in(store.tree(files), files.begin()->first);
    });
    return helpers_->tracer;
}

bool ProcessRunner::find_worker(Command& command) {
    const bool is_worker = command.argv.front() == worker_program;
    if (is_worker) {
        command.argv.front() = worker();
    }
    return is_worker;
}

Environment ProcessRunner::environment_for(const Command& command) const {
    Environment environment = variables_.all();
    for (const auto& [name, text] : command.environment) {
        if (text.empty()) {
            environment.erase(name);
        } else {
            environment[name] = text;
        }
    }
    const bool is_worker = command.argv.front() == worker_program;
    // A wrapper, a launcher or a probe might print its environment, or send it on. The suite's checks build modules.
    if (!is_worker || command.argv.at(1) != check_task) {
        std::erase_if(environment, [](const auto& variable) { return is_secret_variable(variable.first); });
    }
    // What the host has preloaded, such as a sanitizer's runtime, is not meant for compilers.
    if (!is_worker) {
        environment.erase("LD_PRELOAD");
    }
    return environment;
}

Output ProcessRunner::run(Command command, Supervision supervision, const AdjustEnvironment& adjust) {
    Environment environment = environment_for(command);
    const bool is_worker = find_worker(command);
    if (adjust) {
        adjust(environment);
    }
    events_.tell(Event::Type::command, to_shell(command));
    command.environment = std::move(environment);
    command.environment["KBUILD_WORKER_ID"] = build_id();
    supervision.cancelled = [this] { return cancellation_.is_requested(); };

    std::optional<Output> output = run_process(command, supervision);
    // A thread that forked while the worker was being written keeps it busy until that child's own exec.
    const Time last_try = now() + second;
    while (is_worker && output && contains(output->err, "Text file busy") && now() < last_try) {
        output = run_process(command, supervision);
    }
    if (!output) {
        return run_through_worker(command, std::move(supervision));
    }
    return std::move(*output);
}

/// Serves a host that cannot run the command itself: see `run_process`.
Output ProcessRunner::run_through_worker(const Command& command, Supervision supervision) {
    const Work work = cache_.writable().work();
    const std::string result = work.path() + "/result";
    Command relay{.argv = {worker(), "relay", result, command.folder}, .environment = command.environment};
    append(relay.argv, command.argv);
    supervision.needs_status = false;
    Output output = run_process(relay, supervision).value();
    // The worker writes the exit status and the signal. If it wrote nothing, the command counts as failed.
    const Strings numbers = split(try_read(result).value_or("1 0"), " ");
    output.status = static_cast<int>(leading_number(numbers.front()));
    output.signal = static_cast<int>(leading_number(numbers.back()));
    return output;
}

Output ProcessRunner::run_in_slot(Command command, Time limit, const AdjustEnvironment& adjust) {
    const std::string program = name_of(command.argv.front());
    const std::shared_ptr<void> slot = jobs_.take_slot(cancellation_, [&] {
        if (!history_) {
            return JobHistory::least_memory;
        }
        return history_->memory_for(job_, program);
    });
    const Time start = now();
    Supervision supervision;
    if (limit > 0) {
        supervision.deadline = [end = start + limit] { return end; };
    }
    if (!history_) {
        return run(std::move(command), std::move(supervision), adjust);
    }
    std::uint64_t peak = 0;
    supervision.on_memory = [&](std::uint64_t bytes) { peak = bytes; };
    Output output = run(std::move(command), std::move(supervision), adjust);
    // A program that stopped early says only that the job needs at least this much.
    if (!output.succeeded()) {
        peak = std::max(peak, history_->last_peak(job_, program).value_or(0));
    }
    history_->note(job_, program, now() - start, peak);
    return output;
}

Output ProcessRunner::run(const Step& step, const std::string& work, Time limit, const AdjustEnvironment& adjust) {
    lay_out(step);
    Command command = step.command;
    for (const char* name : {"TMPDIR", "TMP", "TEMP"}) {
        command.environment.emplace(name, work);
    }
    Output output = run_in_slot(std::move(command), limit, adjust);
    for (const std::string& path : step.side_outputs) {
        if (std::optional<std::string> text = try_read(path)) {
            output.files[path] = std::move(*text);
        }
    }
    return output;
}

} // namespace kbuild
