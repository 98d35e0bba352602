#include "session/input_files.hpp"

#include "runtime/needed_libraries.hpp"

#include "toolchains/formats/loading.hpp"

namespace kbuild {

Strings named_files(const Profile& profile, const Spec& spec) {
    Strings paths = profile.files();
    const auto add = [&](const Source& source) {
        if (!source.content) {
            paths.push_back((spec.folder / source.name).string());
        }
    };
    std::ranges::for_each(spec.sources, add);
    if (spec.check) {
        add(*spec.check);
    }
    for (const auto& [text, origin] : spec.origins) {
        append_new(paths, {origin.file});
    }
    return paths;
}

Strings files_read(const Request& request, const Evidence& evidence) {
    Strings paths;
    for (const FileFact& fact : evidence.files) {
        if (fact.expect == FileFact::Expect::content) {
            paths.push_back(path_in(request.root, fact.path));
        }
    }
    return paths;
}

Strings libraries_behind(const Strings& files, const std::string& folder, const Variables& variables) {
    NeededLibrarySearch search{.folders = split(variables.get("LD_LIBRARY_PATH"), ":")};
    search.folders.push_back(folder);
    Strings libraries;
    for (const std::string& file : files) {
        if (is_module_file(file)) {
            libraries.push_back(file);
            append_new(search.folders, {parent_of(file)});
        }
    }
    Strings paths;
    for (const NeededLibrary& library : needed_libraries(libraries, search)) {
        append_new(paths, library.paths);
    }
    return paths;
}

} // namespace kbuild
