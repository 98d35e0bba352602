#include "runtime/preloads.hpp"

#include "platform/host.hpp"
#include "platform/loaded_image.hpp"

#include "toolchains/formats/sanitizers.hpp"

namespace kbuild {

Strings preloads_of(const Strings& files, const NeededLibrarySearch& search) {
    Strings preloads;
    for (const NeededLibrary& library : needed_libraries(files, search)) {
        if (!must_be_preloaded(library.name)) {
            continue;
        }
        if (library.paths.empty()) {
            append_new(preloads, {library.name});
        } else {
            append_new(preloads, {library.paths.front()});
        }
    }
    return preloads;
}

void demand_preloads(const Artifact& module) {
    const NeededLibrarySearch search{.folders = split(Variables().get("LD_LIBRARY_PATH"), ":"),
                                     .skips = [](const std::string& name) { return find_image(name) != nullptr; }};
    const Strings lacking = preloads_of({module.path.string()}, search);
    if (!lacking.empty()) {
        throw Error(Fault::failure,
                    "module " + in_quotes(module.name) + " cannot be loaded: it needs " + name_of(lacking.front()) +
                        ", which works only in a program that started with it",
                    help_for_preloading(lacking.front()));
    }
}

} // namespace kbuild
