#include "build/host_compile.hpp"

#include "build/precompile.hpp"
#include "build/step_inputs.hpp"

namespace kbuild {
namespace {

/// What may differ between two compiles of one text without changing it, as when an architecture is added.
struct Macros {
    Defines defines{};
    Strings first_flags{};

    template <class Archive> void serialize(Archive& archive) { archive(defines, first_flags); }
};

class HostCompiler {
public:
    HostCompiler(const PassSite& site, const HostCompile& compile)
        : site_(site), cache_(site.builder.cache), world_(site.builder.world), host_(site.compiler.tool.host.front()),
          compile_(compile), macros_{compile.settings.usage.defines, compile.job.first_flags} {}

    PassResult run() {
        std::optional<CacheEntry> entry;
        if (!compile_.loose_identity.empty()) {
            entry = cache_.find(id_for(macros_, compile_.loose_identity), world_);
        }
        std::optional<PassResult> fresh;
        if (!entry) {
            entry = cache_.remember(id_for(macros_, compile_.identity), world_, [&](Observer& observer) {
                if (std::optional<CachedValue> value = find_under_other_macros(observer)) {
                    return std::move(*value);
                }
                fresh = compile(observer);
                return site_.store(*fresh);
            });
            if (entry->payload.empty() && !compile_.loose_identity.empty()) {
                cache_.keep(id_for(macros_, compile_.loose_identity), world_, *entry);
            }
        }
        PassResult result = fresh ? std::move(*fresh) : stored_result(*entry);
        result.files = {{site_.pass.gives.front(), std::move(result.files[""])}};
        result.evidence = std::move(entry->evidence);
        return result;
    }

private:
    [[nodiscard]] MakeStep maker(CompileJob job, const Macros& macros, const PassFiles& files) const {
        job.folder = world_.root;
        job.first_flags = macros.first_flags;
        Settings settings = compile_.settings;
        settings.usage.defines = macros.defines;
        return [this, job, settings, &files](const std::string& work) {
            CompileJob placed = job;
            placed.source = path_in(work, job.source);
            Step step = compile_step(host_, settings, placed, work);
            for (const auto& [name, text] : files) {
                step.files[path_in(work, name)] = text;
            }
            return step;
        };
    }

    [[nodiscard]] ActionId id_for(const Macros& macros, const std::string& identity) const {
        const PassFiles none;
        return key_of(host_, maker(compile_.job, macros, none)(any_work_folder), world_.root).add(identity).id();
    }

    /// Gives nothing if the compiler fails or has anything to say.
    std::optional<Digest> digest_preprocessed(const Macros& macros, Observer& observer) const {
        CompileJob job = compile_.job;
        job.product = Product::preprocessed;
        const StepRun run(site_.builder, host_, maker(job, macros, compile_.files));
        if (!run.succeeded() || !run.report.text.empty() || !run.observed.gap().empty()) {
            return std::nullopt;
        }
        record_compile(run, compile_.settings, observer);
        return digest_of(replace_all(read_file(run.step.output), parent_of(run.step.output), ""));
    }

    /// If the same text was last compiled with other macros, its result serves when they make no difference.
    std::optional<CachedValue> find_under_other_macros(Observer& observer) const {
        const Macros none{.first_flags = compile_.first_flags_without_macros};
        const ActionId id = Key("last macros").add(id_for(none, compile_.identity)).id();
        const std::optional<CacheEntry> last = cache_.find(id, world_);
        cache_.keep(id, world_, {{to_bytes(macros_)}});
        if (!last) {
            return std::nullopt;
        }
        const auto other = from_bytes<Macros>(last->payload);
        std::optional<CacheEntry> entry = cache_.find(id_for(other, compile_.identity), world_);
        if (!entry) {
            return std::nullopt;
        }
        const std::optional<Digest> text = digest_preprocessed(macros_, observer);
        if (!text || text != digest_preprocessed(other, observer)) {
            return std::nullopt;
        }
        observer.absorb(entry->evidence);
        return std::move(*entry);
    }

    PassResult compile(Observer& observer) const {
        TimedStep timed = site_.begin();
        const UnitCompiler& unit = site_.compiler;
        const std::string& name = unit.unit.source.name;
        std::optional<std::string> restored;
        SourceCompile source{.job = header_job_for(name, host_, compile_.settings, compile_.job, world_.root),
                             .source = unit.job.source,
                             .is_asked_for = !unit.plan.worth_precompiling.empty(),
                             .waiting = unit.waiting,
                             .plain = maker(compile_.job, macros_, compile_.files)};
        source.with_header = [this](const Precompiled& header) {
            return maker(header.used_by(compile_.job), macros_, compile_.files_after_front);
        };
        source.accepts = [&](const StepRun& run) {
            restored = compile_.restore(read_file(run.step.output));
            return restored.has_value();
        };
        std::string front;
        if (unit.plan.precompile && compile_.front.size() >= worthwhile_header_bytes) {
            front = path_in(cache_.tree({{front_file_name, compile_.front}}), front_file_name);
            source.prefixes = {{.lines = {"#include " + in_quotes(front)}}};
        }
        const FinishedCompile finished = run_compile(site_.builder, source, observer);
        if (!front.empty()) {
            timed.note = replace_all(finished.note, source.prefixes.front().lines.front(), "its first includes' text");
            observer.forget(parent_of(parent_of(front))); // The key covers that text.
        }
        PassResult result = site_.result_of(*finished.run, observer);
        if (result.is_understood) {
            result.files[""] = finished.used_header ? std::move(*restored) : read_file(finished.run->step.output);
        }
        return result;
    }

    const PassSite& site_;
    Cache& cache_;
    const World& world_;
    const Tool& host_;
    const HostCompile& compile_;
    const Macros macros_;
};

} // namespace

PassResult run_host_compile(const PassSite& site, const HostCompile& compile) {
    return HostCompiler(site, compile).run();
}

} // namespace kbuild
