#include "build/traced_scripts.hpp"

#include "build/traced_files.hpp"
#include "config/secrets.hpp"

namespace kbuild {
namespace {

using Names = std::set<std::string>;

/// "python3.12" gives "python".
std::string family_of(const std::string& program) {
    const std::string name = name_of(program);
    return name.substr(0, name.find_first_of("0123456789.-"));
}

bool is_shell(const TracedProgram& program) {
    return has(std::array{"sh", "dash", "bash", "ash", "ksh", "mksh"}, family_of(program.executable));
}

/// Says whether a program other than a shell can use variables that it does not ask for by name.
bool copies_environment(const TracedProgram& program, const StepSite& site) {
    const std::string family = family_of(program.executable);
    if (family == "env") {
        return !program.ran_another;
    }
    static const Strings interpreters =
        split("awk busybox cmake coreutils csh fish gawk gmake java julia make mawk node "
              "perl php platform printenv pypy python ruby tclsh tcsh zsh",
              " ");
    return has(interpreters, family) || is_script(program, site);
}

/// Adds the variables that shell code expands. Returns false if it may also compute their names.
bool add_shell_variables(std::string_view code, Names& names) {
    for (const char* computing : {"${!", "((", "$[", "[ -v ", "! -v ", "test -v ", "export -p", "$(set)", "set |"}) {
        if (contains(code, computing)) {
            return false;
        }
    }
    if (contains(code, "~")) {
        names.insert("HOME");
    }
    for (std::size_t at = 0; at < code.size(); ++at) {
        const std::string_view before = code.substr(0, at);
        while (at < code.size() && is_word_letter(code[at])) {
            ++at;
        }
        const std::string_view word = code.substr(before.size(), at - before.size());
        if (word.empty()) {
            continue;
        }
        if (before.ends_with('$') || before.ends_with("${") || before.ends_with("${#")) {
            names.emplace(word);
        } else if (word == "pwd") {
            names.insert("PWD");
        } else if (!before.ends_with('/') && has(std::array{"eval", "declare", "typeset", "let", "compgen"}, word)) {
            return false;
        }
    }
    return true;
}

/// Gives all the code that a shell may have run. It gives none if that cannot be known.
Strings code_of_shell(const TracedProgram& shell, const StepSite& site) {
    const bool has_inline_code = std::ranges::any_of(shell.arguments, [](const std::string& word) {
        return word.starts_with('-') && !word.starts_with("--") && word.ends_with('c');
    });
    Strings texts;
    if (has_inline_code && !is_script(shell, site)) {
        texts = shell.arguments;
    }
    for (const std::string_view path : shell.files_read) {
        if (path == "/dev/null" || path == "/dev/tty") {
            continue;
        }
        std::optional<std::string> text = try_read(path_in(site.folder, path));
        if (!text || path.starts_with("/dev/")) {
            return {};
        }
        texts.push_back(std::move(*text));
    }
    return texts;
}

/// Adds the variables that a shell may have used. Returns false if they cannot be known.
bool add_variables_of_shell(const Strings& code, Names& names) {
    names.insert({"PATH", "CDPATH", "BASH_ENV", "SHELLOPTS", "BASHOPTS", "POSIXLY_CORRECT"});
    return !code.empty() &&
           std::ranges::all_of(code, [&](const std::string& text) { return add_shell_variables(text, names); });
}

/// To a compiler a file is its content, but a script may choose the newer of two.
void record_times(const TracedProgram& program, const Strings& code, const StepSite& site, Observer& observer) {
    const auto compares = [](const std::string& text) { return contains(text, " -nt ") || contains(text, " -ot "); };
    if (!has(std::array{"find", "gmake", "ls", "make", "ninja", "stat", "test"}, family_of(program.executable)) &&
        std::ranges::none_of(code, compares)) {
        return;
    }
    const InputRecorder recorder(site, observer);
    for (const std::string_view text : program.paths_examined) {
        const std::optional<std::string> path = recorder.placed(text);
        if (path && !path->empty() && *path != site.folder) {
            observer.modification_time(*path);
        }
    }
}

bool names_the_host(const TracedProgram& program) {
    const auto asks_for_name = [](const std::string& word) {
        return word.starts_with('-') && word.find_first_of("an") != std::string::npos;
    };
    const std::string name = name_of(program.path);
    return name == "hostname" || (name == "uname" && std::ranges::any_of(program.arguments, asks_for_name));
}

/// A script can also choose its flags by where it runs: the folder, the machine or the processor.
void record_whereabouts(const Trace& trace, const StepSite& site, const Names& names, bool are_known,
                        Observer& observer) {
    if ((!are_known || names.contains("PWD")) && site.folder == observer.world().root) {
        observer.module_folder();
    }
    const auto is_a_script = [&](const TracedProgram& program) { return is_script(program, site); };
    if (std::ranges::none_of(trace.programs, is_a_script)) {
        return;
    }
    if (names.contains("HOSTNAME") || std::ranges::any_of(trace.programs, names_the_host)) {
        observer.value({Fact::Topic::host_name});
    }
    if (trace.paths.contains("/proc/cpuinfo")) {
        observer.value({Fact::Topic::processor});
    }
}

} // namespace

bool is_withheld_variable(const std::string& name) {
    static const Strings names = split(
        "_ PWD OLDPWD SHLVL TERM COLUMNS LINES TMUX_PANE WINDOWID TERM_SESSION_ID XDG_SESSION_ID SSH_TTY SSH_CLIENT "
        "SSH_CONNECTION MAKEFLAGS MFLAGS MAKELEVEL HOSTNAME RANK LOCAL_RANK GROUP_RANK ROLE_RANK MPI_LOCALRANKID "
        "SLURM_PROCID SLURM_LOCALID SLURM_NODEID SLURM_GTIDS SLURM_TASK_PID SLURMD_NODENAME OMPI_FILE_LOCATION",
        " ");
    static const Strings prefixes = split("KBUILD_CACHE_ PMI_ PMIX_ PALS_ OMPI_COMM_WORLD_ OMPI_MCA_ess OMPI_MCA_orte "
                                          "SLURM_CPU_BIND SLURM_TOPOLOGY_",
                                          " ");
    return has(names, name) || is_secret_variable(name) ||
           std::ranges::any_of(prefixes, [&](const std::string& prefix) { return name.starts_with(prefix); });
}

void record_variables_and_scripts(const Trace& trace, const StepSite& site, const Environment& fixed,
                                  Observer& observer) {
    Names names(trace.variables.begin(), trace.variables.end());
    names.insert("LD_LIBRARY_PATH");
    bool are_known = true;
    for (const TracedProgram& program : trace.programs) {
        const Strings code = is_shell(program) ? code_of_shell(program, site) : Strings{};
        record_times(program, code, site, observer);
        if (is_shell(program)) {
            are_known = add_variables_of_shell(code, names) && are_known;
        } else if (copies_environment(program, site)) {
            are_known = false;
        }
    }
    record_whereabouts(trace, site, names, are_known, observer);
    if (!are_known) {
        for (std::string& name : split(observer.value({Fact::Topic::variable_names}), "=")) {
            names.insert(std::move(name));
        }
    }
    for (const std::string& name : names) {
        const bool is_set_by_kbuild = fixed.contains(name) || has(std::array{"TMPDIR", "TMP", "TEMP"}, name);
        if (!name.empty() && !is_digit(name.front()) && !is_set_by_kbuild && !is_withheld_variable(name)) {
            observer.variable(name);
        }
    }
}

} // namespace kbuild
