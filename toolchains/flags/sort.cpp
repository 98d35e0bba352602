// Sorting a string of flags, as pkg-config prints it, into the fields of a Usage.
#include "toolchains/flags/link_list.hpp"
#include "toolchains/toolchains.hpp"

#include <set>

namespace kbuild {
namespace {

/// A word that starts with a slash is either an MSVC flag or an absolute path.
bool is_msvc_flag(const std::string& word, bool for_link) {
    if (!word.starts_with('/')) {
        return false;
    }
    const std::size_t value = word.find_first_of(":=");
    if (value != std::string::npos && word.find('/', 1) > value) {
        return true;
    }
    if (is_library_file(word)) {
        return false;
    }
    return word.find('/', 1) == std::string::npos || (!for_link && (word.starts_with("/I") || word.starts_with("/FI")));
}

bool is_only_for_link(const Option& option) {
    static const std::set<std::string_view> names{"-T", "-e",     "-u",          "-z",         "-rdynamic",
                                                  "-s", "-rpath", "-force_load", "-undefined", "-weak_framework"};
    const std::string& name = option.front();
    return is_for_linker(option) || is_absolute(name) || names.contains(name) || name.starts_with("-static-lib") ||
           name.starts_with("-fuse-ld=");
}

class Sorter {
public:
    explicit Sorter(bool for_link) : for_link_(for_link) {}

    void take(const Option& option) {
        constexpr std::size_t libpath_size = std::string_view("/LIBPATH:").size();
        const std::string start = upper(option.front().substr(0, libpath_size));
        if (start == "/LIBPATH:" || start == "-LIBPATH:") {
            usage_.lib_dirs.push_back(option.front().substr(libpath_size));
        } else if (is_msvc_flag(option.front(), for_link_)) {
            DialectFlags& flags = for_link_ ? usage_.link_flags : usage_.flags;
            flags["msvc"].push_back(option.front());
        } else if (!take_compile_field(option) && !take_link_field(option)) {
            take_raw(option);
        }
    }

    Usage finish() && {
        usage_.system_include_dirs = search_order(usage_.system_include_dirs, late_include_dirs_);
        set_link_list(usage_, link_items_);
        return std::move(usage_);
    }

private:
    bool take_compile_field(const Option& option) {
        if (const auto folder = operand_of(option, "-I")) {
            usage_.system_include_dirs.push_back(*folder);
        } else if (const auto system_folder = operand_of(option, "-isystem")) {
            late_include_dirs_.push_back(*system_folder);
        } else if (const auto definition = operand_of(option, "-D")) {
            define(*definition);
        } else if (const auto name = operand_of(option, "-U")) {
            usage_.defines.erase(*name);
            undefined_.insert(*name);
            append(usage_.flags["gnu"], option);
        } else {
            return false;
        }
        return true;
    }

    void define(const std::string& definition) {
        const std::size_t equals = definition.find('=');
        const std::string name = definition.substr(0, equals);
        if (equals == std::string::npos) {
            usage_.defines[name] = "1";
        } else {
            usage_.defines[name] = definition.substr(equals + 1);
        }
        // Raw flags follow the macros, so an earlier -U has to be answered among them.
        if (undefined_.contains(name)) {
            usage_.flags["gnu"].push_back("-D" + definition);
        }
    }

    bool take_link_field(const Option& option) {
        const Strings words = unwrapped(option);
        if (const auto folder = operand_of(words, "-L")) {
            usage_.lib_dirs.push_back(*folder);
        } else if (const auto framework = operand_of(option, "-framework")) {
            usage_.frameworks.push_back(*framework);
        } else if (words.size() == 1 && is_library_file(words.front())) {
            link_items_.push_back(library_item(words.front()));
        } else if (const auto name = operand_of(words, "-l")) {
            link_items_.push_back(library_item(*name));
        } else if (is_for_linker(option)) {
            take_linker_words(option, words);
        } else {
            return false;
        }
        return true;
    }

    /// Takes the run paths out of a list for the linker, and keeps the rest in place.
    void take_linker_words(const Option& option, const Strings& words) {
        Strings rest;
        for (std::size_t at = 0; at < words.size(); ++at) {
            const std::string& word = words[at];
            if ((word == "-rpath" || word == "--rpath" || word == "-R") && at + 1 < words.size()) {
                append(usage_.runtime_dirs, split(words[++at], ":"));
            } else if (word.starts_with("-rpath=") || word.starts_with("--rpath=")) {
                append(usage_.runtime_dirs, split(word.substr(word.find('=') + 1), ":"));
            } else {
                rest.push_back(word);
            }
        }
        if (rest.size() == words.size()) {
            link_items_.push_back({option});
        } else if (!rest.empty()) {
            link_items_.push_back({to_linker(rest)});
        }
    }

    void take_raw(const Option& option) {
        // Compile flags reach the link too, which is what these two need.
        const bool for_both = option.front() == "-pthread" || option.front() == "-fopenmp";
        if (is_only_for_link(option) || (for_link_ && !for_both)) {
            link_items_.push_back({option});
        } else {
            append(usage_.flags["gnu"], option);
        }
    }

    bool for_link_;
    Usage usage_;
    Strings late_include_dirs_;
    std::set<std::string> undefined_;
    std::vector<LinkItem> link_items_;
};

bool takes_next_word(const std::string& word) { return split_options({word, "/any"}).size() == 1; }

/// Turns MSVC's /I and /D into -I and -D, from which they differ only in their first character.
Strings with_dashes(Strings words) {
    bool is_operand = false;
    for (std::string& word : words) {
        if (std::exchange(is_operand, false)) {
            continue;
        }
        const bool names_macro = word.starts_with("/D") && is_plain(word.substr(1, word.find('=') - 1), "");
        if (names_macro || (word.starts_with("/I") && !is_library_file(word))) {
            word.front() = '-';
        }
        is_operand = takes_next_word(word);
    }
    return words;
}

} // namespace

Usage sort_flags(const Strings& words, bool for_link) {
    Sorter sorter(for_link);
    // Among link flags, /DEBUG and /INCREMENTAL name no macro and no folder.
    const Strings dashed = for_link ? words : with_dashes(words);
    for (const Option& option : split_options(dashed)) {
        sorter.take(option);
    }
    return std::move(sorter).finish();
}

std::vector<LinkedLibrary> linked_libraries(const Usage& usage) {
    std::vector<LinkedLibrary> libraries;
    for (const LinkItem& item : link_list(usage)) {
        if (!item.library.empty()) {
            libraries.push_back(
                {.name = item.library, .in_libs = item.in_libs, .archives_only = item.mode.archives_only});
        }
    }
    return libraries;
}

} // namespace kbuild
