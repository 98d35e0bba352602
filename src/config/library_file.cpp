#include "config/library_file.hpp"

#include "support/embedded.hpp"

namespace kbuild {
namespace {

/// These may stand in a provider, at the top of a file as defaults for all its providers, and in a profile.
Schema provider_schema() {
    Schema rules{
        {"pkg_config", Shape::text},
        {"roots", Shape::paths},
        {"include_dirs", Shape::paths},
        {"lib_dirs", Shape::paths},
        {"libs", Shape::paths},
        {"frameworks", Shape::texts},
        {"defines.*", Shape::scalar},
        {"flags", Shape::flags},
        {"needs", Shape::texts},
        {"undefined_symbols", Shape::boolean},
        {"system", Shape::boolean},
        {"version", Shape::text},
        {"ask", Shape::texts},
        {"host_libraries", Shape::texts},
        {"probe.header", Shape::text},
        {"probe.symbol", Shape::text},
        {"probe.source", Shape::text},
        {"probe.optional_header", Shape::text},
        {"probe.variables", Shape::texts},
        {"probe.load", Shape::boolean},
        {"headers.*", Shape::text},
        {"fallback_headers.*", Shape::text},
    };
    add_rules(rules, "flags.", dialect_rules());
    add_rules(rules, "link_flags.", dialect_rules());
    return rules;
}

} // namespace

Schema library_override_schema() {
    Schema rules = provider_schema();
    add_rules(rules, "", {{"provider", Shape::text}, {"root", Shape::path}});
    return rules;
}

TomlValue parse_library(std::string_view text, const std::string& name, const std::string& base) {
    const Strings systems{"linux", "macos", "windows"};
    Schema rules = provider_schema();
    add_rules(rules, "provider.", provider_schema());
    add_rules(rules, "",
              {{"provider", Shape::tables},
               {"provider.name", Shape::text},
               {"provider.when.os", Shape::text, systems},
               {"provider.when.arch", Shape::text, {"x86_64", "aarch64"}},
               {"provider.when.dialect", Shape::text, {"gnu", "msvc"}},
               {"provider.when.compiler", Shape::text},
               {"provider.when.for", Shape::text, {"bundle"}},
               {"exclusive_symbol", Shape::text},
               {"gpu", Shape::boolean},
               {"toolkit_version", Shape::boolean},
               {"help.any", Shape::text}});
    for (const std::string& system : systems) {
        rules.push_back({"help." + system, Shape::text});
    }
    TomlValue document = parse_document(text, name, base);
    validate(document, rules);
    for (const TomlValue& provider : document.items_at("provider")) {
        if (provider.child("name") == nullptr) {
            provider.fail("this provider has no name", "add name = \"...\"");
        }
    }
    return document;
}

bool is_gpu_library(const std::string& name) {
    const std::optional<std::string_view> text = embedded_file("toolchains/libraries/" + name + ".toml");
    return text && parse_library(*text, name, "").is_true("gpu");
}

LibraryName LibraryName::parse(const std::string& text, const Location& where) {
    constexpr std::string_view relation_letters = "<>=!";
    const std::size_t end = std::min(text.find_first_of(relation_letters), text.size());
    LibraryName result{std::string(trim(std::string_view(text).substr(0, end))), {}};
    bool valid = !result.name.empty() && is_word_letter(result.name.front()) && is_plain(result.name, ".+-");
    for (const std::string& piece : split(std::string_view(text).substr(end), ",")) {
        const std::string_view bound = trim(piece);
        const std::size_t gap = std::min(bound.find_first_not_of(relation_letters), bound.size());
        result.bounds.push_back({std::string(bound.substr(0, gap)), std::string(trim(bound.substr(gap)))});
        const Bound& last = result.bounds.back();
        valid = valid && has(Strings{">=", "<=", ">", "<", "==", "=", "!="}, last.relation) && !last.version.empty() &&
                is_digit(last.version.front()) && is_plain(last.version, ".");
    }
    if (!valid) {
        throw Error(Fault::usage, in_quotes(text) + " is not the name of a Library",
                    R"(write a name such as "blas" or "cuda >= 12.4"; a profile says where its files are)", where);
    }
    return result;
}

bool LibraryName::admits(const std::string& version) const {
    return std::ranges::all_of(bounds, [&](const Bound& bound) {
        // A bound is as precise as it is written: 12.4.1 is "== 12.4".
        Strings parts = split(version, ".");
        parts.resize(std::min(parts.size(), split(bound.version, ".").size()));
        const int order = compare_versions(join(parts, "."), bound.version);
        const char wanted = order < 0 ? '<' : order > 0 ? '>' : '=';
        return !version.empty() && (bound.relation == "!=" ? order != 0 : has(bound.relation, wanted));
    });
}

std::string LibraryName::constraint() const {
    Strings parts;
    for (const Bound& bound : bounds) {
        parts.push_back(bound.relation + " " + bound.version);
    }
    return join(parts, ", ");
}

} // namespace kbuild
