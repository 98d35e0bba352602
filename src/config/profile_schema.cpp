#include "config/profile_schema.hpp"

#include "config/library_file.hpp"

#include "toolchains/compiler_locator.hpp"

namespace kbuild {

Schema profile_schema(const Vocabulary& vocabulary) {
    Schema rules{
        {"extends", Shape::path},
        {"jobs", Shape::count},
        {"variables.*", Shape::text},
        {"compiler.device", Shape::text},
        {"compiler.crt", Shape::text, {"dynamic", "static"}},
        {"compiler.passes", Shape::boolean},
        {"compiler.precompile", Shape::boolean},
        {"compiler.launcher", Shape::command},
        {"target.os", Shape::text, {"linux", "macos", "windows"}},
        {"target.runner", Shape::command},
        {"target.worker", Shape::path},
        {"target.cpu", Shape::text},
        {"target.gpus", Shape::texts},
        {"target.device", Shape::text},
        {"toolchain.*.like", Shape::text},
        {"toolchain.*.program", Shape::command},
        {"toolchain.*.flags", Shape::texts},
        {"cache.dir", Shape::path},
        {"cache.max_size", Shape::scalar},
        {"cache.trusted", Shape::boolean},
        {"cache.observe", Shape::boolean},
        {"cache.read_only", Shape::paths},
        {"cache.shared.url", Shape::text},
        {"cache.shared.key", Shape::text},
        {"cache.shared.password", Shape::text},
        {"cache.shared.timeout", Shape::scalar},
        {"cache.shared.wait", Shape::scalar},
        {"search.c", Shape::texts},
        {"search.cxx", Shape::texts},
        {"search.site_packages", Shape::paths},
        {"search.lib_dirs", Shape::paths},
        {"search.system_lib_dirs", Shape::paths},
        {"search.pkg_config", Shape::texts},
        {locator::programs_key, Shape::paths},
        {locator::records_key, Shape::paths},
        {"search.launchers", Shape::texts},
        {"search.help.*", Shape::text},
    };
    for (const std::string& language : vocabulary.languages) {
        rules.push_back({"compiler." + language, Shape::command});
    }
    for (const std::string& toolkit : vocabulary.toolkits) {
        rules.push_back({"compiler." + toolkit + "_host", Shape::command});
        rules.push_back({"compiler." + toolkit + "_root", Shape::path});
        rules.push_back({"search." + toolkit + "_roots", Shape::paths});
    }
    add_rules(rules, "flags.", dialect_rules(vocabulary.dialects));
    add_rules(rules, "link_flags.", dialect_rules(vocabulary.dialects));
    add_rules(rules, "library.*.", library_override_schema(vocabulary.dialects));
    return rules;
}

} // namespace kbuild
