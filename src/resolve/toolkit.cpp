#include "resolve/toolkit.hpp"

namespace kbuild {
namespace {

/// A compiler finds its toolkit from its own path, and so loses it when it is started through a link.
std::string root_of_program(const std::string& program) { return parent_of(parent_of(real_path(program))); }

bool has_toolkit_marker(const std::string& root, const Backend& backend, Observer& observer) {
    return std::ranges::any_of(backend.traits().toolkit_markers, [&](const std::string& marker) {
        const std::string path = path_in(root, marker);
        return marker.ends_with('/') ? observer.is_folder(parent_of(path + ".")) : observer.is_file(path);
    });
}

class ToolkitSearch {
public:
    ToolkitSearch(const Resolver& resolver, const Backend& backend, Observer& observer)
        : resolver_(resolver), backend_(backend), observer_(observer),
          families_(families_of(backend, resolver.registry)) {}

    /// Gives the toolkit that the settings name, by its compiler or by its root.
    std::optional<Toolkit> demanded() {
        const std::string program_key = "compiler." + device_language(backend_).name;
        const std::string root_key = "compiler." + backend_.traits().name + "_root";
        const std::optional<TomlValue> program = resolver_.settings.demanded(program_key, observer_);
        const std::optional<TomlValue> root = resolver_.settings.demanded(root_key, observer_);
        // A root in the profile wins over a compiler that only the environment names.
        const TomlValue& user = resolver_.settings.profile.user();
        if (program && (user.find(program_key) != nullptr || user.find(root_key) == nullptr)) {
            return toolkit_of_compiler(*program);
        }
        if (root) {
            return Toolkit{.root = checked_root(*root), .origin = root->where};
        }
        return std::nullopt;
    }

    void each_found(const std::function<bool(const Toolkit&)>& take) {
        std::set<std::string> seen;
        const std::string key = "search." + backend_.traits().name + "_roots";
        const TomlValue patterns = resolver_.settings.get(key, observer_).value_or(TomlValue{});
        for (const TomlValue& pattern : patterns.items) {
            for (const std::string& root : roots_for(pattern.text)) {
                const std::string real = real_path(root);
                if (!seen.insert(real).second || !holds_compiler(root)) {
                    continue;
                }
                if (root != real) {
                    watch_compilers(root);
                }
                if (take({real})) {
                    return;
                }
            }
        }
    }

private:
    bool holds_compiler(const std::string& root) {
        return std::ranges::any_of(
            families_, [&](const Compiler* family) { return !program_in_toolkit(root, *family, observer_).empty(); });
    }

    /// Looks at the compilers through a link too, so that pointing it at another toolkit is noticed.
    void watch_compilers(const std::string& root) {
        for (const Compiler* family : families_) {
            if (const std::string program = program_in_toolkit(root, *family, observer_); !program.empty()) {
                observer_.file(program);
            }
        }
    }

    /// "PATH:NAME" stands for the toolkit of the first such program on PATH.
    Strings roots_for(const std::string& pattern) {
        constexpr std::string_view on_path = "PATH:";
        if (!pattern.starts_with(on_path)) {
            return expand_folders(resolver_.settings, pattern, observer_);
        }
        const std::string program = find_program(resolver_.settings, pattern.substr(on_path.size()), observer_);
        if (program.empty()) {
            return {};
        }
        observer_.file(program);
        return {root_of_program(program)};
    }

    Toolkit toolkit_of_compiler(const TomlValue& setting) {
        Strings words = candidate_from(resolver_, setting, observer_).words;
        const std::string path = find_program(resolver_.settings, words.front(), observer_);
        if (path.empty()) {
            throw Error(Fault::failure,
                        "the " + backend_.traits().title + " compiler " + in_quotes(words.front()) + " does not exist",
                        "correct that setting, or remove it to let kbuild choose", setting.where);
        }
        observer_.file(path);
        words.front() = real_path(path);
        return {root_of_program(path), words, setting.where};
    }

    std::string checked_root(const TomlValue& setting) {
        const std::string value = resolver_.settings.profile.expand(setting, variables_of(observer_));
        const std::string root = path_in(setting.base, value);
        if (holds_compiler(root) || has_toolkit_marker(root, backend_, observer_)) {
            return real_path(root);
        }
        const std::string& title = backend_.traits().title;
        const std::string problem =
            stamp_of(root).is_folder() ? " holds no " + title + " compiler" : " is not a folder";
        throw Error(Fault::failure, "the " + title + " root " + in_quotes(value) + problem, help_for_root(value),
                    setting.where);
    }

    /// People set a root to a list, or to a folder inside the toolkit. The right value is then near.
    std::string help_for_root(const std::string& value) {
        constexpr std::size_t shortest_root = 5; // This passes over /usr.
        for (const std::string& piece : split(value, ":; \"'")) {
            for (std::string folder = real_path(piece); folder.size() >= shortest_root; folder = parent_of(folder)) {
                if (is_absolute(folder) && holds_compiler(folder)) {
                    return "set it to " + folder;
                }
            }
        }
        std::string program = "the compiler";
        if (!families_.empty() && !families_.back()->traits().toolkit_programs.empty()) {
            program = families_.back()->traits().toolkit_programs.front();
        }
        return "point it at the folder that holds " + program + ", or unset it to let kbuild search";
    }

    const Resolver& resolver_;
    const Backend& backend_;
    Observer& observer_;
    std::vector<const Compiler*> families_;
};

} // namespace

std::vector<const Compiler*> families_of(const Backend& backend, const Registry& registry) {
    std::vector<const Compiler*> families = registry.compilers();
    std::erase_if(families, [&](const Compiler* family) {
        return !has(family->traits().languages, device_language(backend).language);
    });
    return families;
}

std::string program_in_toolkit(const std::string& root, const Compiler& family, Observer& observer) {
    for (const std::string& pattern : family.traits().toolkit_programs) {
        if (const Strings found = observer.glob(path_in(root, pattern)); !found.empty()) {
            return found.back();
        }
    }
    return "";
}

void each_toolkit(const Resolver& resolver, const Backend& backend, Observer& observer,
                  const std::function<bool(const Toolkit&)>& take) {
    ToolkitSearch search(resolver, backend, observer);
    if (const std::optional<Toolkit> toolkit = search.demanded()) {
        take(*toolkit);
    } else {
        search.each_found(take);
    }
}

std::string default_toolkit(const Resolver& resolver, const Backend& backend, Observer& observer) {
    std::string root;
    each_toolkit(resolver, backend, observer, [&](const Toolkit& toolkit) {
        root = toolkit.root;
        // A folder with only a wrapper script for the compiler, such as /usr/local, is no place to look for Libraries.
        return has_toolkit_marker(root, backend, observer);
    });
    return root;
}

std::string toolkit_variable(const Backend& backend) { return "${" + backend.traits().name + "_root}"; }

const Backend* toolkit_named_in(const std::string& root, const Registry& registry) {
    for (const Backend* backend : registry.device_backends()) {
        if (has_toolkit(*backend) && root.starts_with(toolkit_variable(*backend))) {
            return backend;
        }
    }
    return nullptr;
}

} // namespace kbuild
