#include "build/job_history.hpp"

#include "support/archive.hpp"
#include "support/job_pool.hpp"

namespace kbuild {
namespace {

/// Says whether two measurements differ by no more than a quarter, plus `noise`.
template <class Number> bool is_close(Number left, Number right, Number noise) {
    const auto [low, high] = std::minmax(left, right);
    return high - low <= low / 4 + noise;
}

} // namespace

JobHistory::JobHistory(Cache& cache, const std::string& root, const std::string& name)
    : cache_(cache), id_(Key("job history").add(root).add(name).id()) {
    if (const std::optional<CacheEntry> entry = cache_.find(id_, World{})) {
        read_bytes_into(entry->payload, earlier_);
    }
    for (const auto& [job, cost] : earlier_) {
        for (const auto& [program, bytes] : cost.bytes_by_program) {
            count_run(program, bytes);
        }
    }
}

void JobHistory::count_run(const std::string& program, std::uint64_t bytes) {
    Program& all = programs_[program];
    ++all.runs;
    all.most_bytes = std::max(all.most_bytes, bytes);
}

std::optional<Time> JobHistory::time_of(const std::string& job) const {
    const std::lock_guard guard(mutex_);
    const auto found = earlier_.find(job);
    if (found == earlier_.end()) {
        return std::nullopt;
    }
    return found->second.time;
}

std::optional<std::uint64_t> JobHistory::last_peak(const std::string& job, const std::string& program) const {
    const std::lock_guard guard(mutex_);
    const auto cost = earlier_.find(job);
    if (cost == earlier_.end() || !cost->second.bytes_by_program.contains(program)) {
        return std::nullopt;
    }
    return cost->second.bytes_by_program.at(program);
}

std::uint64_t JobHistory::memory_for(const std::string& job, const std::string& program) const {
    // The peak is sampled, so it may have been a little higher.
    if (const std::optional<std::uint64_t> peak = last_peak(job, program)) {
        return std::max(*peak + *peak / 8, least_memory);
    }
    const std::lock_guard guard(mutex_);
    const auto found = programs_.find(program);
    if (found == programs_.end()) {
        return JobPool::large_job;
    }
    // A new job is taken to be like the module's largest. The first jobs to end are the smallest, so each of them
    // only halves the guess.
    constexpr unsigned most_halvings = 8;
    const std::uint64_t guess = JobPool::large_job >> std::min(found->second.runs, most_halvings);
    return std::max({guess, found->second.most_bytes, least_memory});
}

void JobHistory::note(const std::string& job, const std::string& program, Time time, std::uint64_t bytes) {
    const std::lock_guard guard(mutex_);
    Cost& cost = noted_[job];
    cost.time += time;
    cost.bytes_by_program[program] = std::max(cost.bytes_by_program[program], bytes);
    count_run(program, bytes);
}

bool JobHistory::is_similar(const Cost& left, const Cost& right) {
    const auto is_same_use = [](const auto& one, const auto& other) {
        return one.first == other.first && is_close(one.second, other.second, least_memory / 2);
    };
    return is_close(left.time, right.time, 100 * millisecond) &&
           std::ranges::equal(left.bytes_by_program, right.bytes_by_program, is_same_use);
}

void JobHistory::save(std::size_t job_count) {
    const std::lock_guard guard(mutex_);
    bool has_news = false;
    for (auto [job, cost] : noted_) {
        const auto old = earlier_.find(job);
        if (old != earlier_.end()) {
            // A program that did not have to run this time keeps its figure.
            cost.bytes_by_program.insert(old->second.bytes_by_program.begin(), old->second.bytes_by_program.end());
            if (is_similar(old->second, cost)) {
                continue;
            }
        }
        earlier_[job] = std::move(cost);
        has_news = true;
    }
    if (!has_news) {
        return;
    }
    // Sources that have left the module would otherwise stay for ever.
    constexpr std::size_t spare_jobs = 64;
    if (earlier_.size() > 2 * job_count + spare_jobs) {
        std::erase_if(earlier_, [&](const auto& entry) { return !noted_.contains(entry.first); });
    }
    cache_.keep(id_, World{}, {{to_bytes(earlier_)}});
}

} // namespace kbuild
