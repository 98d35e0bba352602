#include "build/library_digests.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {

void digest_libraries_ahead(const Plan& plan, const World& world, const SideTask::EndsWithin& compiles_end_within) {
    if (compiles_end_within(std::chrono::milliseconds(500))) {
        return;
    }
    const Usage& usage = plan.settings.usage;
    Strings folders = usage.lib_dirs;
    append(folders, sort_host_link_flags(usage).lib_dirs);
    for (const LinkedLibrary& library : linked_libraries(usage)) {
        Strings paths{library.name};
        for (const std::string& folder : folders) {
            paths.push_back(path_in(folder, "lib" + library.name + shared_suffix(plan.settings.target.os)));
        }
        const auto found = std::ranges::find_if(
            paths, [&](const std::string& path) { return stamp_of(world.locate(path)).is_file(); });
        if (compiles_end_within({})) {
            return;
        }
        if (found != paths.end()) {
            Observer(world).file(*found);
        }
    }
}

} // namespace kbuild
