#include "resolve/provider.hpp"

#include "build/observed_run.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

class PkgConfig {
public:
    PkgConfig(const Resolver& resolver, Observer& observer) : resolver_(resolver), observer_(observer) {
        Strings names = resolver.settings.list("search.pkg_config", observer);
        for (auto name = names.begin(); name != names.end() && program_.empty(); ++name) {
            program_ = find_program(resolver.settings, *name, observer);
        }
        for (const char* name : {"PKG_CONFIG_PATH", "PKG_CONFIG_LIBDIR"}) {
            environment_[name] = join(folders_in_variable(name, observer), separator_);
        }
    }

    [[nodiscard]] bool exists() const { return !program_.empty(); }

    /// Asked for a package that has no file, pkgconf reads every other package's file, which all become inputs.
    /// So that case is settled here, unless the program is a script, which may choose its own folders.
    bool may_know(const std::string& package) {
        if (read_start(program_, 2) == "#!") {
            return true;
        }
        Strings folders = split(environment_["PKG_CONFIG_PATH"], separator_);
        std::string standard = environment_["PKG_CONFIG_LIBDIR"];
        if (standard.empty()) {
            standard = usual_path();
        }
        append(folders, split(standard, separator_ + "\n"));
        return std::ranges::any_of(
            folders, [&](const std::string& folder) { return observer_.is_file(path_in(folder, package + ".pc")); });
    }

    /// Asks each question about the package, side by side.
    std::vector<Output> ask(const Strings& questions, const std::string& package) {
        std::vector<Output> answers(questions.size());
        std::vector<Evidence> evidence(questions.size());
        for_each_index(questions.size(), resolver_.builder.jobs.limit(), [&](std::size_t index) {
            Observer own(resolver_.builder.world);
            answers[index] = run({questions[index], package}, own);
            evidence[index] = own.evidence();
        });
        for (const Evidence& one : evidence) {
            observer_.absorb(one);
        }
        return answers;
    }

private:
    Output run(const Strings& arguments, Observer& observer) const {
        const Work work = resolver_.builder.cache.writable().work();
        Step step{{{program_}, work.path(), environment_}};
        append(step.command.argv, arguments);
        const ObservedRun observed(resolver_.builder, step, work.path(), 60 * second);
        observed.record_or_refuse(observer);
        return observed.output();
    }

    /// Gives the folders that are built into the program.
    std::string usual_path() {
        const auto ask_afresh = [&](Observer& own) {
            Observer unused(resolver_.builder.world);
            own.file(program_);
            return CachedValue{run({"--variable=pc_path", "pkg-config"}, unused).out};
        };
        const CacheEntry entry =
            resolver_.builder.cache.remember(Key("pc_path").add(program_).id(), resolver_.builder.world, ask_afresh);
        observer_.absorb(entry.evidence);
        return entry.payload;
    }

    const Resolver& resolver_;
    Observer& observer_;
    const std::string separator_{host::list_separator()};
    std::string program_;
    Environment environment_;
};

} // namespace

std::optional<LibraryLocation> ask_pkg_config(const Resolver& resolver, const std::string& package,
                                              Observer& observer) {
    PkgConfig tool(resolver, observer);
    if (!tool.exists() || !tool.may_know(package)) {
        return std::nullopt;
    }
    const std::vector<Output> answers = tool.ask({"--cflags", "--libs", "--modversion"}, package);
    if (contains(answers[0].err, "Package " + package + " was not found")) {
        return std::nullopt;
    }
    LibraryLocation location{.label = "through pkg-config",
                             .usage = sort_flags(split_words(answers[0].out).value_or(Strings{}), false),
                             .searches_system = true,
                             .version = std::string(trim(answers[2].out))};
    merge(location.usage, sort_flags(split_words(answers[1].out).value_or(Strings{}), true), package);
    for (const Output& answer : answers) {
        if (!answer.succeeded()) {
            const Strings lines = lines_of(answer.err);
            location.problem = lines.empty() ? "pkg-config failed" : shorten(lines.front(), 160);
        }
    }
    return location;
}

} // namespace kbuild
