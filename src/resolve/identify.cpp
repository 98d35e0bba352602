// Decides which compiler a program is by running it, and never by its name.
#include "build/observed_run.hpp"
#include "resolve/tools.hpp"
#include "support/serial.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

constexpr Time probe_limit = 120 * second;

void bind_compiler(const Registry& registry, Tool& tool) {
    for (const Compiler* compiler : registry.compilers()) {
        if (tool.compiler == nullptr && compiler->traits().name == tool.family) {
            tool.compiler = compiler;
        }
    }
    for (Tool& host : tool.host) {
        bind_compiler(registry, host);
    }
}

/// Says whether a script only hands its arguments to `driver`, like those that distributions install for nvcc.
bool merely_forwards(const std::string& script, const std::string& driver) {
    Strings lines = lines_of(script);
    std::erase_if(lines, [](const std::string& line) { return trim(line).empty() || line.starts_with('#'); });
    if (lines.size() != 1) {
        return false;
    }
    const Strings words = split(lines.front(), " ");
    return script.starts_with("#!") && words.size() == 3 && words[0] == "exec" && words[2] == "\"$@\"" &&
           is_absolute(words[1]) && real_path(words[1]) == real_path(driver) && read_start(driver, 2) != "#!";
}

std::string locate(const SettingsReader& settings, const Part& part, Observer& observer) {
    if (part.name.empty() || is_absolute(part.name)) {
        return part.name;
    }
    for (const std::string& folder : part.folders) {
        if (std::string path = path_in(folder, part.name); observer.is_file(path)) {
            return path;
        }
    }
    if (part.role == Part::Role::program || part.role == Part::Role::driver) {
        return find_program(settings, part.name, observer);
    }
    return "";
}

/// Digests the tool's files, and decides whether it is a wrapper.
void digest_parts(const Resolver& resolver, Tool& tool, const std::vector<Part>& parts, Observer& observer) {
    Key key("tool");
    std::string start;
    // The worker is part of kbuild, whose own digest is in the name of every record.
    if (tool.program != worker_program) {
        key.add(observer.file(tool.program).digest);
        start = read_start(tool.program, 4096);
    }
    if (resolver.registry.is_added(*tool.compiler)) {
        key.add(resolver.builder.world.value({Fact::Topic::registry}));
    }
    tool.wrapper = start.starts_with("#!");
    for (const Part& part : parts) {
        if (part.role == Part::Role::listing) {
            observer.list(part.folders.front(), part.name);
            continue;
        }
        const std::string path = locate(resolver.settings, part, observer);
        if (path.empty()) {
            continue;
        }
        if (part.role != Part::Role::runtime) {
            key.add(observer.file(path).digest);
        } else if (const std::string folder = parent_of(real_path(path));
                   !is_system_folder(resolver, folder, observer)) {
            tool.runtime_dirs.push_back(folder);
        }
        if (part.role == Part::Role::driver && real_path(path) != real_path(tool.program)) {
            tool.wrapper = !merely_forwards(start, path);
        }
    }
    tool.identity = key.add(to_bytes(tool)).digest().hex();
}

/// Families that probe alike, as GCC and Clang do, share one run.
class Prober {
public:
    Prober(const Builder& builder, Observer& observer) : builder_(builder), observer_(observer) {}

    Recognition ask(Tool& tool) {
        const Compiler& compiler = *tool.compiler;
        const Work work = store_for(builder_.cache, compiler).work();
        const Environment environment = environment_of(tool, observer_);
        const Target target{host::os(), host::arch(), tool.cpu};
        const std::vector<Step> sample = compiler.probe(tool, target, "/");
        if (sample.empty()) {
            return compiler.recognise(tool, {});
        }
        std::vector<Output>& outputs = outputs_[to_bytes(sample.front().command)];
        if (outputs.empty()) {
            std::vector<Step> steps = compiler.probe(tool, target, work.path());
            outputs.resize(steps.size());
            std::mutex recording;
            for_each_index(steps.size(), builder_.jobs.limit(), [&](std::size_t index) {
                steps[index].command.environment.insert(environment.begin(), environment.end());
                const ObservedRun run(builder_, steps[index], work.path(), probe_limit,
                                      ObservedRun::Programs::new_to_cache);
                outputs[index] = run.output();
                const std::lock_guard guard(recording);
                run.record(observer_);
                if (gap_.empty()) {
                    gap_ = run.gap();
                }
            });
        }
        return compiler.recognise(tool, outputs);
    }

