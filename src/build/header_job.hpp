// All that making a precompiled header depends on. It is plain data, so that the worker can be sent it.
#pragma once

#include "build/prefix.hpp"
#include "build/step.hpp"
#include "support/serial.hpp"

namespace kbuild {

struct HeaderJob {
    std::string name{}; ///< The source, as the user knows it.
    Tool tool{};
    Settings settings{};
    CompileJob job{}; ///< Its folder is the module's.

    /// Gives the step that makes `product` of the file that holds a prefix.
    [[nodiscard]] MakeStep maker(Product product, const Prefix& prefix, const std::string& file) const;
    /// Gives a key that covers the compiler and its flags, for work on this prefix. It does not cover the lines.
    [[nodiscard]] Key key(const Prefix& prefix) const;
    /// Gives the same job with these macros, and with no include folders.
    [[nodiscard]] HeaderJob with_only(Defines defines) const;

    template <class Archive> void serialize(Archive& archive) {
        archive(name, tool, settings, job.language, job.folder, job.supplied, job.environment, job.is_last_resort,
                job.first_flags, job.last_flags);
    }
};

/// Gives the job for the headers of the source that `job` compiles.
HeaderJob header_job_for(const std::string& name, const Tool& tool, const Settings& settings, const CompileJob& job,
                         const std::string& root);

/// Writes the text to a file in the cache, and gives its path.
std::string write_prefix(Cache& cache, const std::string& text);

} // namespace kbuild
