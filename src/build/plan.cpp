#include "build/plan.hpp"

#include "build/compile_queue.hpp"
#include "build/library_digests.hpp"
#include "build/object_lists.hpp"
#include "build/step_inputs.hpp"
#include "build/unit.hpp"
#include "support/serial.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

struct Link {
    LinkProduct product;
    Language language;
};

/// Gives the number of compiles. A compiler that joins the sources takes them all with the first.
std::size_t count_compiles(const Plan& plan) {
    const Tool* device_tool = plan.device_tool();
    if (plan.kind == Kind::device && device_tool->compiler->traits().joins_sources) {
        return 1;
    }
    return plan.units.size();
}

/// The links that follow the compiles. Each takes the objects, and what the link before it made.
std::vector<Link> links_of(const Plan& plan) {
    std::vector<Link> links;
    if (plan.settings.relocatable_device_code && plan.device_language) {
        const LinkProduct product = plan.kind == Kind::device ? LinkProduct::device_image : LinkProduct::device_object;
        links.push_back({product, *plan.device_language});
    }
    if (plan.kind == Kind::shared) {
        links.push_back({plan.product, plan.linker});
    }
    return links;
}

MakeStep link_maker(const World& world, const Plan& plan, const Link& link, const LinkJob& inputs, Observer& observer) {
    const Tool& tool = plan.tools.at(link.language);
    LinkJob job = inputs;
    job.product = link.product;
    job.folder = world.root;
    return [&plan, &tool, job, environment = environment_of(tool, observer)](const std::string& work) {
        LinkJob filled = job;
        filled.work = work;
        Step step = tool.compiler->link(tool, plan.settings, filled);
        step.command.environment.insert(environment.begin(), environment.end());
        return step;
    };
}

CacheEntry run_link(const Builder& builder, const Plan& plan, const Link& link, const LinkJob& inputs,
                    Observer& observer) {
    const Tool& tool = plan.tools.at(link.language);
    const MakeStep make = link_maker(builder.world, plan, link, inputs, observer);
    const auto link_afresh = [&](Observer& own) {
        const std::string action = "linking " + plan.name;
        const TimedStep timed(builder.steps, plan.probing ? TimedStep::Role::probe : TimedStep::Role::other, action);
        const StepRun run(builder, tool, make);
        if (!run.succeeded()) {
            throw Error(run.failure(action, !plan.probing));
        }
        record_step_inputs(run, StepKind::link, plan.settings, inputs.objects, own);
        return CachedValue{run.report.text, run.publish(own)};
    };
    const ActionId id = key_of(tool, make(any_work_folder), builder.world.root).id();
    return builder.cache.remember(id, builder.world, link_afresh);
}

/// Gives a stamp for each compile. It says `absent` for a source in memory.
std::vector<Stamp> stamps_of_sources(const Plan& plan, const World& world) {
    std::vector<Stamp> stamps(count_compiles(plan));
    Stamper stamper(world.root);
    for (std::size_t index = 0; index < stamps.size(); ++index) {
        if (const Source& source = plan.units[index].source; !source.content) {
            stamps[index] = stamper(source.name);
        }
    }
    return stamps;
}

/// A Builder whose steps count as one job of a module's history.
struct JobBuilder {
    JobBuilder(const Builder& whole, std::shared_ptr<JobHistory> history, std::string job)
        : processes(whole.processes, std::move(history), std::move(job)), builder(whole.with(processes)) {}

    ProcessRunner processes;
    const Builder builder;
};

class PlanRun {
public:
    PlanRun(const Builder& builder, const Plan& plan, Observer& observer)
        : builder_(builder), plan_(plan), observer_(observer), environments_(environments_of(plan, observer)),
          stamps_(stamps_of_sources(plan, builder.world)), objects_(stamps_.size()),
          lists_(builder, plan, environments_, stamps_, objects_) {
        if (!plan.probing) {
            history_ = std::make_shared<JobHistory>(builder.cache, builder.world.root, plan.name);
        }
    }

