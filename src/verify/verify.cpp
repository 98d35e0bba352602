// Which trials a verification consists of.
#include "cache/bundle/index.hpp"
#include "config/module_file.hpp"
#include "verify/machine.hpp"
#include "verify/needs.hpp"
#include "verify/trial.hpp"

namespace kbuild {
namespace {

struct Subject {
    std::string name;
    std::string input;
    std::optional<Spec> spec{}; ///< Nothing for a bundled module.
};

class Planner {
public:
    Planner(const Session& session, const VerifyOptions& options) : session_(session), options_(options) {
        const std::string& device = options.device;
        const bool numbered = device.starts_with("cuda:") && device.size() > 5 && device.size() < 12 &&
                              std::ranges::all_of(device.substr(5), is_digit);
        if (!device.empty() && device != "cpu" && device != "cuda" && !numbered) {
            throw Error(Fault::usage, in_quotes(device) + " is not a device", "the choices are cpu, cuda and cuda:N");
        }
        if (!(options.time_limit > 0)) {
            throw Error(Fault::usage, "the time limit must be above 0");
        }
        if (options.compile_only && (numbered || options.bench || !options.only_case.empty())) {
            throw Error(Fault::usage,
                        "compiling alone runs nothing, so it cannot choose a case or one GPU, or time anything",
                        "leave that option out; target.gpus says which GPUs to build for");
        }
    }

    void add(const Subject& subject) {
        const Trial trial{subject.spec ? "" : subject.name,
                          subject.spec ? &*subject.spec : nullptr,
                          {},
                          {subject.name, subject.input}};
        bool on_cpu = true;
        bool on_gpu = true;
        if (subject.spec) {
            const GpuUse use = gpu_use(session_, *subject.spec);
            on_gpu = use != GpuUse::none;
            on_cpu = use == GpuUse::none || (use == GpuUse::optional && options_.device == "cpu");
        }
        if (on_cpu && !wants_gpu()) {
            add_cpu(trial);
        }
        if (on_gpu && options_.device != "cpu") {
            add_gpus(trial);
        }
        if (wants_gpu() ? !on_gpu : options_.device == "cpu" && !on_cpu) {
            settle(trial, options_.device, "it has no code for this device");
        }
    }

    /// Those with a reason are settled already.
    std::vector<Trial> trials;

private:
    [[nodiscard]] bool wants_gpu() const { return options_.device.starts_with("cuda"); }

    [[nodiscard]] bool is_in_a_bundle(const std::string& name) const {
        Context context(session_.state()->workshop, {}, "/");
        return BundleIndex(context).holds(name);
    }

    void settle(Trial trial, const std::string& device, const std::string& reason) {
        trial.verdict.device = device;
        trial.verdict.status = options_.device.empty() ? Status::skipped : Status::failed;
        trial.verdict.reason = reason;
        trials.push_back(std::move(trial));
    }

    void add_cpu(Trial trial) {
        trial.verdict.device = "cpu";
        if (trial.spec == nullptr && !options_.all_compilers && !is_in_a_bundle(trial.suite)) {
            // Said once here, and not by each of the suite's cases.
            trial.verdict.reason = host_compiler_problem(session_);
            trial.verdict.status = trial.verdict.reason.empty() ? Status::skipped : Status::failed;
        }
        if (options_.all_compilers && !hosts_) {
            hosts_ = host_compilers(session_);
        }
        const std::size_t before = trials.size();
        for (const FoundCompiler& host : hosts_.value_or(std::vector<FoundCompiler>{})) {
            if (host.tool && host.tool->os == host::os() && host.tool->arch == host::arch()) {
                trial.verdict.compiler = host.tool->label();
                trial.verdict.settings = host.settings;
                trials.push_back(trial);
            }
        }
        if (trials.size() == before) {
            trials.push_back(std::move(trial));
        }
    }

    [[nodiscard]] bool has_gpu_targets() const {
        Context context(session_.state()->workshop, {}, "/");
        Observer unused(context.world);
        const TomlValue listed = context.demanded("target.gpus", unused).value_or(TomlValue{});
        return !listed.text.empty() || !listed.items.empty() || !session_.gpus().devices.empty();
    }

    /// One build serves all the target GPUs, so there is one row for each device compiler.
    void add_gpu_targets(Trial trial) {
        trial.verdict.device = "cuda";
        if (trial.spec == nullptr && !has_gpu_targets()) {
            settle(trial, "cuda", "there is no GPU here, and target.gpus names none to build for");
            return;
        }
        add_gpu(std::move(trial));
    }

    void add_gpus(Trial trial) {
        if (options_.compile_only) {
            add_gpu_targets(std::move(trial));
            return;
        }
        const Gpus gpus = session_.gpus();
        const std::size_t before = trials.size();
        for (const Gpu& gpu : gpus.devices) {
            trial.gpu = gpu;
            trial.verdict.device = "cuda:" + std::to_string(gpu.index);
            trial.verdict.device_name = gpu.name;
            if (!options_.device.starts_with("cuda:") || leading_number(options_.device.substr(5)) == gpu.index) {
                add_gpu(trial);
            }
        }
        if (trials.size() == before) {
            trial.verdict.device_name.clear();
            settle(trial, wants_gpu() ? options_.device : "cuda",
                   gpus.devices.empty()
                       ? gpus.absence
                       : "there is no such GPU: the last is cuda:" + std::to_string(gpus.devices.size() - 1));
        }
    }

