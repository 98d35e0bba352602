#include "toolchains/formats/gnu_options.hpp"

#include <map>
#include <set>

namespace kbuild {
namespace {

using Names = std::set<std::string_view>;

/// The options that hand their operand to another program, where it may be half of a pair.
bool forwards(std::string_view word) {
    return word == "-Xclang" || word == "-Xpreprocessor" || word == "-Xassembler" || word == "-mllvm";
}

bool takes_operand(std::string_view word) {
    // clang-format off
    static const Names names{
        "-A", "-B", "-D", "-F", "-I", "-L", "-MF", "-MQ", "-MT", "-T", "-U", "-e", "-l", "-o", "-u", "-x", "-z",
        "-idirafter", "-iframework", "-imacros", "-imultilib", "-include", "-include-pch", "-iprefix", "-iquote",
        "-isysroot", "-isystem", "-isystem-after", "-ivfsoverlay", "-iwithprefix", "-iwithprefixbefore", "-cxx-isystem",
        "--config", "--include", "--param", "--sysroot", "-specs", "-target", "-wrapper", "-Xlinker",
        "-arch", "-force_load", "-framework", "-install_name", "-rpath", "-undefined", "-weak_framework"};
    // clang-format on
    return names.contains(word) || forwards(word);
}

/// The linker takes its long options with one dash or two.
std::string_view without_dashes(std::string_view word) {
    for (const std::string_view dashes : {"--", "-"}) {
        if (word.starts_with(dashes)) {
            return word.substr(dashes.size());
        }
    }
    return "";
}

std::optional<LinkSwitch> switch_named(std::string_view word) {
    static const std::map<std::string_view, LinkSwitch> switches{{"whole-archive", LinkSwitch::whole_archive},
                                                                 {"no-whole-archive", LinkSwitch::no_whole_archive},
                                                                 {"Bstatic", LinkSwitch::archives_only},
                                                                 {"static", LinkSwitch::archives_only},
                                                                 {"dn", LinkSwitch::archives_only},
                                                                 {"non_shared", LinkSwitch::archives_only},
                                                                 {"Bdynamic", LinkSwitch::shared_too},
                                                                 {"dy", LinkSwitch::shared_too},
                                                                 {"call_shared", LinkSwitch::shared_too},
                                                                 {"as-needed", LinkSwitch::as_needed},
                                                                 {"no-as-needed", LinkSwitch::no_as_needed},
                                                                 {"push-state", LinkSwitch::push_state},
                                                                 {"pop-state", LinkSwitch::pop_state},
                                                                 {"start-group", LinkSwitch::start_group},
                                                                 {"(", LinkSwitch::start_group},
                                                                 {"end-group", LinkSwitch::end_group},
                                                                 {")", LinkSwitch::end_group}};
    const auto found = switches.find(without_dashes(word));
    if (found == switches.end()) {
        return std::nullopt;
    }
    return found->second;
}

/// Whether `next` holds an operand of `last`.
bool continues(const Option& last, const Option& next) {
    if (forwards(last.front())) {
        return next.front() == last.front();
    }
    if (!is_for_linker(last) || link_switch(last)) {
        return false;
    }
    const Strings before = linker_words(last);
    if (!before.empty() && linker_takes_operand(before.back())) {
        return true;
    }
    if (!is_for_linker(next)) {
        return false;
    }
    const Strings after = linker_words(next);
    return !after.empty() && !after.front().starts_with('-') && !is_library_file(after.front());
}

/// Gives each switch of a `-Wl,` list an option of its own, and so too each library beside it.
std::vector<Option> cut_at_switches(const Option& option) {
    if (!is_for_linker(option)) {
        return {option};
    }
    const Strings words = linker_words(option);
    if (words.size() < 2 ||
        std::ranges::none_of(words, [](const auto& word) { return switch_named(word).has_value(); })) {
        return {option};
    }
    std::vector<Option> options;
    options.reserve(words.size());
    for (const std::string& word : words) {
        options.push_back(to_linker({word}));
    }
    return options;
}

} // namespace

std::vector<Option> split_options(const Strings& words) {
    std::vector<Option> options;
    for (std::size_t at = 0; at < words.size(); ++at) {
        Option written{words[at]};
        if (takes_operand(words[at]) && at + 1 < words.size()) {
            written.push_back(words[++at]);
        }
        for (Option& option : cut_at_switches(written)) {
            if (!options.empty() && continues(options.back(), option)) {
                append(options.back(), option);
            } else {
                options.push_back(std::move(option));
            }
        }
    }
    return options;
}

Strings words_of(const std::vector<Option>& options) {
    Strings words;
    for (const Option& option : options) {
        append(words, option);
    }
    return words;
}

std::optional<std::string> operand_of(const Option& option, std::string_view name) {
    if (option.size() == 2 && option.front() == name) {
        return option.back();
    }
    if (option.size() == 1 && option.front().size() > name.size() && option.front().starts_with(name)) {
        return option.front().substr(name.size());
    }
    return std::nullopt;
}

bool is_for_linker(const Option& option) { return option.front().starts_with("-Wl,") || option.front() == "-Xlinker"; }

Strings linker_words(const Option& option) {
    constexpr std::string_view list_start = "-Wl,";
    Strings words;
    for (std::size_t at = 0; at < option.size(); ++at) {
        if (option[at].starts_with(list_start)) {
            append(words, split(option[at].substr(list_start.size()), ","));
        } else if (option[at] == "-Xlinker" && at + 1 < option.size()) {
            words.push_back(option[++at]);
        } else {
            words.push_back(option[at]);
        }
    }
    return words;
}

Strings unwrapped(const Option& option) {
    if (is_for_linker(option)) {
        return linker_words(option);
    }
    return option;
}

Option to_linker(const Strings& words) {
    // -Wl would split a word at its commas.
    if (!contains(join(words, ""), ",")) {
        return {"-Wl," + join(words, ",")};
    }
    Option option;
    for (const std::string& word : words) {
        append(option, {"-Xlinker", word});
    }
    return option;
}

bool linker_takes_operand(std::string_view word) {
    // clang-format off
    static const Names names{
        "L", "R", "T", "b", "e", "h", "l", "u", "z", "Map", "defsym", "dynamic-list", "exclude-libs", "just-symbols",
        "library-path", "rpath", "rpath-link", "script", "soname", "undefined", "version-script", "wrap",
        "force_load", "framework", "install_name", "weak_framework"};
    // clang-format on
    return names.contains(without_dashes(word));
}

std::optional<LinkSwitch> link_switch(const Option& option) {
    if (!is_for_linker(option)) {
        return std::nullopt;
    }
    const Strings words = linker_words(option);
    if (words.size() != 1) {
        return std::nullopt;
    }
    return switch_named(words.front());
}

Strings search_order(Strings ordinary, const Strings& system) {
    const std::set<std::string> later(system.begin(), system.end());
    std::erase_if(ordinary, [&](const std::string& folder) { return later.contains(folder); });
    append(ordinary, system);
    return ordinary;
}

bool is_library_file(const std::string& word) {
    static const Names suffixes{".a", ".so", ".dylib", ".lib", ".tbd", ".o", ".obj"};
    return !word.starts_with('-') && (suffixes.contains(suffix_of(word)) || contains(name_of(word), ".so."));
}

bool is_for_preprocessor(const Option& option) {
    static const Names starts{"-D",      "-U",       "-I",         "-Wp,",     "-Xpreprocessor", "-isystem",
                              "-iquote", "-include", "-idirafter", "-imacros", "--include"};
    return std::ranges::any_of(starts, [&](std::string_view start) { return option.front().starts_with(start); });
}

bool changes_float_state(const Option& option) {
    static const Names names{"-ffast-math", "-Ofast", "-funsafe-math-optimizations", "-mdaz-ftz", "-ffp-model=fast",
                             "-mpc32",      "-mpc64", "-ffp-model=aggressive",       "-mpc80"};
    return names.contains(option.front());
}

} // namespace kbuild
