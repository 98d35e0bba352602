#include "runtime/needed_libraries.hpp"

#include "platform/files.hpp"

#include "toolchains/formats/elf_library.hpp"

#include <set>

namespace kbuild {
namespace {

class NeededLibraryWalk {
public:
    explicit NeededLibraryWalk(const NeededLibrarySearch& search) : search_(search) {}

    /// `inherited` holds the run paths of the libraries that led to this one, which may serve it too.
    void visit(const std::string& path, const Strings& inherited) {
        const std::optional<ElfLibrary> library = read_elf_library(path);
        if (!library) {
            return;
        }
        Strings run_path = library->run_path;
        append_new(run_path, inherited);
        for (const std::string& name : library->needs) {
            if (search_.skips && search_.skips(name)) {
                continue;
            }
            const Strings paths = files_named(name, run_path);
            found_.push_back({.name = name, .paths = paths});
            for (const std::string& needed : paths) {
                if (visited_.insert(real_path(needed)).second) {
                    visit(needed, run_path);
                }
            }
        }
    }

    std::vector<NeededLibrary> take() { return std::move(found_); }

private:
    [[nodiscard]] Strings files_named(const std::string& name, Strings folders) const {
        Strings paths;
        if (contains(name, "/")) {
            paths.push_back(absolute_path(name));
        } else {
            append_new(folders, search_.folders);
            for (const std::string& folder : folders) {
                paths.push_back(path_in(folder, name));
            }
        }
        std::erase_if(paths, [](const std::string& path) { return !stamp_of(path).is_file(); });
        return paths;
    }

    const NeededLibrarySearch& search_;
    std::set<std::string> visited_;
    std::vector<NeededLibrary> found_;
};

} // namespace

std::vector<NeededLibrary> needed_libraries(const Strings& files, const NeededLibrarySearch& search) {
    NeededLibraryWalk walk(search);
    for (const std::string& file : files) {
        walk.visit(file, {});
    }
    return walk.take();
}

} // namespace kbuild
