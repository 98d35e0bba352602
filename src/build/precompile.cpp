#include "build/precompile.hpp"

#include "build/background.hpp"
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
        find_header();
        weigh_missing_headers();
        if (!wanted_.empty() && is_worth_waiting()) {
            headers_.make(wanted_, compile_.prefixes);
            find_header();
            wanted_.clear();
            wanted_if_slow_.clear();
        }
        if (header_) {
            wanted_if_slow_.clear();
        }
        std::optional<SideTask> ordering;
        if (!wanted_.empty() || !wanted_if_slow_.empty()) {
            ordering.emplace([this](const auto& end) { order_headers(end); });
        }
        FinishedCompile finished = compile(observer);
        ordering.reset();
        finished.note = note(finished);
        return finished;
    }

private:
    /// A prefix that may be precompiled, and has not been.
    struct Missing {
        const Prefix* prefix = nullptr;
        bool had_other_header = false; ///< One was made for its lines, but does not serve this compile.
    };

    void find_header() {
        header_.reset();
        missing_.clear();
        for (const Prefix& prefix : compile_.prefixes) {
            refusal_ = headers_.refusal(prefix);
            if (refusal_) {
                why_none_ = refusal_->reason;
                continue;
            }
            const std::optional<PrefixSurvey> survey = find_survey(builder_, compile_.job, prefix);
            if (survey && survey->lines == 0) {
                why_none_ = survey->obstacle;
            } else if (survey && take_header(prefix, *survey)) {
                return;
            } else {
                missing_.push_back({.prefix = &prefix});
            }
        }
        // Another module, or another source, may have had the same start precompiled.
        for (auto missing = missing_.begin(); missing != missing_.end(); ++missing) {
            const Prefix& prefix = *missing->prefix;
            const std::size_t count = headers_.longest_known(prefix);
            if (count == 0) {
                continue;
            }
            if (prefix.has_own_headers ||
                !take_header(prefix, survey_of(builder_, compile_.job, prefix.first(count)))) {
                missing->had_other_header = true;
            } else if (count == prefix.lines.size()) {
                missing_.erase(missing);
                return;
            }
        }
    }

    bool take_header(const Prefix& prefix, const PrefixSurvey& survey) {
        header_ = headers_.find(prefix, survey);
        prefix_ = &prefix;
        lines_ = survey.lines;
        return header_.has_value();
    }

    /// Names the record which says that the prefix was compiled with these very flags. Its evidence is the headers.
    [[nodiscard]] ActionId id_of_repeat(const Prefix& prefix) const {
        Key key("repeat");
        key.add(compile_.job.key(prefix).digest()).add(to_bytes(prefix.lines));
        if (prefix.has_own_headers) {
            key.add(builder_.world.root);
        }
        return key.id();
    }

    /// Names the record which says that some module's source began with the same lines.
    [[nodiscard]] ActionId id_of_sighting(const Prefix& prefix) const {
        return Key("sighting").add(compile_.job.with_only({}).key(prefix).digest()).add(to_bytes(prefix.lines)).id();
    }

    /// Headers that are being edited, or that follow a macro which is being varied, would each be used only once.
    /// So the first header for a prefix is made readily, and any other only once its compile has been repeated.
    void weigh_missing_headers() {
        for (const Missing& missing : missing_) {
            const Prefix& prefix = *missing.prefix;
            Strings changes;
            if (builder_.cache.find(id_of_repeat(prefix), builder_.world, &changes)) {
                wanted_.push_back(prefix);
                continue;
            }
            unseen_.push_back(&prefix);
            if (compile_.is_asked_for && changes.empty()) {
                wanted_.push_back(prefix);
            } else if (missing.had_other_header || !changes.empty()) {
                why_none_ = "its headers, or macros that they use, have changed";
            } else if (!prefix.has_own_headers && builder_.cache.find(id_of_sighting(prefix), builder_.world)) {
                wanted_.push_back(prefix);
            } else if (Background::can_run(compile_.job.tool)) {
                wanted_if_slow_.push_back(prefix);
            }
        }
    }

    [[nodiscard]] bool is_worth_waiting() const {
        return !Background::can_run(compile_.job.tool) ||
               compile_.waiting + builder_.background.requests_waiting() >=
                   std::max(fewest_units, units_per_job * builder_.jobs.limit());
    }

    void order_headers(const SideTask::EndsWithin& compile_ends_within) {
        if (wanted_.empty()) {
            if (compile_ends_within(slow_compile)) {
                return;
            }
            wanted_ = wanted_if_slow_;
        }
        const std::string order = to_bytes(HeaderOrder{compile_.job, wanted_, compile_.prefixes});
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
        if (header_) {
            auto run = std::make_unique<StepRun>(builder_, compile_.job.tool, compile_.with_header(*header_));
            objection = objection_to(*run, observer);
            if (!objection) {
                return {.run = std::move(run), .used_header = true};
            }
            why_none_ = objection->reason;
        }
        auto run = std::make_unique<StepRun>(builder_, compile_.job.tool, compile_.plain);
        // An error in the source is no fault of the header's, and will soon be mended.
        if (objection && (run->succeeded() || !objection->is_for_warnings)) {
            objection->evidence = header_->evidence;
            headers_.refuse(*prefix_, *objection);
        }
        if (run->succeeded()) {
            note_sightings(record_compile(*run, compile_.job.settings, observer), observer);
            if (refusal_ && refusal_->is_for_warnings && run->report.text.empty()) {
                headers_.refuse(compile_.prefixes.back(), {.evidence = refusal_->evidence});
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
            return is_unaffected(one, compile_.source, header_->evidence);
        };
        const bool is_unexplained = report.diagnostics.empty() && (!report.text.empty() || !run.succeeded());
        if (is_unexplained || !std::ranges::all_of(report.diagnostics, reads_the_same)) {
            return Refusal{.reason = "the compiler had something to say about a header", .is_for_warnings = true};
        }
        if (!run.succeeded()) {
            if (compile_.accepts) {
                return Refusal{.reason = "the compile failed with it", .is_for_warnings = true};
            }
            return std::nullopt;
        }
        const std::string& root = builder_.world.root;
        if ((header_->holds_own_headers && root != "/" &&
             contains(report.text + read_file(run.step.output), root + "/")) ||
            (compile_.accepts && !compile_.accepts(run))) {
            return Refusal{.reason = "it would change a name in the code"};
        }
        Observer seen(builder_.world);
        const Strings files = record_compile(run, compile_.job.settings, seen);
        const auto was_read = [&](const std::string& path) { return std::ranges::binary_search(files, path); };
        if (!std::ranges::all_of(prefix_->passed_through, was_read)) {
            return Refusal{.reason = "the compiler found other headers than kbuild expected"};
        }
        note_sightings(files, seen);
        observer.absorb(seen.evidence());
        observer.absorb(header_->evidence);
        return std::nullopt;
    }

    /// Follows a compile that opened `files`.
    void note_sightings(const Strings& files, const Observer& observer) {
        if (unseen_.empty()) {
            return;
        }
        if (total_size(files, builder_.world, worthwhile_header_bytes) < worthwhile_header_bytes) {
            why_none_ = "its headers are small";
            return;
        }
        for (const Prefix* prefix : unseen_) {
            Evidence headers{.files = observer.evidence().files};
            std::erase_if(headers.files, [&](const FileFact& fact) {
                return fact.path == compile_.source || (!prefix->has_own_headers && !is_absolute(fact.path)) ||
                       !std::ranges::binary_search(files, fact.path);
            });
            builder_.cache.keep(id_of_repeat(*prefix), builder_.world, {{}, std::move(headers)});
            builder_.cache.keep(id_of_sighting(*prefix), builder_.world, {});
        }
    }

    [[nodiscard]] std::string note(const FinishedCompile& finished) const {
        if (finished.used_header) {
            return "with a precompiled header of " + std::to_string(lines_) + (lines_ == 1 ? " include" : " includes");
        }
        if (!wanted_.empty()) {
            return "no precompiled header yet: one is being made";
        }
        if (!why_none_.empty()) {
            return "no precompiled header: " + why_none_;
        }
        return "no precompiled header yet: these includes are new";
    }

    const Builder& builder_;
    const SourceCompile& compile_;
    const PrecompiledHeaders headers_;

    std::optional<Precompiled> header_;
    const Prefix* prefix_ = nullptr; ///< The one that `header_` is for, and how many of its lines.
    std::size_t lines_ = 0;
    std::optional<Refusal> refusal_; ///< That of the last prefix.
    std::string why_none_;

    std::vector<Missing> missing_;
    std::vector<const Prefix*> unseen_;
    std::vector<Prefix> wanted_;
    std::vector<Prefix> wanted_if_slow_;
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
