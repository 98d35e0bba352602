#include "build/unit.hpp"

#include "build/passes.hpp"
#include "build/precompile.hpp"
#include "build/remote_compile.hpp"
#include "support/serial.hpp"

namespace kbuild {
namespace {

std::string why_no_prefix(const Plan& plan) {
    if (!plan.precompile) {
        return "compiler.precompile is false";
    }
    return "it does not start with an include that can be precompiled";
}

} // namespace

Strings folders_in_variable(const std::string& name, Observer& observer) {
    Strings folders = split(observer.variable(name), std::string(1, host::list_separator()));
    for (std::string& folder : folders) {
        if (!is_absolute(folder)) {
            folder = path_in(observer.working_folder(), folder);
        }
    }
    return folders;
}

Environment environment_of(const Tool& tool, Observer& observer) {
    Environment environment;
    if (!tool.host.empty()) {
        environment = environment_of(tool.host.front(), observer);
    }
    for (const std::string& name : tool.compiler->traits().variables) {
        environment[name] = observer.variable(name);
    }
    for (const std::string& name : tool.compiler->traits().path_variables) {
        environment[name] = join(folders_in_variable(name, observer), std::string(1, host::list_separator()));
    }
    std::erase_if(environment, [&](const auto& variable) {
        return variable.second.empty() && observer.variable(variable.first).empty();
    });
    return environment;
}

Environments environments_of(const Plan& plan, Observer& observer) {
    Environments environments;
    for (const auto& [language, tool] : plan.tools) {
        environments[language] = environment_of(tool, observer);
    }
    return environments;
}

UnitCompiler::UnitCompiler(const Builder& its_builder, const Plan& its_plan, std::size_t index,
                           std::size_t units_waiting, const Environments& environments)
    : builder(its_builder), plan(its_plan), waiting(units_waiting), unit(plan.units[index]),
      tool(plan.tools.at(unit.language)) {
    job.product = plan.kind == Kind::device ? Product::device_image : Product::object;
    job.language = unit.language;
    job.source = unit.source.name;
    job.folder = builder.world.root;
    if (index == 0) {
        job.kernels = plan.kernels;
    }
    job.environment = environments.at(unit.language);
    job.is_last_resort = plan.is_last_resort;
    job.handover_witness = plan.handover_witness;
    if (const Tree& headers = tool.compiler->traits().headers; !headers.empty()) {
        job.supplied = builder.cache.tree(headers);
    }
    for (const Unit& further : units().subspan(1)) {
        std::string path = further.source.name;
        if (further.source.content) {
            path = path_in(builder.cache.tree({{path, *further.source.content}}), path);
        }
        job.further_sources.push_back(std::move(path));
    }
    // A debugger needs the text to stay, and relative paths need the module's folder to be the working one.
    if (unit.source.content && (plan.settings.debug || builder.world.root != "/")) {
        job.source = path_in(builder.cache.tree({{job.source, *unit.source.content}}), job.source);
    } else if (unit.source.content) {
        job.folder.clear();
    }
}

std::span<const Unit> UnitCompiler::units() const {
    if (plan.kind == Kind::device && tool.compiler->traits().joins_sources) {
        return plan.units;
    }
    return {&unit, 1};
}

Step UnitCompiler::step_for(CompileJob filled, const std::string& work) const {
    const bool in_work = filled.folder.empty();
    if (in_work) {
        filled.folder = work + "/source";
    }
    Step step = compile_step(tool, plan.settings, filled, work);
    if (in_work) {
        step.files[path_in(filled.folder, job.source)] = *unit.source.content;
    }
    return step;
}

MakeStep UnitCompiler::maker() const {
    return [this](const std::string& work) { return step_for(job, work); };
}

SourceCompile UnitCompiler::as_source_compile(Observer& observer) const {
    const auto with_header = [this](const Precompiled& header) -> MakeStep {
        return [this, filled = header.used_by(job)](const std::string& work) { return step_for(filled, work); };
    };
    SourceCompile compile{.job = header_job_for(unit.source.name, tool, plan.settings, job, builder.world.root),
                          .source = job.source,
                          .waiting = waiting,
                          .plain = maker(),
                          .with_header = with_header};
    if (!plan.precompile || tool.compiler->traits().precompiled_suffix.empty()) {
        return compile;
    }
    compile.prefixes = prefixes_of(unit, plan, builder.cache.writable().top(), observer);
    std::erase_if(compile.prefixes, [&](const Prefix& prefix) {
        return !compile.job.maker(Product::precompiled_header, prefix, "/prefix")(any_work_folder).declined.empty();
    });
    compile.is_asked_for = std::ranges::any_of(
        compile.prefixes, [&](const Prefix& prefix) { return prefix.includes_any(plan.worth_precompiling); });
    return compile;
}

CachedValue UnitCompiler::failure_of(const StepRun& run, const std::string& action, Observer& observer) const {
    const Report& report = run.report;
    if (report.handover.empty()) {
        throw Error(run.failure(action, !plan.probing));
    }
    observer.unrepeatable("it failed");
    const BuildOutput output{.handover = report.handover,
                             .handover_repeats_error = report.handover_repeats_error,
                             .handover_witness = report.handover_witness,
                             .failure = run.failure(action, /*keep_log=*/true)};
    return {to_bytes(output)};
}

CachedValue UnitCompiler::compile(Observer& observer) const {
    const std::string action = "compiling " + unit.source.name;
    TimedStep timed(builder.steps, plan.probing ? TimedStep::Role::probe : TimedStep::Role::compile, action);
    if (uses_launcher()) {
        if (std::optional<CachedValue> object = compile_remotely(*this, observer)) {
            return std::move(*object);
        }
    }
    if (std::optional<CachedValue> object = compile_in_passes(*this, observer, timed.note)) {
        return std::move(*object);
    }
    const FinishedCompile finished = run_compile(builder, as_source_compile(observer), observer);
    timed.note += finished.note;
    if (timed.note.empty() && !tool.compiler->traits().precompiled_suffix.empty()) {
        timed.note = "no precompiled header: " + why_no_prefix(plan);
    }
    const StepRun& run = *finished.run;
    if (!run.succeeded()) {
        return failure_of(run, action, observer);
    }
    const BuildOutput output{
        .warnings = run.warnings(), .kernels = run.report.kernels, .needs_cxx_library = run.report.needs_cxx_library};
    return {to_bytes(output), run.publish(observer)};
}

BuildOutput UnitCompiler::refusal(const Step& step) const {
    BuildOutput output;
    output.handover = step.declined;
    if (!output.handover.empty()) {
        output.failure = {Fault::failure, tool.label() + " cannot build " + unit.source.name + ": " + output.handover};
    }
    return output;
}

BuildOutput UnitCompiler::build(Evidence& evidence) const {
    // Making the step's command is much of what a hit on one object costs, so it is done once.
    Step step = maker()(any_work_folder);
    BuildOutput output = refusal(step);
    if (output.failure) {
        return output;
    }
    Key key = key_of(tool, std::move(step), builder.world.root);
    if (uses_launcher()) {
        // A build that asked for no launcher must never get another machine's object.
        key.add(to_bytes(plan.launcher));
    }
    Strings files;
    for (const Unit& one : units()) {
        if (!one.source.content) {
            files.push_back(one.source.name);
            key.add(Observer(builder.world).file(one.source.name).digest);
        }
    }
    const auto compile_afresh = [&](Observer& own) {
        for (const std::string& file : files) {
            own.file(file);
        }
        return compile(own);
    };
    CacheEntry cached = builder.cache.remember(key.id(), builder.world, compile_afresh);
    read_bytes_into(cached.payload, output);
    if (!output.failure) {
        evidence = std::move(cached.evidence);
    }
    output.blob = cached.blob;
    output.reasons = std::move(cached.changes);
    return output;
}

} // namespace kbuild
