#include "build/step.hpp"

#include "platform/working_folder.hpp"
#include "support/serial.hpp"

namespace kbuild {
namespace {

constexpr std::size_t message_width = 240;
constexpr std::size_t quoted_lines = 6;

/// A larger output is not searched for the path of the module's folder.
constexpr std::uint64_t largest_searched_output = 16U << 20U;

/// Lines count from 1. The result is empty if the file has no such line.
std::string line_of(const std::string& path, unsigned number) {
    if (number == 0) {
        return "";
    }
    const std::string text = try_read(path).value_or("");
    std::size_t start = text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
    for (unsigned line = 1; line < number; ++line) {
        const std::size_t end = text.find('\n', start);
        if (end == std::string::npos) {
            return "";
        }
        start = end + 1;
    }
    return text.substr(start, text.find_first_of("\r\n", start) - start);
}

/// Gives null if the tool reported no error.
const Diagnostic* first_error(const Report& report) {
    const auto found = std::ranges::find_if(report.diagnostics, &Diagnostic::error);
    return found == report.diagnostics.end() ? nullptr : &*found;
}

std::string mention_further_errors(const Report& report) {
    const auto errors = std::ranges::count_if(report.diagnostics, &Diagnostic::error);
    if (errors <= 1) {
        return "";
    }
    if (errors == 2) {
        return "; the log has 1 more error";
    }
    return "; the log has " + std::to_string(errors - 1) + " more errors";
}

Strings quote_last_lines(const std::string& text) {
    const Strings lines = lines_of(text);
    Strings notes;
    for (const std::string& line : std::span(lines).last(std::min(lines.size(), quoted_lines))) {
        notes.push_back("said: " + shorten(line, quoted_line_width));
    }
    return notes;
}

Step accepted(const Tool& tool, Step step) {
    if (!step.declined.empty()) {
        throw Error(Fault::failure, tool.label() + " cannot build this: " + step.declined);
    }
    return step;
}

} // namespace

Key key_of(const Tool& tool, Step step, const std::string& root) {
    if (step.command.folder == root) {
        step.command.folder.clear();
    }
    Key key("step");
    key.add(tool.identity).add(to_bytes(step.command, step.files, step.links));
    return key;
}

Step compile_step(const Tool& tool, const Settings& settings, CompileJob job, const std::string& work) {
    job.work = work;
    Step step = tool.compiler->compile(tool, settings, job);
    step.command.environment.insert(job.environment.begin(), job.environment.end());
    return step;
}

void tie_to_folder_if_named(std::string_view output, Observer& observer) {
    if (const std::string& root = observer.world().root; root != "/" && contains(output, root)) {
        observer.module_folder();
    }
}

StepRun::StepRun(const Builder& builder, const Tool& its_tool, MakeStep make)
    : builder_(builder), make_(std::move(make)), store_(store_for(builder.cache, *its_tool.compiler)),
      work_(store_.work()), tool(its_tool), step(accepted(tool, make_(work_.path()))),
      observed(builder, step, work_.path()), report(tool.compiler->read(tool, step, output())) {}

Blob StepRun::publish(Observer& observer) const {
    if (observer.world().root != "/" && stamp_of(step.output).size < largest_searched_output) {
        tie_to_folder_if_named(read_file(step.output), observer);
    }
    return builder_.cache.publish(step.output);
}

std::string StepRun::write_log(const MakeStep& make) const {
    try {
        const std::string folder = store_.log_folder();
        Step replay = make(folder);
        lay_out(replay);
        builder_.processes.find_worker(replay.command);
        std::string text = "To repeat this step:\n" + to_shell(replay.command) + "\n\n" + report.text;
        if (const Diagnostic* error = first_error(report); error != nullptr && !error->location.file.empty()) {
            const std::string& source = error->location.file;
            if (const std::optional<std::string> content = try_read(path_in(step.command.folder, source))) {
                text += "\n" + source + " as it was:\n" + *content;
            }
        }
        write_file(folder + "/log.txt", text);
        return folder + "/log.txt";
    } catch (const Error&) {
        return ""; // A full disk must not hide the compiler's own error.
    }
}

/// Says whether the place is in the user's own code, as opposed to a library's.
bool StepRun::is_users(const Location& place) const {
    const std::string path = path_in(step.command.folder, place.file);
    const std::string& root = builder_.world.root;
    return !is_absolute(place.file) || below(work_.path(), path) || (root != "/" && below(root, path));
}

/// Adds the text of the place's line, and names its file as the user would.
Location StepRun::shown(Location place) const {
    if (place.line == 0) {
        return place;
    }
    const std::string path = path_in(step.command.folder, place.file);
    place.text = line_of(path, place.line);
    place.file = path;
    if (const std::optional<std::string> in_work = below(work_.path(), path)) {
        place.file = *in_work;
    } else if (const std::optional<std::string> here = try_working_folder()) {
        place.file = below(*here, path).value_or(path);
    }
    return place;
}

ErrorDetails StepRun::cause_of_failure() const {
    if (contains(report.text, "No space left") || contains(report.text, "quota exceeded") ||
        is_nearly_full(work_.path())) {
        return {.message = "the disk that holds " + store_.folder() + " is full",
                .help = "free some space there, or place the cache elsewhere with KBUILD_CACHE_DIR"};
    }
    if (output().signal != 0) {
        ErrorDetails error{.message = tool.label() + " was killed by " + host::signal_name(output().signal)};
        if (host::is_kill_signal(output().signal)) {
            error.help = "it may have run out of memory: try fewer jobs with -j";
        }
        return error;
    }
    if (const Diagnostic* first = first_error(report)) {
        ErrorDetails error{
            .message = shorten(first->message, message_width), .help = report.help, .location = shown(first->location)};
        // An error deep in a library's templates is of little use without the line of the user's that led there.
        const auto cause = std::ranges::find_if(first->context, [&](const Location& place) { return is_users(place); });
        if (!is_users(first->location) && cause != first->context.end()) {
            const Location place = shown(*cause);
            error.notes.push_back("from: " + place.str() + ": " + shorten(trim(place.text), quoted_phrase_width));
        }
        return error;
    }
    std::string outcome = " made no output";
    if (output().status != 0) {
        outcome = " ended with status " + std::to_string(output().status);
    }
    return {.message = tool.label() + outcome, .help = report.help, .notes = quote_last_lines(report.text)};
}

ErrorDetails StepRun::failure(const std::string& action, bool keep_log, const MakeStep& replay) const {
    ErrorDetails error = cause_of_failure();
    if (keep_log) {
        error.notes.push_back("while: " + shorten(action, quoted_phrase_width) + " with " + tool.label() +
                              mention_further_errors(report));
        error.log = write_log(replay ? replay : make_);
    }
    return error;
}

} // namespace kbuild
