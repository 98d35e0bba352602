#include "model/request.hpp"

#include "model/library_name.hpp"
#include "model/macros.hpp"
#include "platform/files.hpp"
#include "support/embedded.hpp"

#include <set>

namespace kbuild {
namespace {

std::string common_folder(std::string left, const std::string& right) {
    while (left != right && !below(left, right)) {
        left = parent_of(left);
    }
    return left;
}

/// Both folders must be free of links.
std::string relative_path(const std::string& from, const std::string& to) {
    const std::string common = common_folder(from, to);
    std::string steps;
    for (std::string folder = from; folder != common; folder = parent_of(folder)) {
        steps += "../";
    }
    return path_in(steps, below(common, to).value_or(""));
}

/// Chooses a request's root, and rewrites the Spec's paths to start there.
class PathMapper {
public:
    // Raw flags may hold relative paths, so with any of them the root must be the folder that those start from.
    explicit PathMapper(const Spec& spec)
        : is_anchored_(!spec.folder.empty() || !spec.flags.empty() || !spec.link_flags.empty()) {
        if (!spec.folder.empty()) {
            base_ = real_path(absolute_path(spec.folder.string()));
        }
        root = is_anchored_ ? base() : folder_of_all(spec.sources);
        if (root.empty() || !stamp_of(root).is_folder()) {
            root = "/";
        }
    }

    std::string source(const std::string& path) {
        if (is_anchored_) {
            return from_root(path);
        }
        return from_root(path_in(real_folder_of(path), name_of(path)));
    }

    std::string include_dir(const std::string& folder) {
        std::string path = from_root(folder);
        // "../src" from a root of "src" is the root itself, and must move with it.
        if (path.empty() || (path.starts_with("..") && real_path(path_in(root, path)) == root)) {
            return ".";
        }
        return path;
    }

    std::string root;

private:
    /// The working folder is asked for only if a path needs it, since it may have been deleted.
    const std::string& base() {
        if (base_.empty()) {
            base_ = working_folder();
        }
        return base_;
    }

    std::string absolute(const std::string& path) { return is_absolute(path) ? path : path_in(base(), path); }

    const std::string& real_folder_of(const std::string& path) {
        std::string& real = real_folders_[parent_of(path)];
        if (real.empty()) {
            real = real_path(absolute(parent_of(path)));
        }
        return real;
    }

    std::string folder_of_all(const std::vector<Source>& sources) {
        std::string folder;
        for (const Source& source : sources) {
            if (!source.content) {
                const std::string& its = real_folder_of(source.name);
                folder = folder.empty() ? its : common_folder(folder, its);
            }
        }
        return folder;
    }

    std::string from_root(const std::string& path) {
        if (root == "/") {
            return absolute(path);
        }
        if (!is_absolute(path)) {
            return path_in(relative_path(root, base()), path);
        }
        if (path == root) {
            return ".";
        }
        return below(root, path).value_or(path);
    }

