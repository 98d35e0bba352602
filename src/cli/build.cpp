#include "cli/backends.hpp"
#include "cli/inputs.hpp"
#include "cli/json.hpp"
#include "cli/render.hpp"
#include "cli/terminal.hpp"

#include <array>

namespace kbuild::cli {
namespace {

namespace fs = std::filesystem;

int dry_run(Invocation& invocation, const std::vector<Spec>& specs) {
    std::vector<Command> commands;
    std::string text;
    for (const Spec& spec : specs) {
        for (Command& command : invocation.session().commands(spec)) {
            text += to_shell(command) + "\n";
            commands.push_back(std::move(command));
        }
    }
    invocation.print_result(text, to_json(commands));
    return 0;
}

int describe_for_editors(Invocation& invocation, const std::vector<Spec>& specs) {
    std::string path = "compile_commands.json";
    if (invocation.has("output")) {
        path = invocation.text("output");
    }
    const OutputFile file(path, OutputKind::compile_commands, invocation.operands());
    std::vector<EditorCommand> commands;
    for (const Spec& spec : specs) {
        std::ranges::move(editor_commands(invocation.session(), spec), std::back_inserter(commands));
    }
    const std::optional<std::string> merged = merge_compile_commands(file.old_text(), commands);
    if (!merged) {
        throw Error(Fault::usage, path + " is not a valid list of compile commands, so it cannot be added to",
                    "name another file with -o, or remove that one first");
    }
    file.write(*merged);
    path = absolute_path(path);
    invocation.print_result(path + "\n", fields_to_json({{"compile_commands", path}}));
    return 0;
}

std::vector<Artifact> build_side_by_side(const Session& session, const std::vector<Spec>& specs) {
    std::vector<std::future<Artifact>> builds;
    std::ranges::transform(specs, std::back_inserter(builds),
                           [&](const Spec& spec) { return session.build_async(spec); });
    // All must have ended before the first failure is thrown.
    std::ranges::for_each(builds, &std::future<Artifact>::wait);
    std::vector<Artifact> artifacts;
    std::ranges::transform(builds, std::back_inserter(artifacts), &std::future<Artifact>::get);
    return artifacts;
}

std::vector<Artifact> build_modules(const Session& session, const std::vector<Spec>& specs, const fs::path& output) {
    if (specs.size() > 1) {
        return build_side_by_side(session, specs);
    }
    if (output.empty()) {
        return {session.build(specs.front())};
    }
    return {session.build_to(specs.front(), fs::absolute(output))};
}

std::string in_seconds(double seconds) {
    std::array<char, 32> text{};
    std::snprintf(text.data(), text.size(), "%8.2f", seconds);
    return text.data();
}

/// Gives a table of the longest steps, in the order in which they began.
std::string timeline_of(std::vector<StepTime> steps) {
    constexpr std::size_t most_rows = 24;
    if (steps.empty()) {
        return "";
    }
    Table table{{"start, s", " took, s", "step"},
                {in_seconds(0), in_seconds(steps.front().start), "finding compilers, libraries and cached results"}};
    const std::size_t left_out = steps.size() - std::min(steps.size(), most_rows);
    std::ranges::stable_sort(steps, std::greater(), &StepTime::seconds);
    steps.resize(steps.size() - left_out);
    std::ranges::stable_sort(steps, {}, &StepTime::start);
    for (const StepTime& step : steps) {
        const std::string note = step.note.empty() ? "" : " (" + step.note + ")";
        table.push_back({in_seconds(step.start), in_seconds(step.seconds), step.action + note});
    }
    if (left_out > 0) {
        table.push_back({"", "", "shorter steps, which --json lists: " + std::to_string(left_out)});
    }
    return aligned(table);
}

std::string explanation_of(const Artifact& artifact) {
    if (artifact.cached) {
        return artifact.name + " is up to date";
    }
    return artifact.name + " was built, because " + join(artifact.reasons, "; ") + "\n" + timeline_of(artifact.steps);
}

int run_build(Invocation& invocation) {
    const std::vector<Spec> specs = specs_of(invocation, invocation.operands());
    const Session& session = invocation.session();
    const fs::path output = invocation.text("output");
    if (!output.empty() && specs.size() > 1 && !invocation.has("compile-commands")) {
        throw Error(Fault::usage, "-o names one file, and there are " + std::to_string(specs.size()) + " modules",
                    "build them one at a time");
    }
    if (invocation.has("compile-commands")) {
        return describe_for_editors(invocation, specs);
    }
    if (invocation.has("dry-run")) {
        return dry_run(invocation, specs);
    }

    const std::vector<Artifact> artifacts = build_modules(session, specs, output);
    std::string text;
    for (const Artifact& artifact : artifacts) {
        invocation.say(artifact.warnings);
        if (invocation.has("explain")) {
            invocation.say(explanation_of(artifact));
        }
        text += artifact.path.string() + "\n";
    }
    if (invocation.json()) {
        text = to_json(artifacts);
    }
    invocation.print(text);
    return 0;
}

} // namespace

Verb build_verb() {
    static const std::string summary = "Builds modules, and prints their paths.\n"
                                       "An input is a module.toml, its folder, a bundled name, or a " +
                                       source_suffixes() + " file.";
    return {.name = "build",
            .operands = "INPUT...",
            .summary = summary.c_str(),
            .options = with_module_options(
                {{"output,o", "FILE", "write the module there, to be used without kbuild"}},
                {{"dry-run", nullptr, "print the commands of a clean build, and run none"},
                 {"compile-commands", nullptr, "write compile_commands.json for editors, and build nothing"},
                 {"explain", nullptr, "say what changed since the last build, and where the time went"},
                 {"no-compile", nullptr, "fail unless the cache or a bundle holds the result"}}),
            .run = run_build};
}

} // namespace kbuild::cli
