// Precompiled headers in the cache: finding them, making them, and remembering where they are of no use.
#pragma once

#include "build/prefix_survey.hpp"

namespace kbuild {

struct Precompiled {
    std::string path{};
    std::string lost_pragmas{};     ///< A file for `CompileJob::after_precompiled`, if one is needed.
    Strings marked_macros{};        ///< See `PrefixSurvey::marked_macros`.
    Evidence evidence{};            ///< All that the header stands for, as this module sees it.
    bool holds_own_headers = false; ///< Some of its files are the module's, which it may know by other names.

    /// Gives the same job, to be done with this header.
    [[nodiscard]] CompileJob used_by(CompileJob job) const {
        job.precompiled = path;
        job.after_precompiled = lost_pragmas;
        return job;
    }
};

/// Says that one module's prefix is not to be precompiled, for as long as its headers stay the same.
struct Refusal {
    std::string reason{};
    bool is_for_warnings = false; ///< It ends when the source no longer gives any.
    Evidence evidence{};

    template <class Archive> void serialize(Archive& archive) { archive(reason, is_for_warnings); }
};

class PrecompiledHeaders {
public:
    PrecompiledHeaders(const Builder& builder, const HeaderJob& job) : builder_(builder), job_(job) {}

    [[nodiscard]] std::optional<Precompiled> find(const Prefix& prefix, const PrefixSurvey& survey) const;
    /// Gives the length of the longest start of the prefix that any module has had precompiled, or 0.
    [[nodiscard]] std::size_t longest_known(const Prefix& prefix) const;
    /// Gives the header that was last made for these lines, if its files are unchanged. Only a survey can tell whether
    /// it serves this module.
    [[nodiscard]] std::optional<Precompiled> likely(const Prefix& prefix) const;

    /// Makes the headers of the `wanted` prefixes, where that is safe and worth it. `all` are the source's prefixes.
    void make(const std::vector<Prefix>& wanted, const std::vector<Prefix>& all) const;
    /// Follows `make` and a trim of the cache. A header that did not survive that is not made again today.
    void refuse_evicted(const std::vector<Prefix>& wanted) const;

    [[nodiscard]] std::optional<Refusal> refusal(const Prefix& prefix) const;
    /// One with no reason ends an earlier refusal that had the same evidence.
    void refuse(const Prefix& prefix, const Refusal& refusal) const;

private:
    [[nodiscard]] ActionId id_of_refusal(const Prefix& prefix) const;
    [[nodiscard]] Key key_of_known(const Prefix& prefix) const;
    /// Returns why the header cannot be made. It is empty if it was made, or if another attempt may succeed.
    [[nodiscard]] Refusal make_one(const Prefix& prefix, const PrefixSurvey& survey) const;
    CachedValue run_compiler(const Prefix& prefix, const PrefixSurvey& survey, Observer& observer,
                             Refusal& refusal) const;

    const Builder& builder_;
    const HeaderJob& job_;
};

} // namespace kbuild
