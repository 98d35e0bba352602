// Which device compiler builds a module, and when the next one takes over.
#include "resolve/handover_memory.hpp"
#include "resolve/planner.hpp"

namespace kbuild {
namespace {

/// Tries a back end's compilers in order. Each but the last may leave a module to the next, if it fails or if it cannot
/// promise the same meaning. One that only left it is asked again when no other can build the module.
/// A failure that a later compiler made good is remembered, so that the next edit need not repeat it.
class Handover {
public:
    Handover(const Resolver& resolver, const Request& request, TargetRequest targets, Observer& observer,
             const RunPlan& run_plan)
        : resolver_(resolver), request_(request), backend_(*request.device_backend), targets_(std::move(targets)),
          observer_(observer), run_plan_(run_plan) {}

    BuildOutput run() {
        const std::vector<const Compiler*> families =
            device_families(resolver_, backend_, request_.spec.kind, observer_);
        for (const Compiler* family : families) {
            if (std::optional<BuildOutput> output = try_family(*family, family == families.back())) {
                return std::move(*output);
            }
        }
        if (std::optional<BuildOutput> output = ask_first_again()) {
            return std::move(*output);
        }
        throw Error(most_useful_error());
    }

private:
    struct Failure {
        DeviceChoice choice;
        ErrorDetails error{};
        std::string cause{}; ///< Why another compiler should try.
        bool cause_repeats_error = false;
        bool was_last_resort = false;
        std::optional<HandoverMemory> memory{};
        std::string witness{};

        [[nodiscard]] bool blames_source() const { return error.location.line > 0; }
        void take_from(BuildOutput& output) {
            error = std::move(*output.failure);
            cause = output.handover;
            witness = output.handover_witness;
            cause_repeats_error = output.handover_repeats_error;
        }
    };

    std::optional<BuildOutput> try_family(const Compiler& family, bool is_last_resort) {
        const DeviceChoice choice = choose(family);
        if (!choice.tool) {
            return std::nullopt;
        }
        if (!failures_.empty()) {
            resolver_.builder.events.progress(choice.tool->name + " takes over " + request_.name + ": " +
                                              failures_.back().cause);
        }
        if (!is_last_resort && family.traits().device_only && named_compiler_has_arguments()) {
            failures_.push_back({.choice = choice, .cause = compiler_setting() + " gives it arguments"});
            return std::nullopt;
        }
        std::optional<HandoverMemory> memory;
        BuildOutput output = build(choice, is_last_resort, memory);
        if (output.failure) {
            failures_.push_back({.choice = choice, .was_last_resort = is_last_resort, .memory = memory});
            failures_.back().take_from(output);
            return std::nullopt;
        }
        if (!failures_.empty()) {
            output.handover = choice.tool->name + " took over: " + failures_.back().cause;
        } else if (memory && !memory->witness().empty() && !output.blob.path.empty()) {
            output.handover = choice.tool->name + " took it back: the cause of its last failure is gone";
            memory->forget();
        }
        for (Failure& failure : failures_) {
            if (failure.memory && !failure.witness.empty()) {
                failure.memory->keep(failure.witness);
            }
        }
        return output;
    }

    [[nodiscard]] std::string compiler_setting() const { return "compiler." + device_language(backend_).name; }

    /// Such arguments reach only the program that the setting names.
    bool named_compiler_has_arguments() {
        const std::optional<TomlValue> setting = resolver_.settings.demanded(compiler_setting(), observer_);
        return setting && candidate_from(resolver_, *setting, observer_).words.size() > 1;
    }

    /// Proving a device compiler takes a whole compile. Meanwhile this caches the Libraries that will be asked for.
    void prefetch_libraries(const Compiler& family) const try {
        Observer aside(resolver_.builder.world);
        const Tool host = host_tool(resolver_, Language::cxx, aside);
        const LibraryUser user{.tool = &host,
                               .toolkit = default_toolkit(resolver_, backend_, aside),
                               .toolkit_backend = backend_.traits().name};
        Usage unused;
        use_libraries(resolver_, libraries_of(request_, &family), user, unused, aside);
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): if it matters, the real request meets it too
    }

