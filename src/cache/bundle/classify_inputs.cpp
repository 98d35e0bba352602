#include "cache/bundle/classify_inputs.hpp"

#include "cache/bundle/folders.hpp"
#include "cache/bundle/packed_libraries.hpp"
#include "resolve/toolkit.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

enum class Owner { toolchain, library, user };

bool is_program(const std::string& path) {
    if (is_shared_library(path) || !can_execute(path)) {
        return false;
    }
    constexpr std::string_view elf_magic = "\177ELF";
    const std::string start = read_start(path, elf_magic.size());
    return start.starts_with("#!") || start == elf_magic;
}

bool is_header_or_object(const std::string& path) {
    constexpr std::array suffixes{".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl", ".a", ".o", ".lib", ".obj"};
    return has(suffixes, suffix_of(path));
}

class InputClassifier {
public:
    InputClassifier(const Resolver& resolver, const Request& request, const Plan& plan, const Evidence& steps)
        : root_(request.root), in_root_({request.root}), own_(request.include_dirs) {
        const Usage& usage = plan.settings.usage;
        for (const Strings* folders : {&usage.include_dirs, &usage.system_include_dirs, &usage.lib_dirs}) {
            libraries_.add(*folders);
        }
        named_by_flags_.add(usage.environment.lib_dirs);
        Observer unused(resolver.builder.world);
        Strings searched_unasked;
        for (const auto& [language, tool] : plan.tools) {
            toolchain_.add({tool.root});
            named_by_flags_.add(folders_in_flags(users_flags(tool, plan.settings, true)));
            named_by_flags_.add(usage.environment.of(language).include_dirs);
            add_tool(tool, searched_unasked, unused);
            for (const Tool& host : tool.host) {
                add_tool(host, searched_unasked, unused);
            }
        }
        // A compiler lists the folders of CPATH among its own.
        std::erase_if(searched_unasked,
                      [&](const std::string& folder) { return !variables_for(path_in(folder, "x")).empty(); });
        for (const std::string& folder : resolver.settings.list("search.system_lib_dirs", unused)) {
            searched_unasked.push_back(replace_all(folder, "{arch}", plan.settings.target.arch));
        }
        for (const std::string& folder : searched_unasked) {
            toolchain_.add({folder, real_path(folder)});
        }
        add_default_toolkits(resolver, unused);
        add_programs(resolver.builder.world, steps);
    }

    /// The nearest folder decides, since a toolkit may lie in a project, and a project under /usr.
    [[nodiscard]] Owner of(const std::string& path) const {
        // The loader finds a shared library, and a later version of it is as good.
        if (is_shared_library(path) || programs_.contains(path)) {
            return Owner::toolchain;
        }
        if (!is_absolute(path)) {
            return Owner::user;
        }
        const std::size_t in_root = in_root_.depth_of(path);
        const bool in_own = own_.depth_of(path) > 0;
        if (toolchain_.depth_of(path) > in_root) {
            if (in_own) {
                return Owner::library;
            }
            return Owner::toolchain;
        }
        if (!in_own && is_read_by_program(path, in_root)) {
            return Owner::toolchain;
        }
        if (in_own || (in_root > 0 && libraries_.depth_of(path) <= in_root)) {
            return Owner::user;
        }
        return Owner::library;
    }

    /// Says whether a file that appeared at this path would overrule the bundle. A Library's folders are compared
    /// apart.
    [[nodiscard]] bool must_stay_absent(const std::string& path) const {
        const Owner owner = of(path);
        const bool is_linked = suffix_of(path) == ".so" && toolchain_.depth_of(path) == 0;
        return owner == Owner::user || ((owner == Owner::library || is_linked) && named_by_flags_.depth_of(path) > 0);
    }

    /// Makes a path in the module's folder relative. A precompiled header names such files by absolute paths.
    [[nodiscard]] std::string placed(const std::string& path) const {
        if (root_ == "/") {
            return path;
        }
        if (path == root_) {
            return "";
        }
        std::string relative = below(root_, path).value_or(path);
        while (relative.starts_with("./")) {
            relative.erase(0, 2);
        }
        return relative;
    }

    /// Gives the search variables that list a folder which holds the path.
    [[nodiscard]] Strings variables_for(const std::string& path) const {
        Strings names;
        for (const auto& [name, folders] : searched_) {
            if (folders.depth_of(path) > 0) {
                names.push_back(name);
            }
        }
        return names;
    }

    Strings variables;

private:
    /// Programs read their own settings, messages and scripts, from /etc and from where they are installed. Clang also
    /// reads the version of a CUDA toolkit that it finds, whatever it compiles.
    [[nodiscard]] bool is_read_by_program(const std::string& path, std::size_t in_root) const {
        if (!variables_for(path).empty()) {
            return false;
        }
        const std::size_t named = std::max(in_root, libraries_.depth_of(path));
        return default_toolkit_.depth_of(path) > named ||
               (installations_.depth_of(path) > named && !is_header_or_object(path));
    }

    void add_default_toolkits(const Resolver& resolver, Observer& observer) {
        for (const Backend* backend : resolver.registry.device_backends()) {
            if (!has_toolkit(*backend)) {
                continue;
            }
            if (const std::string toolkit = default_toolkit(resolver, *backend, observer); !toolkit.empty()) {
                default_toolkit_.add({toolkit, real_path(toolkit)});
            }
        }
    }

