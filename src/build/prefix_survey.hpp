// A survey preprocesses a prefix with one module's flags. It finds how much of the prefix can be precompiled without
// changing the result, and names the precompiled header by the text that the prefix really gives. So modules whose
// macros and include folders differ share a header whenever those make no difference to it.
#pragma once

#include "build/header_job.hpp"

namespace kbuild {

/// With less text than this, loading a precompiled header is no quicker than parsing.
inline constexpr std::uint64_t worthwhile_header_bytes = 400'000;
/// Adds up the sizes of the files, but stops once it has `enough`.
std::uint64_t total_size(const Strings& files, const World& world, std::uint64_t enough);

struct PrefixSurvey {
    std::size_t lines = 0;  ///< How many to precompile.
    std::string obstacle{}; ///< If that is none, this says why.
    Digest header{};        ///< Names the header in the cache.
    Defines defines{};      ///< Those of the module's macros that the headers mention.
    std::string lost_pragmas{};
    Strings marked_macros{}; ///< A pragma has the compiler warn of their use, which a precompiled header forgets.
    std::uint64_t bytes = 0;
    bool holds_own_headers = false;
    Evidence evidence{}; ///< It is kept by the survey's record, and not with these fields.

    template <class Archive> void serialize(Archive& archive) {
        archive(lines, obstacle, header, defines, lost_pragmas, marked_macros, bytes, holds_own_headers);
    }
};

/// Says whether any of the files has one of these words outside its comments.
bool mention_any(const Strings& files, const Strings& words, const World& world);

/// Gives the survey if it needs no work. A compiler that does not read a prefix again needs none.
std::optional<PrefixSurvey> find_survey(const Builder& builder, const HeaderJob& job, const Prefix& prefix);
PrefixSurvey survey_of(const Builder& builder, const HeaderJob& job, const Prefix& prefix);

} // namespace kbuild
