#include "build/unit.hpp"

#include "build/precompile.hpp"
#include "build/remote_compile.hpp"
#include "build/step_inputs.hpp"
#include "support/serial.hpp"

namespace kbuild {

Strings folders_in_variable(const std::string& name, Observer& observer) {
    Strings folders = split(observer.variable(name), std::string(1, host::list_separator()));
    for (std::string& folder : folders) {
        folder = is_absolute(folder) ? folder : path_in(observer.value("working folder"), folder);
    }
    return folders;
}

Environment environment_of(const Tool& tool, Observer& observer) {
    Environment environment = tool.host.empty() ? Environment{} : environment_of(tool.host.front(), observer);
    for (const std::string& name : tool.compiler->traits().variables) {
        environment[name] = observer.variable(name);
    }
    for (const std::string& name : tool.compiler->traits().path_variables) {
        environment[name] = join(folders_in_variable(name, observer), std::string(1, host::list_separator()));
    }
    std::erase_if(environment,
                  [&](const auto& entry) { return entry.second.empty() && observer.variable(entry.first).empty(); });
    return environment;
}

Environments environments_of(const Plan& plan, Observer& observer) {
    Environments environments;
    for (const auto& [language, tool] : plan.tools) {
        environments[language] = environment_of(tool, observer);
    }
    return environments;
}

UnitCompiler::UnitCompiler(Context& its_context, const Plan& its_plan, std::size_t index, std::size_t units_waiting,
                           const Environments& environments)
    : context(its_context), plan(its_plan), waiting(units_waiting), unit(plan.units[index]),
      tool(plan.tools.at(unit.language)) {
    job.product = plan.kind == Kind::device ? Product::device_image : Product::object;
    job.language = unit.language;
    job.source = unit.source.name;
    job.folder = context.world.root;
    job.kernels = index == 0 ? plan.kernels : Strings{};
    job.environment = environments.at(unit.language);
    if (const Tree& headers = tool.compiler->traits().headers; !headers.empty()) {
        job.supplied = context.cache.tree(headers);
    }
    // A debugger needs the text to stay, and relative paths need the module's folder to be the working one.
    if (unit.source.content && (plan.settings.debug || context.world.root != "/")) {
        job.source = path_in(context.cache.tree({{job.source, *unit.source.content}}), job.source);
    } else if (unit.source.content) {
        job.folder.clear();
    }
}

Step UnitCompiler::step_for(CompileJob filled, const std::string& work) const {
    const bool in_work = filled.folder.empty();
    filled.work = work;
    filled.folder = in_work ? work + "/source" : filled.folder;
    Step step = tool.compiler->compile(tool, plan.settings, filled);
    if (in_work) {
        step.files[path_in(filled.folder, job.source)] = *unit.source.content;
    }
    step.command.environment.insert(filled.environment.begin(), filled.environment.end());
    return step;
}

MakeStep UnitCompiler::maker(const std::string& precompiled) const {
    CompileJob filled = job;
    filled.precompiled = precompiled;
    return [this, filled](const std::string& work) { return step_for(filled, work); };
}

Strings UnitCompiler::record(const StepRun& run, Observer& observer) const {
    if (plan.settings.debug) {
        observer.value("module's folder");
    }
    return record_step_inputs(run, StepKind::compile, plan.settings, {}, observer);
}

CachedValue UnitCompiler::failure_of(const StepRun& run, const std::string& action, Observer& observer) const {
    const Report& report = run.report;
    if (report.handover.empty()) {
        throw Error(run.failure(action, !plan.probing));
    }
    observer.unrepeatable("it failed");
    BuildOutput built;
    built.failure = run.failure(action, true);
    built.handover = report.handover;
    return {to_bytes(built)};
}

CachedValue UnitCompiler::compile(Observer& observer) const {
    const std::string action = "compiling " + unit.source.name;
    if (!plan.probing) {
        context.begin_step(action);
    }
    if (std::optional<CachedValue> launched = uses_launcher() ? compile_remotely(*this, observer) : std::nullopt) {
        return std::move(*launched);
    }
    Precompiler precompiler(*this);
    std::optional<Precompiled> header = precompiler.obtain(observer);
    std::optional<StepRun> run(std::in_place, context, tool, maker(header ? header->path : ""));
    if (header && !precompiler.is_like_ordinary(*run, *header)) {
        const bool was_refused = run->report.precompiled_refused;
        header.reset();
        run.emplace(context, tool, maker());
        // An error in the source is no fault of the header's, and will soon be mended.
        if (was_refused || run->succeeded()) {
            precompiler.give_up();
        }
    }
    if (!run->succeeded()) {
        return failure_of(*run, action, observer);
    }
    const Strings files = record(*run, observer);
    if (header) {
        observer.absorb(header->evidence);
    } else if (precompiler.wants_note()) {
        precompiler.note(files, observer.evidence());
    }
    BuildOutput built;
    built.warnings = run->warnings();
    built.kernels = run->report.kernels;
    built.needs_cxx_library = run->report.needs_cxx_library;
    return {to_bytes(built), run->publish(observer)};
}

BuildOutput UnitCompiler::refusal(const Step& step) const {
    BuildOutput built;
    built.handover = step.declined;
    if (!built.handover.empty()) {
        built.failure = {Fault::failure, tool.label() + " cannot build " + unit.source.name + ": " + built.handover};
    }
    return built;
}

BuildOutput UnitCompiler::build(Evidence& evidence) const {
    // Spelling the step is much of what a hit on one object costs, so it is done once.
    Step step = maker()(any_work_folder);
    BuildOutput built = refusal(step);
    if (built.failure) {
        return built;
    }
    Key key = key_of(tool, std::move(step), context.world.root);
    if (uses_launcher()) {
        key.add(to_bytes(plan.launcher)); // So a build that asked for no launcher never gets another machine's object.
    }
    if (!unit.source.content) {
        key.add(Observer(context.world).file(unit.source.name).digest);
    }
    const auto compile_afresh = [&](Observer& own) {
        if (!unit.source.content) {
            own.file(unit.source.name);
        }
        return compile(own);
    };
    CacheEntry entry = context.cache.remember(key.digest(), context.world, compile_afresh);
    read_bytes_into(entry.payload, built);
    if (!built.failure) {
        evidence = std::move(entry.evidence);
    }
    built.blob = entry.blob;
    built.reasons = std::move(entry.changes);
    return built;
}

} // namespace kbuild
