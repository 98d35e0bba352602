#include "build/plan.hpp"

#include "build/step_inputs.hpp"
#include "build/unit.hpp"
#include "support/serial.hpp"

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

/// Gives the index of each compile, starting at the newest source. That one is the likeliest miss, and the other
/// threads look up the rest while it compiles.
std::vector<std::size_t> compile_order(const Plan& plan, const World& world) {
    std::vector<std::size_t> order;
    std::size_t newest = 0;
    Time newest_time = 0;
    for (const Unit& unit : std::span(plan.units).first(count_compiles(plan))) {
        if (plan.units.size() > 1 && !unit.source.content) {
            const Time changed = stamp_of(world.locate(unit.source.name)).changed;
            if (changed > newest_time) {
                newest = order.size();
                newest_time = changed;
            }
        }
        order.push_back(order.size());
    }
    std::ranges::rotate(order, order.begin() + static_cast<std::ptrdiff_t>(newest));
    return order;
}

/// Finds or compiles every object, in parallel. The results are in the order of the plan's units.
std::vector<BuildOutput> build_objects(const Builder& builder, const Plan& plan, Observer& observer) {
    const std::vector<std::size_t> order = compile_order(plan, builder.world);
    std::vector<BuildOutput> objects(order.size());
    const Environments environments = environments_of(plan, observer);
    std::mutex absorbing;
    for_each_index(order.size(), builder.jobs.limit() + 1, [&](std::size_t turn) {
        Evidence evidence;
        const std::size_t index = order[turn];
        objects[index] = UnitCompiler(builder, plan, index, order.size() - turn, environments).build(evidence);
        const std::lock_guard guard(absorbing);
        observer.absorb(evidence);
    });
    return objects;
}

} // namespace

BuildOutput run_plan(const Builder& builder, const Plan& plan, Observer& observer) {
    std::vector<BuildOutput> objects = build_objects(builder, plan, observer);
    BuildOutput result;
    LinkJob inputs{.needs_cxx_library = false};
    for (BuildOutput& object : objects) {
        if (object.failure) {
            return std::move(object);
        }
        result.blob = object.blob;
        result.warnings += object.warnings;
        result.kernels.insert(result.kernels.end(), object.kernels.begin(), object.kernels.end());
        append_new(result.reasons, object.reasons);
        inputs.objects.push_back(object.blob.path);
        inputs.needs_cxx_library = inputs.needs_cxx_library || object.needs_cxx_library;
    }
    for (const Link& link : links_of(plan)) {
        const CacheEntry linked = run_link(builder, plan, link, inputs, observer);
        observer.absorb(linked.evidence);
        result.blob = linked.blob;
        result.warnings += linked.payload;
        append_new(result.reasons, linked.changes);
        inputs.objects.push_back(linked.blob.path);
    }
    return result;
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
