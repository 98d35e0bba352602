#include "build/pass.hpp"

#include "build/precompile.hpp"
#include "build/step_inputs.hpp"

namespace kbuild {
namespace {

/// A result that is text may name the pass's own files, whose folder is new each time.
std::string without_work_folder(std::string bytes, const std::string& work) {
    if (bytes.find('\0') != std::string::npos) {
        return bytes;
    }
    return replace_all(std::move(bytes), work + "/", "");
}

class PassRunner {
public:
    PassRunner(const Builder& builder, const UnitCompiler& compiler, const Pass& pass)
        : builder_(builder), compiler_(compiler), pass_(pass), observer_(builder.world) {}

    PassResult operator()(const NotUnderstood& /*work*/) { return {.is_understood = false}; }
    PassResult operator()(PassFiles& files) { return {.files = std::move(files)}; }

    PassResult operator()(const PassCommand& command) {
        Step sample = command.make(any_work_folder);
        const std::string program = find_program(sample.command);
        if (program.empty()) {
            return {.is_understood = false};
        }
        const MakeStep make = [&](const std::string& work) {
            Step step = command.make(work);
            step.command.argv.front() = program;
            return step;
        };
        std::optional<PassResult> fresh;
        const auto run = [&](Observer& own) { fresh = run_command(make, command, own); };
        if (!command.is_worth_caching) {
            observer_.absorb(observe(builder_.world, run));
        } else {
            const ActionId id = key_of(compiler_.tool, std::move(sample), builder_.world.root).add(program).id();
            const CacheEntry entry = builder_.cache.remember(id, builder_.world, [&](Observer& own) {
                run(own);
                return stored(*fresh);
            });
            take(entry, fresh);
        }
        PassResult result = std::move(*fresh);
        PassFiles files;
        for (const auto& [name, file] : command.results) {
            files[name] = std::move(result.files[file]);
        }
        result.files = std::move(files);
        result.evidence = observer_.evidence();
        return result;
    }

    PassResult operator()(const HostCompile& compile) {
        const Tool& host = compiler_.tool.host.front();
        const auto id_for = [&](const std::string& identity) {
            Step step = host_maker(compile, {}, {})(any_work_folder);
            return key_of(host, std::move(step), builder_.world.root).add(identity).id();
        };
        std::optional<CacheEntry> entry;
        if (!compile.loose_identity.empty()) {
            entry = builder_.cache.find(id_for(compile.loose_identity), builder_.world);
        }
        std::optional<PassResult> fresh;
        if (!entry) {
            entry = builder_.cache.remember(id_for(compile.identity), builder_.world, [&](Observer& own) {
                fresh = run_host_compile(compile, own);
                return stored(*fresh);
            });
        }
        if (fresh && fresh->warnings.empty() && !compile.loose_identity.empty()) {
            builder_.cache.keep(id_for(compile.loose_identity), builder_.world, *entry);
        }
        take(*entry, fresh);
        fresh->files = {{pass_.gives.front(), std::move(fresh->files[""])}};
        fresh->evidence = observer_.evidence();
        return std::move(*fresh);
    }

private:
    /// Gives the path of the program. It is empty if there is none.
    std::string find_program(Command& command) {
        const std::string& name = command.argv.front();
        if (is_absolute(name)) {
            return name;
        }
        for (const std::string& folder : split(command.environment["PATH"], ":")) {
            if (!is_absolute(folder)) {
                break;
            }
            if (std::string path = path_in(folder, name); observer_.is_file(path)) {
                return path;
            }
        }
        return "";
    }

    [[nodiscard]] CachedValue stored(const PassResult& result) const {
        if (!result.is_understood) {
            return {};
        }
        return {result.warnings, builder_.cache.publish(to_bytes(result.files), pass_suffix)};
    }

    /// Takes the evidence of an entry, and its results unless they are at hand.
    void take(const CacheEntry& entry, std::optional<PassResult>& result) {
        observer_.absorb(entry.evidence);
        if (!result) {
            result = {.files = from_bytes<PassFiles>(read_file(entry.blob.path)),
                      .warnings = entry.payload,
                      .has_work = true};
        }
    }

