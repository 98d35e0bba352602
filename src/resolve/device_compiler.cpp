#include "resolve/device_compiler.hpp"

namespace kbuild {
namespace {

class DeviceCompilerSearch {
public:
    DeviceCompilerSearch(const Resolver& resolver, const Backend& backend, const Compiler& family,
                         const TargetRequest& targets, Observer& observer)
        : resolver_(resolver), backend_(backend), family_(family), targets_(targets), observer_(observer) {}

    DeviceChoice run() {
        if (has_toolkit(backend_)) {
            each_toolkit(resolver_, backend_, observer_, [&](const Toolkit& toolkit) { return try_toolkit(toolkit); });
        } else if (backend_.traits().program == worker_program) {
            try_driver();
        } else {
            try_named_program();
        }
        return std::move(choice_);
    }

private:
    [[nodiscard]] Tool seed_for(const std::string& program) const {
        return {.language = device_language(backend_).language, .program = program, .family = family_.traits().name};
    }

    bool try_toolkit(const Toolkit& toolkit) {
        choice_.origin = toolkit.origin;
        Tool seed = seed_for("");
        seed.root = toolkit.root;
        if (!toolkit.compiler.empty() && !family_.traits().device_only) {
            seed.program = toolkit.compiler.front();
            seed.arguments.assign(toolkit.compiler.begin() + 1, toolkit.compiler.end());
        } else {
            seed.program = program_in_toolkit(toolkit.root, family_, observer_);
        }
        if (seed.program.empty()) {
            choice_.tried.push_back({toolkit.root, "it has no " + seed.family});
            return false;
        }
        return consider(seed);
    }

    /// The device's driver is the compiler, and the worker calls it.
    void try_driver() {
        Tool seed = seed_for(worker_program);
        if (!targets_.devices.empty()) {
            seed.version = targets_.devices.front().driver;
            seed.facts = targets_.devices.front().environment;
        }
        consider(seed);
    }

    void try_named_program() {
        Candidate candidate{.words = {backend_.traits().program}};
        if (const auto setting = resolver_.settings.demanded("compiler." + device_language(backend_).name, observer_)) {
            candidate = candidate_from(resolver_, *setting, observer_);
        }
        observer_.value({Fact::Topic::registry});
        choice_.origin = candidate.origin;
        Tool seed = seed_for(find_program(resolver_.settings, candidate.words.front(), observer_));
        if (seed.program.empty()) {
            choice_.tried.push_back(missing_program(candidate.words.front()));
            return;
        }
        seed.arguments.assign(candidate.words.begin() + 1, candidate.words.end());
        consider(seed);
    }

    /// Makes the compiler the choice, or else records why it cannot be.
    bool consider(const Tool& seed) {
        Identified found =
            family_.traits().needs_host ? identify_with_host(seed) : identify(resolver_, seed, observer_);
        if (!found.tool) {
            choice_.tried.push_back(found.rejection);
            return false;
        }
        TargetChoice targets = backend_.choose_targets(*found.tool, targets_);
        if (!targets.rejection.empty()) {
            choice_.tried.push_back({found.tool->label(), targets.rejection, targets.help});
            // The compiler works, so the setting at fault is the one that lists the targets.
            if (targets_.devices.empty() && !targets_.listed.empty()) {
                choice_.origin = targets_.listed_at;
            }
            return false;
        }
        for (const std::string& note : targets.notes) {
            resolver_.builder.events.note(note);
        }
        choice_.tool = std::move(found.tool);
        choice_.targets = std::move(targets.targets);
        return true;
    }

