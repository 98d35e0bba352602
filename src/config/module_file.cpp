#include "config/module_file.hpp"

#include "config/document.hpp"
#include "platform/files.hpp"
#include "support/embedded.hpp"

#include <kbuild/device.hpp>

namespace kbuild {
namespace {

const Strings& systems() {
    static const Strings names{"linux", "macos", "windows"};
    return names;
}

Schema module_schema(const TomlValue& document, const Strings& dialects) {
    Schema section{
        {"sources", Shape::paths},
        {"include_dirs", Shape::paths},
        {"defines.*", Shape::scalar},
        {"libraries", Shape::texts},
        {"optional_libraries", Shape::texts},
        {"require.*.headers", Shape::texts},
        {"require.*.symbols", Shape::texts},
        {"standard", Shape::text},
        {"c_standard", Shape::text},
        {"optimize", Shape::text, {"none", "size", "speed"}},
        {"debug", Shape::boolean},
        {"fast_math", Shape::boolean},
        {"exact_math", Shape::boolean},
        {"relocatable_device_code", Shape::boolean},
        {"kernels", Shape::texts},
        {"precompile", Shape::texts},
    };
    add_rules(section, "flags.", dialect_rules(dialects));
    add_rules(section, "link_flags.", dialect_rules(dialects));
    Schema rules = section;
    add_rules(rules, "", {{"name", Shape::text}, {"kind", Shape::text, {"shared", "device"}}, {"check", Shape::path}});
    // This runs on the warm path, so a file without platform sections gets only one rule for each of them.
    if (document.child("platform") == nullptr) {
        section.erase(section.begin() + 1, section.end());
    }
    for (const std::string& system : systems()) {
        add_rules(rules, "platform." + system + ".", section);
    }
    return rules;
}

Optimize optimize_named(const std::string& name) {
    if (name == "none") {
        return Optimize::none;
    }
    if (name == "size") {
        return Optimize::size;
    }
    return Optimize::speed;
}

void apply_code_settings(const TomlValue& section, Spec& spec) {
    for (const auto& [key, field] :
         {std::pair("standard", &spec.standard), std::pair("c_standard", &spec.c_standard)}) {
        if (const TomlValue* value = section.child(key)) {
            *field = value->text;
            spec.origins.emplace(value->text, value->where);
        }
    }
    for (const auto& [key, field] : {std::pair("debug", &spec.debug), std::pair("fast_math", &spec.fast_math),
                                     std::pair("exact_math", &spec.exact_math),
                                     std::pair("relocatable_device_code", &spec.relocatable_device_code)}) {
        if (section.child(key) != nullptr) {
            *field = section.is_true(key);
        }
    }
    if (const TomlValue* value = section.child("optimize")) {
        spec.optimize = optimize_named(value->text);
    }
}

/// Lists grow and single values are replaced, so a platform's section adds to the rest of the file.
void apply(const TomlValue& section, Spec& spec) {
    const auto each = [&](std::string_view key, const auto& take) {
        for (const TomlValue& item : section.items_at(key)) {
            spec.origins.emplace(item.text, item.where);
            take(item.text);
        }
    };
    each("sources", [&](const std::string& text) { spec.sources.push_back({text}); });
    each("include_dirs", [&](const std::string& text) { spec.include_dirs.emplace_back(text); });
    each("libraries", [&](const std::string& text) { spec.libraries.push_back(text); });
    each("optional_libraries", [&](const std::string& text) { spec.optional_libraries.push_back(text); });
    each("kernels", [&](const std::string& text) { spec.kernels.push_back(text); });
    append(spec.precompile, section.texts_at("precompile"));
    for (const auto& [name, value] : defines_of(section.child("defines"))) {
        spec.defines[name] = value;
    }
    for (const TomlValue& library : section.items_at("require")) {
        spec.origins.emplace(library.key, library.key_where);
        append(spec.require[library.key].headers, library.texts_at("headers"));
        append(spec.require[library.key].symbols, library.texts_at("symbols"));
    }
    for (const auto& [key, flags] : {std::pair("flags", &spec.flags), std::pair("link_flags", &spec.link_flags)}) {
        for (const auto& [dialect, more] : dialect_flags(section.child(key))) {
            append((*flags)[dialect], more);
        }
    }
    apply_code_settings(section, spec);
}

Spec spec_of(const TomlValue& document, const Strings& dialects, const std::function<std::string()>& os) {
    validate(document, module_schema(document, dialects));
    Spec spec;
    spec.name = document.text_at("name");
    if (document.text_at("kind") == "device") {
        spec.kind = Kind::device;
    }
    spec.folder = document.base;
    apply(document, spec);
    if (const TomlValue* platforms = document.child("platform")) {
        if (const TomlValue* section = platforms->child(os())) {
            apply(*section, spec);
        }
    }
    if (const TomlValue* check = document.child("check")) {
        spec.check = Source{check->text};
        spec.origins.emplace(check->text, check->where);
    }
    if (spec.sources.empty()) {
        throw Error(Fault::usage, document.where.file + " names no sources", "add sources = [\"kernel.cpp\"]");
    }
    return spec;
}

constexpr std::string_view bundled_prefix = "bundled:";

std::string without_prefix(const std::string& input) {
    if (input.starts_with(bundled_prefix)) {
        return input.substr(bundled_prefix.size());
    }
    return input;
}

/// Gives the name that the file of such a bundled module would have. "NAME-BACKEND" is NAME's code for that back end.
std::string bundled_path(const std::string& name) {
    const std::size_t dash = name.find('-');
    if (dash == std::string::npos) {
        return "kernels/" + name + "/module.toml";
    }
    return "kernels/" + name.substr(0, dash) + "/" + name.substr(dash + 1) + ".toml";
}

bool is_ambiguous(const std::string& input) {
    return embedded_file(bundled_path(input)) && stamp_of(path_in(input, "module.toml")).is_file();
}

std::optional<Spec> read_bundled(const std::string& input, const Strings& dialects,
                                 const std::function<std::string()>& os) {
    const std::string name = bundled_path(without_prefix(input));
    const std::optional<std::string_view> text = embedded_file(name);
    if (!text) {
        return std::nullopt;
    }
    Spec spec = spec_of(parse_document(*text, name, ""), dialects, os);
    spec.include_dirs.clear();
    for (Source& source : spec.sources) {
        source.content = embedded_file(path_in(parent_of(name), source.name)).value();
    }
    for (const EmbeddedFile& file : embedded_files()) {
        if ((below(parent_of(name), file.name) || below("kernels/common", file.name)) &&
            !file.name.ends_with(".toml")) {
            spec.headers.push_back(Source::text(*below("kernels", file.name), std::string(file.bytes)));
        }
    }
    return spec;
}

std::string help_for_missing_input(const std::string& input) {
    if (contains(input, ".") || contains(input, "/")) {
        return "check the path";
    }
    return suggest(input, bundled_modules());
}

} // namespace

Strings bundled_modules() { return {"rng", "reduce", "conv"}; }

std::optional<std::string> suite_module_for(const std::string& name, const std::string& backend) {
    std::string full = name;
    if (backend != host_backend) {
        full += "-" + backend;
    }
    if (!embedded_file(bundled_path(full))) {
        return std::nullopt;
    }
    return full;
}

std::optional<std::string> suite_name(const std::string& input) {
    std::string name = without_prefix(input);
    if (!has(bundled_modules(), name)) {
        return std::nullopt;
    }
    return name;
}

void refuse_ambiguous_name(const std::string& input) {
    if (is_ambiguous(input)) {
        throw Error(Fault::usage, in_quotes(input) + " names both a bundled module and a folder here",
                    "write ./" + input + " for the folder, or " + unambiguous_name(input) + " for the bundled module");
    }
}

std::string unambiguous_name(const std::string& bundled) {
    if (is_ambiguous(bundled)) {
        return std::string(bundled_prefix) + bundled;
    }
    return bundled;
}

Spec read_module(const std::string& input, const Strings& dialects, const std::function<std::string()>& os) {
    // A bundled name comes first, so that the suite does not depend on the working folder. "./rng" is a path.
    if (std::optional<Spec> spec = read_bundled(input, dialects, os)) {
        return std::move(*spec);
    }
    const Stamp stamp = stamp_of(input);
    if (!stamp.exists()) {
        throw Error(Fault::usage, in_quotes(input) + " is not a file, a folder or a bundled module",
                    help_for_missing_input(input));
    }
    if (!stamp.is_folder()) {
        return spec_of(read_document(input), dialects, os);
    }
    const std::string path = path_in(input, "module.toml");
    if (!stamp_of(path).is_file()) {
        throw Error(Fault::usage, "the folder " + input + " has no module.toml", "write one, or name the source files");
    }
    return spec_of(read_document(path), dialects, os);
}

} // namespace kbuild
