#include "resolve/provider.hpp"

#include "build/observed_run.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {

std::optional<LibraryLocation> ask_program(const Resolver& resolver, Strings argv, Observer& observer) {
    const std::string name = argv.front();
    argv.front() = find_program(resolver.settings, name, observer);
    if (argv.front().empty()) {
        return std::nullopt;
    }
    const Work work = resolver.builder.cache.writable().work();
    const Step step{{argv, work.path()}};
    const ObservedRun run(resolver.builder, step, work.path(), 60 * second);
    run.record_or_refuse(observer);
    const Output& output = run.output();
    if (!output.succeeded()) {
        observer.unrepeatable(name + " failed");
        return LibraryLocation{.label = "from " + argv.front(),
                               .problem = "it failed: " + shorten(trim(output.err), 160)};
    }
    const Strings flags = split_words(output.out).value_or(Strings{});
    return LibraryLocation{.label = "from " + argv.front(), .usage = sort_flags(flags, false), .searches_system = true};
}

} // namespace kbuild