    Identified identify_with_host(Tool seed) {
        const std::string key = "compiler." + backend_.traits().name + "_host";
        const std::optional<TomlValue> setting = resolver_.settings.demanded(key, observer_);
        if (!setting) {
            return identify_with_any_host(std::move(seed));
        }
        const Identified host =
            identify(resolver_, candidate_from(resolver_, *setting, observer_), Language::cxx, observer_);
        if (!host.tool) {
            throw Error(not_found("the host compiler for " + backend_.traits().title + " cannot be used",
                                  {host.rejection}, "correct that setting", setting->where));
        }
        seed.host = {*host.tool};
        return identify(resolver_, seed, observer_);
    }

    /// Takes the chosen C++ compiler as the host if the device compiler accepts it, or else the first that it does.
    Identified identify_with_any_host(Tool seed) {
        std::vector<Identified> results;
        std::set<std::string> seen;
        const auto settles_it = [&](const std::optional<Tool>& host) {
            if (!host || host->os != host::os() || !seen.insert(real_path(host->program)).second) {
                return false;
            }
            seed.host = {*host};
            results.push_back(identify(resolver_, seed, observer_));
            return !results.back().blames_host;
        };
        if (settles_it(host_tool(resolver_, Language::cxx, observer_))) {
            return results.back();
        }
        each_host_candidate(resolver_, Language::cxx, observer_, [&](const Candidate& other) {
            return settles_it(identify(resolver_, other, Language::cxx, observer_).tool);
        });
        if (results.empty()) {
            return {.rejection = {seed.program, "no host compiler builds for this system"}};
        }
        const std::optional<Tool>& tool = results.back().tool;
        if (!tool) {
            return results.front();
        }
        if (results.size() > 1) {
            resolver_.builder.events.note("using " + tool->host.front().label() + " as the host compiler of " +
                                          tool->label() + ", since " + results.front().rejection.why);
        }
        return results.back();
    }

    const Resolver& resolver_;
    const Backend& backend_;
    const Compiler& family_;
    const TargetRequest& targets_;
    Observer& observer_;
    DeviceChoice choice_;
};

/// Throws unless the setting is "auto" or the name of some back end's compiler.
void check_device_setting(const TomlValue& setting, const Registry& registry) {
    Strings names{"auto"};
    for (const Backend* backend : registry.device_backends()) {
        for (const Compiler* family : families_of(*backend, registry)) {
            names.push_back(family->traits().name);
        }
    }
    if (!has(names, setting.text)) {
        setting.fail("compiler.device cannot be " + in_quotes(setting.text), suggest(setting.text, names));
    }
}

} // namespace

std::vector<const Compiler*> device_families(const Resolver& resolver, const Backend& backend, Kind kind,
                                             Observer& observer) {
    const TomlValue wanted = resolver.settings.get("compiler.device", observer).value_or(TomlValue{});
    check_device_setting(wanted, resolver.registry);
    std::vector<const Compiler*> families = families_of(backend, resolver.registry);
    if (kind == Kind::shared) {
        std::erase_if(families, [](const Compiler* family) { return family->traits().device_only; });
        return families;
    }
    for (const Compiler* family : families) {
        if (family->traits().name == wanted.text) {
            return {family};
        }
    }
    return families;
}

DeviceChoice choose_device_compiler(const Resolver& resolver, const Backend& backend, const Compiler& family,
                                    const TargetRequest& targets, Observer& observer) {
    return DeviceCompilerSearch(resolver, backend, family, targets, observer).run();
}

ErrorDetails no_device_compiler(const Resolver& resolver, const Backend& backend, const std::vector<Rejection>& tried,
                                const Location& origin, Observer& observer) {
    const BackendTraits& traits = backend.traits();
    std::string help = resolver.settings.text("search.help." + traits.name, observer);
    if (families_of(backend, resolver.registry).empty()) {
        help = "add a Compiler for its language to Options::compilers";
    } else if (help.empty()) {
        help = "install one, or set compiler." + device_language(backend).name;
    }
    const std::string problem = tried.empty() ? " compiler was found" : " compiler can build this";
    return not_found("no " + traits.title + problem, tried, help, origin);
}

} // namespace kbuild
