#include "build/remote_compile.hpp"

#include "build/step_inputs.hpp"
#include "support/serial.hpp"

namespace kbuild {
namespace {

/// Makes the step that compiles preprocessed `text`. The text goes in the work folder, since a launcher needs a file.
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

/// Gives the compiler and the options that an object names if it is made here. It is empty if objects name none.
std::string local_producer(const UnitCompiler& compiler, const std::string& suffix) {
    const Builder& builder = compiler.builder;
    // A launcher wants the language told by the file's name alone, and a C++ driver then takes C for C++.
    const bool is_c = compiler.unit.language == Language::c;
    const MakeStep make = portable_maker(compiler, suffix, is_c ? "extern int class;\n" : "extern int nothing;\n", {});
    const ActionId id = key_of(compiler.tool, make(any_work_folder), builder.world.root).id();
    const auto compile_sample = [&](Observer& observer) {
        const StepRun run(builder, compiler.tool, make);
        if (!run.succeeded()) {
            observer.unrepeatable("it failed");
        }
        return CachedValue{run.report.producer};
    };
    return builder.cache.remember(id, builder.world, compile_sample).payload;
}

std::string why_no_producer(Language language) {
    if (language == Language::c) {
        return "C needs compiler.c to be a C compiler, whose objects name it";
    }
    return "objects made with these settings do not name their compiler";
}

bool blames_source(const Report& report) {
    return std::ranges::any_of(report.diagnostics,
                               [](const Diagnostic& one) { return one.error && one.location.line > 0; });
}

std::string describe_launcher_failure(const Report& report) {
    const Strings lines = lines_of(report.text);
    if (lines.empty()) {
        return "it failed";
    }
    return "it failed: " + shorten(lines.back(), quoted_line_width);
}

/// The first line of a producer names the compiler, and the rest give its options.
std::string describe_other_producer(const std::string& producer, const std::string& expected) {
    const Strings theirs = lines_of(producer);
    const std::string ours = lines_of(expected).front();
    if (theirs.empty()) {
        return "an object came back from an unknown compiler, and this is " + ours;
    }
    if (theirs.front() == ours) {
        return "an object came back that was made with other options";
    }
    return "an object came back from " + shorten(theirs.front(), quoted_phrase_width) + ", and this is " + ours;
}

} // namespace

std::optional<CachedValue> compile_remotely(const UnitCompiler& compiler, Observer& observer) {
    const Builder& builder = compiler.builder;
    const Strings& launcher = compiler.plan.launcher;
    const auto note = [&](const std::string& why) {
        builder.events.note("compiling here, not through " + name_of(launcher.front()) + ": " + why);
    };

    CompileJob job = compiler.job;
    job.product = Product::preprocessed;
    const StepRun preprocessing(builder, compiler.tool,
                                [&](const std::string& work) { return compiler.step_for(job, work); });
    if (!preprocessing.succeeded() || preprocessing.report.read.empty()) {
        return std::nullopt;
    }
    // A flag or the assembler may read a file after preprocessing, and another machine may have another of that name.
    const std::string text = read_file(preprocessing.step.output);
    if (!flag_of_unknown_effect(preprocessing, StepKind::compile, compiler.plan.settings).empty() ||
        contains(text, ".incbin") || contains(text, ".include ")) {
        return std::nullopt;
    }
    const std::string suffix = suffix_of(preprocessing.step.output);
    const std::string expected = local_producer(compiler, suffix);
    if (expected.empty()) {
        note(why_no_producer(compiler.unit.language));
        return std::nullopt;
    }

    const StepRun remote(builder, compiler.tool, portable_maker(compiler, suffix, text, launcher));
    if (!remote.succeeded()) {
        // If the source is at fault, the ordinary compile says so better.
        if (!blames_source(remote.report)) {
            note(describe_launcher_failure(remote.report));
        }
        return std::nullopt;
    }
    if (remote.report.producer != expected) {
        note(describe_other_producer(remote.report.producer, expected));
        return std::nullopt;
    }
    record_compile(preprocessing, compiler.plan.settings, observer);
    const BuildOutput output{.warnings = preprocessing.warnings() + remote.report.text,
                             .needs_cxx_library = remote.report.needs_cxx_library};
    return CachedValue{to_bytes(output), remote.publish(observer)};
}

} // namespace kbuild
