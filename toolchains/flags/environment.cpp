#include "toolchains/flags/environment.hpp"

#include "platform/host.hpp"
#include "toolchains/formats/gnu_options.hpp"
#include "toolchains/formats/output.hpp"
#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

bool starts_with_any(const std::string& word, std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return word.starts_with(start); });
}

/// Whether the option chooses the processor, the standard, the optimisation or the kind of output.
bool is_kbuilds_choice(const Option& option, const Tool& tool) {
    const std::string& name = option.front();
    if (tool.compiler->traits().dialect == "msvc") {
        return starts_with_any(name.substr(1), {"O", "std:", "arch:", "MD", "MT"});
    }
    if (starts_with_any(name, {"-O", "-std=", "--std=", "-march=", "-mtune=", "-mcpu="}) ||
        has(Strings{"-ansi", "-pie", "-no-pie", "-static", "-fpie", "-fPIE", "-fno-pie", "-fno-PIE"}, name)) {
        return true;
    }
    return name.starts_with("-m") &&
           std::ranges::count(host::cpu_features(tool.arch), name.substr(2), &host::CpuFeature::name) > 0;
}

/// Makes the path in `word` absolute, if it is an option with a path joined to it by one of `starts`.
bool place_joined(std::string& word, std::initializer_list<std::string_view> starts, const PlacePath& place) {
    for (const std::string_view start : starts) {
        if (word.size() > start.size() && word.starts_with(start)) {
            word = std::string(start) + place(word.substr(start.size()));
            return true;
        }
    }
    return false;
}

/// Gives the option with each path in it made absolute.
Option placed_for_linker(const Option& option, const PathPlaces& places) {
    const Strings given = linker_words(option);
    Strings words = given;
    for (std::size_t at = 0; at < words.size(); ++at) {
        const std::string before = at > 0 ? given[at - 1] : "";
        if (has(Strings{"-L", "-R", "-rpath", "--rpath", "-rpath-link", "--rpath-link", "--library-path"}, before)) {
            words[at] = places.folder(words[at]);
        } else if (has(Strings{"-T", "--script", "--version-script", "--dynamic-list"}, before) ||
                   (!linker_takes_operand(before) && !words[at].starts_with('-') && !words[at].starts_with('@'))) {
            words[at] = places.file(words[at]);
        } else if (!place_joined(words[at], {"-L", "-rpath=", "--rpath=", "-rpath-link=", "--rpath-link="},
                                 places.folder)) {
            place_joined(words[at], {"@", "--script=", "--version-script=", "--dynamic-list="}, places.file);
        }
    }
    if (words == given) {
        return option;
    }
    return to_linker(words);
}

Option placed(Option option, const PathPlaces& places) {
    if (is_for_linker(option)) {
        return placed_for_linker(option, places);
    }
    const std::string name = option.front();
    std::string& last = option.back();
    if (option.size() == 2) {
        if (has(Strings{"-I", "-L", "-B", "-F", "-isystem", "-iquote", "-idirafter", "-isysroot", "--sysroot"}, name)) {
            last = places.folder(last);
        } else if (has(Strings{"-include", "--include", "-imacros", "-include-pch", "-T", "-specs", "--config"},
                       name)) {
            last = places.file(last);
        }
    } else if (!name.starts_with('-') && !name.starts_with('@') && !name.starts_with('/')) {
        last = places.file(last);
    } else if (!place_joined(last,
                             {"-I", "-L", "-B", "-F", "-isystem", "-iquote", "-idirafter", "-isysroot",
                              "--sysroot=", "--gcc-toolchain=", "-fprofile-use=", "-fprofile-dir=", "/LIBPATH:"},
                             places.folder)) {
        place_joined(last,
                     {"@", "-include", "--include=", "-imacros", "-T", "-specs=", "--specs=", "--config=", "-fplugin=",
                      "-fprofile-instr-use=", "-fauto-profile=", "-fsanitize-ignorelist="},
                     places.file);
    }
    return option;
}

bool names_search_folder(const Option& option) { return starts_with_any(option.front(), {"-iquote", "-idirafter"}); }

