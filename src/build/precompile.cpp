#include "build/precompile.hpp"

#include "build/background.hpp"
#include "build/header_choice.hpp"
#include "build/step_inputs.hpp"
#include "support/side_task.hpp"

namespace kbuild {
namespace {

/// A compile that takes this long gets a header made even though its includes are new.
constexpr std::chrono::milliseconds slow_compile(1000);
constexpr std::chrono::milliseconds polling_period(20);
/// Making a header costs about two compiles. With this many units left for each job, waiting for it pays.
constexpr std::size_t units_per_job = 3;
constexpr std::size_t fewest_units = 6;

/// Says whether a diagnostic would read the same after a plain compile. One about a precompiled file would name other
/// includers, and a pragma that was lost may have silenced it.
bool is_unaffected(const Diagnostic& diagnostic, const std::string& source, const Evidence& header) {
    const auto is_compiled_as_usual = [&](const Location& place) {
        return place.file == source || (!place.file.empty() && !is_absolute(place.file) &&
                                        !std::ranges::binary_search(header.files, place.file, {}, &FileFact::path));
    };
    return is_compiled_as_usual(diagnostic.location) && std::ranges::all_of(diagnostic.context, is_compiled_as_usual) &&
           !contains(diagnostic.message, "pragma") && !contains(diagnostic.message, "macro");
}

class Precompiler {
public:
    Precompiler(const Builder& builder, const SourceCompile& compile)
        : builder_(builder), compile_(compile), headers_(builder, compile.job) {}

    FinishedCompile run(Observer& observer) {
        choice_.emplace(builder_, compile_);
        if (!choice_->wanted.empty() && is_worth_waiting()) {
            const TimedStep timed(builder_.steps, TimedStep::Role::other,
                                  "precompiling the headers of " + compile_.job.name);
            headers_.make(choice_->wanted, compile_.prefixes);
            choice_.emplace(builder_, compile_);
            choice_->wanted.clear();
            choice_->wanted_if_slow.clear();
        }
        std::optional<SideTask> ordering;
        if (!choice_->wanted.empty() || !choice_->wanted_if_slow.empty()) {
            ordering.emplace([this](const auto& end) { order_headers(end); });
        }
        FinishedCompile finished = compile(observer);
        ordering.reset();
        finished.note = note(finished);
        return finished;
    }

private:
    [[nodiscard]] bool is_worth_waiting() const {
        return !Background::can_run(compile_.job.tool) ||
               compile_.waiting + builder_.background.requests_waiting() >=
                   std::max(fewest_units, units_per_job * builder_.jobs.limit());
    }

    void order_headers(const SideTask::EndsWithin& compile_ends_within) {
        if (choice_->wanted.empty()) {
            if (compile_ends_within(slow_compile)) {
                return;
            }
            choice_->wanted = choice_->wanted_if_slow;
        }
        const std::string order = to_bytes(HeaderOrder{compile_.job, choice_->wanted, compile_.prefixes});
        while (!compile_ends_within(polling_period)) {
            if (builder_.jobs.has_idle_slot()) {
                builder_.background.start(order);
                return;
            }
        }
        builder_.background.start_after_request(order);
    }

    FinishedCompile compile(Observer& observer) {
        std::optional<Refusal> objection;
        if (choice_->header) {
            std::unique_ptr<StepRun> run = choice_->run_with_header();
            objection = objection_to(*run, observer);
            if (!objection) {
                return {.run = std::move(run), .used_header = true};
            }
            choice_->why_none = objection->reason;
        }
        auto run = std::make_unique<StepRun>(builder_, compile_.job.tool, compile_.plain);
        // An error in the source is no fault of the header's, and will soon be mended. Nor is its eviction.
        if (objection && (run->succeeded() || !objection->is_for_warnings) &&
            stamp_of(choice_->header->path).exists()) {
            objection->evidence = choice_->header->evidence;
            headers_.refuse(*choice_->used_prefix, *objection);
        }
        if (run->succeeded()) {
            choice_->note_sightings(record_compile(*run, compile_.job.settings, observer), observer);
            if (choice_->refusal && choice_->refusal->is_for_warnings && run->report.text.empty()) {
                headers_.refuse(compile_.prefixes.back(), {.evidence = choice_->refusal->evidence});
            }
        }
        return {.run = std::move(run)};
    }

