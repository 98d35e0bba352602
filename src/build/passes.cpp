#include "build/passes.hpp"

#include "build/pass.hpp"
#include "build/step_inputs.hpp"
#include "support/serial.hpp"

#include <future>

namespace kbuild {
namespace {

/// Runs each pass on a thread of its own, as soon as the passes that it needs have ended.
class PassGraph {
public:
    PassGraph(const UnitCompiler& compiler, const std::vector<Pass>& passes)
        : compiler_(compiler), passes_(passes), states_(passes.size()) {
        for (std::size_t index = 0; index < passes.size(); ++index) {
            for (const std::string& name : passes[index].gives) {
                givers_[name] = index;
            }
        }
    }

    /// Returns false if the driver must run whole. Of several failures it throws the one that the driver would meet.
    bool run() {
        const auto count = static_cast<unsigned>(passes_.size());
        for_each_index(count, count, [this](std::size_t index) { serve(index); });
        for (const State& state : states_) {
            if (state.failure) {
                std::rethrow_exception(state.failure);
            }
            if (!state.result || !state.result->is_understood) {
                return false;
            }
        }
        return true;
    }

    [[nodiscard]] const std::string& file(const std::string& name) const {
        return states_[givers_.at(name)].result->files.at(name);
    }

    [[nodiscard]] std::string warnings() const {
        Strings texts;
        for (std::size_t index = 0; index < passes_.size(); ++index) {
            const PassResult& result = *states_[index].result;
            if (passes_[index].repeats_previous && result.has_work) {
                texts.pop_back();
            }
            texts.push_back(result.warnings);
        }
        return join(texts, "");
    }

    void record(Observer& observer) const {
        for (const State& state : states_) {
            observer.absorb(state.result->evidence);
        }
    }

private:
    struct State {
        std::promise<void> ending;
        std::shared_future<void> end = ending.get_future();
        Cancel stop;
        std::optional<PassResult> result;
        std::exception_ptr failure;
    };

    void serve(std::size_t index) {
        State& state = states_[index];
        try {
            state.result = run_when_ready(index);
        } catch (...) {
            state.failure = std::current_exception();
        }
        // Earlier passes go on, since the driver would have reported their errors first.
        if (!state.result || !state.result->is_understood) {
            for (std::size_t later = index + 1; later < states_.size(); ++later) {
                states_[later].stop.request();
            }
        }
        state.ending.set_value();
    }

    /// Gives nothing if an earlier pass has failed.
    std::optional<PassResult> run_when_ready(std::size_t index) const {
        const Cancel& stop = states_[index].stop;
        PassInputs inputs;
        for (const std::string& name : passes_[index].needs) {
            const std::shared_future<void> end = states_[givers_.at(name)].end;
            end.wait();
            if (stop.requested()) {
                return std::nullopt;
            }
            inputs[name] = file(name);
        }
        const Builder& whole = compiler_.builder;
        Cancellation cancellation = whole.processes.cancellation();
        cancellation.of_step = stop;
        ProcessRunner processes(whole.processes, cancellation);
        return run_pass({whole.with(processes), compiler_, passes_[index]}, inputs);
    }

    const UnitCompiler& compiler_;
    const std::vector<Pass>& passes_;
    std::vector<State> states_;
    std::map<std::string, std::size_t> givers_;
};

/// Asks the driver what it would run. There are no passes if it must run whole.
Passes list_passes(const UnitCompiler& compiler, const PassDriver& driver, Observer& observer, std::string& why_whole) {
    CompileJob job = compiler.job;
    job.lists_passes = true;
    const MakeStep make = [&](const std::string& work) { return compiler.step_for(job, work); };
    why_whole = make(any_work_folder).declined;
    if (!why_whole.empty()) {
        return {};
    }
    const StepRun listing(compiler.builder, compiler.tool, make);
    why_whole = listing.observed.gap();
    if (!why_whole.empty() || !listing.output().succeeded()) {
        return {};
    }
    record_compile(listing, compiler.plan.settings, observer);
    job = compiler.job;
    job.folder = compiler.builder.world.root;
    return driver.passes(compiler.tool, compiler.plan.settings, job, listing.step, listing.output());
}

} // namespace

std::optional<CachedValue> compile_in_passes(const UnitCompiler& compiler, Observer& observer, std::string& note) {
    const auto* driver = dynamic_cast<const PassDriver*>(compiler.tool.compiler);
    if (driver == nullptr || !compiler.plan.runs_passes) {
        return std::nullopt;
    }
    Observer listed(compiler.builder.world);
    std::string why_whole;
    const Passes passes = list_passes(compiler, *driver, listed, why_whole);
    PassGraph graph(compiler, passes.passes);
    if (passes.passes.empty() || !graph.run()) {
        note = compiler.tool.name + " ran whole, since " +
               (why_whole.empty() ? "kbuild does not understand its passes" : why_whole);
        return std::nullopt;
    }
    observer.absorb(listed.evidence());
    graph.record(observer);

    Output output;
    for (const std::string& name : passes.side_outputs) {
        output.files[name] = graph.file(name);
    }
    const Report report = compiler.tool.compiler->read(compiler.tool, compiler.maker()(any_work_folder), output);
    const BuildOutput built{.warnings = passes.warnings + graph.warnings(), .kernels = report.kernels};
    const std::string& bytes = graph.file(passes.output);
    tie_to_folder_if_named(bytes, observer);
    return CachedValue{to_bytes(built), compiler.builder.cache.publish(bytes, suffix_of(passes.output))};
}

} // namespace kbuild