/// The macro that a -D or -U names, or nothing.
std::string macro_of(const Option& option) {
    for (const char* name : {"-D", "-U", "-Wp,-D", "-Wp,-U"}) {
        if (const std::optional<std::string> operand = operand_of(option, name)) {
            return operand->substr(0, operand->find('='));
        }
    }
    return "";
}

} // namespace

EnvironmentFlags::Compile read_compile_flags(const Tool& tool, const Strings& words, const PathPlaces& places) {
    EnvironmentFlags::Compile result;
    const bool msvc = tool.compiler->traits().dialect == "msvc";
    for (const Option& given : split_options(words)) {
        if (given.front().empty() || is_kbuilds_choice(given, tool)) {
            continue;
        }
        const Option option = placed(given, places);
        if (const auto folder = operand_of(option, "-I")) {
            result.include_dirs.push_back(*folder);
        } else if (const auto msvc_folder = operand_of(option, "/I"); msvc && msvc_folder) {
            result.include_dirs.push_back(places.folder(*msvc_folder));
        } else if (const auto system_folder = operand_of(option, "-isystem")) {
            result.system_include_dirs.push_back(*system_folder);
        } else {
            append(result.flags, option);
        }
    }
    result.include_dirs = search_order(result.include_dirs, result.system_include_dirs);
    return result;
}

void read_link_flags(const Tool& tool, const Strings& words, const PathPlaces& places, EnvironmentFlags& flags) {
    const bool msvc = tool.compiler->traits().dialect == "msvc";
    for (const Option& given : split_options(words)) {
        // The options of Microsoft's linker are not the compiler's: /OPT there does not choose the optimisation.
        if (given.front().empty() || (!msvc && is_kbuilds_choice(given, tool))) {
            continue;
        }
        const Option option = placed(given, places);
        if (const auto folder = operand_of(option, msvc ? "/LIBPATH:" : "-L")) {
            flags.lib_dirs.push_back(*folder);
        } else {
            append(flags.link_flags, option);
        }
    }
}

void drop_warnings_as_errors(EnvironmentFlags& flags) {
    for (Strings* words : {&flags.c.flags, &flags.cxx.flags}) {
        std::erase_if(*words, [](const std::string& word) {
            return word.starts_with("-Werror") || word == "-pedantic-errors" || word == "/WX" || word == "-WX";
        });
    }
}

Settings ahead_of_cpath(Settings settings, const Tool& tool, const CompileJob& job) {
    if (!job.environment.contains("CPATH") && !any_starts_with(tool.arguments, "-isystem")) {
        return settings;
    }
    Usage& usage = settings.usage;
    Strings folders = std::exchange(usage.system_include_dirs, {});
    EnvironmentFlags::Compile& environment = job.language == Language::c ? usage.environment.c : usage.environment.cxx;
    const auto is_system = [&](const std::string& folder) { return has(environment.system_include_dirs, folder); };
    std::ranges::remove_copy_if(environment.include_dirs, std::back_inserter(folders), is_system);
    std::erase_if(environment.include_dirs, std::not_fn(is_system));
    for (const std::string& folder : folders) {
        usage.flags["gnu"].push_back("-I" + as_operand(folder));
    }
    return settings;
}

Strings gnu_environment_flags(const Settings& settings, Language language) {
    std::vector<Option> options = split_options(settings.usage.environment.of(language).flags);
    std::erase_if(options, [&](const Option& option) {
        if (names_search_folder(option)) {
            return true;
        }
        // The rest are meant for C++ as people write it, and many fail on what nvcc generates.
        if (language == Language::cuda && !is_for_preprocessor(option)) {
            return true;
        }
        // glibc warns of _FORTIFY_SOURCE without optimisation.
        const std::string macro = macro_of(option);
        return settings.usage.defines.contains(macro) ||
               (macro == "_FORTIFY_SOURCE" && settings.optimize == Optimize::none);
    });
    return words_of(options);
}

Strings gnu_environment_folders(const Settings& settings, Language language) {
    const EnvironmentFlags::Compile& environment = settings.usage.environment.of(language);
    std::vector<Option> options = split_options(environment.flags);
    std::erase_if(options, std::not_fn(names_search_folder));
    // These are system folders, since any other kind would be searched before a Library's.
    for (const std::string& folder : environment.include_dirs) {
        options.push_back({"-isystem", folder});
    }
    return words_of(options);
}

} // namespace kbuild
