#include "build/compile_queue.hpp"

#include "build/source_text.hpp"

#include <atomic>

namespace kbuild {
namespace {

/// Guesses the time of a source that was never compiled. Only the order of the guesses matters.
Time guess_time(const Unit& unit, const World& world) {
    constexpr std::size_t sample_size = 8192;
    constexpr Time time_to_start = 10 * millisecond;
    constexpr Time time_per_byte = millisecond / 50;
    constexpr Time time_per_include = 100 * millisecond;
    // C's headers are small, and device code is compiled several times over.
    constexpr Time c_speedup = 10;
    constexpr Time device_slowdown = 3;

    std::string start;
    std::uint64_t size = 0;
    if (unit.source.content) {
        start = unit.source.content->substr(0, sample_size);
        size = unit.source.content->size();
    } else {
        const std::string path = world.locate(unit.source.name);
        start = read_start(path, sample_size);
        size = stamp_of(path).size;
    }
    const Time of_text = time_to_start + static_cast<Time>(size) * time_per_byte;
    const Time of_headers =
        static_cast<Time>(leading_lines(start, TextRole::source).directives.size()) * time_per_include;
    if (unit.language == Language::c) {
        return of_text + of_headers / c_speedup;
    }
    if (unit.language == Language::cxx) {
        return of_text + of_headers;
    }
    return (of_text + of_headers) * device_slowdown;
}

} // namespace

std::string job_name(const Plan& plan, std::size_t index) {
    const Source& source = plan.units[index].source;
    // Several sources in memory may have one name.
    if (source.content) {
        return std::to_string(index) + " " + source.name;
    }
    return source.name;
}

CompileQueue::CompileQueue(const Builder& builder, const Plan& plan, const JobHistory* history,
                           std::vector<std::size_t> indexes, std::size_t newest)
    : plan_(plan), limit_(builder.jobs.limit()), order_(std::move(indexes)), newest_(newest) {
    std::ranges::sort(order_, {}, [this](std::size_t index) { return error_rank(index); });
    // With one job at a time, no order is quicker than another.
    if (history != nullptr && limit_ > 1 && order_.size() > 1) {
        put_longest_first(builder.world, *history);
    }
}

std::size_t CompileQueue::error_rank(std::size_t index) const {
    return (index + plan_.units.size() - newest_) % plan_.units.size();
}

void CompileQueue::put_longest_first(const World& world, const JobHistory& history) {
    std::vector<Time> times(plan_.units.size());
    for (const std::size_t index : order_) {
        const std::optional<Time> known = history.time_of(job_name(plan_, index));
        times[index] = known ? *known : guess_time(plan_.units[index], world);
    }
    std::ranges::stable_sort(order_, std::greater(), [&](std::size_t index) { return times[index]; });

    // After an edit, the newest source is the likeliest to need compiling and to fail. So it is among the first.
    const auto newest = std::ranges::find(order_, newest_);
    const bool was_built_before = history.time_of(job_name(plan_, newest_)).has_value();
    if (was_built_before && newest != order_.end() && newest - order_.begin() >= limit_) {
        std::rotate(order_.begin() + limit_ - 1, newest, newest + 1);
    }
}

void CompileQueue::run(const Compile& compile) const {
    // A spare thread keeps the cores busy between short jobs. Among a few long ones, it might take a longer one's slot.
    constexpr std::size_t many_rounds = 4;
    unsigned threads = limit_;
    if (order_.size() > many_rounds * limit_) {
        ++threads;
    }
    std::mutex failing;
    std::exception_ptr failure;
    std::atomic<std::size_t> failed_rank = plan_.units.size();
    const auto note_failure = [&](std::size_t rank) {
        const std::lock_guard guard(failing);
        if (rank < failed_rank) {
            failed_rank = rank;
            failure = std::current_exception();
        }
    };
    for_each_index(order_.size(), threads, [&](std::size_t turn) {
        const std::size_t rank = error_rank(order_[turn]);
        if (rank > failed_rank) {
            return;
        }
        try {
            compile(order_[turn], order_.size() - turn);
        } catch (const Error& error) {
            if (error.fault() == Fault::cancelled) {
                throw;
            }
            note_failure(rank);
        }
    });
    if (failure) {
        std::rethrow_exception(failure);
    }
}

} // namespace kbuild
