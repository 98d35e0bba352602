#include "resolve/windows.hpp"

#include "build/step.hpp"
#include "platform/pe.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

bool is_dll(const std::string& path) { return upper(suffix_of(path)) == ".DLL"; }

Strings dlls_behind(const std::string& library) {
    if (is_dll(library)) {
        return {name_of(library)};
    }
    return pe::dlls_behind(try_read(library).value_or(""));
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

/// Gives the folders where packages keep the DLLs for the import libraries in `folder`. Those of lib are in bin, and
/// those of lib/x64 are in bin or in dll/x64.
Strings dll_folders_for(const std::string& folder) {
    const std::string above = parent_of(folder);
    const std::string top = parent_of(above);
    const std::string name = name_of(folder);
    if (upper(name_of(above)) != "LIB") {
        return {folder, path_in(above, "bin")};
    }
    return {folder, path_in(top, "bin/" + name), path_in(top, "bin"), path_in(top, "dll/" + name),
            path_in(top, "redist/" + name)};
}

std::string import_library(const Builder& builder, const Tool& tool, const std::string& dll, Observer& observer) {
    const Key key = Key("import library").add(tool.identity).add(name_of(dll)).add(observer.file(dll).digest);
    const CacheEntry entry = builder.cache.remember(key.id(), builder.world, [&](Observer&) {
        const StepRun run(builder, tool, [&](const std::string& work) {
            const std::string definition = work + "/import.def";
            Step step = tool.compiler->link(tool, {.target = {tool.os, tool.arch}},
                                            {.objects = {definition}, .folder = work, .work = work});
            step.files[definition] = pe::module_definition(name_of(dll), pe::exports_of(read_file(dll)));
            return step;
        });
        if (!run.succeeded()) {
            throw Error(run.failure("making an import library for " + dll, true));
        }
        return CachedValue{"", builder.cache.publish(run.step.output)};
    });
    observer.is_file(entry.blob.path); // If it is evicted, the Library is looked for again.
    return entry.blob.path;
}

/// Gives the patterns for a library's file, in groups. All folders are searched for one group before the next.
std::vector<Strings> pattern_groups(const std::string& name) {
    if (has(Strings{".LIB", ".A", ".DLL"}, upper(suffix_of(name)))) {
        return {Strings{name}};
    }
    const std::string stem = "lib" + name;
    // The ".a" of a folder of Linux libraries must not win over a DLL, so it comes last.
    return {Strings{name + ".lib", stem + ".lib", stem + ".dll.a"},
            Strings{name + ".dll", stem + ".dll", stem + "-[0-9]*.dll"}, Strings{stem + ".a"}};
}

std::string find_library_file(const std::string& name, const Strings& folders, Observer& observer) {
    if (is_absolute(name)) {
        return first_match({""}, {name}, observer);
    }
    for (const Strings& patterns : pattern_groups(name)) {
        Strings searched;
        for (const std::string& folder : folders) {
            if (is_dll(patterns.front())) {
                append_new(searched, dll_folders_for(folder));
            } else {
                append_new(searched, {folder});
            }
        }
        if (std::string path = first_match(searched, patterns, observer); !path.empty()) {
            return path;
        }
    }
    return "";
}

/// Gives the path of the DLL in the first of `folders` that has it, or else its name.
std::string locate_dll(const std::string& name, const Strings& folders) {
    for (const std::string& folder : folders) {
        if (std::string path = path_in(folder, name); stamp_of(path).is_file()) {
            return path;
        }
    }
    return name;
}

} // namespace

std::string find_windows_library(const Builder& builder, const Tool& tool, const std::string& name,
                                 const Strings& folders, Strings& runtime_dirs, Observer& observer) {
    std::string path = find_library_file(name, folders, observer);
    if (path.empty()) {
        return "";
    }
    observer.file(path);
    for (const std::string& dll : dlls_behind(path)) {
        if (const std::string found = first_match(dll_folders_for(parent_of(path)), {dll}, observer); !found.empty()) {
            append_new(runtime_dirs, {parent_of(real_path(found))});
        }
    }
    // A DLL for another processor, or a damaged one, is left for the probe's link to refuse by name.
    if (is_dll(path) && needs_import_library(tool) && pe::arch_of(read_start(path, 4096)) == tool.arch) {
        return import_library(builder, tool, path, observer);
    }
    return path;
}

Strings dlls_of(const Usage& usage) {
    Strings dlls;
    for (const std::string& library : usage.libs) {
        if (!is_absolute(library)) {
            continue;
        }
        for (const std::string& name : dlls_behind(library)) {
            append_new(dlls, {locate_dll(name, usage.runtime_dirs)});
        }
    }
    return dlls;
}

} // namespace kbuild
