#include "config/library_file.hpp"

#include "support/embedded.hpp"

namespace kbuild {
namespace {

/// These may stand in a provider, at the top of a file as defaults for all its providers, and in a profile.
Schema provider_schema(const Strings& dialects) {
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
    add_rules(rules, "flags.", dialect_rules(dialects));
    add_rules(rules, "link_flags.", dialect_rules(dialects));
    return rules;
}

} // namespace

Schema library_override_schema(const Strings& dialects) {
    Schema rules = provider_schema(dialects);
    add_rules(rules, "", {{"provider", Shape::text}, {"root", Shape::path}});
    return rules;
}

TomlValue parse_library(std::string_view text, const std::string& name, const std::string& base,
                        const Strings& dialects) {
    const Strings systems{"linux", "macos", "windows"};
    Schema rules = provider_schema(dialects);
    add_rules(rules, "provider.", provider_schema(dialects));
    add_rules(rules, "",
              {{"provider", Shape::tables},
               {"provider.name", Shape::text},
               {"provider.when.os", Shape::text, systems},
               {"provider.when.arch", Shape::text, {"x86_64", "aarch64"}},
               {"provider.when.dialect", Shape::text, dialects},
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
    return text && parse_document(*text, name, "").is_true("gpu");
}

} // namespace kbuild
