// Which precompiled header a compile can use now, and which are worth making for later ones.
#pragma once

#include "build/precompile.hpp"

#include <future>

namespace kbuild {

class HeaderChoice {
public:
    HeaderChoice(const Builder& builder, const SourceCompile& compile);

    /// Compiles with `header`, which must be set.
    std::unique_ptr<StepRun> run_with_header();
    /// Follows a compile that opened `files`, so that a later one can tell that it is a repeat.
    void note_sightings(const Strings& files, const Observer& observer);

    std::optional<Precompiled> header;
    const Prefix* used_prefix = nullptr; ///< The one that `header` is for, and how many of its lines.
    std::size_t used_lines = 0;
    std::optional<Refusal> refusal; ///< That of the last prefix.
    std::string why_none;

    std::vector<Prefix> wanted;
    std::vector<Prefix> wanted_if_slow; ///< These are worth making only if the compile takes long.

private:
    /// A prefix that may be precompiled, and has not been.
    struct Missing {
        const Prefix* prefix = nullptr;
        bool had_other_header = false; ///< One was made for its lines, but does not serve this compile.
    };

    void find_header();
    bool survey_and_take_header(const Prefix& prefix, std::size_t count);
    bool take_header(const Prefix& prefix, const PrefixSurvey& survey);
    [[nodiscard]] std::unique_ptr<StepRun> run_with(const Precompiled& some_header) const;
    [[nodiscard]] ActionId id_of_repeat(const Prefix& prefix) const;
    [[nodiscard]] ActionId id_of_sighting(const Prefix& prefix) const;
    void weigh_missing_headers();

    const Builder& builder_;
    const SourceCompile& compile_;
    const PrecompiledHeaders headers_;
    std::vector<Missing> missing_;
    std::vector<const Prefix*> unseen_;
    std::future<std::unique_ptr<StepRun>> early_run_; ///< A compile with `header` that has begun already.
};

} // namespace kbuild
