#include "verify/trial_list.hpp"

#include "cache/bundle/index.hpp"
#include "config/module_file.hpp"
#include "session/request_scope.hpp"
#include "verify/needs.hpp"

namespace kbuild {
namespace {

class TrialLister {
public:
    TrialLister(SessionState& state, const VerifyOptions& options) : state_(state), options_(options) {
        if (!options.device.empty()) {
            demanded_ = state.registry.parse_device(options.device);
        }
        if (!(options.time_limit > 0)) {
            throw Error(Fault::usage, "the time limit must be above 0");
        }
        if (options.compile_only && (demanded_.index || options.bench || !options.only_case.empty())) {
            throw Error(Fault::usage,
                        "compiling alone runs nothing, so it cannot choose a case or one GPU, or time anything",
                        "leave that option out; target.gpus says which GPUs to build for");
        }
    }

    void add(const Subject& subject) {
        Trial trial{.verdict = {.module = subject.name, .input = subject.input}};
        if (subject.spec) {
            trial.spec = &*subject.spec;
        } else {
            trial.suite = subject.name;
        }
        std::vector<const Backend*> backends = backends_for(subject);
        if (demanded_.backend != nullptr) {
            std::erase_if(backends, [&](const Backend* backend) { return backend != demanded_.backend; });
        }
        if (backends.empty()) {
            settle(trial, options_.device, "it has no code for this device");
        }
        for (const Backend* backend : backends) {
            trial.device = {.backend = backend->traits().name};
            trial.verdict.device = backend->traits().name;
            if (is_host(*backend)) {
                add_host(trial);
            } else if (options_.compile_only) {
                add_targets(trial, *backend);
            } else {
                add_devices(trial, *backend);
            }
        }
    }

    std::vector<Trial> trials;

private:
    /// Gives the back ends that the module has code for.
    std::vector<const Backend*> backends_for(const Subject& subject) {
        const Backend* host = &state_.registry.host();
        if (subject.spec) {
            const DeviceUse use = device_use(state_, *subject.spec);
            if (use.backend == nullptr || (use.is_optional && demanded_.backend == host)) {
                return {host};
            }
            return {use.backend};
        }
        std::vector<const Backend*> backends;
        for (const auto& backend : state_.registry.backends()) {
            if (suite_module_for(subject.name, backend->traits().name)) {
                backends.push_back(backend.get());
            }
        }
        return backends;
    }

    bool is_in_a_bundle(const Trial& trial) {
        const std::optional<std::string> name = suite_module_for(trial.suite, trial.device.backend);
        RequestScope scope(state_);
        return name && BundleIndex(scope.cache).holds(*name);
    }

    /// Adds a row that cannot run. That is a failure only if the user demanded the device.
    void settle(Trial trial, const std::string& device, const std::string& reason) {
        trial.verdict.device = device;
        trial.verdict.status = demanded_.backend == nullptr ? Status::skipped : Status::failed;
        trial.verdict.reason = reason;
        trials.push_back(std::move(trial));
    }

    void add_host(Trial trial) {
        if (options_.all_compilers && add_each_host_compiler(trial)) {
            return;
        }
        // A missing compiler is reported once here, and not by each of the suite's cases.
        if (trial.spec == nullptr && !options_.all_compilers && !is_in_a_bundle(trial)) {
            trial.verdict.reason = host_compiler_problem(state_);
            if (!trial.verdict.reason.empty()) {
                trial.verdict.status = Status::failed;
            }
        }
        trials.push_back(std::move(trial));
    }

    /// Returns false if no compiler builds for this machine.
    bool add_each_host_compiler(Trial trial) {
        if (!host_compilers_) {
            host_compilers_ = host_compilers(state_);
        }
        const std::size_t before = trials.size();
        for (const FoundCompiler& found : *host_compilers_) {
            if (found.tool && found.tool->os == host::os() && found.tool->arch == host::arch()) {
                trial.verdict.compiler = found.tool->label();
                trial.verdict.settings = found.settings;
                trials.push_back(trial);
            }
        }
        return trials.size() > before;
    }

    bool has_targets(const Backend& backend) {
        const RequestScope scope(state_);
        Observer unused(scope.world);
        const TargetRequest targets = scope.devices.targets(backend, unused);
        return !targets.listed.empty() || !targets.devices.empty();
    }

    /// Nothing is run, so one build serves all the targets.
    void add_targets(const Trial& trial, const Backend& backend) {
        if (trial.spec == nullptr && !has_targets(backend)) {
            settle(trial, backend.traits().name, "there is no GPU here, and target.gpus names none to build for");
            return;
        }
        add_each_device_compiler(trial, backend);
    }

    void add_devices(const Trial& trial, const Backend& backend) {
        const std::size_t before = trials.size();
        for (const Device& device : backend.devices().list) {
            if (demanded_.index && *demanded_.index != device.index) {
                continue;
            }
            Trial on_device = trial;
            on_device.device = device;
            on_device.verdict.device = device.id();
            on_device.verdict.device_name = device.name;
            on_device.verdict.device_address = device.address;
            add_each_device_compiler(std::move(on_device), backend);
        }
        if (trials.size() == before) {
            const std::string name = demanded_.backend == nullptr ? backend.traits().name : options_.device;
            settle(trial, name, why_no_such_device(backend));
        }
    }

    const std::vector<FoundCompiler>& compilers_for(const Device& device, const Backend& backend) {
        std::vector<FoundCompiler>& found = device_compilers_[{device.backend, device.arch}];
        if (found.empty()) {
            std::optional<Device> present;
            if (!options_.compile_only) {
                present = device;
            }
            found = device_compilers(state_, backend, present);
        }
        return found;
    }

    /// The suite runs under each device compiler. A user's module runs under the one that would build it.
    void add_each_device_compiler(Trial trial, const Backend& backend) {
        const bool is_users = trial.spec != nullptr;
        const bool wants_each = !is_users || (options_.all_compilers && trial.spec->kind == Kind::device);
        if (!wants_each || state_.options.no_compile) {
            trials.push_back(std::move(trial));
            return;
        }
        const std::vector<FoundCompiler>& compilers = compilers_for(trial.device, backend);
        const bool any_works =
            std::ranges::any_of(compilers, [](const FoundCompiler& found) { return found.tool.has_value(); });
        // A timing needs only the best compiler, and a bundle needs none.
        if (compilers.empty() || (any_works && options_.bench) || (!any_works && is_in_a_bundle(trial))) {
            trials.push_back(std::move(trial));
            return;
        }
        for (const FoundCompiler& compiler : compilers) {
            Trial row = trial;
            row.verdict.settings = compiler.settings;
            row.verdict.compiler = compiler.tool ? compiler.tool->label() : compiler.name;
            if (!compiler.tool) {
                const bool is_needed = compiler.demanded || (demanded_.backend != nullptr && !any_works);
                row.verdict.reason = compiler.problem;
                row.verdict.status = is_needed ? Status::failed : Status::skipped;
            }
            trials.push_back(std::move(row));
        }
    }

    SessionState& state_;
    const VerifyOptions& options_;
    DeviceName demanded_;
    std::optional<std::vector<FoundCompiler>> host_compilers_;
    /// By back end and architecture.
    std::map<std::pair<std::string, std::string>, std::vector<FoundCompiler>> device_compilers_;
};

} // namespace

std::vector<Trial> list_trials(SessionState& state, const std::vector<Subject>& subjects,
                               const VerifyOptions& options) {
    TrialLister lister(state, options);
    for (const Subject& subject : subjects) {
        lister.add(subject);
    }
    return std::move(lister.trials);
}

} // namespace kbuild
