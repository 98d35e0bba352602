#include "verify/schedule.hpp"

namespace kbuild {
namespace {

using TellVerdict = std::function<void(std::size_t trial, Verdict verdict)>;

bool is_settled(const Trial& trial) { return !trial.verdict.reason.empty(); }

void run_whole(const Session& session, const std::vector<Trial>& trials, const VerifyOptions& options,
               const TellVerdict& tell) {
    // Timings need a quiet machine, and the huge cases all of its memory.
    const unsigned threads = options.bench || options.full ? 1 : session.jobs();
    for_each_index(trials.size(), threads, [&](std::size_t index) {
        const Trial& trial = trials[index];
        tell(index, is_settled(trial) ? trial.verdict : run_trial(session, trial, options));
    });
}

/// Each process needs room on the device for a context of its own, and for its part's arrays.
unsigned limit_to_room(unsigned processes, const Device& device) {
    constexpr std::size_t bytes_for_a_process = std::size_t{2} << 30U;
    if (device.memory_bytes == 0) {
        return processes;
    }
    return static_cast<unsigned>(std::clamp<std::size_t>(device.memory_bytes / bytes_for_a_process, 1, processes));
}

/// The parts of all the checks run side by side. A case outside any part may be huge, so nothing runs beside it.
void run_in_parts(const Session& session, const std::vector<Trial>& trials, const VerifyOptions& options,
                  const TellVerdict& tell) {
    struct Part {
        TrialRun* run;
        std::size_t number;
    };
    std::map<std::size_t, TrialRun> unfinished;
    std::vector<Part> parts;
    unsigned processes = session.jobs();
    for (std::size_t index = 0; index < trials.size(); ++index) {
        const Trial& trial = trials[index];
        if (is_settled(trial)) {
            tell(index, trial.verdict);
            continue;
        }
        TrialRun run(session, trial, options, CheckShare::Cases::opening);
        if (run.parts() == 0) {
            tell(index, run.finish());
            continue;
        }
        TrialRun& kept = unfinished.emplace(index, std::move(run)).first->second;
        for (std::size_t number = 0; number < kept.parts(); ++number) {
            parts.push_back({&kept, number});
        }
        processes = limit_to_room(processes, trial.device);
    }
    for_each_index(parts.size(), processes,
                   [&](std::size_t index) { parts[index].run->run_part(parts[index].number); });
    for (auto& [index, run] : unfinished) {
        tell(index, run.finish());
    }
}

} // namespace

std::vector<Verdict> run_trials(const Session& session, const std::vector<Trial>& trials,
                                const VerifyOptions& options) {
    std::vector<Verdict> verdicts(trials.size());
    std::mutex telling;
    const TellVerdict tell = [&](std::size_t index, Verdict verdict) {
        verdicts[index] = std::move(verdict);
        if (options.on_verdict) {
            const std::lock_guard guard(telling);
            options.on_verdict(verdicts[index]);
        }
    };
    // A short run would spend more time in starting processes than it could save.
    if (options.full && !options.bench && options.only_case.empty()) {
        run_in_parts(session, trials, options, tell);
    } else {
        run_whole(session, trials, options, tell);
    }
    return verdicts;
}

} // namespace kbuild