    /// Says why a probe may have read more than was seen. It is empty if all was seen.
    [[nodiscard]] const std::string& gap() const { return gap_; }

private:
    const Builder& builder_;
    Observer& observer_;
    std::string gap_;
    std::map<std::string, std::vector<Output>> outputs_;
};

Identified probe(const Resolver& resolver, const Tool& seed, bool cpu_is_default, Observer& observer) {
    if (seed.program != worker_program) {
        resolver.builder.events.progress("examining " + seed.program);
        observer.file(seed.program);
    }
    observer.variable("LD_LIBRARY_PATH");
    Prober prober(resolver.builder, observer);
    Identified result{std::nullopt,
                      {seed.program, "it is not a compiler that kbuild knows",
                       "declare it under [toolchain.NAME], as `like` another"}};
    for (const Compiler* compiler : resolver.registry.compilers()) {
        const Traits& traits = compiler->traits();
        if (!has(traits.languages, seed.language) || (!seed.family.empty() && traits.name != seed.family)) {
            continue;
        }
        Tool blank = seed;
        blank.compiler = compiler;
        blank.family = traits.name;
        if (blank.name.empty()) {
            blank.name = traits.name;
        }
        Tool tool = blank;
        Recognition found = prober.ask(tool);
        if (!found.rejection.empty() && cpu_is_default) {
            // A cross compiler has no "native".
            tool = blank;
            tool.cpu.clear();
            found = prober.ask(tool);
        }
        if (found.mine && found.rejection.empty()) {
            digest_parts(resolver, tool, found.parts, observer);
            if ((tool.wrapper || !first_unknown_flag({{traits.dialect, tool.arguments}}, {}).empty()) &&
                !prober.gap().empty()) {
                observer.unrepeatable("kbuild cannot see all that " + tool.program + " reads, since " + prober.gap());
            }
            return {std::move(tool)};
        }
        if (!found.rejection.empty()) {
            result = {std::nullopt, {seed.program, found.rejection, found.help}, found.blames_host};
        }
        if (found.mine) {
            break;
        }
    }
    // Two versions that refuse each other go on doing so. Any other fault may be mended where we cannot see it.
    if (!result.blames_host || read_start(seed.program, 2) == "#!") {
        observer.unrepeatable(seed.program + " does not work");
    }
    return result;
}

} // namespace

Identified identify(const Resolver& resolver, const Tool& seed, Observer& observer) {
    Tool asked = seed;
    std::optional<TomlValue> cpu;
    if (is_host(resolver.registry.backend_of(seed.language))) {
        cpu = resolver.settings.get("target.cpu", observer);
    }
    asked.cpu = cpu.value_or(TomlValue{}).text;
    const bool cpu_is_default = cpu && !resolver.settings.demanded("target.cpu", observer);
    const CacheEntry entry = resolver.builder.cache.remember(
        Key("tool").add(to_bytes(asked, cpu_is_default)).id(), resolver.builder.world, [&](Observer& own) {
            own.value({Fact::Topic::registry});
            if (asked.cpu == "native") {
                own.value({Fact::Topic::processor});
            }
            const Identified result = probe(resolver, asked, cpu_is_default, own);
            return CachedValue{to_bytes(result.tool, result.rejection, result.blames_host)};
        });
    observer.absorb(entry.evidence);
    Identified result;
    read_bytes_into(entry.payload, result.tool, result.rejection, result.blames_host);
    if (result.tool) {
        bind_compiler(resolver.registry, *result.tool);
    }
    return result;
}

} // namespace kbuild
