#include "toolchains/gnu/link.hpp"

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
    Strings flags;
    for (const std::string& folder : target.os == "windows" ? Strings{} : folders) {
        append(flags, to_linker({"-rpath", folder}));
    }
    return flags;
}

/// The options that make a shared module what kbuild needs it to be. `open` allows symbols to stay undefined.
Strings module_options(const Target& target, const LinkJob& job, bool open) {
    if (target.os == "macos") {
        Strings flags{"-dynamiclib", "-Wl,-install_name,@rpath/module.dylib", "-Wl,-headerpad_max_install_names"};
        append(flags, to_linker({"-dependency_info", gnu_link_record(job.work)}));
        append(flags, open ? Strings{"-Wl,-undefined,dynamic_lookup"} : Strings{});
        return flags;
    }
    if (target.os == "windows") {
        return {"-shared", "-Wl,--export-all-symbols", "-Wl,--verbose", "-static-libgcc"};
    }
    // -Bsymbolic: a module calls its own functions, whatever else the process holds.
    // DT_RPATH, unlike DT_RUNPATH, also serves the libraries that a library needs.
    Strings flags{"-shared", "-Wl,-Bsymbolic", "-Wl,--disable-new-dtags", "-Wl,--no-as-needed", "-Wl,--verbose"};
    append(flags, open ? Strings{} : Strings{"-Wl,-z,defs"});
    append(flags, job.product == LinkProduct::probe ? Strings{"-nostdlib"} : Strings{});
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

Strings support_libraries(const Tool& tool, const Settings& settings, const LinkJob& job) {
    const Strings raw = raw_flags(settings.usage.flags, "gnu");
    const bool plain = is_plain_link(tool, settings.usage);
    if (tool.language == Language::c || job.needs_cxx_library || !plain || settings.target.os != "linux") {
        return tool.language == Language::c ? Strings{"-lm"} : Strings{};
    }
    // GCC has -nostdlib++ only from 13.
    if (tool.family == "clang") {
        return {"-nostdlib++"};
    }
    return raw.empty() ? Strings{"-nodefaultlibs", "-lm", "-lgcc", "-lc", "-lgcc"}
                       : Strings{"-nodefaultlibs", "-lm", "-lgcc", "-lpthread", "-lc", "-lgcc"};
}

/// Records of one byte of kind and a path that ends in a NUL.
void read_apple_record(std::string_view record, Report& report) {
    for (std::size_t at = 0; at < record.size();) {
        const std::size_t end = std::min(record.find('\0', at + 1), record.size());
        if (record[at] == 0x10 || record[at] == 0x11) {
            (record[at] == 0x10 ? report.read : report.missed).emplace_back(record.substr(at + 1, end - at - 1));
        }
        at = end + 1;
    }
}

/// "attempt to open PATH failed" from GNU ld, with a capital and a prefix from gold. True if the line was one.
bool read_attempt(std::string_view line, Report& report) {
    const std::size_t at = line.find("ttempt to open ");
    const bool opened = line.ends_with(" succeeded");
    if (at == std::string_view::npos || !(opened || line.ends_with(" failed"))) {
        return false;
    }
    (opened ? report.read : report.missed).emplace_back(line.substr(at + 15, line.rfind(' ') - at - 15));
    return true;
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
    const bool open = usage.undefined_symbols || probe || any_starts_with(environment, "-fsanitize") ||
                      any_starts_with(raw_flags(usage.flags, "gnu"), "-fsanitize");

    // The environment gives way to the rest. So its options come early, since the last of two wins, and its folders
    // come late, since the first of two does.
    Strings flags = job.objects;
    append_new(usage.runtime_dirs, tool.runtime_dirs);
    append(flags, run_path_flags(std::exchange(usage.runtime_dirs, {}), settings.target));
    append(flags, environment);
    append(flags, module_options(settings.target, job, open));
    append(flags, gnu_library_flags(usage, settings.target));
    append(flags, folder_flags(usage.environment.lib_dirs));
    append(flags, cancel_fast_math(tool));
    // With no object that could need link-time optimisation, loading the plugin for it only takes time.
    if (tool.family == "gcc" && is_plain_link(tool, settings.usage) && raw_flags(usage.flags, "nvcc").empty()) {
        flags.emplace_back("-fno-lto");
    }
    // A Library's parts may need each other without saying so. The compiler's own are loaded only if they are used.
    append(flags, settings.target.os == "linux" ? Strings{"-Wl,--as-needed"} : Strings{});
    append(flags, probe ? Strings{} : support_libraries(tool, settings, job));
    return flags;
}

void read_gnu_link(const Tool& tool, const Output& output, Report& report) {
    for (const auto& [path, record] : output.files) {
        read_apple_record(record, report);
    }
    // GNU ld prints all its bookkeeping, and nothing else, on standard output.
    for (const std::string& line : lines_of(output.out)) {
        if (!read_attempt(line, report) && !contains(output.out, "GNU ld")) {
            report.text += line + "\n";
        }
    }
    for (const std::string& line : lines_of(output.err)) {
        const std::size_t lld = line.find("lld: ");
        if (read_attempt(line, report) || (contains(line, "gold: ") && contains(line, " descriptor ")) ||
            contains(line, "ocking file \"") || contains(line, "Closed descriptor")) {
            continue;
        }
        if (lld == std::string::npos || contains(line, "error: ") || contains(line, "warning: ")) {
            report.text += line + "\n";
            continue;
        }
        // lld names only what it opened, so whatever stands earlier on its path is taken to have been tried.
        const std::string path = line.substr(lld + 5);
        const std::string stem = name_of(path).substr(0, name_of(path).find('.'));
        report.read.push_back(path);
        for (const std::string& folder : stem.starts_with("lib") ? tool.lib_dirs : Strings{}) {
            append(report.missed, {path_in(folder, stem + ".so"), path_in(folder, stem + ".a")});
        }
    }
    if (contains(report.text, "undefined reference") || contains(report.text, "undefined symbol")) {
        report.help = "define it, or add the Library that has it to `libraries`";
        if (contains(report.text, "__cxx11") || contains(report.text, "abi:cxx11")) {
            report.help += "; the Library may have been built with another _GLIBCXX_USE_CXX11_ABI";
        }
    } else if (contains(report.text, "recompile with -fPIC")) {
        report.help = "a module can hold only position-independent code: use that library's shared form, or rebuild it "
                      "with -fPIC";
    } else if (contains(report.text, "cannot find -l") || contains(report.text, "unable to find library") ||
               contains(report.text, "library not found")) {
        report.help = "install that library, or name its folder with -L in `link_flags` or LDFLAGS";
    } else {
        report.help = help_for_flags(report.text);
    }
}

} // namespace kbuild
