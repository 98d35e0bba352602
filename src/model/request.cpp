#include "model/request.hpp"

#include "config/library_file.hpp"
#include "support/embedded.hpp"
#include "support/serial.hpp"

namespace kbuild {
namespace {

std::string common_folder(std::string left, const std::string& right) {
    while (left != right && !below(left, right)) {
        left = parent_of(left);
    }
    return left;
}

/// The way from one real folder to another, as a prefix.
std::string way(const std::string& from, const std::string& to) {
    const std::string common = common_folder(from, to);
    std::string steps;
    for (std::string folder = from; folder != common; folder = parent_of(folder)) {
        steps += "../";
    }
    return path_in(steps, below(common, to).value_or(""));
}

void check_standard(const std::string& value, const Strings& choices, const Location& where) {
    if (!has(choices, value)) {
        throw Error(Fault::usage, in_quotes(value) + " is not a language standard",
                    "the choices are " + join(choices, ", "), where);
    }
}

} // namespace

std::optional<Language> language_of(const std::string& name) {
    const std::string suffix = suffix_of(name);
    if (suffix == ".c" || suffix == ".cu") {
        return suffix == ".c" ? Language::c : Language::cuda;
    }
    const bool cxx = suffix == ".cpp" || suffix == ".cc" || suffix == ".cxx" || suffix == ".c++" || suffix == ".C";
    return cxx ? std::optional(Language::cxx) : std::nullopt;
}

Spec check_spec(const Spec& module) {
    Spec spec = module;
    spec.name = Request(module).name + "'s check";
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

Request::Request(const Spec& given) : spec(given), name(given.name) {
    if (spec.sources.empty()) {
        throw Error(Fault::usage, "module " + in_quotes(name) + " has no sources", "add a .c, .cpp or .cu file");
    }
    if (name.empty()) {
        name = name_of(spec.sources.front().name);
        name.resize(name.size() - suffix_of(name).size());
    }

    // Compilers run in the root and are given relative paths, so __FILE__ is the same in every copy of the folder.
    std::string base = spec.folder.empty() ? "" : real_path(absolute_path(spec.folder.string()));
    const auto from_base = [&]() -> const std::string& { return base.empty() ? base = working_folder() : base; };
    std::map<std::string, std::string> real_folders;
    const auto real_folder = [&](const std::string& path) -> const std::string& {
        std::string& real = real_folders[parent_of(path)];
        return real.empty()
                   ? real = real_path(is_absolute(path) ? parent_of(path) : path_in(from_base(), parent_of(path)))
                   : real;
    };
    const bool anchored = !spec.folder.empty() || !spec.flags.empty() || !spec.link_flags.empty();
    root = anchored ? from_base() : "";
    for (const Source& source : spec.sources) {
        if (!anchored && !source.content) {
            root = root.empty() ? real_folder(source.name) : common_folder(root, real_folder(source.name));
        }
    }
    root = !root.empty() && stamp_of(root).is_folder() ? root : "/";
    const auto placed = [&](const std::string& path) {
        const std::string whole = is_absolute(path) || root != "/" ? path : path_in(from_base(), path);
        return root == "/"         ? whole
               : is_absolute(path) ? below(root, path).value_or(path == root ? "." : path)
                                   : path_in(way(root, from_base()), path);
    };

    std::set<std::string> seen;
    for (const Source& source : spec.sources) {
        const std::optional<Language> language = language_of(source.name);
        if (!language || (spec.kind == Kind::device && language != Language::cuda)) {
            throw Error(
                Fault::usage, source.name + (language ? " is host code, in a device module" : " is not a source file"),
                language ? "a device module holds only .cu files"
                         : "a source ends in .c, .cpp, .cc, .cxx or .cu; headers are found through include_dirs",
                origin(source.name));
        }
        Unit unit{source, *language};
        if (source.content) {
            unit.source.name = is_tidy_relative(source.name) ? source.name : "source" + suffix_of(source.name);
        } else {
            unit.source.name =
                anchored ? placed(source.name) : placed(path_in(real_folder(source.name), name_of(source.name)));
        }
        if (source.content || seen.insert(unit.source.name).second) {
            units.push_back(std::move(unit));
        }
    }
    for (const std::filesystem::path& folder : spec.include_dirs) {
        // "../src" from a root of "src" is the root itself, and must move with it.
        const std::string path = placed(folder.string());
        include_dirs.push_back(
            path.empty() || (path.starts_with("..") && real_path(path_in(root, path)) == root) ? "." : path);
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

Location Request::origin(const std::string& text) const {
    const auto found = spec.origins.find(text);
    return found == spec.origins.end() ? Location{} : found->second;
}

bool Request::uses(Language language) const { return std::ranges::count(units, language, &Unit::language) > 0; }

Strings differences(const Fields& before, const Fields& after) {
    Strings changes;
    for (const auto& [name, digest] : after) {
        if (const auto old = before.find(name); old == before.end() || old->second != digest) {
            changes.push_back(name + (old == before.end() ? " is new" : " changed"));
        }
    }
    for (const auto& [name, digest] : before) {
        append(changes, after.contains(name) ? Strings{} : Strings{name + " was removed"});
    }
    return changes;
}

Fields Request::fields(Context& context) const {
    std::map<std::string, Digest> all;
    Key order("sources");
    std::vector<Digest> contents(units.size());
    // Starting a thread, and learning how many may run, costs as much as reading a few dozen small files.
    for_each_index(units.size(), units.size() < 64 ? 1 : context.workshop.jobs(), [&](std::size_t index) {
        const Source& source = units[index].source;
        const std::string path = source.content ? "" : context.world.locate(source.name);
        const Stamp stamp = path.empty() ? Stamp{} : stamp_of(path);
        if (!path.empty() && !stamp.is_file()) {
            validate_files();
        }
        contents[index] = path.empty() ? digest_of(*source.content) : context.cache.digest(path, stamp);
    });
    for (std::size_t index = 0; index < units.size(); ++index) {
        Digest& content = all[units[index].source.name];
        content = Key("source").add(content).add(contents[index]).digest();
        order.add(units[index].source.name);
    }
    for (const auto& [header, text] : headers) {
        all["the header " + header] = digest_of(text);
    }
    for (const auto& [macro, value] : spec.defines) {
        all["the macro " + macro] = digest_of(value);
    }
    all["the list of sources"] = order.digest();
    all["the list of include folders"] = digest_of(to_bytes(include_dirs));
    all["the list of libraries"] = digest_of(to_bytes(spec.libraries, spec.optional_libraries, spec.require));
    all["the list of flags"] = digest_of(to_bytes(spec.flags, spec.link_flags));
    all["the list of kernels"] = digest_of(to_bytes(spec.kernels));
    all["the language standard"] = digest_of(to_bytes(spec.standard, spec.c_standard));
    all["a code generation setting"] = digest_of(
        to_bytes(spec.kind, spec.optimize, spec.debug, spec.fast_math, spec.exact_math, spec.relocatable_device_code));
    Fields fields;
    for (const auto& [part, digest] : all) {
        fields.emplace_hint(fields.end(), part, digest.hex());
    }
    return fields;
}

void Request::validate_files() const {
    const auto fail = [&](const std::string& given, const std::string& path, const std::string& what) {
        const std::string hint = suggest(name_of(path), list_folder(parent_of(path)));
        throw Error(Fault::usage,
                    "the " + what + " " + given + (stamp_of(path).exists() ? " is not a " + what : " does not exist"),
                    hint.starts_with("did") && !stamp_of(path).exists() ? hint : "it was looked for at " + path,
                    origin(given));
    };
    const std::string base = absolute_path(spec.folder.string());
    for (const Source& source : spec.sources) {
        if (const std::string path = path_in(base, source.name); !source.content && !stamp_of(path).is_file()) {
            fail(source.name, path, "source file");
        }
    }
    for (const std::filesystem::path& folder : spec.include_dirs) {
        if (const std::string path = path_in(base, folder.string()); !stamp_of(path).is_folder()) {
            fail(folder.string(), path, "include folder");
        }
    }
    check_standard(spec.standard, {"c++11", "c++14", "c++17", "c++20", "c++23", "c++26"}, origin(spec.standard));
    check_standard(spec.c_standard, {"c99", "c11", "c17", "c23"}, origin(spec.c_standard));
    for (const DialectFlags* flags : {&spec.flags, &spec.link_flags}) {
        for (const auto& [dialect, words] : *flags) {
            if (const Strings dialects = known_dialects(); !has(dialects, dialect)) {
                throw Error(Fault::usage, in_quotes(dialect) + " is not a dialect of flags",
                            suggest(dialect, dialects));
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
    for (const auto& [library, requirement] : spec.require) {
        Strings names;
        for (const Strings* list : {&spec.libraries, &spec.optional_libraries}) {
            std::ranges::transform(*list, std::back_inserter(names), [&](const std::string& text) {
                return LibraryName::parse(text, origin(text)).name;
            });
        }
        if (!has(names, library)) {
            throw Error(Fault::usage, "`require` names " + in_quotes(library) + ", which the module does not use",
                        "add it to `libraries`", origin(library));
        }
    }
}

} // namespace kbuild
