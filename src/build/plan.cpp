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
        const bool is_whole_module = plan.kind == Kind::device;
        links.push_back(
            {is_whole_module ? LinkProduct::device_image : LinkProduct::device_object, *plan.device_language});
    }
    if (plan.kind == Kind::shared) {
        links.push_back({plan.product, plan.linker});
    }
    return links;
}

MakeStep link_maker(const Builder& builder, const Plan& plan, const Link& link, const LinkJob& inputs,
                    Observer& observer) {
    const Tool& tool = plan.tools.at(link.language);
    return [&plan, &tool, job = LinkJob{link.product, inputs.objects, builder.world.root, "", inputs.needs_cxx_library},
            environment = environment_of(tool, observer)](const std::string& work) {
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
    const MakeStep make = link_maker(builder, plan, link, inputs, observer);
    const auto link_afresh = [&](Observer& own) {
        const std::string action = "linking " + plan.name;
        if (!plan.probing) {
            builder.steps.begin(action);
        }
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

} // namespace

BuildOutput run_plan(const Builder& builder, const Plan& plan, Observer& observer) {
    // The newest sources go first: they are the likely misses, and the other threads look up the rest meanwhile.
    std::vector<std::pair<Time, std::size_t>> order;
    for (const Unit& unit : std::span(plan.units).first(count_compiles(plan))) {
        const bool ranked = plan.units.size() > 1 && !unit.source.content;
        order.emplace_back(ranked ? stamp_of(builder.world.locate(unit.source.name)).changed : 0, order.size());
    }
    std::rotate(order.begin(), std::ranges::max_element(order, {}, [](const auto& entry) { return entry.first; }),
                order.end());

    std::vector<BuildOutput> objects(order.size());
    const Environments environments = environments_of(plan, observer);
    std::mutex absorbing;
    for_each_index(order.size(), builder.jobs.limit() + 1, [&](std::size_t turn) {
        Evidence evidence;
        const std::size_t index = order[turn].second;
        objects[index] = UnitCompiler(builder, plan, index, order.size() - turn, environments).build(evidence);
        const std::lock_guard guard(absorbing);
        observer.absorb(evidence);
    });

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
        const CacheEntry entry = run_link(builder, plan, link, inputs, observer);
        observer.absorb(entry.evidence);
        result.blob = entry.blob;
        result.warnings += entry.payload;
        append_new(result.reasons, entry.changes);
        inputs.objects.push_back(entry.blob.path);
    }
    return result;
}

BuildOutput plan_commands(const Builder& builder, const Plan& plan, std::vector<Command>& commands) {
    Observer observer(builder.world);
    const Environments environments = environments_of(plan, observer);
    Strings outputs;
    // They are laid out for real, so that a user can run them.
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
        add(plan.tools.at(link.language), link_maker(builder, plan, link, {.objects = outputs}, observer));
    }
    return {};
}

} // namespace kbuild