    /// The suite runs under each device compiler. A user's module runs under the one that would build it.
    void add_gpu(Trial trial) {
        if (session_.state()->workshop.options.no_compile) {
            trials.push_back(std::move(trial));
            return;
        }
        std::vector<FoundCompiler>& found = device_compilers_[trial.gpu.value_or(Gpu{}).arch];
        if (found.empty()) {
            found = device_compilers(session_, trial.gpu);
        }
        const bool any_works =
            std::ranges::any_of(found, [](const FoundCompiler& one) { return one.tool.has_value(); });
        if ((trial.spec != nullptr && (!options_.all_compilers || trial.spec->kind == Kind::shared)) ||
            (any_works ? options_.bench : is_in_a_bundle(trial.suite + "-cuda"))) {
            trials.push_back(std::move(trial));
            return;
        }
        for (const FoundCompiler& compiler : found) {
            trial.verdict.compiler = compiler.tool ? compiler.tool->label() : compiler.name;
            trial.verdict.settings = compiler.settings;
            trials.push_back(trial);
            if (!compiler.tool) {
                trials.back().verdict.reason = compiler.problem;
                trials.back().verdict.status =
                    compiler.demanded || (wants_gpu() && !any_works) ? Status::failed : Status::skipped;
            }
        }
    }

    const Session& session_;
    const VerifyOptions& options_;
    std::optional<std::vector<FoundCompiler>> hosts_;
    std::map<std::string, std::vector<FoundCompiler>> device_compilers_;
};

std::vector<Verdict> verify_all(const Session& session, const std::vector<Subject>& subjects,
                                const VerifyOptions& options) {
    Planner planner(session, options);
    for (const Subject& subject : subjects) {
        planner.add(subject);
    }
    std::vector<Verdict> verdicts(planner.trials.size());
    std::mutex telling;
    // Timings need a quiet machine, and the huge cases all of its memory.
    for_each_index(verdicts.size(), options.bench || options.full ? 1 : session.jobs(), [&](std::size_t index) {
        const Trial& trial = planner.trials[index];
        verdicts[index] = trial.verdict.reason.empty() ? run_trial(session, trial, options) : trial.verdict;
        if (const std::lock_guard guard(telling); options.on_verdict) {
            options.on_verdict(verdicts[index]);
        }
    });
    return verdicts;
}

} // namespace

Spec read_named_spec(const Session& session, const std::string& input) {
    refuse_ambiguous_name(input);
    return session.read_spec(input);
}

std::vector<Verdict> verify(const Session& session, const Strings& inputs, const VerifyOptions& options) {
    Strings named = inputs;
    if (named.empty()) {
        std::ranges::transform(bundled_modules(), std::back_inserter(named), unambiguous_name);
    }
    std::vector<Subject> subjects;
    for (const std::string& input : named) {
        refuse_ambiguous_name(input);
        if (const std::optional<std::string> name = suite_name(input)) {
            subjects.push_back({*name, input});
        } else {
            const Spec spec = session.read_spec(input);
            subjects.push_back({Request(spec).name, input, spec});
        }
    }
    return verify_all(session, subjects, options);
}

std::vector<Verdict> verify(const Session& session, const Spec& spec, const VerifyOptions& options) {
    return verify_all(session, {{Request(spec).name, "", spec}}, options);
}

Module load_verified(const Session& session, const Spec& spec, const VerifyOptions& options) {
    const Request request(spec);
    if (!spec.check) {
        throw Error(Fault::usage, "module " + in_quotes(request.name) + " has no check to pass", "set its `check`");
    }
    if (options.compile_only || options.bench) {
        throw Error(Fault::usage, "load_verified must run the check of module " + in_quotes(request.name),
                    "leave `compile_only` and `bench` unset");
    }
    Trial trial{"", &spec};
    const GpuUse use = gpu_use(session, spec);
    // A module whose GPU Library is optional runs on the CPU of a machine that has nothing else.
    if (use == GpuUse::required ||
        (use == GpuUse::optional && options.device != "cpu" && !session.gpus().devices.empty())) {
        trial.gpu = session.current_gpu();
    }
    const PreparedCheck prepared = prepare(session, trial, options);
    const CheckJob& job = prepared.job;
    Key key("verdict");
    key.add(to_bytes(job.module, job.check, job.hosts, job.full, job.seed, job.only_case, host::name(),
                     host::processor().identity));
    key.add(trial.gpu ? to_bytes(trial.gpu->index, trial.gpu->name, session.gpus().driver, host::cuda_driver_release())
                      : "");

    Context context(session.state()->workshop, {}, request.root,
                    [&] { return describe_gpus(*session.state(), spec.kind, {true, trial.gpu}); });
    context.cache.remember(key.digest(), context.world, [&](Observer& observer) {
        // A library can change while the module that is linked to it stays the same.
        Verdict verdict;
        judge(session, job, options, verdict, &observer);
        if (verdict.status != Status::passed) {
            throw Error({Fault::failure,
                         "module " + in_quotes(request.name) + " did not pass its check: " + verdict.reason,
                         "",
                         {},
                         verdict.failed_case.empty() ? Strings{} : Strings{"case: " + verdict.failed_case}});
        }
        return CachedValue{};
    });
    Module module = session.load(spec);
    if (module.artifact().path != job.module) {
        throw Error(Fault::failure, "module " + in_quotes(request.name) + " changed while it was being checked",
                    "ask again; a module that is never cached, as one that uses __TIME__, cannot be loaded this way");
    }
    return module;
}

} // namespace kbuild
