#include "cli/backends.hpp"
#include "cli/invocation.hpp"
#include "cli/json.hpp"
#include "cli/terminal.hpp"

namespace kbuild::cli {
namespace {

/// Gives the flags that --cflags or --libs asks for. Neither means both.
Words chosen_flags(const Invocation& invocation, const LibraryFlags& flags) {
    if (invocation.has("cflags") && !invocation.has("libs")) {
        return flags.compile;
    }
    if (invocation.has("libs") && !invocation.has("cflags")) {
        return flags.link;
    }
    Words words = flags.compile;
    const std::string separator = link_separator_of(invocation.text("dialect"));
    if (!separator.empty() && !flags.link.empty()) {
        words.push_back(separator);
    }
    append(words, flags.link);
    return words;
}

int run_flags(Invocation& invocation) {
    if (invocation.operands().empty()) {
        throw Error(Fault::usage, "name at least one Library", "`kbuild doctor` lists them");
    }
    const LibraryFlags flags = invocation.session().flags(invocation.operands(), invocation.text("dialect"));
    const Words words = chosen_flags(invocation, flags);
    if (!invocation.json() && contains(to_shell(words), "'")) {
        invocation.say("note: some of these flags are quoted, so a shell must read them with eval");
    }
    invocation.print_result(to_shell(words) + "\n", to_json(flags));
    return 0;
}

} // namespace

Verb flags_verb() {
    return {.name = "flags",
            .operands = "LIBRARY...",
            .summary = "Prints the flags of Libraries, for another build system.",
            .options = {{"cflags", nullptr, "only the flags for compiling"},
                        {"libs", nullptr, "only the flags for linking"},
                        {.name = "dialect",
                         .value = nullptr,
                         .help = "how to spell them (default: as the C++ compiler does)",
                         .make_value = dialect_choices}},
            .run = run_flags};
}

} // namespace kbuild::cli
