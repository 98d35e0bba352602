#include "build/precompiled_headers.hpp"

#include "build/step_inputs.hpp"

namespace kbuild {
namespace {

/// Of a long prefix, only the whole and this many of its starts are looked for.
constexpr std::size_t most_starts = 32;

std::string text_of_header(const Prefix& prefix) {
    return join(prefix.lines, "\n") + "\ntypedef int kbuild_end_of_precompiled_header;\n";
}

ActionId id_of_header(const PrefixSurvey& survey) { return Key("precompiled").add(survey.header).id(); }

} // namespace

std::optional<Precompiled> PrecompiledHeaders::find(const Prefix& prefix, const PrefixSurvey& survey) const {
    std::optional<CacheEntry> entry;
    if (survey.lines > 0 && survey.evidence.unrepeatable.empty()) {
        entry = builder_.cache.find(id_of_header(survey), builder_.world);
    }
    if (!entry) {
        return std::nullopt;
    }
    // Clang looks for the file that the header was made from, which may have been evicted.
    write_prefix(builder_.cache, text_of_header(prefix.first(survey.lines)));
    Precompiled header{.path = entry->blob.path,
                       .marked_macros = survey.marked_macros,
                       .evidence = std::move(entry->evidence),
                       .holds_own_headers = from_bytes<bool>(entry->payload)};
    if (job_.tool.compiler->traits().rereads_prefix) {
        header.evidence = survey.evidence;
    }
    if (!survey.lost_pragmas.empty()) {
        header.lost_pragmas = write_prefix(builder_.cache, survey.lost_pragmas);
    }
    return header;
}

Key PrecompiledHeaders::key_of_known(const Prefix& prefix) const {
    return Key("known prefix").add(job_.with_only({}).key(prefix).digest());
}

std::size_t PrecompiledHeaders::longest_known(const Prefix& prefix) const {
    const Key start = key_of_known(prefix);
    for (std::size_t count = prefix.lines.size(); count > 0; count = std::min(count - 1, most_starts)) {
        if (builder_.cache.find(Key(start).add(to_bytes(prefix.first(count).lines)).id(), builder_.world)) {
            return count;
        }
    }
    return 0;
}

std::optional<Precompiled> PrecompiledHeaders::likely(const Prefix& prefix) const {
    const std::optional<CacheEntry> known =
        builder_.cache.find(key_of_known(prefix).add(to_bytes(prefix.lines)).id(), builder_.world);
    if (!known) {
        return std::nullopt;
    }
    PrefixSurvey survey;
    read_bytes_into(known->payload, survey, survey.evidence.files);
    if (validity_of(survey.evidence, builder_.world).change) {
        return std::nullopt;
    }
    return find(prefix, survey);
}

CachedValue PrecompiledHeaders::run_compiler(const Prefix& prefix, const PrefixSurvey& survey, Observer& observer,
                                             Refusal& refusal) const {
    const auto refuse_for = [&](const std::string& reason) {
        refusal.reason = reason;
        observer.unrepeatable("it failed");
        return CachedValue{};
    };
    // A compiler takes a header only with the macros that it was made with, so it is made with as few as possible.
    HeaderJob job = job_;
    job.settings.usage.defines = survey.defines;
    if (survey.defines != job_.settings.usage.defines && survey_of(builder_, job, prefix).header != survey.header) {
        return refuse_for("its first includes use one of the module's macros without spelling its name");
    }
    const std::string file = write_prefix(builder_.cache, text_of_header(prefix));
    const StepRun run(builder_, job.tool, job.maker(Product::precompiled_header, prefix, file));
    if (run.output().signal != 0 || is_nearly_full(parent_of(run.step.output))) {
        return refuse_for("");
    }
    if (!run.succeeded()) {
        return refuse_for("the compiler would not precompile its first includes, or gave a warning");
    }
    // This also notices a header that has changed since the survey.
    Observer seen(builder_.world);
    const Strings files = record_compile(run, job.settings, seen);
    seen.absorb(survey.evidence);
    refusal.evidence = seen.evidence();
    if (!refusal.evidence.unrepeatable.empty()) {
        return refuse_for(refusal.evidence.disturbed ? "" : refusal.evidence.unrepeatable);
    }
    // A warning would name the wrong includer, and would not come again with each source.
    if (!run.report.text.empty()) {
        return refuse_for("its first includes give a warning");
    }
    if (total_size(files, builder_.world, worthwhile_header_bytes) < worthwhile_header_bytes) {
        return refuse_for("its first includes are small");
    }
    const bool holds_own_headers = survey.holds_own_headers || !std::ranges::all_of(files, is_absolute);
    // A survey has named the header by all that it depends on, so only a header without one needs evidence.
    if (!job.tool.compiler->traits().rereads_prefix) {
        observer.absorb(refusal.evidence);
        if (holds_own_headers) {
            observer.module_folder();
        }
    }
    return {to_bytes(holds_own_headers), builder_.cache.publish(run.step.output)};
}

Refusal PrecompiledHeaders::make_one(const Prefix& prefix, const PrefixSurvey& survey) const {
    Refusal refusal{.evidence = survey.evidence};
    const auto compile = [&](Observer& observer) { return run_compiler(prefix, survey, observer, refusal); };
    const CacheEntry entry = builder_.cache.remember(id_of_header(survey), builder_.world, compile);
    if (entry.evidence.unrepeatable.empty()) {
        builder_.cache.keep(key_of_known(prefix).add(to_bytes(prefix.lines)).id(), builder_.world,
                            {{to_bytes(survey, survey.evidence.files)}});
    }
    return refusal;
}

void PrecompiledHeaders::make(const std::vector<Prefix>& wanted, const std::vector<Prefix>& all) const {
    // The prefix that other modules can share is the last, and is made first.
    for (auto prefix = wanted.rbegin(); prefix != wanted.rend(); ++prefix) {
        const PrefixSurvey survey = survey_of(builder_, job_, *prefix);
        Refusal refusal{.evidence = survey.evidence};
        if (!survey.evidence.unrepeatable.empty()) {
            refusal.reason = survey.lines == 0 ? survey.obstacle : "its first includes cannot be cached";
        } else if (survey.lines == 0) {
            continue;
        } else if (prefix->has_own_headers && !all.back().has_own_headers && survey.bytes > 0 &&
                   survey.bytes < survey_of(builder_, job_, all.back()).bytes / 4 * 5) {
            refusal.reason = "the module's own headers add little";
        } else {
            refusal = make_one(prefix->first(survey.lines), survey);
        }
        if (!refusal.reason.empty()) {
            refuse(*prefix, refusal);
        }
    }
}

void PrecompiledHeaders::refuse_evicted(const std::vector<Prefix>& wanted) const {
    for (const Prefix& prefix : wanted) {
        const std::optional<PrefixSurvey> survey = find_survey(builder_, job_, prefix);
        if (survey && survey->lines > 0 && !refusal(prefix) && longest_known(prefix) == survey->lines &&
            !find(prefix, *survey)) {
            Observer observer(builder_.world);
            observer.value({Fact::Topic::date});
            observer.profile_table("cache");
            refuse(prefix,
                   {.reason = "the cache has no room for one; raise cache.max_size", .evidence = observer.evidence()});
        }
    }
}

ActionId PrecompiledHeaders::id_of_refusal(const Prefix& prefix) const {
    return Key("refusal").add(job_.key(prefix).digest()).add(job_.job.folder).add(to_bytes(prefix)).id();
}

std::optional<Refusal> PrecompiledHeaders::refusal(const Prefix& prefix) const {
    std::optional<CacheEntry> entry = builder_.cache.find(id_of_refusal(prefix), builder_.world);
    if (!entry) {
        return std::nullopt;
    }
    auto refusal = from_bytes<Refusal>(entry->payload);
    if (refusal.reason.empty()) {
        return std::nullopt;
    }
    refusal.evidence = std::move(entry->evidence);
    return refusal;
}

void PrecompiledHeaders::refuse(const Prefix& prefix, const Refusal& refusal) const {
    CacheEntry entry{{to_bytes(refusal)}, refusal.evidence};
    // Evidence that is not whole cannot say when the refusal ends, so it ends with the day.
    if (!entry.evidence.unrepeatable.empty() || entry.evidence.files.empty()) {
        Observer observer(builder_.world);
        observer.absorb(entry.evidence);
        observer.value({Fact::Topic::date});
        entry.evidence = observer.evidence();
        entry.evidence.unrepeatable.clear();
    }
    builder_.cache.keep(id_of_refusal(prefix), builder_.world, entry);
}

} // namespace kbuild
