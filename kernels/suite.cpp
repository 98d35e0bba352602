#include "suite.hpp"

namespace kbuild::suite {

void run(const std::string& module, bool bench, check::Context& context, const Session& session) {
    using Entry = void (*)(check::Context&, const Session&);
    const std::map<std::string, std::pair<Entry, Entry>> entries{
        {"rng", {check_rng, bench_rng}}, {"reduce", {check_reduce, bench_reduce}}, {"conv", {check_conv, bench_conv}}};
    (bench ? entries.at(module).second : entries.at(module).first)(context, session);
}

} // namespace kbuild::suite
