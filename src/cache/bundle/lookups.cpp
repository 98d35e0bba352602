#include "cache/bundle/lookups.hpp"

#include "cache/bundle/folders.hpp"
#include "cache/bundle/packed_libraries.hpp"
#include "resolve/tools.hpp"

namespace kbuild {
namespace {

/// Gives the tool that compiles host code, or a device module's only one.
const Tool& main_tool(const Plan& plan) {
    if (plan.kind == Kind::shared) {
        return plan.tools.at(plan.linker);
    }
    const Tool& tool = plan.tools.begin()->second;
    if (tool.host.empty()) {
        return tool;
    }
    return tool.host.front();
}

/// Turns the paths that a build read, or failed to find, into the names that it searched for.
class LookupRecorder {
public:
    LookupRecorder(const Resolver& resolver, const Plan& plan, const BundleEntry& entry, const Strings& added) {
        header_dirs_.add(added);
        header_dirs_.add(entry.compiler_include_dirs);
        header_dirs_.add(plan.settings.usage.system_include_dirs);
        lib_dirs_.add(added);
        lib_dirs_.add(entry.compiler_lib_dirs);
        Observer unused(resolver.builder.world);
        for (const std::string& folder : entry.compiler_lib_dirs) {
            if (!is_system_folder(resolver, folder, unused)) {
                private_lib_dirs_.add({folder});
            }
        }
        const FolderSet system(entry.compiler_include_dirs);
        for (const auto& [language, tool] : plan.tools) {
            header_dirs_.add(tool.include_dirs);
            // A toolkit under /usr cannot be told from the system.
            if (!tool.root.empty() && system.depth_of(path_in(tool.root, "include/x")) == 0) {
                toolkit_.add({tool.root});
            }
        }
    }

    /// `digest` is empty for a path that was not read.
    void add(const std::string& path, const std::string& digest) {
        const bool was_read = !digest.empty();
        for (const std::string& name : header_dirs_.names_of(path)) {
            if (was_read && toolkit_.depth_of(path) > 0) {
                toolkit_headers_.insert(name);
            }
            note(headers_, name, digest);
        }
        // A name with a version is the loader's look-up, and not the linker's.
        const std::string name = name_of(path);
        if (has(lib_dirs_.names_of(path), name) && !contains(name, ".so.")) {
            if (was_read && has(private_lib_dirs_.names_of(path), name)) {
                compiler_libraries_.insert(library_stem(name));
            }
            note(libraries_, name, digest);
        }
    }

    /// The toolkit's headers and the compiler's support libraries are left out, since a node may have others.
    Lookups finish() {
        std::erase_if(headers_, [&](const auto& entry) {
            const std::string& name = entry.first;
            return toolkit_headers_.contains(name) || contains(name, ".so.") ||
                   compiler_libraries_.contains(library_stem(name));
        });
        std::erase_if(libraries_,
                      [&](const auto& entry) { return compiler_libraries_.contains(library_stem(entry.first)); });
        for (const auto& [name, digests] : libraries_) {
            append_new(headers_[name], digests);
        }
        return std::move(headers_);
    }

private:
    static void note(Lookups& lookups, const std::string& name, const std::string& digest) {
        if (name.starts_with("..")) {
            return;
        }
        Strings& digests = lookups[name];
        if (!digest.empty()) {
            append_new(digests, {digest});
        }
    }

