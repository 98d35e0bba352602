// How long each of a module's jobs took last time, and how much memory it used. It decides only when a job starts.
#pragma once

#include "cache/local/cache.hpp"

namespace kbuild {

/// A job is the compile of one source, or the link. It may run several programs. Threads may share the history.
class JobHistory {
public:
    /// Reads what the cache holds for the module with this root and name.
    JobHistory(Cache& cache, const std::string& root, const std::string& name);

    /// Gives the time that the job's programs took together.
    [[nodiscard]] std::optional<Time> time_of(const std::string& job) const;
    /// Gives the most bytes that `program` used when it last ran for this job.
    [[nodiscard]] std::optional<std::uint64_t> last_peak(const std::string& job, const std::string& program) const;
    /// Gives the bytes that `program` is expected to use for this job.
    [[nodiscard]] std::uint64_t memory_for(const std::string& job, const std::string& program) const;
    /// Notes one run of a program.
    void note(const std::string& job, const std::string& program, Time time, std::uint64_t bytes);
    /// Writes the notes to the cache, unless they say nothing new. The module now has `job_count` jobs.
    void save(std::size_t job_count);

    /// No program is expected to use less than this.
    static constexpr std::uint64_t least_memory = 128U << 20U;

private:
    struct Cost {
        Time time = 0;
        std::map<std::string, std::uint64_t> bytes_by_program{};

        template <class Archive> void serialize(Archive& archive) { archive(time, bytes_by_program); }
    };
    /// What all of the module's jobs together say about one program.
    struct Program {
        unsigned runs = 0;
        std::uint64_t most_bytes = 0;
    };

    static bool is_similar(const Cost& left, const Cost& right);
    void count_run(const std::string& program, std::uint64_t bytes);

    Cache& cache_;
    ActionId id_;
    mutable std::mutex mutex_;
    std::map<std::string, Cost> earlier_;
    std::map<std::string, Cost> noted_;
    std::map<std::string, Program> programs_;
};

} // namespace kbuild
