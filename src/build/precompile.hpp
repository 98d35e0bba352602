// Compiles one source, with a precompiled header if there is one, and has one made if that is worth it.
// A header must never change the result. It is surveyed before it is made, and a compile that used it is checked.
#pragma once

#include "build/precompiled_headers.hpp"

namespace kbuild {

struct SourceCompile {
    HeaderJob job{};
    std::vector<Prefix> prefixes{}; ///< If there are none, it is compiled in the plain way.
    std::string source{};           ///< As diagnostics name it.
    bool is_asked_for = false;      ///< The module's `precompile` names one of its headers.
    std::size_t waiting = 1;        ///< How many of the plan's units have not been started, with this one.

    MakeStep plain{};
    std::function<MakeStep(const Precompiled&)> with_header{};
    /// If set, this has the last word on a successful compile that used the header.
    std::function<bool(const StepRun&)> accepts{};
};

struct FinishedCompile {
    std::unique_ptr<StepRun> run{};
    bool used_header = false;
    std::string note{}; ///< Says why a precompiled header was or was not used.
};

/// If the compile succeeds, `observer` gets all that it depended on.
FinishedCompile run_compile(const Builder& builder, const SourceCompile& compile, Observer& observer);

/// What the worker is sent, to make headers beside a build.
struct HeaderOrder {
    HeaderJob job{};
    std::vector<Prefix> wanted{};
    std::vector<Prefix> all{};

    template <class Archive> void serialize(Archive& archive) { archive(job, wanted, all); }
};

} // namespace kbuild
