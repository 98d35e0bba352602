#include "resolve/windows.hpp"

#include "build/step.hpp"
#include "platform/pe.hpp"
#include "platform/windows_text.hpp"

namespace kbuild {
namespace {

bool is_dll(const std::string& path) { return upper(suffix_of(path)) == ".DLL"; }

Strings dlls_behind(const std::string& library) {
    return is_dll(library) ? Strings{name_of(library)} : pe::dlls_behind(try_read(library).value_or(""));
}

std::string first_match(const Strings& folders, const Strings& patterns, Observer& observer) {
    for (const std::string& folder : folders) {
        for (const std::string& pattern : patterns) {
            if (const Strings found = observer.glob(path_in(folder, pattern)); !found.empty()) {
                return found.front();
            }
        }
    }
    return "";
}

/// Where packages keep the DLLs for the import libraries in `folder`: lib with bin, lib/x64 with bin or dll/x64.
Strings dll_folders_for(const std::string& folder) {
    const std::string above = parent_of(folder);
    const std::string top = parent_of(above);
    const std::string name = name_of(folder);
    return upper(name_of(above)) == "LIB" ? Strings{folder, path_in(top, "bin/" + name), path_in(top, "bin"),
                                                    path_in(top, "dll/" + name), path_in(top, "redist/" + name)}
                                          : Strings{folder, path_in(above, "bin")};
}

std::string import_library(const Resolver& resolver, const Tool& tool, const std::string& dll, Observer& observer) {
    const Key key = Key("import library").add(tool.identity).add(name_of(dll)).add(observer.file(dll).digest);
    const CacheEntry entry = resolver.builder.cache.remember(key.id(), resolver.builder.world, [&](Observer&) {
        const StepRun run(resolver.builder, tool, [&](const std::string& work) {
            const std::string definition = work + "/import.def";
            Step step = tool.compiler->link(tool, {.target = {tool.os, tool.arch}},
                                            {.objects = {definition}, .folder = work, .work = work});
            step.files[definition] = pe::module_definition(name_of(dll), pe::exports_of(read_file(dll)));
            return step;
        });
        if (!run.succeeded()) {
            throw Error(run.failure("making an import library for " + dll, true));
        }
        return CachedValue{"", resolver.builder.cache.publish(run.step.output)};
    });
    observer.is_file(entry.blob.path); // If it is evicted, the Library is looked for again.
    return entry.blob.path;
}

} // namespace

Strings visual_studio_compilers(const Resolver& resolver, Observer& observer) {
    const bool arm = host::arch() == "aarch64";
    Strings compilers;
    for (const std::string& vswhere : resolver.settings.list("search.vswhere", observer)) {
        if (!observer.file(vswhere).stamp.exists()) {
            continue;
        }
        // The installer keeps a folder here for each Visual Studio, so the answer holds while this listing does.
        for (const std::string& instances : resolver.settings.list("search.vswhere_instances", observer)) {
            observer.glob(instances + "/*/state.json");
        }
        const Work work = resolver.builder.cache.writable().work();
        const std::string component = "Microsoft.VisualStudio.Component.VC.Tools.";
        const Output output = resolver.builder.processes.run(
            Step{{{vswhere, "-products", "*", "-prerelease", "-requires", component + (arm ? "ARM64" : "x86.x64"),
                   "-property", "installationPath", "-utf8"},
                  work.path()}},
            work.path(), 60 * second);
        if (!output.succeeded()) {
            observer.unrepeatable(vswhere + " failed");
            continue;
        }
        for (const std::string& studio : lines_of(output.out)) {
            append(compilers, observer.glob(with_slashes(studio) + "/VC/Tools/MSVC/[0-9]*/bin/" +
                                            (arm ? "Hostarm64/arm64" : "Hostx64/x64") + "/cl.exe"));
        }
    }
    const auto toolset = [](const std::string& path) { return path.substr(path.rfind("/MSVC/")); };
    std::ranges::stable_sort(
        compilers, [](const auto& left, const auto& right) { return compare_versions(left, right) > 0; }, toolset);
    return compilers;
}

std::string find_windows_library(const Resolver& resolver, const Tool& tool, const std::string& name,
                                 const Strings& folders, Strings& runtime_dirs, Observer& observer) {
    const std::string stem = "lib" + name;
    const bool whole = is_absolute(name) || has(Strings{".LIB", ".A", ".DLL"}, upper(suffix_of(name)));
    // The ".a" of a folder of Linux libraries must not win over a DLL, so it comes last.
    const std::vector<Strings> choices =
        whole ? std::vector<Strings>{{name}}
              : std::vector<Strings>{{name + ".lib", stem + ".lib", stem + ".dll.a"},
                                     {name + ".dll", stem + ".dll", stem + "-[0-9]*.dll"},
                                     {stem + ".a"}};
    std::string path;
    for (const Strings& patterns : choices) {
        Strings places = is_absolute(name) ? Strings{""} : Strings{};
        for (const std::string& folder : is_absolute(name) ? Strings{} : folders) {
            append_new(places, is_dll(patterns.front()) ? dll_folders_for(folder) : Strings{folder});
        }
        path = path.empty() ? first_match(places, patterns, observer) : path;
    }
    if (path.empty()) {
        return "";
    }
    observer.file(path);
    for (const std::string& dll : dlls_behind(path)) {
        if (const std::string found = first_match(dll_folders_for(parent_of(path)), {dll}, observer); !found.empty()) {
            append_new(runtime_dirs, {parent_of(real_path(found))});
        }
    }
    const bool needs_import = is_dll(path) && tool.compiler->traits().dialect == "msvc";
    // A DLL for another processor, or a damaged one, is left for the probe's link to refuse by name.
    return needs_import && pe::arch_of(read_start(path, 4096)) == tool.arch
               ? import_library(resolver, tool, path, observer)
               : path;
}

Strings dlls_of(const Usage& usage) {
    Strings dlls;
    for (const std::string& library : usage.libs) {
        for (const std::string& name : is_absolute(library) ? dlls_behind(library) : Strings{}) {
            const auto folder = std::ranges::find_if(
                usage.runtime_dirs, [&](const std::string& one) { return stamp_of(path_in(one, name)).is_file(); });
            append_new(dlls, {folder == usage.runtime_dirs.end() ? name : path_in(*folder, name)});
        }
    }
    return dlls;
}

} // namespace kbuild
