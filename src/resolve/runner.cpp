#include "resolve/runner.hpp"

#include "platform/pe.hpp"
#include "resolve/tools.hpp"

namespace kbuild {
namespace {

/// Such as "aarch64 linux". Empty for a format that is not looked into.
std::string system_of(const std::string& program) {
    const std::string head = read_start(program, 4096);
    if (head.starts_with("\177ELF") && head.size() > 18) {
        return std::string(head[18] == '\x3E' ? "x86_64" : head[18] == '\xB7' ? "aarch64" : "other") + " linux";
    }
    return pe::arch_of(head).empty() ? "" : pe::arch_of(head) + " windows";
}

} // namespace

bool builds_for_host(const Tool& tool) { return tool.os == host::os() && tool.arch == host::arch(); }

Strings worker_for(const Resolver& resolver, const Tool& tool, Observer& observer) {
    if (builds_for_host(tool)) {
        return {worker_program};
    }
    const std::string target = tool.arch + " " + tool.os;
    const std::string help = "cross-build kbuild-worker for " + target + ", and name it in target.worker";
    const std::optional<TomlValue> runner = resolver.settings.demanded("target.runner", observer);
    const std::optional<TomlValue> worker = resolver.settings.demanded("target.worker", observer);
    if (!worker) {
        if (runner) {
            runner->fail("target.runner has no worker to run", help);
        }
        return {};
    }
    const std::string path = resolver.settings.profile.path(*worker, variables_of(observer));
    if (!observer.file(path).stamp.exists()) {
        worker->fail("the worker " + path + " does not exist", help);
    }
    if (const std::string system = system_of(path); !system.empty() && system != target) {
        worker->fail("this worker is for " + system + ", but " + tool.label() + " builds for " + target, help);
    }
    Strings words = runner ? candidate_from(resolver, *runner, observer).words : Strings{};
    if (runner) {
        const std::string program = find_program(resolver, words.front(), observer);
        if (program.empty()) {
            runner->fail("the runner " + in_quotes(words.front()) + " was not found",
                         "install it, or give its full path");
        }
        words.front() = program;
    }
    words.push_back(path);
    return words;
}

} // namespace kbuild
