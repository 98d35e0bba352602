// A Usage for another build system's own nvcc command, where there is no response file to hide behind.
#include "toolchains/nvidia/nvcc_flags.hpp"

#include "toolchains/flags/link_list.hpp"
#include "toolchains/formats/output.hpp"

namespace kbuild {
namespace {

std::string escaped(const std::string& text, std::string_view special) {
    std::string result;
    for (const char c : text) {
        if (has(special, c)) {
            result += '\\';
        }
        result += c;
    }
    return result;
}

std::string folder_flag(const std::string& name, const std::string& folder) {
    if (contains(folder, ",")) {
        return name + in_quotes(folder);
    }
    return name + folder;
}

/// nvcc takes the value apart at commas, and pastes what is left into a shell command.
void add_for_host(const Option& option, Strings& flags) {
    for (const std::string& word : option) {
        flags.push_back("-Xcompiler=" + escaped(to_shell(Strings{word}), ",\"\\"));
    }
}

/// Here nvcc protects a dollar itself, and keeps double quotes for the shell.
void add_for_linker(const Strings& words, Strings& flags) {
    for (const std::string& word : words) {
        if (is_plain(word, "./-+=:@%$")) {
            flags.push_back("-Xlinker=" + word);
        } else {
            flags.push_back("-Xlinker=" + in_quotes(word));
        }
    }
}

/// nvcc moves each -l behind all that -Xlinker gives, and knows no library that ends in ".so.13".
/// So the whole list goes by -Xlinker.
void add_link_list(const Usage& usage, const Target& target, Strings& flags) {
    for (const LinkItem& item : link_list(usage)) {
        // nvcc makes one group of the whole link, and groups cannot nest.
        const std::optional<LinkSwitch> change = link_switch(item.option);
        if (change == LinkSwitch::start_group || change == LinkSwitch::end_group || changes_float_state(item.option)) {
            continue;
        }
        if (target.os == "windows" && item.in_libs && !is_absolute(item.library)) {
            append(flags, item.option);
        } else if (is_for_linker(item.option) || !item.library.empty()) {
            add_for_linker(linker_words(item.option), flags);
        } else {
            add_for_host(item.option, flags);
        }
    }
}

} // namespace

LibraryFlags spell_for_nvcc(const Usage& usage, const Target& target) {
    LibraryFlags flags;
    for (const Strings* folders : {&usage.include_dirs, &usage.system_include_dirs}) {
        for (const std::string& folder : *folders) {
            flags.compile.push_back(folder_flag("-I", folder));
        }
    }
    for (const auto& [name, value] : usage.defines) {
        // nvcc's own -D cannot protect these from its shell in every combination.
        const std::string flag = "-D" + name + "=" + value;
        if (target.os != "windows" && value.find_first_of("$`\\") != std::string::npos) {
            add_for_host({flag}, flags.compile);
        } else {
            flags.compile.push_back(escaped(flag, ",\"\\"));
        }
    }
    for (const Option& option : split_options(raw_flags(usage.flags, "gnu"))) {
        // Among the host's flags these would come before the macros that they are to follow.
        if (const std::optional<std::string> name = operand_of(option, "-U")) {
            add_for_host({"-Wp,-U" + *name}, flags.compile);
        } else if (const std::optional<std::string> definition = operand_of(option, "-D")) {
            add_for_host({"-Xpreprocessor", "-D" + *definition}, flags.compile);
        } else {
            add_for_host(option, flags.compile);
        }
        if (!is_for_preprocessor(option) && !changes_float_state(option)) {
            add_for_host(option, flags.link);
        }
    }
    append(flags.compile, raw_flags(usage.flags, "nvcc"));
    for (const std::string& folder : usage.lib_dirs) {
        flags.link.push_back(folder_flag("-L", folder));
    }
    for (const std::string& folder : usage.runtime_dirs) {
        add_for_linker({"-rpath=" + folder}, flags.link);
    }
    add_link_list(usage, target, flags.link);
    append(flags.link, raw_flags(usage.link_flags, "nvcc"));
    return flags;
}

} // namespace kbuild
