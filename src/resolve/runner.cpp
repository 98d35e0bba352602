#include "resolve/runner.hpp"

#include "platform/pe.hpp"
#include "resolve/tools.hpp"

namespace kbuild {
namespace {

std::string arch_of_elf(char machine) {
    if (machine == '\x3E') {
        return "x86_64";
    }
    if (machine == '\xB7') {
        return "aarch64";
    }
    return "other";
}

/// Names the system that a program is for, such as "aarch64 linux". It is empty for a format that is not known.
std::string system_of(const std::string& program) {
    constexpr std::size_t elf_machine_at = 18;
    const std::string head = read_start(program, 4096);
    if (head.starts_with("\177ELF") && head.size() > elf_machine_at) {
        return arch_of_elf(head[elf_machine_at]) + " linux";
    }
    if (const std::string arch = pe::arch_of(head); !arch.empty()) {
        return arch + " windows";
    }
    return "";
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
    Strings words;
    if (runner) {
        words = candidate_from(resolver, *runner, observer).words;
        const std::string program = find_program(resolver.settings, words.front(), observer);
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