    void add_programs(const World& world, const Evidence& steps) {
        for (const FileFact& fact : steps.files) {
            if (is_program(world.locate(fact.path))) {
                programs_.insert(fact.path);
                installations_.add({parent_of(parent_of(fact.path))});
            }
        }
    }

    void add_tool(const Tool& tool, Strings& searched_unasked, Observer& observer) {
        append_new(variables, tool.compiler->traits().variables);
        append(searched_unasked, tool.include_dirs);
        append(searched_unasked, tool.lib_dirs);
        for (const std::string& name : tool.compiler->traits().path_variables) {
            searched_[name].add(folders_in_variable(name, observer));
        }
    }

    std::string root_;
    FolderSet in_root_;
    FolderSet own_;
    FolderSet libraries_;
    FolderSet named_by_flags_;
    FolderSet toolchain_;
    FolderSet installations_{Strings{"/etc"}};
    FolderSet default_toolkit_;
    std::set<std::string> programs_;
    std::map<std::string, FolderSet> searched_;
};

/// Each header is absent from every include folder before its own, so with many folders `BundleEntry::absent` grows as
/// their product. This keeps one number for each name instead.
void shorten_absent(const World& world, const Strings& include_dirs, BundleEntry& entry) {
    constexpr std::size_t many_folders = 16;
    if (include_dirs.size() <= many_folders) {
        return;
    }
    std::unordered_map<std::string, std::size_t> indices;
    for (std::size_t index = 0; index < include_dirs.size(); ++index) {
        indices.emplace(include_dirs[index], index);
    }
    Observer unused(world);
    const SearchPath search(include_dirs, unused);
    std::unordered_map<std::string, std::size_t> first_with;
    for (auto& [folder, names] : entry.absent) {
        std::string top = folder;
        while (!indices.contains(top) && parent_of(top) != top) {
            top = parent_of(top);
        }
        if (!indices.contains(top)) {
            continue;
        }
        const std::string prefix = below(top, folder).value_or("");
        const std::size_t index = indices.at(top);
        std::erase_if(names, [&](const std::string& name) {
            const auto [slot, added] = first_with.try_emplace(path_in(prefix, name));
            auto& [include_name, first_folder] = *slot;
            // A name that climbs out of the folder is in no listing of it, and keeps the long form.
            if (added && !include_name.starts_with('.')) {
                first_folder = search.first_with(include_name);
            }
            return index < first_folder;
        });
    }
    std::erase_if(entry.absent, [](const auto& folder) { return folder.second.empty(); });
    entry.absent_from_first.insert(first_with.begin(), first_with.end());
}

/// Which part of a build some evidence comes from.
enum class BuildPhase { detection, steps };

/// Outside the module's folder, detection mostly reads the toolchain.
bool is_detection_outside_module(BuildPhase phase, const std::string& path) {
    return phase == BuildPhase::detection && is_absolute(path);
}

Owner owner_of_input(const InputClassifier& classifier, BuildPhase phase, const std::string& path) {
    if (!is_detection_outside_module(phase, path)) {
        return classifier.of(path);
    }
    // Of all else that detection reads, only the files that declare Libraries count.
    return path.ends_with(".toml") ? Owner::library : Owner::toolchain;
}

void classify_files(InputClassifier& classifier, BuildPhase phase, const Evidence& evidence, BundleEntry& entry) {
    for (const FileFact& fact : evidence.files) {
        const Owner owner = owner_of_input(classifier, phase, fact.path);
        if (owner == Owner::toolchain) {
            continue;
        }
        const std::string path = classifier.placed(fact.path);
        if (fact.expect == FileFact::Expect::content) {
            Digests& files = owner == Owner::user ? entry.headers : entry.library_files;
            files[path] = fact.digest.hex();
            append_new(classifier.variables, classifier.variables_for(fact.path));
        } else if (owner == Owner::user) {
            entry.is_file[path] = fact.expect == FileFact::Expect::file;
        }
    }
}

void classify_absent_paths(const InputClassifier& classifier, BuildPhase phase, const Evidence& evidence,
                           BundleEntry& entry) {
    for (const FolderFact& fact : evidence.folders) {
        for (const std::string& name : split(fact.absent, std::string_view("\0", 1))) {
            const std::string path = path_in(fact.path, name);
            if (!is_detection_outside_module(phase, path) && classifier.must_stay_absent(path)) {
                entry.absent[classifier.placed(fact.path)].push_back(name);
            }
        }
    }
}

} // namespace

Strings classify_inputs(const Resolver& resolver, const Request& request, const Plan& plan, const Evidence& steps,
                        const Evidence& detection, BundleEntry& entry) {
    InputClassifier classifier(resolver, request, plan, steps);
    classify_files(classifier, BuildPhase::steps, steps, entry);
    classify_absent_paths(classifier, BuildPhase::steps, steps, entry);
    classify_files(classifier, BuildPhase::detection, detection, entry);
    classify_absent_paths(classifier, BuildPhase::detection, detection, entry);
    shorten_absent(resolver.builder.world, request.include_dirs, entry);
    return classifier.variables;
}

} // namespace kbuild
