#include "session/pipeline.hpp"

#include "cache/bundle/index.hpp"
#include "cache/shared/tier.hpp"
#include "platform/dynamic_library.hpp"
#include "resolve/planner.hpp"
#include "session/host_runtime.hpp"
#include "support/serial.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

std::vector<GpuTarget> listed_gpus(Context& context, Observer& observer) {
    const TomlValue setting = context.demanded("target.gpus", observer).value_or(TomlValue{});
    Strings words{setting.text};
    std::ranges::transform(setting.items, std::back_inserter(words), &TomlValue::text);
    return parse_gpu_targets(words, setting.where);
}

/// An edited source is another request, with no records yet. So each module's last request is kept, to compare with.
Digest last_request_id(const Request& request) {
    return Key("last request").add(request.root).add(request.name).digest();
}

GpuDemand gpu_demand(Session::State& state, Context& context, Kind kind, const BuildGoal& goal) {
    Observer unused(context.world);
    GpuDemand demand{goal.to_load ? std::vector<GpuTarget>() : listed_gpus(context, unused)};
    if (demand.listed.empty()) {
        demand.present = split(describe_gpus(state, kind, goal), " ");
        demand.present.erase(demand.present.begin());
        demand.driver = state.driver()->gpus().driver;
    }
    std::erase_if(demand.listed, [](const GpuTarget& target) { return target.arch.starts_with("all"); });
    return demand;
}

/// One try at a request: the local cache and its tiers, then bundles, then the shared cache, and then the compilers.
class Attempt {
public:
    Attempt(Session::State& state, const Request& request, const BuildGoal& goal, const Cancel& cancel)
        : state_(state), request_(request), goal_(goal),
          context_(state.workshop, cancel, request.root,
                   [this] { return describe_gpus(state_, request_.spec.kind, goal_); }),
          shelf_(context_) {}

    BuiltModule run() {
        context_.check_cancel();
        fields_ = request_.fields(context_);
        id_ = Key("module").add(to_bytes(fields_, goal_.to_load && request_.uses(Language::cuda))).digest();
        CacheEntry entry;
        try {
            entry = context_.cache.remember(
                id_, context_.world, [&](Observer& observer) { return make(observer); },
                [&](const Strings& changes) { return after_miss(changes); });
        } catch (const Error& error) {
            if (error.fault() != Fault::failure) {
                throw;
            }
            lost_file = context_.cache.lost_a_file();
            trim_after_failure(context_, error);
            throw Error(explained(error.details()));
        }
        return bundled_ ? std::move(*bundled_) : outcome_of(std::move(entry));
    }

    bool lost_file = false;

private:
    std::optional<CacheEntry> after_miss(const Strings& changes) {
        const Demand demand{goal_.to_load, [&] { return gpu_demand(state_, context_, request_.spec.kind, goal_); }};
        bundled_ = shelf_.find(request_, fields_, demand, goal_.unloadable);
        if (bundled_) {
            return CacheEntry{};
        }
        context_.world.stamps = std::make_shared<World::Stamps>();
        const std::optional<CacheEntry> last =
            changes.empty() ? context_.cache.find(last_request_id(request_), context_.world) : std::nullopt;
        reasons_ = last ? differences(from_bytes<Fields>(last->payload), fields_) : changes;
        return std::nullopt;
    }

