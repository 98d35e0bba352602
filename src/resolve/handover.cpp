// Which CUDA compiler builds a module, and when the next one takes over.
#include "resolve/planner.hpp"

namespace kbuild {
namespace {

/// Proving nvcc takes a whole compile, so meanwhile this fills the cache with the Libraries that will likely be asked
/// for.
void prefetch_libraries(Context& context, const Request& request, const Compiler& family) try {
    Observer aside(context.world);
    const Tool host = host_tool(context, Language::cxx, aside);
    Usage unused;
    use_libraries(context, libraries_of(request, &family), {&host, default_toolkit(context, aside)}, unused, aside);
} catch (const Error&) { // NOLINT(bugprone-empty-catch): if it matters, the real request meets it too
}

using Attempt = std::function<BuildOutput(const Planned&)>;

/// Tries the CUDA compilers in order. Each but the last may leave a module to the next, if it fails or if it cannot
/// promise the same meaning. One that only left it is asked again when no other can build the module.
class Handover {
public:
    Handover(Context& context, const Request& request, GpuNeeds needs, Observer& observer, const Attempt& attempt)
        : context_(context), request_(request), needs_(std::move(needs)), observer_(observer), attempt_(attempt) {}

    BuildOutput run() {
        const std::vector<const Compiler*> families = cuda_families(context_, request_.spec.kind, observer_);
        for (const Compiler* family : families) {
            const CudaChoice choice = choose(*family);
            if (!choice.tool) {
                continue;
            }
            if (!failures_.empty()) {
                context_.workshop.tell(Event::Type::progress, choice.tool->name + " takes over " + request_.name +
                                                                  ": " + failures_.back().cause);
            }
            const bool is_last_resort = family == families.back();
            if (!is_last_resort && family->traits().device_only && named_compiler_has_arguments()) {
                failures_.push_back({.choice = choice, .error = {}, .cause = "compiler.cuda gives it arguments"});
                continue;
            }
            BuildOutput built = build(choice, is_last_resort);
            if (!built.failure) {
                if (!failures_.empty()) {
                    built.handover = choice.tool->name + " took over: " + failures_.back().cause;
                }
                return built;
            }
            failures_.push_back({choice, std::move(*built.failure), built.handover, is_last_resort});
        }
        if (std::optional<BuildOutput> built = ask_again()) {
            return std::move(*built);
        }
        throw Error(most_useful_error());
    }

private:
    struct Failure {
        CudaChoice choice;
        ErrorDetails error;
        std::string cause; ///< Why another compiler should try.
        bool was_last_resort = false;

        [[nodiscard]] bool blames_source() const { return error.location.line > 0; }
    };

    /// Such arguments reach only the program that the setting names.
    bool named_compiler_has_arguments() {
        const std::optional<TomlValue> setting = context_.demanded("compiler.cuda", observer_);
        return setting && candidate_from(context_, *setting, observer_).words.size() > 1;
    }

    CudaChoice choose(const Compiler& family) {
        CudaChoice choice;
        std::size_t tasks = 1;
        if (request_.spec.kind == Kind::shared) {
            tasks = 2;
        }
        try {
            for_each_index(tasks, context_.workshop.jobs(), [&](std::size_t task) {
                if (task == 0) {
                    choice = choose_cuda(context_, family, needs_, observer_);
                } else {
                    prefetch_libraries(context_, request_, family);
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

    BuildOutput build(CudaChoice choice, bool is_last_resort) {
        if (is_last_resort && choice.tool->compiler->traits().device_only) {
            choice.tool->facts["last resort"] = "yes";
            choice.tool->identity += " as the last resort"; // What it builds so must not serve a machine with a choice.
        }
        std::optional<Planned> planned;
        try {
            planned = make_plan(context_, request_, choice, observer_);
            return attempt_(*planned);
        } catch (const Error& error) {
            // A Library that this toolkit lacks may be in the next one's. A compiler returns what another could mend.
            if (error.fault() != Fault::failure || (failures_.empty() && (planned || is_last_resort))) {
                throw;
            }
            return {.handover = error.message(), .failure = error.details()};
        }
    }

    /// Gives the module back to the first compiler, unless that one found a fault in the source.
    std::optional<BuildOutput> ask_again() {
        if (failures_.empty() || failures_.front().was_last_resort || failures_.front().blames_source()) {
            return std::nullopt;
        }
        Failure& first = failures_.front();
        BuildOutput built = build(first.choice, true);
        if (built.failure) {
            first.error = std::move(*built.failure);
            first.cause = built.handover;
            return std::nullopt;
        }
        if (failures_.size() > 1) {
            const Failure& last = failures_.back();
            context_.workshop.tell(Event::Type::note, first.choice.tool->label() + " built " + request_.name +
                                                          ", since " + last.choice.tool->label() +
                                                          " could not: " + last.error.message);
        }
        return built;
    }

    ErrorDetails most_useful_error() {
        if (failures_.empty()) {
            return no_cuda_compiler(context_, tried_, origin_, observer_);
        }
        Failure& first = failures_.front();
        if (failures_.size() > 1) {
            // The last compiler takes the most, so its error is not about something that the first merely lacks.
            if (first.blames_source() && !failures_.back().blames_source() && failures_.back().error.help.empty()) {
                first.error.notes.push_back("also: " + failures_.back().choice.tool->label() +
                                            " failed: " + failures_.back().error.message);
                return first.error;
            }
            return failures_.back().error;
        }
        const bool cause_says_more = !first.cause.empty() && !first.cause.ends_with(first.error.message);
        if (cause_says_more && first.error.help.empty()) {
            if (!first.was_last_resort) {
                append(first.error.notes, no_cuda_compiler(context_, tried_, origin_, observer_).notes);
            }
            first.error.help = "no other CUDA compiler could take over, and " + first.cause;
        }
        return first.error;
    }

    Context& context_;
    const Request& request_;
    GpuNeeds needs_;
    Observer& observer_;
    const Attempt& attempt_;
    std::vector<Rejection> tried_;
    Location origin_;
    std::vector<Failure> failures_;
};

} // namespace

BuildOutput try_plans(Context& context, const Request& request, const std::function<GpuNeeds()>& gpus,
                      Observer& observer, const std::function<BuildOutput(const Planned&)>& attempt) {
    request.validate_files();
    if (!request.uses(Language::cuda)) {
        BuildOutput built = attempt(make_plan(context, request, {}, observer));
        if (built.failure) {
            throw Error(*built.failure);
        }
        return built;
    }
    return Handover(context, request, gpus(), observer, attempt).run();
}

} // namespace kbuild