    bool is_anchored_;
    std::string base_;
    std::map<std::string, std::string> real_folders_;
};

void check_standard(const std::string& value, const Strings& choices, const Location& where) {
    if (!has(choices, value)) {
        throw Error(Fault::usage, in_quotes(value) + " is not a language standard",
                    "the choices are " + join(choices, ", "), where);
    }
}

/// `what` says what the path should have been, such as "source file".
[[noreturn]] void refuse_path(const std::string& what, const std::string& given, const std::string& path,
                              const Location& where) {
    const std::string subject = "the " + what + " " + given;
    std::string help = "it was looked for at " + path;
    if (stamp_of(path).exists()) {
        throw Error(Fault::usage, subject + " is not a " + what, help, where);
    }
    if (const std::optional<std::string> likely = nearest(name_of(path), list_folder(parent_of(path)))) {
        help = did_you_mean(*likely);
    }
    throw Error(Fault::usage, subject + " does not exist", help, where);
}

void check_files(const Request& request) {
    const std::string base = absolute_path(request.spec.folder.string());
    for (const Source& source : request.spec.sources) {
        const std::string path = path_in(base, source.name);
        if (!source.content && !stamp_of(path).is_file()) {
            refuse_path("source file", source.name, path, request.origin(source.name));
        }
    }
    for (const std::filesystem::path& folder : request.spec.include_dirs) {
        const std::string path = path_in(base, folder.string());
        if (!stamp_of(path).is_folder()) {
            refuse_path("include folder", folder.string(), path, request.origin(folder.string()));
        }
    }
}

void check_requirements(const Request& request) {
    const Spec& spec = request.spec;
    if (spec.require.empty()) {
        return;
    }
    Strings used;
    for (const Strings* list : {&spec.libraries, &spec.optional_libraries}) {
        for (const std::string& text : *list) {
            used.push_back(LibraryName::parse(text, request.origin(text)).name);
        }
    }
    for (const auto& [library, requirement] : spec.require) {
        if (!has(used, library)) {
            throw Error(Fault::usage, "`require` names " + in_quotes(library) + ", which the module does not use",
                        "add it to `libraries`", request.origin(library));
        }
    }
}

} // namespace

std::string name_of_module(const Spec& spec) {
    if (!spec.name.empty() || spec.sources.empty()) {
        return spec.name;
    }
    const std::string file = name_of(spec.sources.front().name);
    return file.substr(0, file.size() - suffix_of(file).size());
}

Spec check_spec(const Spec& module) {
    Spec spec = module;
    spec.name = name_of_module(module) + "'s check";
    spec.kind = Kind::shared;
    spec.sources = {*module.check};
    spec.standard = std::max<std::string>(module.standard, "c++17");
    spec.optimize = Optimize::size;
    spec.fast_math = false;
    spec.exact_math = true;
    spec.relocatable_device_code = false;
    spec.kernels.clear();
    for (const EmbeddedFile& file : embedded_files()) {
        if (const std::optional<std::string> name = below("include", file.name)) {
            spec.headers.push_back(Source::text(*name, std::string(file.bytes)));
        }
    }
    return spec;
}

Request::Request(const Spec& given, const Registry& registry)
    : spec(given), name(name_of_module(given)), registry_(registry) {
    if (spec.sources.empty()) {
        throw Error(Fault::usage, "module " + in_quotes(name) + " has no sources",
                    "add a " + registry.list_suffixes(Kind::shared) + " file");
    }
    PathMapper paths(spec);
    root = paths.root;

    std::set<std::string> files;
    for (const Source& source : spec.sources) {
        Unit unit{source, admit(source)};
        if (!source.content) {
            unit.source.name = paths.source(source.name);
        } else if (!is_tidy_relative(source.name)) {
            unit.source.name = "source" + suffix_of(source.name);
        }
        if (source.content || files.insert(unit.source.name).second) {
            units.push_back(std::move(unit));
        }
    }
    for (const std::filesystem::path& folder : spec.include_dirs) {
        include_dirs.push_back(paths.include_dir(folder.string()));
    }
    for (const Source& header : spec.headers) {
        if (!header.content || !is_tidy_relative(header.name)) {
            throw Error(
                Fault::usage, in_quotes(header.name) + " cannot be an in-memory header",
                "give it text and a relative name without \"..\"; a header on disk is found through include_dirs");
        }
        headers[header.name] = *header.content;
    }
    for (const auto& [macro, value] : spec.defines) {
        check_define(macro, value, {});
    }
}

/// Gives the source's language, and throws unless it may be part of this module.
Language Request::admit(const Source& source) {
    const auto refusal = [&](const std::string& why, const std::string& help) {
        return Error(Fault::usage, source.name + " " + why, help, origin(source.name));
    };
    const LanguageTraits* language = registry_.language_of(source.name);
    if (language == nullptr) {
        throw refusal("is not a source file", "a source ends in " + registry_.list_suffixes(Kind::shared) +
                                                  "; headers are found through include_dirs");
    }
    const Backend& backend = registry_.backend_of(language->language);
    if (is_host(backend)) {
        if (spec.kind == Kind::device) {
            throw refusal("is host code, in a device module",
                          "a device module holds only " + registry_.list_suffixes(Kind::device) + " files");
        }
        return language->language;
    }
    if (spec.kind == Kind::shared && !language->has_host_code) {
        throw refusal("is " + language->title + " device code, in a shared module",
                      "give the module kind = \"device\", and put any host code in a module of its own");
    }
    if (device_backend != nullptr && device_backend != &backend) {
        throw refusal("is " + language->title + " code, and the module also has " + device_backend->traits().title +
                          " code",
                      "give each kind of device a module of its own");
    }
    device_backend = &backend;
    return language->language;
}

Location Request::origin(const std::string& text) const {
    const auto found = spec.origins.find(text);
    return found == spec.origins.end() ? Location{} : found->second;
}

bool Request::uses(Language language) const { return std::ranges::count(units, language, &Unit::language) > 0; }

void Request::validate() const {
    check_files(*this);
    check_standard(spec.standard, {"c++11", "c++14", "c++17", "c++20", "c++23", "c++26"}, origin(spec.standard));
    check_standard(spec.c_standard, {"c99", "c11", "c17", "c23"}, origin(spec.c_standard));
    for (const DialectFlags* flags : {&spec.flags, &spec.link_flags}) {
        for (const auto& [dialect, words] : *flags) {
            if (!has(registry_.dialects(), dialect)) {
                throw Error(Fault::usage, in_quotes(dialect) + " is not a dialect of flags",
                            suggest(dialect, registry_.dialects()));
            }
        }
    }
    for (const std::string& kernel : spec.kernels) {
        if (spec.kind != Kind::device || kernel.find_first_of(";{}\n\r#") != std::string::npos) {
            throw Error(Fault::usage, in_quotes(kernel) + " cannot be instantiated",
                        R"(`kernels` is for a device module, and holds names such as "scale<float, 4>")",
                        origin(kernel));
        }
    }
    check_requirements(*this);
}

} // namespace kbuild
