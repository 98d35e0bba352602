#include "build/prefix_survey.hpp"

#include "build/source_text.hpp"
#include "build/step_inputs.hpp"

#include "toolchains/toolchains.hpp"

#include <unordered_map>

namespace kbuild {
namespace {

/// Counts how often each of some words occurs in a set of files, outside comments.
class WordCounts {
public:
    WordCounts(const Strings& words, const Strings& files, const World& world) {
        for (const std::string& word : words) {
            counts_[word] = 0;
        }
        for (const std::string& path : files) {
            add(try_read(world.locate(path)).value_or(""));
        }
    }

    void add(std::string_view text) {
        each_word(text, [&](std::string_view word) {
            if (const auto found = counts_.find(word); found != counts_.end()) {
                ++found->second;
            }
            if (marks_macro(earlier_[0], earlier_[1])) {
                append_new(marked_macros, {std::string(word)});
            }
            earlier_ = {earlier_[1], word};
        });
        earlier_ = {};
    }

    [[nodiscard]] std::size_t of(std::string_view word) const { return counts_.at(word); }

    Strings marked_macros; ///< See `PrefixSurvey::marked_macros`.

private:
    std::array<std::string_view, 2> earlier_{};
    std::unordered_map<std::string_view, std::size_t> counts_; ///< Its keys point into the list of words.
};

/// A macro's key may hold its parameters.
std::string name_of_macro(const std::string& key) { return std::string(text_before(key, "(")); }

ActionId id_of_survey(const HeaderJob& job, const Prefix& prefix) {
    return Key("survey").add(job.key(prefix).digest()).add(to_bytes(prefix.lines, prefix.unused_names)).id();
}

PrefixSurvey survey_in(CacheEntry entry) {
    auto survey = from_bytes<PrefixSurvey>(entry.payload);
    survey.evidence = std::move(entry.evidence);
    return survey;
}

class Surveyor {
public:
    Surveyor(const Builder& builder, const HeaderJob& job, const Prefix& prefix, Observer& observer)
        : builder_(builder), job_(job), prefix_(prefix), observer_(observer) {}

    PrefixSurvey run() {
        const std::string file = write_prefix(builder_.cache, prefix_survey_text(prefix_.lines));
        const StepRun run(builder_, job_.tool, job_.maker(Product::prefix_survey, prefix_, file));
        if (!run.succeeded()) {
            // A header may refuse to be included twice, or be missing for now.
            observer_.unrepeatable("it failed");
            return shorter(prefix_.lines.size() / 2, "cannot be preprocessed twice");
        }
        const Strings files = record(run, file);
        PrefixSurvey survey{.lines = prefix_.lines.size(),
                            .lost_pragmas = run.report.lost_pragmas,
                            .bytes = total_size(files, builder_.world, std::numeric_limits<std::uint64_t>::max())};
        if (survey.bytes < worthwhile_header_bytes) {
            return {.obstacle = "its first includes are small"};
        }
        if (run.report.precompilable_lines < survey.lines) {
            return shorter(run.report.precompilable_lines, run.report.obstacle);
        }
        if (!run.report.text.empty()) {
            return {.obstacle = "its first includes give a warning"};
        }
        if (std::string obstacle = read_headers(files, run.step, survey); !obstacle.empty()) {
            return {.obstacle = std::move(obstacle)};
        }
        survey.holds_own_headers = prefix_.names_own_headers || !std::ranges::all_of(files, is_absolute);
        survey.header = name_header(survey, run.report.text_digest);
        return with_initializers_checked(std::move(survey));
    }

private:
    /// The file that holds the prefix is named by its text, which the key has.
    Strings record(const StepRun& run, const std::string& file) {
        Strings files = record_compile(run, job_.settings, observer_);
        observer_.forget(parent_of(parent_of(file)));
        return files;
    }

    /// What is left must be surveyed again, since it may rely on a later line.
    PrefixSurvey shorter(std::size_t count, const std::string& obstacle) {
        PrefixSurvey survey;
        if (count > 0) {
            survey = survey_of(builder_, job_, prefix_.first(count));
            observer_.absorb(survey.evidence);
        }
        if (survey.lines == 0 && !obstacle.empty()) {
            const std::string line = lines_of(prefix_.lines.at(count)).back();
            survey.obstacle = replace_all(line, own_header_prefix(job_.job.folder), "") + " " + obstacle;
        }
        return survey;
    }

