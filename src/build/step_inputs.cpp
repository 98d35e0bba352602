#include "build/step_inputs.hpp"

#include "build/listed_inputs.hpp"
#include "build/source_text.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

/// All the words that the step's programs were given, with the files that kbuild wrote for them.
std::string command_text(const StepRun& run) {
    std::string text = join(run.step.command.argv, "\n") + "\n";
    for (const auto* texts : {&run.step.files, &run.step.command.environment}) {
        for (const auto& [name, content] : *texts) {
            text += content + "\n";
        }
    }
    for (const TracedProgram& program : run.observed.programs()) {
        text += join(program.arguments, "\n") + "\n";
    }
    return text;
}

/// Gives the last part of each path in the tool's dependency list.
std::set<std::string> listed_names(const Report& report) {
    std::set<std::string> names;
    for (const std::string& path : report.read) {
        names.insert(name_of(path));
    }
    return names;
}

/// A program that calls the kernel by itself seems to read nothing, so the tool's own list is held against the trace.
std::string gap_in_observation(const StepRun& run) {
    if (!run.observed.gap().empty() || run.report.read.empty()) {
        return run.observed.gap();
    }
    const std::set<std::string> listed = listed_names(run.report);
    for (const TracedProgram& program : run.observed.programs()) {
        for (const std::string_view path : program.files_read) {
            if (listed.contains(name_of(path))) {
                return "";
            }
        }
    }
    return "it was not seen to open " + name_of(run.report.read.front());
}

/// Says why a dependency list cannot be the whole evidence of a step, if it cannot.
std::string doubt_about_command(const StepRun& run, StepKind kind, const Settings& settings) {
    // Asking a wrapper shows the flags that it adds to any compile, but a script may add others to this one.
    const Tool& tool = run.tool;
    if (tool.wrapper && (kind == StepKind::link || read_start(tool.program, 2) == "#!")) {
        return tool.program + " is a wrapper, which may add flags";
    }
    const std::string flag = flag_of_unknown_effect(run, kind, settings);
    if (flag.empty()) {
        return "";
    }
    return "the flag " + shorten(flag, quoted_phrase_width) + " may name a further input";
}

enum class ClockUse { none, date, time };

ClockUse clock_use_in(std::string_view text) {
    const std::string whole = spliced(text);
    if (contains(whole, "__TIME__") || contains(whole, "__TIMESTAMP__")) {
        return ClockUse::time;
    }
    if (contains(whole, "__DATE__")) {
        return ClockUse::date;
    }
    return ClockUse::none;
}

bool is_binary_file(const std::string& path) {
    constexpr std::size_t sample_size = 64;
    return read_start(path, sample_size).find('\0') != std::string::npos;
}

struct ClockUser {
    ClockUse use = ClockUse::none;
    std::string name{};
};

/// Finds the file, or else the macro of the command, that asks the most of the clock.
ClockUser find_clock_user(const StepRun& run, const Strings& files, const World& world) {
    ClockUser user{clock_use_in(command_text(run)), "a macro"};
    for (const std::string& path : files) {
        const std::string located = world.locate(path);
        if (is_binary_file(located)) {
            continue; // A compiler's own binary names these macros too.
        }
        if (const ClockUse use = clock_use_in(try_read(located).value_or("")); use > user.use) {
            user = {use, path};
        }
    }
    return user;
}

/// Gives the programs that read the clock because their input told them to.
std::vector<const TracedProgram*> clock_readers(const StepRun& run) {
    std::vector<const TracedProgram*> readers;
    for (const TracedProgram& program : run.observed.programs()) {
        if (program.read_clock && !reads_clock_unasked(program.executable)) {
            readers.push_back(&program);
        }
    }
    return readers;
}

