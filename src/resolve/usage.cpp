// Combining what the module, its Libraries and the profile ask for.
#include "resolve/libraries.hpp"

#include "support/embedded.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

void merge_environment(EnvironmentFlags& flags, const EnvironmentFlags& more) {
    for (const auto language : {&EnvironmentFlags::c, &EnvironmentFlags::cxx}) {
        append((flags.*language).include_dirs, (more.*language).include_dirs);
        append((flags.*language).flags, (more.*language).flags);
    }
    append(flags.lib_dirs, more.lib_dirs);
    append(flags.link_flags, more.link_flags);
}

/// One Library may bring another unasked, as MKL brings an OpenMP runtime, so all the bundled ones are watched.
std::map<std::string, std::string> bundled_exclusive_symbols() {
    std::map<std::string, std::string> symbols;
    for (const std::string& name : embedded_names("toolchains/libraries")) {
        const std::string_view text = *embedded_file("toolchains/libraries/" + name + ".toml");
        if (const std::optional<std::string> symbol = line_after(text, "exclusive_symbol = ")) {
            symbols[name] = replace_all(*symbol, "\"", "");
        }
    }
    return symbols;
}

} // namespace

void merge(Usage& usage, const Usage& more, const std::string& whose) {
    for (const auto& [name, value] : more.defines) {
        if (const auto [known, added] = usage.defines.emplace(name, value); known->second != value) {
            throw Error(Fault::usage,
                        in_quotes(whose) + " needs " + name + "=" + value + ", but it is already defined as " +
                            known->second,
                        "make the two agree, or remove one");
        }
    }
    for (const auto field : {&Usage::include_dirs, &Usage::system_include_dirs, &Usage::lib_dirs, &Usage::runtime_dirs,
                             &Usage::frameworks}) {
        append_new(usage.*field, more.*field);
    }
    usage.undefined_symbols = usage.undefined_symbols || more.undefined_symbols;
    merge_flags(usage, more);
    merge_environment(usage.environment, more.environment);
}

void use_library(Cache& cache, const ResolvedLibrary& library, const std::string& name, Usage& usage) {
    for (const auto& [owner, headers] : library.headers) {
        append_new(usage.system_include_dirs, {cache.tree(headers)});
    }
    merge(usage, library.usage, name);
}

std::map<std::string, std::string> use_libraries(const Resolver& resolver, const std::vector<LibraryRequest>& wanted,
                                                 const LibraryUser& user, Usage& usage, Observer& observer) {
    if (wanted.empty()) {
        return {};
    }
    std::vector<ResolvedLibrary> resolved(wanted.size());
    std::vector<Evidence> evidence(wanted.size());
    for_each_index(wanted.size(), wanted.size() > 1 ? resolver.builder.jobs.limit() + 1 : 1, [&](std::size_t index) {
        Observer own(resolver.builder.world);
        resolved[index] = resolve_library(resolver, wanted[index].name, wanted[index].requirement, user, own);
        evidence[index] = own.evidence();
    });
    std::map<std::string, std::string> exclusive_symbols = bundled_exclusive_symbols();
    for (std::size_t index = 0; index < wanted.size(); ++index) {
        const LibraryRequest& one = wanted[index];
        observer.absorb(evidence[index]);
        if (!resolved[index].found && !one.optional) {
            throw Error(library_not_found(one.name, resolved[index], one.where));
        }
        if (!resolved[index].found) {
            continue;
        }
        use_library(resolver.builder.cache, resolved[index], one.name.name, usage);
        exclusive_symbols.merge(resolved[index].exclusive_symbols);
        if (one.optional) {
            std::string macro = "KBUILD_HAVE_" + upper(one.name.name);
            std::ranges::replace_if(macro, std::not_fn(is_word_letter), '_');
            usage.defines.emplace(macro, "1");
        }
    }
    return exclusive_symbols;
}

Settings base_settings(const Resolver& resolver, const Tool* tool, Observer& observer) {
    Settings settings;
    if (tool == nullptr) {
        settings.target = {.os = host::os(), .arch = host::arch()};
    } else {
        settings.target = {.os = tool->os, .arch = tool->arch, .cpu = tool->cpu};
    }
    if (settings.target.cpu == "native") {
        settings.target.missing_features = host::processor().missing_features;
    }
    settings.static_crt = resolver.settings.text("compiler.crt", observer) == "static";
    for (const auto& [key, flags] :
         {std::pair("flags", &settings.usage.flags), std::pair("link_flags", &settings.usage.link_flags)}) {
        const TomlValue table = resolver.settings.demanded(key, observer).value_or(TomlValue{});
        for (const TomlValue& dialect : table.items) {
            for (const TomlValue& flag : dialect.items) {
                (*flags)[dialect.key].push_back(resolver.settings.profile.expand(flag, variables_of(observer)));
            }
        }
    }
    return settings;
}

} // namespace kbuild