    FolderSet header_dirs_;
    FolderSet lib_dirs_;
    FolderSet private_lib_dirs_;
    FolderSet toolkit_;
    Lookups headers_;
    Lookups libraries_;
    std::set<std::string> toolkit_headers_;
    std::set<std::string> compiler_libraries_;
};

/// "a/b/c.h", "b/c.h" and "c.h".
Strings tails_of(const std::string& path) {
    Strings tails;
    for (std::size_t start = 0; start < path.size(); ++start) {
        if (path[start] != '/' && (start == 0 || path[start - 1] == '/')) {
            tails.push_back(path.substr(start));
        }
    }
    return tails;
}

/// An earlier release recorded paths, and not names. A file is taken to have gone by the longest tail of its path that
/// the folders hold. A name that the user's folders lacked, and that led to no recorded file, was the system's.
Lookups guess_lookups(const BundleEntry& entry, const SearchPath& search) {
    Lookups lookups;
    // Of a module with CUDA code, it may as well have been the toolkit's.
    if (entry.device_compiler.empty()) {
        for (const auto& [folder, names] : entry.absent) {
            for (const std::string& name : names) {
                lookups.try_emplace(name);
            }
        }
    }
    for (const Digests* files : {&entry.headers, &entry.library_files}) {
        for (const auto& [path, digest] : *files) {
            std::ranges::for_each(tails_of(path), [&](const std::string& tail) { lookups.erase(tail); });
        }
    }
    for (const auto& [path, digest] : entry.library_files) {
        const Strings tails = tails_of(path);
        const auto name = std::ranges::find_if(tails, [&](const auto& tail) { return search.find(tail).has_value(); });
        if (name != tails.end()) {
            lookups[*name].push_back(digest);
        }
    }
    return lookups;
}

LookupMatch match(const Lookups& lookups, const SearchPath& search) {
    LookupMatch result;
    for (const auto& [name, digests] : lookups) {
        const std::optional<FileFact> file = search.find(name);
        if (file && !has(digests, file->digest.hex())) {
            return {file->path};
        }
        result.same_file = result.same_file || file.has_value();
    }
    return result;
}

} // namespace

const Compiler& compiler_of(const Registry& registry, const BundleEntry& entry) {
    const std::vector<const Compiler*> all = registry.compilers();
    for (const std::string& family : {entry.compiler_family, entry.compiler.substr(0, entry.compiler.find(' '))}) {
        for (const Compiler* compiler : all) {
            if (compiler->traits().name == family && !compiler->traits().needs_host) {
                return *compiler;
            }
        }
    }
    return *bundled_compilers().front();
}

Strings added_folders(const BundleEntry& entry, const std::string& variable, Observer& observer) {
    Strings folders = folders_in_variable(variable, observer);
    if (folders.empty()) {
        return folders;
    }
    std::set<std::string> own;
    for (const Strings* list : {&entry.compiler_include_dirs, &entry.compiler_lib_dirs}) {
        std::ranges::transform(*list, std::inserter(own, own.end()), real_path);
    }
    std::erase_if(folders, [&](const std::string& folder) { return own.contains(real_path(folder)); });
    return folders;
}

void record_lookups(const Resolver& resolver, const Plan& plan, const Evidence& steps, BundleEntry& entry) {
    const Tool& tool = main_tool(plan);
    const Strings& variables = tool.compiler->traits().path_variables;
    Observer unused(resolver.builder.world);
    Strings added;
    for (const std::string& name : variables) {
        append(added, folders_in_variable(name, unused));
    }
    // A compiler lists the folders of these variables among its own.
    const FolderSet from_variables(added);
    const auto is_own = [&](const std::string& folder) { return from_variables.depth_of(path_in(folder, "x")) == 0; };
    entry.compiler_family = tool.family;
    entry.compiler_include_dirs.clear();
    std::ranges::copy_if(tool.include_dirs, std::back_inserter(entry.compiler_include_dirs), is_own);
    std::ranges::copy_if(tool.lib_dirs, std::back_inserter(entry.compiler_lib_dirs), is_own);

    LookupRecorder recorder(resolver, plan, entry, added);
    for (const FileFact& fact : steps.files) {
        if (fact.expect == FileFact::Expect::content) {
            recorder.add(fact.path, fact.digest.hex());
        }
    }
    for (const FolderFact& fact : steps.folders) {
        for (const std::string& name : split(fact.absent, std::string_view("\0", 1))) {
            recorder.add(path_in(fact.path, name), "");
        }
    }
    entry.lookups = recorder.finish();
    // A Library may have been found through the folders that CPPFLAGS and LDFLAGS name.
    const EnvironmentFlags& environment = plan.settings.usage.environment;
    const Strings& include_dirs = environment.of(tool.language).include_dirs;
    entry.compiler_include_dirs.insert(entry.compiler_include_dirs.begin(), include_dirs.begin(), include_dirs.end());
    entry.compiler_lib_dirs.insert(entry.compiler_lib_dirs.begin(), environment.lib_dirs.begin(),
                                   environment.lib_dirs.end());
    for (const std::string& name : variables) {
        accept_lookups(added_folders(entry, name, unused), unused, entry);
    }
}

void accept_lookups(const Strings& folders, Observer& observer, BundleEntry& entry) {
    if (folders.empty()) {
        return;
    }
    const SearchPath search(folders, observer);
    for (auto& [name, digests] : entry.lookups) {
        if (const std::optional<FileFact> file = search.find(name)) {
            append_new(digests, {file->digest.hex()});
        }
    }
}

LookupMatch match_lookups(const BundleEntry& entry, const Strings& folders, Observer& observer) {
    if (folders.empty()) {
        return {};
    }
    const SearchPath search(folders, observer);
    if (entry.describes_libraries()) {
        return match(entry.lookups, search);
    }
    return match(guess_lookups(entry, search), search);
}

} // namespace kbuild