    /// Gives the result of a run without its files.
    PassResult result_of(const StepRun& run, Observer& observer) const {
        if (!run.succeeded() && pass_.is_drivers_own) {
            throw Error(run.failure("compiling " + compiler_.unit.source.name, !compiler_.plan.probing,
                                    compiler_.maker()));
        }
        // A pass writes no dependency list, as the driver does.
        if (!run.succeeded() || !run.observed.gap().empty()) {
            observer.unrepeatable("it must run whole");
            return {.is_understood = false};
        }
        return {.warnings = run.warnings(), .has_work = true};
    }

    [[nodiscard]] TimedStep::Role role() const {
        return compiler_.plan.probing ? TimedStep::Role::probe : TimedStep::Role::other;
    }

    /// The files are named as in the work folder, so that the record serves a pass that knows them by other names.
    PassResult run_command(const MakeStep& make, const PassCommand& command, Observer& observer) const {
        const TimedStep timed(builder_.steps, role(), pass_.action);
        const StepRun run(builder_, compiler_.tool, make);
        PassResult result = result_of(run, observer);
        if (!result.is_understood) {
            return result;
        }
        record_compile(run, compiler_.plan.settings, observer);
        const std::string& work = run.observed.site().work;
        for (const auto& [name, file] : command.results) {
            std::optional<std::string> bytes = try_read(path_in(work, file));
            if (!bytes) {
                observer.unrepeatable("it must run whole");
                return {.is_understood = false};
            }
            result.files[file] = without_work_folder(std::move(*bytes), work);
        }
        return result;
    }

    [[nodiscard]] MakeStep host_maker(const HostCompile& compile, const PassFiles& files,
                                      const Precompiled& header) const {
        CompileJob job = compile.job;
        job.folder = builder_.world.root;
        job.precompiled = header.path;
        job.after_precompiled = header.lost_pragmas;
        return [&host = compiler_.tool.host.front(), &compile, &files, job](const std::string& work) {
            CompileJob placed = job;
            placed.source = path_in(work, job.source);
            Step step = compile_step(host, compile.settings, placed, work);
            for (const auto& [name, text] : files) {
                step.files[path_in(work, name)] = text;
            }
            return step;
        };
    }

    PassResult run_host_compile(const HostCompile& compile, Observer& observer) const {
        TimedStep timed(builder_.steps, role(), pass_.action);
        const std::string& name = compiler_.unit.source.name;
        const Tool& host = compiler_.tool.host.front();
        std::optional<std::string> restored;
        SourceCompile source{
            .job = header_job_for(name, host, compile.settings, compile.job, builder_.world.root),
            .source = compiler_.job.source,
            .is_asked_for = !compiler_.plan.worth_precompiling.empty(),
            .waiting = compiler_.waiting,
            .plain = host_maker(compile, compile.files, {}),
            .with_header = [&](const Precompiled& header) {
                return host_maker(compile, compile.files_after_front, header);
            },
            .accepts = [&](const StepRun& run) {
                restored = compile.restore(read_file(run.step.output));
                return restored.has_value();
            }};
        std::string front_folder;
        if (compiler_.plan.precompile && compile.front.size() >= worthwhile_header_bytes) {
            front_folder = builder_.cache.tree({{front_file_name, compile.front}});
            source.prefixes = {{.lines = {"#include " + in_quotes(path_in(front_folder, front_file_name))}}};
        }
        const FinishedCompile finished = run_compile(builder_, source, observer);
        timed.note = replace_all(finished.note, front_folder + "/" + front_file_name, name);
        if (!front_folder.empty()) {
            observer.forget(parent_of(front_folder)); // The pass's key covers that text.
        }
        PassResult result = result_of(*finished.run, observer);
        if (result.is_understood) {
            result.files[""] = finished.used_header ? std::move(*restored) : read_file(finished.run->step.output);
        }
        return result;
    }

    const Builder& builder_;
    const UnitCompiler& compiler_;
    const Pass& pass_;
    Observer observer_;
};

} // namespace

PassResult run_pass(const Builder& builder, const UnitCompiler& compiler, const Pass& pass, const PassInputs& inputs) {
    PassWork work = pass.work(inputs);
    return std::visit(PassRunner(builder, compiler, pass), work);
}

} // namespace kbuild
