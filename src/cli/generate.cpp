// The manual page and the shells' completions, made from the same tables as --help.
#include "cli/backends.hpp"
#include "cli/invocation.hpp"
#include "cli/json.hpp"
#include "cli/terminal.hpp"

namespace kbuild::cli {
namespace {

/// The lower-case words of "init|show" or "cpu|cuda|cuda:N", which stand for themselves.
Words choices_of(const char* text) {
    if (text == nullptr) {
        return {};
    }
    const Words words = split(text, " ");
    if (words.empty()) {
        return {};
    }
    Words choices = split(words.front(), "|");
    std::erase_if(choices, [](const std::string& word) {
        return !std::ranges::all_of(word, [](char letter) { return letter >= 'a' && letter <= 'z'; });
    });
    return choices;
}

bool takes_path(const Option& option) {
    return option.value != nullptr && (contains(option.value, "FILE") || contains(option.value, "DIR"));
}

/// Gives "--output" and "-o".
Words spellings_of(const Option& option) {
    Words spellings{"--" + option.long_name()};
    if (!option.short_name().empty()) {
        spellings.push_back("-" + option.short_name());
    }
    return spellings;
}

std::string headline_of(const Verb& verb) { return lines_of(verb.summary).front(); }

std::string roff(const std::string& text) { return "\\&" + replace_all(replace_all(text, "\\", "\\e"), "-", "\\-"); }

std::string roff(const std::vector<Option>& options) {
    std::string text;
    for (const Option& option : options) {
        text += ".TP\n\\fB" + roff(join(spellings_of(option), ", ")) + "\\fR";
        if (option.value != nullptr) {
            text += " \\fI" + roff(option.value) + "\\fR";
        }
        text += "\n" + roff(option.help) + "\n";
    }
    return text;
}

std::string manual() {
    std::string text = ".TH KBUILD 1 \"\" \"kbuild " KBUILD_VERSION R"("
.SH NAME
kbuild \- compile, load and verify )" +
                       kernel_kinds() + R"( kernels
.SH SYNOPSIS
\fBkbuild\fR \fICOMMAND\fR [\fIOPERAND\fR...] [\fIOPTION\fR...]
.SH DESCRIPTION
kbuild finds this machine's compilers and libraries, builds modules into a cache, and checks their results on the CPU
and on each GPU. Results go to standard output, and all else to standard error.
.SH COMMANDS
)";
    for (const Verb& verb : verbs()) {
        text += ".SS \"" + roff("kbuild " + std::string(verb.name) + " " + verb.operands) + "\"\n" +
                roff(replace_all(verb.summary, "\n", " ")) + "\n" + roff(own_options(verb));
    }
    return text + ".SH OPTIONS\nEvery command takes these.\n" + roff(common_options()) + R"(.SH ENVIRONMENT
.TP
.B KBUILD_PROFILE
The profile, unless \fB\-\-profile\fR names one.
.TP
.B KBUILD_CACHE_DIR
The cache's folder.
.PP
)" + join(setting_variables(), ", ") +
           R"(,
PKG_CONFIG_PATH, MAX_JOBS and the variables that name a Library's root are honoured where the profile is silent.
.SH FILES
.TP
.I ~/.config/kbuild/HOSTNAME.toml, ~/.config/kbuild/profile.toml, /etc/kbuild/profile.toml
The profile: the first that exists.
.TP
.I ~/.cache/kbuild
The cache.
.SH EXIT STATUS
0 on success; 1 if a build, a check or a demanded component failed, or if no check passed; 2 for bad usage or configuration.
.SH SEE ALSO
The tutorial and the reference, in kbuild's folder under \fIshare/doc\fR.
)";
}

