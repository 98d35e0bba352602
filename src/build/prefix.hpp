// The prefix of a source: the includes that it starts with, and so the part of it that may be precompiled.
#pragma once

#include "build/plan.hpp"

namespace kbuild {

struct Prefix {
    /// Each is one `#include`, after any `#define` lines that stand before it.
    Strings lines{};
    /// The module's own headers whose first includes are among `lines`. The rest of each is compiled as usual.
    Strings passed_through{};
    /// Leaving those headers out changes these macros, so the precompiled ones must not use them.
    Strings unused_names{};
    bool has_own_headers = false;   ///< Some of `lines` include a header of the module's.
    bool names_own_headers = false; ///< See `CompileJob::names_own_headers`.

    /// Gives the same prefix, cut after that many lines.
    [[nodiscard]] Prefix first(std::size_t count) const;
    /// Says whether one of the lines includes a header under one of these names.
    [[nodiscard]] bool includes_any(const Strings& names) const;

    template <class Archive> void serialize(Archive& archive) {
        archive(lines, passed_through, unused_names, has_own_headers, names_own_headers);
    }
};

/// Gives up to two prefixes. The one that holds the module's own headers comes first. The one that holds only
/// libraries' headers serves other modules too, and survives edits to the module's headers.
/// The module's own are those under relative paths, and those that kbuild wrote for it into the folder `cache`.
std::vector<Prefix> prefixes_of(const Unit& unit, const Plan& plan, const std::string& cache, Observer& observer);

} // namespace kbuild
