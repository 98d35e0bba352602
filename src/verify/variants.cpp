// The suite specialises its kernels as it runs, so the way to learn which it needs is to run it.
#include "config/module_file.hpp"
#include "session/state.hpp"

#include <kbuild/bundle.hpp>
#include <kbuild/verify.hpp>

namespace kbuild {

std::vector<Spec> suite_variants(const Session& session, const std::string& input) {
    if (!has(bundled_modules(), input)) {
        return {};
    }
    std::mutex adding;
    std::map<std::pair<std::string, Defines>, Spec> specs;
    const Session watched = copy_of(session, {});
    watched.state()->on_built = [&](const Spec& spec) {
        const std::lock_guard guard(adding);
        specs.emplace(std::pair(spec.name, spec.defines), spec);
    };
    for (const Verdict& verdict : verify(watched, {input})) {
        if (verdict.status == Status::failed) {
            throw Error({Fault::failure,
                         input + " fails its check on " + verdict.device + ", so it is not packed",
                         "see `kbuild verify " + input + "`",
                         {},
                         lines_of(verdict.reason)});
        }
    }
    std::vector<Spec> all;
    std::ranges::transform(specs, std::back_inserter(all), [](const auto& entry) { return entry.second; });
    return all;
}

} // namespace kbuild