    CachedValue make(Observer& observer) {
        Sharing sharing(context_, id_);
        if (std::optional<CacheEntry> entry = sharing.fetch()) {
            observer.absorb(entry->evidence);
            return std::move(*entry);
        }
        BuiltModule made;
        const BuildOutput built = try_plans(
            context_, request_, [&] { return gpu_needs(state_, context_, request_.spec.kind, goal_, observer); },
            observer,
            [&](const Planned& planned) {
                const Plan& plan = planned.plan;
                made.artifact.compiler = plan.tools.rbegin()->second.label();
                made.exclusive_symbols = planned.exclusive_symbols;
                made.runs_here = plan.settings.target.os == host::os() && plan.settings.target.arch == host::arch();
                BuildOutput result = sharing.run(plan, observer);
                if (goal_.to_load) {
                    note_replaced_libraries(state_.workshop, plan);
                } else if (made.runs_here && !result.failure && !result.blob.path.empty()) {
                    result.warnings += check_host_runtime(context_, request_, plan, result.blob.path);
                }
                return result;
            });
        // What kbuild wrote out for the compilers follows from the rest. Without it the record holds in any cache.
        // A debugger, though, needs text from memory to be there still.
        const bool from_memory = !request_.headers.empty() || std::ranges::any_of(request_.units, [](const Unit& unit) {
            return unit.source.content.has_value();
        });
        if (!request_.spec.debug || !from_memory) {
            observer.forget(context_.cache.writable().top());
        }
        CachedValue result{
            to_bytes(made.artifact.compiler, built.warnings, built.kernels, made.exclusive_symbols, made.runs_here),
            built.blob};
        sharing.offer(result, observer);
        append_new(reasons_, reasons_.empty() ? built.reasons : Strings{});
        append_new(reasons_, built.handover.empty() ? Strings{} : Strings{built.handover});
        context_.cache.keep(last_request_id(request_), context_.world, {{to_bytes(fields_)}});
        return result;
    }

    /// A failure to find anything that could build the module is the place to say why no bundle served.
    ErrorDetails explained(ErrorDetails error) {
        constexpr std::size_t most_shown = 6;
        Strings incompatibilities =
            context_.steps_run == 0 && error.log.empty() ? shelf_.explain(request_, fields_) : Strings{};
        incompatibilities.resize(std::min(incompatibilities.size(), most_shown));
        if (state_.workshop.options.no_compile) {
            const std::string because = "because: " + (reasons_.empty() ? error.message : join(reasons_, "; "));
            error = {Fault::failure,
                     "module " + in_quotes(request_.name) + " is not in the cache, and compiling is turned off",
                     incompatibilities.empty() ? "build it first, with the same settings"
                                               : "pack it again, for this machine",
                     {},
                     incompatibilities.empty() || !reasons_.empty() ? Strings{because} : Strings{}};
        }
        for (const std::string& incompatibility : incompatibilities) {
            error.notes.push_back("bundle: " + incompatibility);
        }
        return error;
    }

    BuiltModule outcome_of(CacheEntry entry) {
        BuiltModule outcome{
            {request_.name, request_.spec.kind, entry.blob.path, entry.blob.digest.hex(), "", context_.steps_run == 0}};
        Artifact& artifact = outcome.artifact;
        read_bytes_into(entry.payload, artifact.compiler, artifact.warnings, outcome.kernels, outcome.exclusive_symbols,
                        outcome.runs_here);
        if (!artifact.cached) {
            append_new(reasons_,
                       entry.evidence.unrepeatable.empty() ? Strings{} : Strings{entry.evidence.unrepeatable});
            for (const std::string& incompatibility : shelf_.incompatibilities()) {
                reasons_.push_back("a bundle does not serve: " + incompatibility);
            }
            artifact.reasons = reasons_.empty() ? Strings{"it is not in the cache"} : reasons_;
        }
        if (!entry.hit) {
            context_.cache.writable().keep_within(context_.cache_limit(), context_.started, entry.blob.path);
        }
        outcome.evidence = std::move(entry.evidence);
        return outcome;
    }

    Session::State& state_;
    const Request& request_;
    const BuildGoal& goal_;
    Context context_;
    BundleIndex shelf_;
    Fields fields_;
    Digest id_;
    Strings reasons_;
    std::optional<BuiltModule> bundled_;
};

/// Another process may evict a file between its look-up and its use. That is only a miss, found late.
constexpr int most_attempts = 8;

} // namespace

std::string describe_gpus(Session::State& state, Kind kind, const BuildGoal& goal) {
    const Driver& driver = *state.driver();
    Strings words{"driver-" + driver.gpus().driver};
    if (goal.to_load && kind == Kind::device) {
        words.push_back(goal.gpu ? goal.gpu->arch : driver.current_gpu().arch);
        return join(words, " ");
    }
    for (const Gpu& gpu : driver.gpus().devices) {
        append_new(words, {gpu.arch});
    }
    return join(words, " ");
}