/// The tracer sees that a preprocessor read the clock. Only the text shows whether it wanted more than the date.
void record_clock(const StepRun& run, bool has_gap, const Strings& files, Observer& observer) {
    // NVRTC reads it for every source, so there the text alone decides, as it does where the trace has a gap.
    const bool is_in_worker = run.step.command.argv.front() == worker_program;
    const std::vector<const TracedProgram*> readers = clock_readers(run);
    if (readers.empty() && !has_gap && !is_in_worker) {
        return;
    }
    const ClockUser user = find_clock_user(run, files, observer.world());
    if (user.use == ClockUse::time) {
        observer.unrepeatable(user.name + " uses __TIME__ or __TIMESTAMP__");
        return;
    }
    for (const TracedProgram* reader : readers) {
        // A macro's name may be pasted together, and a wrapper may run a program such as `date`, which reads no source.
        if (!is_in_worker && (user.use == ClockUse::none || reader->files_read.empty())) {
            observer.unrepeatable(name_of(reader->path) + " reads the clock");
        }
    }
    if (user.use == ClockUse::date) {
        observer.value({Fact::Topic::date});
        observer.variable("TZ");
        if (host::day_of(now()) != host::day_of(run.observed.site().fence)) {
            observer.disturbed("the date");
        }
    }
}

/// No tracer sees a tool ask the processor what it is, but some option must have told it to.
bool may_ask_processor(const StepRun& run, const Strings& files, const World& world) {
    if (names_this_processor(command_text(run))) {
        return true;
    }
    // What a compiler opens and does not list is a file of options, such as a response file.
    const std::set<std::string> listed = listed_names(run.report);
    return !listed.empty() && std::ranges::any_of(files, [&](const std::string& path) {
        constexpr std::size_t largest_options_file = 1U << 20U;
        const std::string located = world.locate(path);
        return !listed.contains(name_of(path)) && stamp_of(located).size < largest_options_file &&
               names_this_processor(try_read(located).value_or(""));
    });
}

/// A compiler in the worker opens a device's driver for a cache of its own. Any other tool does so to learn which
/// devices there are.
void record_devices(const StepRun& run, Observer& observer) {
    if (run.step.command.argv.front() == worker_program) {
        return;
    }
    for (const TracedProgram& program : run.observed.programs()) {
        for (const auto& library : program.libraries_sought) {
            if (const std::string backend = backend_of_driver(library); !backend.empty()) {
                observer.value({Fact::Topic::devices, backend});
            }
        }
    }
}

} // namespace

std::string flag_of_unknown_effect(const StepRun& run, StepKind kind, const Settings& settings) {
    DialectFlags flags;
    const auto add_flags_of = [&](const Tool& tool) {
        flags[tool.compiler->traits().dialect] = users_flags(tool, settings, kind == StepKind::link);
    };
    add_flags_of(run.tool);
    if (!run.tool.host.empty()) {
        add_flags_of(run.tool.host.front());
    }
    return first_unknown_flag(flags, run.step.command.environment);
}

Strings record_step_inputs(const StepRun& run, StepKind kind, const Settings& settings, const Strings& keyed,
                           Observer& observer) {
    Strings files = run.observed.record(observer, keyed);
    const std::string gap = gap_in_observation(run);
    if (!gap.empty()) {
        ListedInputs listed = record_listed_inputs(run.report, run.observed.site(), command_text(run), keyed, observer);
        files = std::move(listed.files);
        std::string doubt = std::move(listed.doubt);
        if (doubt.empty()) {
            doubt = doubt_about_command(run, kind, settings);
        }
        if (!doubt.empty()) {
            observer.unrepeatable("kbuild cannot see all that " + run.tool.label() + " reads, since " + gap + ", and " +
                                  doubt);
        }
    }
    if (kind == StepKind::compile) {
        record_clock(run, !gap.empty(), files, observer);
    } else if (const auto readers = clock_readers(run); !readers.empty()) {
        observer.unrepeatable(name_of(readers.front()->path) + " reads the clock");
    }
    if (may_ask_processor(run, files, observer.world())) {
        observer.value({Fact::Topic::processor});
    }
    record_devices(run, observer);
    return files;
}

Strings record_compile(const StepRun& run, const Settings& settings, Observer& observer) {
    if (settings.debug) {
        observer.module_folder();
    }
    return record_step_inputs(run, StepKind::compile, settings, {}, observer);
}

} // namespace kbuild
