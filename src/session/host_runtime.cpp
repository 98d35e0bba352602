#include "session/host_runtime.hpp"

#include "platform/loaded_image.hpp"
#include "resolve/provider.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

constexpr Time host_libraries_time_limit = 60 * second;

/// Gives the paths that the Library's `host_libraries` command prints, one on each line, or none if it fails.
Strings host_libraries(const Resolver& resolver, const LibraryRequest& library, const Tool& tool) {
    // The answer changes no byte of the module, so it is not evidence.
    Observer unused(resolver.builder.world);
    const std::vector<Provider> providers = bundle_providers(resolver, library.name.name, {}, {&tool}, unused);
    if (providers.empty()) {
        return {};
    }
    Strings argv = providers.front().fields.texts_at("host_libraries");
    if (argv.empty()) {
        return {};
    }
    argv.front() = find_program(resolver.settings, argv.front(), unused);
    if (argv.front().empty()) {
        return {};
    }
    const Work work = resolver.builder.cache.writable().work();
    const Output output = resolver.builder.processes.run({{argv, work.path()}}, work.path(), host_libraries_time_limit);
    if (!output.succeeded()) {
        return {};
    }
    return lines_of(output.out);
}

bool run_path_holds(const Plan& plan, const std::string& name) {
    Strings folders = plan.settings.usage.runtime_dirs;
    append(folders, plan.tools.at(plan.linker).runtime_dirs);
    return std::ranges::any_of(folders, [&](const auto& folder) { return stamp_of(path_in(folder, name)).is_file(); });
}

} // namespace

std::string check_host_runtime(const Resolver& resolver, const Request& request, const Plan& plan,
                               const std::string& file) {
    if (plan.kind != Kind::shared || plan.linker != Language::cxx) {
        return "";
    }
    const Tool& tool = plan.tools.at(plan.linker);
    std::string warnings;
    for (const LibraryRequest& library : libraries_of(request, nullptr)) {
        for (const std::string& path : host_libraries(resolver, library, tool)) {
            const Strings missing = missing_versions(read_file(file), name_of(path), try_read(path).value_or(""));
            if (missing.empty()) {
                continue;
            }
            const std::string problem = "module " + in_quotes(request.name) + " needs " + join(missing, " and ") +
                                        " from " + tool.label() + "'s " + name_of(path) + ", but " + library.name.name +
                                        " loads " + path + ", which is older";
            if (!run_path_holds(plan, name_of(path))) {
                throw Error(Fault::failure, problem, help_for_loading(missing.front()), library.where);
            }
            warnings += "warning: " + problem + "\n help: " + help_for_loading(missing.front()) + "\n";
        }
    }
    return warnings;
}

void note_replaced_libraries(const Events& events, const Plan& plan) {
    for (const LinkedLibrary& library : linked_libraries(plan.settings.usage)) {
        if (is_absolute(library.name) && holds_replaced_image(library.name)) {
            events.note(library.name + " has changed since this process loaded it, so module " + in_quotes(plan.name) +
                        " gets the old one until the process restarts");
        }
    }
}

} // namespace kbuild