    /// Finds the module's macros that the headers mention. It returns what is wrong with the headers, if anything.
    std::string read_headers(const Strings& files, const Step& step, PrefixSurvey& survey) const {
        Defines& mentioned = survey.defines;
        const Defines& defines = job_.settings.usage.defines;
        Strings words{"push_macro", "pop_macro"};
        append(words, prefix_.unused_names);
        for (const auto& [key, value] : defines) {
            words.push_back(name_of_macro(key));
        }
        WordCounts counts(words, files, builder_.world);
        survey.marked_macros = counts.marked_macros;
        // Clang does not save the macros that were pushed, and preprocessed text does not show them.
        if (counts.of("push_macro") > counts.of("pop_macro")) {
            return "its first includes may leave a macro pushed";
        }
        // One macro may lead to another.
        for (std::size_t before = defines.size() + 1; mentioned.size() != before;) {
            before = mentioned.size();
            for (const auto& [key, value] : defines) {
                if (counts.of(name_of_macro(key)) > 0 && mentioned.emplace(key, value).second) {
                    counts.add(value);
                }
            }
        }
        const std::string command = to_bytes(step.command, step.files);
        for (const std::string& name : prefix_.unused_names) {
            if (counts.of(name) > 0 || contains(command, name)) {
                return "its first includes use " + name + ", which precompiling would change";
            }
        }
        return "";
    }

    [[nodiscard]] Digest name_header(const PrefixSurvey& survey, const std::string& text_digest) const {
        Key key = job_.with_only(survey.defines).key(prefix_);
        key.add(to_bytes(prefix_.lines)).add(text_digest);
        if (survey.holds_own_headers || job_.settings.debug) {
            key.add(observer_.module_folder());
        }
        const Evidence evidence = observer_.evidence();
        for (const auto& [fact, value] : evidence.values) {
            // These only lead to files, and the files follow. But a wrapper may choose its flags by them.
            const bool only_finds_files =
                fact.topic == Fact::Topic::module_folder || fact.subject == "PATH" || fact.subject == "LD_LIBRARY_PATH";
            if (!only_finds_files || job_.tool.wrapper) {
                key.add(to_bytes(fact, value));
            }
        }
        for (const FileFact& fact : evidence.files) {
            if (fact.expect == FileFact::Expect::content) {
                key.add(fact.path).add(fact.digest);
            }
        }
        return key.digest();
    }

    PrefixSurvey with_initializers_checked(PrefixSurvey survey) {
        if (!job_.maker(Product::initializer_survey, prefix_, "/prefix")(any_work_folder).declined.empty()) {
            return survey;
        }
        // It takes as long as a compile, and its answer holds for every module that would share the header.
        const auto check = [&](Observer& own) {
            const std::string file = write_prefix(builder_.cache, initializer_survey_text(prefix_.lines));
            const StepRun run(builder_, job_.tool, job_.maker(Product::initializer_survey, prefix_, file));
            if (!run.succeeded()) {
                own.unrepeatable("it failed");
            }
            Observer seen(builder_.world);
            seen.absorb(observer_.evidence());
            record_compile(run, job_.settings, seen);
            own.unrepeatable(seen.why_unrepeatable());
            return CachedValue{to_bytes(run.report.precompilable_lines, run.report.obstacle)};
        };
        const CacheEntry entry =
            builder_.cache.remember(Key("initializers").add(survey.header).id(), builder_.world, check);
        observer_.absorb(entry.evidence);
        std::size_t safe_lines_of_text = 0;
        std::string obstacle;
        read_bytes_into(entry.payload, safe_lines_of_text, obstacle);
        std::size_t lines_of_text = 0;
        for (std::size_t index = 0; index < prefix_.lines.size(); ++index) {
            lines_of_text += lines_of(prefix_.lines[index]).size();
            if (lines_of_text > safe_lines_of_text) {
                return shorter(index, obstacle);
            }
        }
        return survey;
    }

    const Builder& builder_;
    const HeaderJob& job_;
    const Prefix& prefix_;
    Observer& observer_;
};

} // namespace

std::uint64_t total_size(const Strings& files, const World& world, std::uint64_t enough) {
    std::uint64_t bytes = 0;
    for (auto path = files.begin(); path != files.end() && bytes < enough; ++path) {
        bytes += stamp_of(world.locate(*path)).size;
    }
    return bytes;
}

bool mention_any(const Strings& files, const Strings& words, const World& world) {
    if (words.empty()) {
        return false;
    }
    const WordCounts counts(words, files, world);
    return std::ranges::any_of(words, [&](const std::string& word) { return counts.of(word) > 0; });
}

std::optional<PrefixSurvey> find_survey(const Builder& builder, const HeaderJob& job, const Prefix& prefix) {
    const ActionId id = id_of_survey(job, prefix);
    if (!job.tool.compiler->traits().rereads_prefix) {
        return PrefixSurvey{.lines = prefix.lines.size(),
                            .header = Key("whole prefix").add(id).digest(),
                            .defines = job.settings.usage.defines};
    }
    if (std::optional<CacheEntry> entry = builder.cache.find(id, builder.world)) {
        return survey_in(std::move(*entry));
    }
    return std::nullopt;
}

PrefixSurvey survey_of(const Builder& builder, const HeaderJob& job, const Prefix& prefix) {
    if (std::optional<PrefixSurvey> known = find_survey(builder, job, prefix)) {
        return std::move(*known);
    }
    const auto survey = [&](Observer& observer) {
        return CachedValue{to_bytes(Surveyor(builder, job, prefix, observer).run())};
    };
    return survey_in(builder.cache.remember(id_of_survey(job, prefix), builder.world, survey));
}

} // namespace kbuild