    /// Says why a compile that used the header may differ from a plain one. If it cannot, this records its evidence.
    std::optional<Refusal> objection_to(const StepRun& run, Observer& observer) {
        const Report& report = run.report;
        if (report.precompiled_refused || run.output().signal != 0) {
            return Refusal{.reason = "the compiler refused it"};
        }
        // Another compiler has the last word on this source, so a second failure would only cost time.
        if (!report.handover.empty() && !compile_.job.job.is_last_resort) {
            return std::nullopt;
        }
        const auto reads_the_same = [&](const Diagnostic& one) {
            return is_unaffected(one, compile_.source, choice_->header->evidence);
        };
        const bool is_unexplained = report.diagnostics.empty() && (!report.text.empty() || !run.succeeded());
        if (is_unexplained || !std::ranges::all_of(report.diagnostics, reads_the_same)) {
            return Refusal{.reason = "the compiler had something to say about a header", .is_for_warnings = true};
        }
        Observer seen(builder_.world);
        const Strings files = record_compile(run, compile_.job.settings, seen);
        const auto was_read = [&](const std::string& path) { return std::ranges::binary_search(files, path); };
        if (!std::ranges::all_of(choice_->used_prefix->passed_through, was_read)) {
            return Refusal{.reason = "the compiler found other headers than kbuild expected",
                           .is_for_warnings = !run.succeeded()};
        }
        if (!run.succeeded()) {
            if (compile_.accepts) {
                return Refusal{.reason = "the compile failed with it", .is_for_warnings = true};
            }
            return std::nullopt;
        }
        const std::string& root = builder_.world.root;
        if ((choice_->header->holds_own_headers && root != "/" &&
             contains(report.text + read_file(run.step.output), root + "/")) ||
            (compile_.accepts && !compile_.accepts(run))) {
            return Refusal{.reason = "it would change a name in the code"};
        }
        if (uses_marked_macro(run, files)) {
            return Refusal{.reason = "it uses a macro that a header has marked for a warning", .is_for_warnings = true};
        }
        choice_->note_sightings(files, seen);
        observer.absorb(seen.evidence());
        observer.absorb(choice_->header->evidence);
        return std::nullopt;
    }

    /// `files` are those that the compile opened. Clang opens the precompiled ones too.
    [[nodiscard]] bool uses_marked_macro(const StepRun& run, Strings files) const {
        const Precompiled& header = *choice_->header;
        std::erase_if(files, [&](const std::string& path) {
            return std::ranges::binary_search(header.evidence.files, path, {}, &FileFact::path);
        });
        for (const auto& [path, text] : run.step.files) {
            files.push_back(path);
        }
        return mention_any(files, header.marked_macros, builder_.world);
    }

    [[nodiscard]] std::string note(const FinishedCompile& finished) const {
        if (finished.used_header) {
            return "with a precompiled header of " + std::to_string(choice_->used_lines) +
                   (choice_->used_lines == 1 ? " include" : " includes");
        }
        if (!choice_->wanted.empty()) {
            return "no precompiled header yet: one is being made";
        }
        if (!choice_->why_none.empty()) {
            return "no precompiled header: " + choice_->why_none;
        }
        return "no precompiled header yet: these includes are new";
    }

    const Builder& builder_;
    const SourceCompile& compile_;
    const PrecompiledHeaders headers_;
    std::optional<HeaderChoice> choice_;
};

} // namespace

FinishedCompile run_compile(const Builder& builder, const SourceCompile& compile, Observer& observer) {
    if (!compile.prefixes.empty()) {
        return Precompiler(builder, compile).run(observer);
    }
    auto run = std::make_unique<StepRun>(builder, compile.job.tool, compile.plain);
    if (run->succeeded()) {
        record_compile(*run, compile.job.settings, observer);
    }
    return {.run = std::move(run)};
}

} // namespace kbuild
