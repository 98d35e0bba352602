#include "session/owners.hpp"

namespace kbuild {
namespace {

enum class Owner { toolchain, library, user };

/// The length of the longest of `folders` that holds the path, or 0.
std::size_t depth_in(const Strings& folders, const std::string& path) {
    std::size_t longest = 0;
    for (const std::string& folder : folders) {
        longest = folder.size() > 1 && below(folder, path) ? std::max(longest, folder.size()) : longest;
    }
    return longest;
}

class Owners {
public:
    Owners(Context& context, const Request& request, const Plan& plan)
        : root_(request.root), own_(request.include_dirs), libraries_(plan.settings.usage.include_dirs) {
        append(libraries_, plan.settings.usage.system_include_dirs);
        append(libraries_, plan.settings.usage.lib_dirs);
        Observer unused(context.scene);
        Strings toolkits;
        for (const auto& [language, tool] : plan.tools) {
            toolkits.push_back(tool.root);
            for (const Tool* one : {&tool, tool.host.empty() ? &tool : &tool.host.front()}) {
                append_new(variables, one->compiler->traits().variables);
                append_new(toolchain_, one->include_dirs);
                append_new(toolchain_, one->lib_dirs);
                for (const std::string& name : one->compiler->traits().path_variables) {
                    searched_[name] = folders_in_variable(name, unused);
                }
            }
        }
        // A compiler lists the folders of CPATH among its own.
        std::erase_if(toolchain_,
                      [&](const std::string& folder) { return !variables_for(path_in(folder, "x")).empty(); });
        append(toolchain_, toolkits);
    }

    /// The nearest folder decides, since a toolkit may lie in a project, and a project under /usr.
    [[nodiscard]] Owner of(const std::string& path) const {
        // The loader finds a shared library, and a later version of it is as good.
        if (contains(name_of(path), ".so.") || has(Strings{".so", ".dylib", ".dll"}, suffix_of(path))) {
            return Owner::toolchain;
        }
        if (!is_absolute(path)) {
            return Owner::user;
        }
        const std::size_t in_root = depth_in({root_}, path);
        if (const std::size_t in_toolchain = depth_in(toolchain_, path); in_toolchain > in_root) {
            return depth_in(own_, path) > 0 ? Owner::library : Owner::toolchain;
        }
        return depth_in(own_, path) > 0 || (in_root > 0 && depth_in(libraries_, path) <= in_root) ? Owner::user
                                                                                                  : Owner::library;
    }

    /// Relative to the module's folder, if it lies in there. A precompiled header names such files by absolute paths.
    [[nodiscard]] std::string placed(const std::string& path) const {
        return root_ == "/" ? path : path == root_ ? "" : below(root_, path).value_or(path);
    }

    /// Those that list a folder which holds the path.
    [[nodiscard]] Strings variables_for(const std::string& path) const {
        Strings names;
        for (const auto& [name, folders] : searched_) {
            append(names, depth_in(folders, path) > 0 ? Strings{name} : Strings{});
        }
        return names;
    }

    Strings variables;

private:
    std::string root_;
    Strings own_;
    Strings libraries_;
    Strings toolchain_;
    std::map<std::string, Strings> searched_;
};

} // namespace

Strings sort_inputs(Context& context, const Request& request, const Plan& plan, const Evidence& steps,
                    const Evidence& detection, Parcel& parcel) {
    Owners owners(context, request, plan);
    for (const Evidence* evidence : {&steps, &detection}) {
        // Of all that detection reads, only the files that declare Libraries count.
        const auto owner_of = [&](const std::string& path) {
            return evidence == &steps || !is_absolute(path) ? owners.of(path)
                   : path.ends_with(".toml")                ? Owner::library
                                                            : Owner::toolchain;
        };
        for (const FileFact& fact : evidence->files) {
            const Owner owner = owner_of(fact.path);
            if (fact.expect != FileFact::Expect::content) {
                if (owner == Owner::user) {
                    parcel.is_file[owners.placed(fact.path)] = fact.expect == FileFact::Expect::file;
                }
            } else if (owner != Owner::toolchain) {
                (owner == Owner::user ? parcel.headers : parcel.library_files)[owners.placed(fact.path)] =
                    fact.digest.hex();
                append_new(owners.variables, owners.variables_for(fact.path));
            }
        }
        for (const FolderFact& fact : evidence->folders) {
            for (const std::string& name : split(fact.absent, std::string_view("\0", 1))) {
                if (owner_of(path_in(fact.path, name)) == Owner::user) {
                    parcel.absent[owners.placed(fact.path)].push_back(name);
                }
            }
        }
    }
    return owners.variables;
}

} // namespace kbuild