GpuNeeds gpu_needs(Session::State& state, Context& context, Kind kind, const BuildGoal& goal, Observer& observer) {
    const std::vector<GpuTarget> listed = listed_gpus(context, observer);
    if (!goal.to_load && !listed.empty()) {
        return {listed};
    }
    const Strings present = split(observer.value("GPU"), " ");
    GpuNeeds needs{parse_gpu_targets({present.begin() + 1, present.end()}, {}), true, state.driver()->gpus().driver};
    for (GpuTarget& target : needs.targets) {
        // "sm_90a" is this GPU too, with more of its instructions.
        for (const GpuTarget& variant : listed) {
            target.arch = leading_number(variant.arch) == leading_number(target.arch) ? variant.arch : target.arch;
        }
    }
    if (needs.targets.empty() && (listed.empty() || kind == Kind::device)) {
        throw Error({Fault::failure,
                     "there is no GPU here to build for",
                     "name the architectures in target.gpus, as with --set target.gpus=sm_90",
                     {},
                     {"because: " + state.driver()->gpus().absence}});
    }
    return needs.targets.empty() ? GpuNeeds{listed} : needs;
}

void trim_after_failure(Context& context, const Error& error) {
    if (context.steps_run > 0) {
        context.cache.writable().keep_within(context.cache_limit(), context.started, parent_of(error.details().log));
    }
}

BuiltModule build_module(Session::State& state, const Spec& spec, const BuildGoal& goal, const Cancel& cancel) {
    if (state.build_elsewhere) {
        return {state.build_elsewhere(spec)};
    }
    const Request request(spec);
    for (int number = 1;; ++number) {
        Attempt attempt(state, request, goal, cancel);
        try {
            BuiltModule outcome = attempt.run();
            state.workshop.tell(spec);
            return outcome;
        } catch (const Error&) {
            if (!attempt.lost_file || number == most_attempts) {
                throw;
            }
        }
    }
}

void use_module(Session::State& state, const Spec& spec, BuildGoal goal, const Cancel& cancel,
                const std::function<void(BuiltModule&)>& use) {
    for (int attempt = 1;; ++attempt) {
        BuiltModule outcome = build_module(state, spec, goal, cancel);
        const std::string path = outcome.artifact.path.string();
        const Stamp before = stamp_of(path);
        try {
            use(outcome);
            return;
        } catch (const Error& error) {
            const bool intact = before.exists() && stamp_of(path) == before;
            // A bundle's module may need a library, or a version of one, that this machine lacks.
            const bool foreign = outcome.from_bundle && goal.to_load;
            if ((intact && !foreign) || attempt == most_attempts) {
                throw;
            }
            if (intact) {
                goal.unloadable[outcome.artifact.digest] = error.message();
            }
        }
    }
}

Module load_module(Session::State& state, const Spec& spec, const BuildGoal& goal, const Cancel& cancel) {
    std::optional<Module> module;
    use_module(state, spec, goal, cancel, [&](BuiltModule& outcome) {
        if (!outcome.runs_here) {
            throw Error(Fault::usage, "module " + in_quotes(outcome.artifact.name) + " was built by " +
                                          outcome.artifact.compiler + " for another system, and cannot be loaded here");
        }
        // The loader gives a module the libraries that are open already, and the module then keeps them open.
        const std::vector<DynamicLibrary> moved(outcome.moved_libraries.begin(), outcome.moved_libraries.end());
        std::shared_ptr<const Module::Code> code = state.code_of(outcome.artifact, outcome.kernels);
        if (code->library) {
            state.library_conflicts.report(state.workshop, outcome.artifact.name, outcome.exclusive_symbols, code);
        }
        state.workshop.tell(Event::Type::loaded, outcome.artifact.compiler);
        module.emplace(std::move(outcome.artifact), std::move(code));
    });
    return std::move(*module);
}

} // namespace kbuild