    BuildOutput run() {
        build_objects();
        for (BuildOutput& object : objects_) {
            if (object.failure) {
                return std::move(object);
            }
        }
        // A link leaves the other cores idle. The future waits for its thread, also if the link fails.
        std::future<void> saving;
        if (lists_.is_in_use()) {
            saving = std::async(std::launch::async | std::launch::deferred, [this] { lists_.save(); });
        }
        BuildOutput result = link_objects();
        if (saving.valid()) {
            saving.get();
        }
        return result;
    }

    void save_history() {
        if (history_) {
            history_->save(plan_.units.size());
        }
    }

private:
    /// Finds or compiles every object, in parallel.
    void build_objects() {
        std::optional<SideTask> digesting;
        if (plan_.kind == Kind::shared && !plan_.probing && !linked_libraries(plan_.settings.usage).empty()) {
            digesting.emplace([this](const auto& end) { digest_libraries_ahead(plan_, builder_.world, end); });
        }
        const auto newest = std::ranges::max_element(stamps_, {}, &Stamp::changed) - stamps_.begin();
        const CompileQueue queue(builder_, plan_, history_.get(), lists_.reuse(observer_),
                                 static_cast<std::size_t>(newest));
        std::mutex absorbing;
        queue.run([&](std::size_t index, std::size_t waiting) {
            const JobBuilder job(builder_, history_, job_name(plan_, index));
            Evidence evidence;
            objects_[index] = UnitCompiler(job.builder, plan_, index, waiting, environments_).build(evidence);
            const std::lock_guard guard(absorbing);
            observer_.absorb(evidence);
            lists_.note(index, evidence);
        });
    }

    BuildOutput link_objects() {
        BuildOutput result;
        LinkJob inputs{.needs_cxx_library = false};
        for (const BuildOutput& object : objects_) {
            result.blob = object.blob;
            result.warnings += object.warnings;
            result.kernels.insert(result.kernels.end(), object.kernels.begin(), object.kernels.end());
            append_new(result.reasons, object.reasons);
            inputs.objects.push_back(object.blob.path);
            inputs.needs_cxx_library = inputs.needs_cxx_library || object.needs_cxx_library;
        }
        const JobBuilder job(builder_, history_, "the link");
        for (const Link& link : links_of(plan_)) {
            const CacheEntry linked = run_link(job.builder, plan_, link, inputs, observer_);
            observer_.absorb(linked.evidence);
            result.blob = linked.blob;
            result.warnings += linked.payload;
            append_new(result.reasons, linked.changes);
            inputs.objects.push_back(linked.blob.path);
        }
        return result;
    }

    const Builder& builder_;
    const Plan& plan_;
    Observer& observer_;
    const Environments environments_;
    const std::vector<Stamp> stamps_;
    std::vector<BuildOutput> objects_; ///< In the order of the plan's units.
    ObjectLists lists_;
    std::shared_ptr<JobHistory> history_; ///< A probe has none.
};

} // namespace

BuildOutput run_plan(const Builder& builder, const Plan& plan, Observer& observer) {
    PlanRun run(builder, plan, observer);
    try {
        BuildOutput result = run.run();
        run.save_history();
        return result;
    } catch (const Error&) {
        // The next attempt must know of a compile that was killed for its size.
        run.save_history();
        throw;
    }
}

BuildOutput plan_commands(const Builder& builder, const Plan& plan, std::vector<Command>& commands) {
    Observer observer(builder.world);
    const Environments environments = environments_of(plan, observer);
    Strings outputs;
    // Each step's files are really written, so that a user can run its command.
    const auto add = [&](const Tool& tool, const MakeStep& make) {
        Step step = make(store_for(builder.cache, *tool.compiler).log_folder());
        lay_out(step);
        builder.processes.find_worker(step.command);
        commands.push_back(std::move(step.command));
        outputs.push_back(std::move(step.output));
    };
    for (std::size_t index = 0; index < count_compiles(plan); ++index) {
        const UnitCompiler compiler(builder, plan, index, 1, environments);
        if (BuildOutput refusal = compiler.refusal(compiler.maker()(any_work_folder)); refusal.failure) {
            return refusal;
        }
        add(compiler.tool, compiler.maker());
    }
    for (const Link& link : links_of(plan)) {
        add(plan.tools.at(link.language), link_maker(builder.world, plan, link, {.objects = outputs}, observer));
    }
    return {};
}

} // namespace kbuild
