#include "build/pass.hpp"

#include "build/host_compile.hpp"
#include "build/step_inputs.hpp"
#include "support/serial.hpp"

namespace kbuild {
namespace {

PassResult not_understood(Observer& observer) {
    observer.unrepeatable("the driver must run whole");
    return {.is_understood = false};
}

/// A result that is text may name the pass's own files, whose folder is new each time.
std::string without_work_folder(std::string bytes, const std::string& work) {
    if (bytes.find('\0') != std::string::npos) {
        return bytes;
    }
    return replace_all(std::move(bytes), work + "/", "");
}

/// Gives the path of the command's program. It is empty if there is none.
std::string program_of(const Command& command, Observer& observer) {
    const std::string& name = command.argv.front();
    if (is_absolute(name)) {
        return name;
    }
    if (!command.environment.contains("PATH")) {
        return "";
    }
    for (const std::string& folder : split(command.environment.at("PATH"), ":")) {
        if (!is_absolute(folder)) {
            break;
        }
        if (std::string path = path_in(folder, name); observer.is_file(path)) {
            return path;
        }
    }
    return "";
}

/// The files are named as in the work folder, so that the record serves a pass that knows them by other names.
PassResult run_afresh(const PassSite& site, const PassCommand& command, const std::string& program,
                      Observer& observer) {
    const TimedStep timed = site.begin();
    const StepRun run(site.builder, site.compiler.tool, [&](const std::string& work) {
        Step step = command.make(work);
        step.command.argv.front() = program;
        return step;
    });
    PassResult result = site.result_of(run, observer);
    if (!result.is_understood) {
        return result;
    }
    record_compile(run, site.compiler.plan.settings, observer);
    const std::string& work = run.observed.site().work;
    for (const auto& [name, file] : command.results) {
        std::optional<std::string> bytes = try_read(path_in(work, file));
        if (!bytes) {
            return not_understood(observer);
        }
        result.files[file] = without_work_folder(std::move(*bytes), work);
    }
    return result;
}

PassResult run_command(const PassSite& site, const PassCommand& command) {
    const World& world = site.builder.world;
    Observer observer(world);
    Step sample = command.make(any_work_folder);
    const std::string program = program_of(sample.command, observer);
    if (program.empty()) {
        return not_understood(observer);
    }
    std::optional<PassResult> found;
    const auto run = [&](Observer& own) { found = run_afresh(site, command, program, own); };
    if (command.is_worth_caching) {
        const ActionId id = key_of(site.compiler.tool, std::move(sample), world.root).add(program).id();
        const CacheEntry entry = site.builder.cache.remember(id, world, [&](Observer& own) {
            run(own);
            return site.store(*found);
        });
        observer.absorb(entry.evidence);
        if (!found) {
            found = stored_result(entry);
        }
    } else {
        observer.absorb(observe(world, run));
    }
    PassFiles by_file = std::exchange(found->files, {});
    for (const auto& [name, file] : command.results) {
        found->files[name] = std::move(by_file[file]);
    }
    found->evidence = observer.evidence();
    return std::move(*found);
}

} // namespace

PassResult stored_result(const CacheEntry& entry) {
    return {.files = from_bytes<PassFiles>(read_file(entry.blob.path)), .warnings = entry.payload, .has_work = true};
}

TimedStep PassSite::begin() const {
    return {builder.steps, compiler.plan.probing ? TimedStep::Role::probe : TimedStep::Role::other, pass.action};
}

PassResult PassSite::result_of(const StepRun& run, Observer& observer) const {
    if (!run.succeeded() && pass.is_drivers_own) {
        throw Error(run.failure("compiling " + compiler.unit.source.name, !compiler.plan.probing, compiler.maker()));
    }
    // A pass writes no dependency list, as the driver does.
    if (!run.succeeded() || !run.observed.gap().empty()) {
        return not_understood(observer);
    }
    return {.warnings = run.warnings(), .has_work = true};
}

CachedValue PassSite::store(const PassResult& result) const {
    if (!result.is_understood) {
        return {};
    }
    return {result.warnings, builder.cache.publish(to_bytes(result.files), pass_suffix)};
}

PassResult run_pass(const PassSite& site, const PassInputs& inputs) {
    PassWork work = site.pass.work(inputs);
    if (const auto* command = std::get_if<PassCommand>(&work)) {
        return run_command(site, *command);
    }
    if (const auto* compile = std::get_if<HostCompile>(&work)) {
        return run_host_compile(site, *compile);
    }
    if (auto* files = std::get_if<PassFiles>(&work)) {
        return {.files = std::move(*files)};
    }
    return {.is_understood = false};
}

} // namespace kbuild