    DeviceChoice choose(const Compiler& family) {
        DeviceChoice choice;
        const bool prefetches = request_.spec.kind == Kind::shared && has_toolkit(backend_);
        try {
            for_each_index(prefetches ? 2 : 1, resolver_.builder.jobs.limit(), [&](std::size_t task) {
                if (task == 0) {
                    choice = choose_device_compiler(resolver_, backend_, family, targets_, observer_);
                } else {
                    prefetch_libraries(family);
                }
            });
        } catch (const Error& error) {
            if (failures_.empty() || error.fault() != Fault::failure) {
                throw;
            }
            choice.tried.push_back({family.traits().name, error.message()});
        }
        tried_.insert(tried_.end(), choice.tried.begin(), choice.tried.end());
        origin_ = choice.origin;
        return choice;
    }

    /// Fills in `memory` for a compiler that may hand the module over.
    BuildOutput build(const DeviceChoice& choice, bool is_last_resort, std::optional<HandoverMemory>& memory) {
        std::optional<Plan> plan;
        try {
            plan = make_plan(resolver_, request_, choice, observer_);
            plan->is_last_resort = is_last_resort;
            if (!is_last_resort) {
                plan->handover_witness = memory.emplace(resolver_.builder, *plan).witness();
            }
            return run_plan_(*plan);
        } catch (const Error& error) {
            // A Library that this toolkit lacks may be in the next one's. A compiler returns what another could mend.
            const bool is_final = failures_.empty() && (plan || is_last_resort);
            if (error.fault() != Fault::failure || is_final) {
                throw;
            }
            return {.handover = error.message(), .handover_repeats_error = true, .failure = error.details()};
        }
    }

    /// Gives the module back to the first compiler, unless that one found a fault in the source.
    std::optional<BuildOutput> ask_first_again() {
        if (failures_.empty() || failures_.front().was_last_resort || failures_.front().blames_source()) {
            return std::nullopt;
        }
        Failure& first = failures_.front();
        BuildOutput output = build(first.choice, true, first.memory);
        if (output.failure) {
            first.take_from(output);
            return std::nullopt;
        }
        if (failures_.size() > 1) {
            const Failure& last = failures_.back();
            resolver_.builder.events.note(first.choice.tool->label() + " built " + request_.name + ", since " +
                                          last.choice.tool->label() + " could not: " + last.error.message);
        }
        return output;
    }

    ErrorDetails most_useful_error() {
        if (failures_.empty()) {
            return no_device_compiler(resolver_, backend_, tried_, origin_, observer_);
        }
        if (failures_.size() == 1) {
            return error_of_only_compiler();
        }
        return error_of_several_compilers();
    }

    /// The last compiler takes the most, so its error is not about something that the first merely lacks.
    ErrorDetails error_of_several_compilers() {
        Failure& first = failures_.front();
        const Failure& last = failures_.back();
        if (!first.blames_source() || last.blames_source() || !last.error.help.empty()) {
            return last.error;
        }
        first.error.notes.push_back("also: " + last.choice.tool->label() + " failed: " + last.error.message);
        return first.error;
    }

    ErrorDetails error_of_only_compiler() {
        Failure& only = failures_.front();
        if (only.cause.empty() || only.cause_repeats_error || !only.error.help.empty()) {
            return only.error;
        }
        if (!only.was_last_resort) {
            const ErrorDetails others = no_device_compiler(resolver_, backend_, tried_, origin_, observer_);
            if (only.error.notes.empty()) {
                only.error.first_tried = others.first_tried;
            }
            append(only.error.notes, others.notes);
        }
        only.error.help = "no other " + backend_.traits().title + " compiler could take over, and " + only.cause;
        return only.error;
    }

    const Resolver& resolver_;
    const Request& request_;
    const Backend& backend_;
    TargetRequest targets_;
    Observer& observer_;
    const RunPlan& run_plan_;
    std::vector<Rejection> tried_;
    Location origin_;
    std::vector<Failure> failures_;
};

} // namespace

BuildOutput try_plans(const Resolver& resolver, const Request& request, Targets targets, Observer& observer,
                      const RunPlan& run) {
    request.validate();
    if (request.device_backend == nullptr) {
        BuildOutput output = run(make_plan(resolver, request, {}, observer));
        if (output.failure) {
            throw Error(*output.failure);
        }
        return output;
    }
    TargetRequest wanted;
    if (targets == Targets::required) {
        wanted = resolver.devices.required_targets(*request.device_backend, observer);
    }
    return Handover(resolver, request, std::move(wanted), observer, run).run();
}

} // namespace kbuild
