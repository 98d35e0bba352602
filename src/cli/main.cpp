#include "cli/backends.hpp"
#include "cli/invocation.hpp"
#include "cli/json.hpp"
#include "cli/render.hpp"
#include "cli/terminal.hpp"

#include <cstdio>

namespace kbuild::cli {
namespace {

std::string overview(const std::vector<Verb>& verbs) {
    Table table;
    for (const Verb& verb : verbs) {
        table.push_back({"  " + std::string(verb.name), lines_of(verb.summary).front()});
    }
    return "kbuild compiles " + kernel_kinds() + " kernels, loads them and verifies them on the device.\n\n" +
           "usage: kbuild COMMAND [OPTION...]\n\n" + aligned(table) + "\n`kbuild COMMAND --help` says more.\n";
}

const Verb& verb_named(const std::string& name, const std::vector<Verb>& verbs) {
    const auto verb = std::ranges::find(verbs, name, &Verb::name);
    if (verb != verbs.end()) {
        return *verb;
    }
    const std::string problem = "there is no command " + in_quotes(name);
    if (name.starts_with('-')) {
        throw Error(Fault::usage, problem, "options come after the command");
    }
    Words names;
    std::ranges::transform(verbs, std::back_inserter(names), &Verb::name);
    throw Error(Fault::usage, problem, suggest(name, names));
}

int run(Words arguments) {
    const std::vector<Verb> verbs = cli::verbs();
    if (arguments.size() == 2 && arguments.front() == "help") {
        arguments = {arguments.back(), "--help"};
    }
    if (arguments.empty() || arguments.front().empty()) {
        std::fputs(overview(verbs).c_str(), stderr);
        return 2;
    }
    const std::string first = arguments.front();
    if (first == "--help" || first == "-h" || first == "help") {
        std::fputs(overview(verbs).c_str(), stdout);
        return 0;
    }
    if (first == "--version") {
        std::puts("kbuild " KBUILD_VERSION);
        return 0;
    }
    const Verb& verb = verb_named(first, verbs);
    Invocation invocation(verb, {arguments.begin() + 1, arguments.end()});
    if (invocation.has("help")) {
        invocation.print(help_of(verb));
        return 0;
    }
    return verb.run(invocation);
}

int report(const Error& error, bool json) {
    self::end_if_interrupted();
    const int status = complain(error);
    if (json) {
        std::fputs(to_json(error.details()).c_str(), stdout);
    }
    return status;
}

} // namespace

std::vector<Verb> verbs() {
    return {verify_verb(), build_verb(), flags_verb(),  doctor_verb(),  profile_verb(),
            bench_verb(),  cache_verb(), report_verb(), generate_verb()};
}

} // namespace kbuild::cli

int main(int count, char** words) {
    kbuild::cli::Words arguments = kbuild::self::begin(count, words);
    arguments.erase(arguments.begin(), arguments.begin() + std::min(count, 1));
    try {
        return kbuild::cli::run(arguments);
    } catch (const kbuild::Error& error) {
        return kbuild::cli::report(error, kbuild::has(arguments, "--json"));
    } catch (const std::exception& error) {
        return kbuild::cli::report({kbuild::Fault::failure, error.what()}, kbuild::has(arguments, "--json"));
    }
}