std::string bash() {
    Words names;
    std::string cases;
    for (const Verb& verb : verbs()) {
        names.emplace_back(verb.name);
        Words options;
        cases += "    " + names.back() + ")\n        case $3 in\n";
        for (const Option& option : options_of(verb)) {
            append(options, spellings_of(option));
            if (option.value != nullptr) {
                cases += "        " + join(spellings_of(option), " | ") + ") words='" +
                         join(choices_of(option.value), " ") + "' ;;\n";
            }
        }
        cases += "        *) [[ $2 == -* ]] && words='" + join(options, " ") + "' || { ((COMP_CWORD == 2)) && words='" +
                 join(choices_of(verb.operands), " ") + "'; } ;;\n        esac ;;\n";
    }
    return "_kbuild() {\n    local words=\n    ((COMP_CWORD == 1)) && words='" + join(names, " ") +
           " --help --version' || case ${COMP_WORDS[1]} in\n" + cases +
           "    esac\n    COMPREPLY=($(compgen -W \"$words\" -- \"$2\"))\n}\ncomplete -o default -F _kbuild kbuild\n";
}

std::string zsh_escaped(const std::string& text) {
    return replace_all(replace_all(replace_all(text, ":", "\\:"), "[", "\\["), "]", "\\]");
}

/// Gives the part of a specification for zsh's `_arguments` that says how to complete the option's value.
std::string zsh_value(const Option& option) {
    if (option.value == nullptr) {
        return "";
    }
    const std::string label = ":" + zsh_escaped(option.value) + ":";
    if (takes_path(option)) {
        return label + "_files";
    }
    const Words choices = choices_of(option.value);
    if (choices.empty()) {
        return label + " ";
    }
    return label + "(" + join(choices, " ") + ")";
}

std::string zsh() {
    Words commands;
    std::string cases;
    for (const Verb& verb : verbs()) {
        commands.push_back(verb.name + (":" + headline_of(verb)));
        Words specs{"_arguments"};
        for (const Option& option : options_of(verb)) {
            for (const std::string& name : spellings_of(option)) {
                specs.push_back("*" + name + "[" + zsh_escaped(option.help) + "]" + zsh_value(option));
            }
        }
        const Words actions = choices_of(verb.operands);
        if (!actions.empty()) {
            specs.push_back("1:action:(" + join(actions, " ") + ")");
        }
        specs.emplace_back("*:file:_files");
        cases += verb.name + (") " + to_shell(specs) + " ;;\n");
    }
    return "#compdef kbuild\nif ((CURRENT == 2)); then\n    local -a commands=(" + to_shell(commands) +
           ")\n    _describe command commands\n    return\nfi\nshift words\n((CURRENT--))\ncase $words[1] in\n" +
           cases + "esac\n";
}

/// Gives the arguments of fish's `complete` that describe an option.
Words fish_option(const Option& option) {
    Words words{"-l", option.long_name(), "-d", option.help};
    if (!option.short_name().empty()) {
        append(words, {"-s", option.short_name()});
    }
    if (takes_path(option)) {
        words.emplace_back("-r");
    } else if (option.value != nullptr) {
        append(words, {"-x", "-a", join(choices_of(option.value), " ")});
    }
    return words;
}

std::string fish() {
    std::string text;
    const auto add = [&](const std::string& condition, const Words& more) {
        text += "complete -c kbuild -n " + to_shell(Words{condition}) + " " + to_shell(more) + "\n";
    };
    for (const Verb& verb : verbs()) {
        const std::string chosen = "__fish_seen_subcommand_from " + std::string(verb.name);
        add("__fish_use_subcommand", {"-f", "-a", verb.name, "-d", headline_of(verb)});
        if (const std::string actions = join(choices_of(verb.operands), " "); !actions.empty()) {
            add(chosen + "; and not __fish_seen_subcommand_from " + actions, {"-f", "-a", actions});
        }
        for (const Option& option : options_of(verb)) {
            add(chosen, fish_option(option));
        }
    }
    return text;
}

int run_generate(Invocation& invocation) {
    const std::map<std::string, std::string (*)()> generators{
        {"man", manual}, {"bash", bash}, {"zsh", zsh}, {"fish", fish}};
    const std::string text = generators.at(invocation.action({"man", "bash", "zsh", "fish"}))();
    invocation.print_result(text, fields_to_json({{"text", text}}));
    return 0;
}

} // namespace

Verb generate_verb() {
    return {.name = "generate",
            .operands = "man|bash|zsh|fish",
            .summary = "Prints the manual page, or a shell's completions.",
            .options = {},
            .run = run_generate};
}

} // namespace kbuild::cli
