#include "build/step.hpp"

#include "platform/working_folder.hpp"
#include "support/serial.hpp"

namespace kbuild {
namespace {

constexpr std::size_t message_width = 240;
constexpr std::size_t quoted_lines = 6;

std::string line_of(const std::string& path, unsigned number) {
    const std::string text = try_read(path).value_or("");
    std::size_t first = text.starts_with("\xEF\xBB\xBF") ? 3 : 0;
    for (unsigned line = 1; line < number && first != std::string::npos; ++line) {
        first = text.find('\n', first);
        first += first == std::string::npos ? 0 : 1;
    }
    return first == std::string::npos || number == 0 ? ""
                                                     : text.substr(first, text.find_first_of("\r\n", first) - first);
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

StepRun::StepRun(const Builder& builder, const Tool& its_tool, MakeStep make)
    : builder_(builder), make_(std::move(make)), store_(store_for(builder.cache, *its_tool.compiler)),
      work_(store_.work()), tool(its_tool), step(accepted(tool, make_(work_.path()))),
      observed(builder, step, work_.path()), report(tool.compiler->read(tool, step, output())) {}

Blob StepRun::publish(Observer& observer) const {
    const std::string& root = observer.world().root;
    if (root != "/" && stamp_of(step.output).size < (16U << 20U) && contains(read_file(step.output), root)) {
        observer.module_folder();
    }
    return builder_.cache.publish(step.output);
}

std::string StepRun::write_log() const {
    try {
        const std::string folder = store_.log_folder();
        Step replay = make_(folder);
        lay_out(replay);
        builder_.processes.find_worker(replay.command);
        std::string text = "To repeat this step:\n" + to_shell(replay.command) + "\n\n" + report.text;
        const auto located = std::ranges::find_if(report.diagnostics, [](const Diagnostic& one) { return one.error; });
        const std::string source = located == report.diagnostics.end() ? "" : located->location.file;
        if (const auto kept = source.empty() ? std::nullopt : try_read(path_in(step.command.folder, source))) {
            text += "\n" + source + " as it was:\n" + *kept;
        }
        write_file(folder + "/log.txt", text);
        return folder + "/log.txt";
    } catch (const Error&) {
        return ""; // A full disk must not hide the compiler's own error.
    }
}

ErrorDetails StepRun::failure(const std::string& action, bool keep_log) const {
    ErrorDetails error{Fault::failure, "", report.help};
    const std::optional<std::string> here = try_working_folder();
    const auto is_users = [&](const Location& place) {
        const std::string path = path_in(step.command.folder, place.file);
        return !is_absolute(place.file) || below(work_.path(), path) ||
               (builder_.world.root != "/" && below(builder_.world.root, path));
    };
    const auto shown = [&](Location place) {
        if (place.line > 0) {
            const std::string path = path_in(step.command.folder, place.file);
            place.text = line_of(path, place.line);
            place.file = path;
            if (const std::optional<std::string> in_work = below(work_.path(), path)) {
                place.file = *in_work;
            } else if (here) {
                place.file = below(*here, path).value_or(path);
            }
        }
        return place;
    };

    const auto first = std::ranges::find_if(report.diagnostics, [](const Diagnostic& one) { return one.error; });
    if (contains(report.text, "No space left") || contains(report.text, "quota exceeded") ||
        is_nearly_full(work_.path())) {
        error.message = "the disk that holds " + store_.folder() + " is full";
        error.help = "free some space there, or place the cache elsewhere with KBUILD_CACHE_DIR";
    } else if (output().signal != 0) {
        error.message = tool.label() + " was killed by " + host::signal_name(output().signal);
        error.help =
            host::is_kill_signal(output().signal) ? "it may have run out of memory: try fewer jobs with -j" : "";
    } else if (first != report.diagnostics.end()) {
        error.message = shorten(first->message, message_width);
        error.location = shown(first->location);
        // An error deep in a library's templates is of little use without the line of the user's that led there.
        const auto cause = std::ranges::find_if(first->context, is_users);
        if (!is_users(first->location) && cause != first->context.end()) {
            const Location place = shown(*cause);
            error.notes.push_back("from: " + place.str() + ": " + shorten(trim(place.text), 100));
        }
    } else {
        error.message = tool.label() + (output().status == 0 ? " made no output"
                                                             : " ended with status " + std::to_string(output().status));
        const Strings lines = lines_of(report.text);
        for (std::size_t index = lines.size() - std::min(lines.size(), quoted_lines); index < lines.size(); ++index) {
            error.notes.push_back("said: " + shorten(lines[index], 160));
        }
    }
    if (keep_log) {
        const auto errors = std::ranges::count_if(report.diagnostics, [](const Diagnostic& one) { return one.error; });
        error.notes.push_back(
            "while: " + shorten(action, 100) + " with " + tool.label() +
            (errors > 1 ? "; the log has " + std::to_string(errors - 1) + " more" + (errors > 2 ? " errors" : " error")
                        : ""));
        error.log = write_log();
    }
    return error;
}

} // namespace kbuild
