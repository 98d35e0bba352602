#include "build/remote_compile.hpp"

#include "build/step_inputs.hpp"
#include "support/serial.hpp"

namespace kbuild {
namespace {

/// `text` stands in the work folder, since a launcher reads it from a file.
MakeStep portable_maker(const UnitCompiler& compiler, const std::string& suffix, const std::string& text,
                        const Strings& launcher) {
    return [&compiler, suffix, text, launcher](const std::string& work) {
        CompileJob job = compiler.job;
        job.product = Product::portable_object;
        job.folder = compiler.builder.world.root;
        job.source = work + "/source" + suffix;
        Step step = compiler.step_for(job, work);
        step.files[job.source] = text;
        step.command.argv.insert(step.command.argv.begin(), launcher.begin(), launcher.end());
        return step;
    };
}

/// What an object that is made here says of its making. Empty if it says nothing.
std::string local_producer(const UnitCompiler& compiler, const std::string& suffix) {
    const Builder& builder = compiler.builder;
    // A launcher wants the language told by the file's name alone, and a C++ driver then takes C for C++.
    const bool is_c = compiler.unit.language == Language::c;
    const MakeStep make = portable_maker(compiler, suffix, is_c ? "extern int class;\n" : "extern int nothing;\n", {});
    const ActionId id = key_of(compiler.tool, make(any_work_folder), builder.world.root).id();
    return builder.cache
        .remember(id, builder.world,
                  [&](Observer& observer) {
                      const StepRun run(builder, compiler.tool, make);
                      if (!run.succeeded()) {
                          observer.unrepeatable("it failed");
                      }
                      return CachedValue{run.report.producer};
                  })
        .payload;
}

} // namespace

std::optional<CachedValue> compile_remotely(const UnitCompiler& compiler, Observer& observer) {
    const Builder& builder = compiler.builder;
    const Strings& launcher = compiler.plan.launcher;
    const auto note = [&](const std::string& why) {
        builder.events.note("compiling here, not through " + name_of(launcher.front()) + ": " + why);
        return std::nullopt;
    };

    CompileJob job = compiler.job;
    job.product = Product::preprocessed;
    const StepRun first(builder, compiler.tool, [&](const std::string& work) { return compiler.step_for(job, work); });
    if (!first.succeeded() || first.report.read.empty()) {
        return std::nullopt;
    }
    // A flag or the assembler may read a file after preprocessing, and another machine may have another of that name.
    const std::string text = read_file(first.step.output);
    if (!flag_of_unknown_effect(first, StepKind::compile, compiler.plan.settings).empty() ||
        contains(text, ".incbin") || contains(text, ".include ")) {
        return std::nullopt;
    }
    const std::string suffix = suffix_of(first.step.output);
    const std::string expected = local_producer(compiler, suffix);
    if (expected.empty()) {
        return note(compiler.unit.language == Language::c
                        ? "C needs compiler.c to be a C compiler, whose objects name it"
                        : "objects made with these settings do not name their compiler");
    }

    const StepRun second(builder, compiler.tool, portable_maker(compiler, suffix, text, launcher));
    if (!second.succeeded()) {
        // If the source is at fault, the ordinary compile says so better.
        const bool diagnosed = std::ranges::any_of(
            second.report.diagnostics, [](const Diagnostic& one) { return one.error && one.location.line > 0; });
        const Strings said = lines_of(second.report.text);
        return diagnosed ? std::nullopt : note(said.empty() ? "it failed" : "it failed: " + shorten(said.back(), 160));
    }
    if (second.report.producer != expected) {
        const Strings theirs = lines_of(second.report.producer);
        const bool same_compiler = !theirs.empty() && theirs.front() == lines_of(expected).front();
        return note(same_compiler ? "an object came back that was made with other options"
                                  : "an object came back from " +
                                        (theirs.empty() ? "an unknown compiler" : shorten(theirs.front(), 100)) +
                                        ", and this is " + lines_of(expected).front());
    }
    compiler.record(first, observer);
    const BuildOutput built{.warnings = first.warnings() + second.report.text,
                            .needs_cxx_library = second.report.needs_cxx_library};
    return CachedValue{to_bytes(built), second.publish(observer)};
}

} // namespace kbuild
