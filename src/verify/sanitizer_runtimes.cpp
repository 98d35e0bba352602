#include "verify/sanitizer_runtimes.hpp"

#include "resolve/tools.hpp"
#include "runtime/preloads.hpp"

#include "toolchains/formats/sanitizers.hpp"

namespace kbuild {
namespace {

/// Gives nothing if neither host compiler has the runtime as a shared library.
Strings ask_compilers_for_runtime(const Resolver& resolver, const std::string& file) {
    // The worker loads the answer, and so it becomes evidence where any is kept.
    Observer unused(resolver.builder.world);
    for (const Language language : {Language::cxx, Language::c}) {
        const std::optional<Tool> tool = choose_host(resolver, language, unused).tool;
        if (!tool) {
            continue;
        }
        for (const Command& query : sanitizer_runtime_queries(*tool, file)) {
            const Work work = resolver.builder.cache.writable().work();
            const Output output = resolver.builder.processes.run({.command = query}, work.path(), 60 * second);
            const std::string path(trim(output.out));
            if (is_absolute(path) && stamp_of(path).is_file()) {
                return {path};
            }
        }
    }
    return {};
}

} // namespace

Strings sanitizer_runtimes_for(const Resolver& resolver, const Strings& files) {
    const std::string folders = resolver.builder.world.value({Fact::Topic::variable, "LD_LIBRARY_PATH"});
    Strings named = preloads_of(files, {.folders = split(folders, ":")});
    const auto instrumented = std::ranges::find_if(files, calls_sanitizer);
    if (!named.empty() || instrumented == files.end()) {
        return named;
    }
    return ask_compilers_for_runtime(resolver, *instrumented);
}

} // namespace kbuild
