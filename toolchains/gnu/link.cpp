#include "toolchains/gnu/link.hpp"

#include "platform/huge_heap.hpp"
#include "toolchains/flags/link_list.hpp"

#include <span>

namespace kbuild {
namespace {

/// Compile flags that the driver also needs for a link: -pthread, -fopenmp, -flto, -fsanitize, --sysroot and the like.
Strings linking_part_of(const Strings& compile_flags) {
    std::vector<Option> options = split_options(compile_flags);
    std::erase_if(options, [](const Option& option) {
        return is_for_preprocessor(option) || option.front() == "-Xclang" || operand_of(option, "-x") ||
               changes_float_state(option);
    });
    return words_of(options);
}

/// The environment's part of a link. As in make's rules, its compile flags are there too.
Strings environment_part_of(const EnvironmentFlags& environment) {
    Strings flags = linking_part_of(environment.c.flags);
    append(flags, linking_part_of(environment.cxx.flags));
    append(flags, linking_part_of(environment.link_flags));
    return flags;
}

/// Fast math in the compiler's own command, or behind its wrapper, cannot be left out. A later flag cancels it.
Strings cancel_fast_math(const Tool& tool) {
    Strings flags;
    if (has(tool.arguments, "-Ofast")) {
        flags.emplace_back("-O3");
    }
    if (tool.wrapper || std::ranges::any_of(split_options(tool.arguments), changes_float_state)) {
        append(flags, {"-fno-fast-math", "-fno-unsafe-math-optimizations"});
    }
    return flags;
}

/// Whether a stretch of the link list holds an archive, and another library that may be one.
bool needs_group(std::span<const LinkItem> items) {
    std::size_t archives = 0;
    std::size_t unknown = 0;
    for (const LinkItem& item : items) {
        if (item.library.ends_with(".a") || (!item.library.empty() && item.mode.archives_only)) {
            ++archives;
        } else if (!item.library.empty() && !is_library_file(item.library)) {
            ++unknown;
        }
    }
    return archives > 0 && archives + unknown > 1;
}

/// Archives may need each other, so they are grouped. Groups cannot nest, so those that the list has stay apart.
Strings ordered_link_flags(const Usage& usage, const Target& target) {
    std::vector<LinkItem> items = link_list(usage);
    std::erase_if(items, [](const LinkItem& item) { return changes_float_state(item.option); });
    const auto is_grouped = [](const LinkItem& item) {
        return item.mode.in_group || link_switch(item.option) == LinkSwitch::end_group;
    };
    Strings flags;
    for (auto first = items.begin(); first != items.end();) {
        const bool grouped = is_grouped(*first);
        const auto last =
            std::find_if(first, items.end(), [&](const auto& item) { return is_grouped(item) != grouped; });
        // Apple's linker searches archives again unasked.
        const bool wrap = !grouped && target.os != "macos" && needs_group({first, last});
        if (wrap) {
            flags.emplace_back("-Wl,--start-group");
        }
        for (; first != last; ++first) {
            append(flags, first->option);
        }
        if (wrap) {
            flags.emplace_back("-Wl,--end-group");
        }
    }
    return flags;
}

Strings folder_flags(const Strings& folders) {
    Strings flags;
    for (const std::string& folder : folders) {
        flags.push_back("-L" + folder);
    }
    return flags;
}

Strings run_path_flags(const Strings& folders, const Target& target) {
    if (target.os == "windows") {
        return {};
    }
    Strings flags;
    for (const std::string& folder : folders) {
        append(flags, to_linker({"-rpath", folder}));
    }
    return flags;
}

/// The options that make a shared module what kbuild needs it to be.
Strings module_options(const Target& target, const LinkJob& job, bool allows_undefined) {
    if (target.os == "macos") {
        Strings flags{"-dynamiclib", "-Wl,-install_name,@rpath/module.dylib", "-Wl,-headerpad_max_install_names"};
        append(flags, to_linker({"-dependency_info", gnu_link_record(job.work)}));
        if (allows_undefined) {
            flags.emplace_back("-Wl,-undefined,dynamic_lookup");
        }
        return flags;
    }
    if (target.os == "windows") {
        return {"-shared", "-Wl,--export-all-symbols", "-Wl,--verbose", "-static-libgcc"};
    }
    // -Bsymbolic: a module calls its own functions, whatever else the process holds.
    // DT_RPATH, unlike DT_RUNPATH, also serves the libraries that a library needs.
    Strings flags{"-shared", "-Wl,-Bsymbolic", "-Wl,--disable-new-dtags", "-Wl,--no-as-needed", "-Wl,--verbose"};
    if (!allows_undefined) {
        flags.emplace_back("-Wl,-z,defs");
    }
    if (job.product == LinkProduct::probe) {
        flags.emplace_back("-nostdlib");
    }
    return flags;
}

/// Says whether a link takes only kbuild's own objects and shared libraries. An archive or a raw flag may bring needs
/// that the objects do not show.
bool is_plain_link(const Tool& tool, const Usage& usage) {
    const Strings raw = raw_flags(usage.flags, "gnu");
    return (raw.empty() || raw == Strings{"-pthread"}) && raw_flags(usage.link_flags, "gnu").empty() &&
           environment_part_of(usage.environment).empty() && tool.arguments.empty() && !tool.wrapper &&
           std::ranges::all_of(usage.libs,
                               [](const std::string& library) { return contains(name_of(library), ".so"); });
}

/// Says whether a link is of the kind that `prepare_large_link` speeds up.
bool is_large_link(const Tool& tool, const Settings& settings, const LinkJob& job) {
    constexpr std::size_t many_objects = 16;
    return job.objects.size() >= many_objects && settings.target.os == "linux" && is_plain_link(tool, settings.usage);
}

std::string object_list_in(const std::string& work) { return work + "/objects"; }

/// GCC resolves every part of the path of each object that it is given. It does not look in a file for the linker.
Strings object_operands(const Tool& tool, const Settings& settings, const LinkJob& job) {
    if (is_large_link(tool, settings, job)) {
        return to_linker({"@" + object_list_in(job.work)});
    }
    return job.objects;
}

/// Leaves the C++ library out where no object needs it, since reading it is much of a small link's time.
Strings support_libraries(const Tool& tool, const Settings& settings, const LinkJob& job) {
    if (tool.language == Language::c) {
        return {"-lm"};
    }
    if (job.needs_cxx_library || !is_plain_link(tool, settings.usage) || settings.target.os != "linux") {
        return {};
    }
    if (tool.family == "clang") {
        return {"-nostdlib++"};
    }
    // GCC has -nostdlib++ only from 13, so the other libraries are named. A plain link's only raw flag is -pthread.
    if (raw_flags(settings.usage.flags, "gnu").empty()) {
        return {"-nodefaultlibs", "-lm", "-lgcc", "-lc", "-lgcc"};
    }
    return {"-nodefaultlibs", "-lm", "-lgcc", "-lpthread", "-lc", "-lgcc"};
}

/// Apple's linker writes records of one byte of kind and a path that ends in a NUL.
void read_apple_record(std::string_view record, Report& report) {
    constexpr char input_file = 0x10;
    constexpr char missing_file = 0x11;
    for (std::size_t at = 0; at < record.size();) {
        const std::size_t end = std::min(record.find('\0', at + 1), record.size());
        const std::string_view path = record.substr(at + 1, end - at - 1);
        if (record[at] == input_file) {
            report.read.emplace_back(path);
        } else if (record[at] == missing_file) {
            report.missed.emplace_back(path);
        }
        at = end + 1;
    }
}

/// Reads a line such as "attempt to open PATH failed", and says whether it was one.
bool read_attempt(std::string_view line, Report& report) {
    // The first letter is left out, since gold writes a capital and GNU ld does not.
    const std::optional<std::string_view> rest = text_after(line, "ttempt to open ");
    if (!rest) {
        return false;
    }
    const std::string_view path = rest->substr(0, rest->rfind(' '));
    if (line.ends_with(" succeeded")) {
        report.read.emplace_back(path);
        return true;
    }
    if (line.ends_with(" failed")) {
        report.missed.emplace_back(path);
        return true;
    }
    return false;
}

bool is_gold_bookkeeping(std::string_view line) {
    return (contains(line, "gold: ") && contains(line, " descriptor ")) || contains(line, "ocking file \"") ||
           contains(line, "Closed descriptor");
}

/// lld names only what it opened, so whatever stands earlier on its path is taken to have been tried.
void note_lld_input(const Tool& tool, std::string_view path, Report& report) {
    report.read.emplace_back(path);
    const std::string name = name_of(path);
    if (!name.starts_with("lib")) {
        return;
    }
    const std::string stem = name.substr(0, name.find('.'));
    for (const std::string& folder : tool.lib_dirs) {
        append(report.missed, {path_in(folder, stem + ".so"), path_in(folder, stem + ".a")});
    }
}

std::string help_for_gnu_link(const std::string& text) {
    if (contains(text, "undefined reference") || contains(text, "undefined symbol")) {
        std::string help = "define it, or add the Library that has it to `libraries`";
        if (contains(text, "__cxx11") || contains(text, "abi:cxx11")) {
            help += "; the Library may have been built with another _GLIBCXX_USE_CXX11_ABI";
        }
        return help;
    }
    if (contains(text, "recompile with -fPIC")) {
        return "a module can hold only position-independent code: use that library's shared form, or rebuild it with "
               "-fPIC";
    }
    if (contains(text, "cannot find -l") || contains(text, "unable to find library") ||
        contains(text, "library not found")) {
        return "install that library, or name its folder with -L in `link_flags` or LDFLAGS";
    }
    return help_for_flags(text);
}

} // namespace

Strings gnu_library_flags(const Usage& usage, const Target& target) {
    Strings flags = linking_part_of(raw_flags(usage.flags, "gnu"));
    append(flags, folder_flags(usage.lib_dirs));
    append(flags, run_path_flags(usage.runtime_dirs, target));
    append(flags, ordered_link_flags(usage, target));
    for (const std::string& framework : usage.frameworks) {
        append(flags, {"-framework", framework});
    }
    return flags;
}

Strings gnu_module_flags(const Tool& tool, const Settings& settings, const LinkJob& job) {
    Usage usage = settings.usage;
    const Strings environment = environment_part_of(usage.environment);
    const bool probe = job.product == LinkProduct::probe;
    // A sanitizer's runtime lives in the host program.
    const bool allows_undefined = usage.undefined_symbols || probe || any_starts_with(environment, "-fsanitize") ||
                                  any_starts_with(raw_flags(usage.flags, "gnu"), "-fsanitize");

    // The environment gives way to the rest. So its options come early, since the last of two wins, and its folders
    // come late, since the first of two does.
    Strings flags = object_operands(tool, settings, job);
    append_new(usage.runtime_dirs, tool.runtime_dirs);
    append(flags, run_path_flags(std::exchange(usage.runtime_dirs, {}), settings.target));
    append(flags, environment);
    append(flags, module_options(settings.target, job, allows_undefined));
    append(flags, gnu_library_flags(usage, settings.target));
    append(flags, folder_flags(usage.environment.lib_dirs));
    append(flags, cancel_fast_math(tool));
    // With no object that could need link-time optimisation, loading the plugin for it only takes time.
    if (tool.family == "gcc" && is_plain_link(tool, settings.usage) && raw_flags(usage.flags, "nvcc").empty()) {
        flags.emplace_back("-fno-lto");
    }
    // A Library's parts may need each other without saying so. The compiler's own are loaded only if they are used.
    if (settings.target.os == "linux") {
        flags.emplace_back("-Wl,--as-needed");
    }
    if (!probe) {
        append(flags, support_libraries(tool, settings, job));
    }
    return flags;
}

void prepare_large_link(const Tool& tool, const Settings& settings, const LinkJob& job, Step& step) {
    if (!is_large_link(tool, settings, job)) {
        return;
    }
    step.files[object_list_in(job.work)] = gnu_response_file(job.objects);
    // GNU ld clears a large table for each object, and spends a third of its time on the page faults.
    step.command.environment[huge_heap_variable] = huge_heap_value;
}

void read_gnu_link(const Tool& tool, const Output& output, Report& report) {
    for (const auto& [path, record] : output.files) {
        read_apple_record(record, report);
    }
    // GNU ld prints all its bookkeeping, and nothing else, on standard output.
    const bool is_gnu_ld = contains(output.out, "GNU ld");
    for (const std::string& line : lines_of(output.out)) {
        if (!read_attempt(line, report) && !is_gnu_ld) {
            report.text += line + "\n";
        }
    }
    for (const std::string& line : lines_of(output.err)) {
        if (read_attempt(line, report) || is_gold_bookkeeping(line)) {
            continue;
        }
        const std::optional<std::string_view> from_lld = text_after(line, "lld: ");
        if (from_lld && !contains(line, "error: ") && !contains(line, "warning: ")) {
            note_lld_input(tool, *from_lld, report);
        } else {
            report.text += line + "\n";
        }
    }
    report.help = help_for_gnu_link(report.text);
}

} // namespace kbuild
