#include "build/header_choice.hpp"

#include "build/background.hpp"

namespace kbuild {

HeaderChoice::HeaderChoice(const Builder& builder, const SourceCompile& compile)
    : builder_(builder), compile_(compile), headers_(builder, compile.job) {
    find_header();
    weigh_missing_headers();
    if (header) {
        wanted_if_slow.clear();
    }
}

std::unique_ptr<StepRun> HeaderChoice::run_with_header() {
    if (early_run_.valid()) {
        return early_run_.get();
    }
    return run_with(*header);
}

void HeaderChoice::find_header() {
    for (const Prefix& prefix : compile_.prefixes) {
        refusal = headers_.refusal(prefix);
        if (refusal) {
            why_none = refusal->reason;
            continue;
        }
        const std::optional<PrefixSurvey> survey = find_survey(builder_, compile_.job, prefix);
        if (survey && survey->lines == 0) {
            why_none = survey->obstacle;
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
        if (prefix.has_own_headers || !survey_and_take_header(prefix, count)) {
            missing->had_other_header = true;
            continue;
        }
        if (count == prefix.lines.size()) {
            missing_.erase(missing);
        }
        return;
    }
}

/// A large survey takes a second, so the compile starts beside it, with the header that it is likely to name.
bool HeaderChoice::survey_and_take_header(const Prefix& prefix, std::size_t count) {
    const Prefix start = prefix.first(count);
    if (const std::optional<PrefixSurvey> survey = find_survey(builder_, compile_.job, start)) {
        return take_header(prefix, *survey);
    }
    std::future<std::unique_ptr<StepRun>> early_run;
    const std::optional<Precompiled> likely = headers_.likely(start);
    if (likely && builder_.jobs.has_idle_slot()) {
        early_run =
            std::async(std::launch::async | std::launch::deferred, [this, guess = *likely] { return run_with(guess); });
    }
    if (!take_header(prefix, survey_of(builder_, compile_.job, start))) {
        return false;
    }
    if (likely && likely->path == header->path && likely->lost_pragmas == header->lost_pragmas) {
        early_run_ = std::move(early_run);
    }
    return true;
}

std::unique_ptr<StepRun> HeaderChoice::run_with(const Precompiled& some_header) const {
    return std::make_unique<StepRun>(builder_, compile_.job.tool, compile_.with_header(some_header));
}

bool HeaderChoice::take_header(const Prefix& prefix, const PrefixSurvey& survey) {
    header = headers_.find(prefix, survey);
    used_prefix = &prefix;
    used_lines = survey.lines;
    return header.has_value();
}

/// Names the record which says that the prefix was compiled with these very flags. Its evidence is the headers.
ActionId HeaderChoice::id_of_repeat(const Prefix& prefix) const {
    Key key("repeat");
    key.add(compile_.job.key(prefix).digest()).add(to_bytes(prefix.lines));
    if (prefix.has_own_headers) {
        key.add(builder_.world.root);
    }
    return key.id();
}

/// Names the record which says that some module's source began with the same lines.
ActionId HeaderChoice::id_of_sighting(const Prefix& prefix) const {
    return Key("sighting").add(compile_.job.with_only({}).key(prefix).digest()).add(to_bytes(prefix.lines)).id();
}

/// Headers that are being edited, or that follow a macro which is being varied, would each be used only once.
/// So the first header for a prefix is made readily, and any other only once its compile has been repeated.
void HeaderChoice::weigh_missing_headers() {
    for (const Missing& missing : missing_) {
        const Prefix& prefix = *missing.prefix;
        Strings changes;
        if (builder_.cache.find(id_of_repeat(prefix), builder_.world, &changes)) {
            wanted.push_back(prefix);
            continue;
        }
        unseen_.push_back(&prefix);
        const bool has_changed = missing.had_other_header || !changes.empty();
        const bool is_common =
            !has_changed && !prefix.has_own_headers && builder_.cache.find(id_of_sighting(prefix), builder_.world);
        if (is_common || (compile_.is_asked_for && changes.empty())) {
            wanted.push_back(prefix);
        } else if (has_changed) {
            why_none = "its headers, or macros that they use, have changed";
        } else if (Background::can_run(compile_.job.tool)) {
            wanted_if_slow.push_back(prefix);
        }
    }
}

void HeaderChoice::note_sightings(const Strings& files, const Observer& observer) {
    if (unseen_.empty()) {
        return;
    }
    if (total_size(files, builder_.world, worthwhile_header_bytes) < worthwhile_header_bytes) {
        why_none = "its headers are small";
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

} // namespace kbuild
