#include "resolve/library_copies.hpp"

#include "resolve/toolkit.hpp"

namespace kbuild {
namespace {

Strings flags_of(const Usage& usage) {
    Strings words;
    for (const auto& [name, value] : usage.defines) {
        words.push_back(name + "=" + value);
    }
    const auto add = [&](const Strings& more) { std::ranges::transform(more, std::back_inserter(words), name_of); };
    add(usage.libs);
    add(usage.frameworks);
    for (const DialectFlags* flags : {&usage.flags, &usage.link_flags}) {
        for (const auto& [dialect, its] : *flags) {
            add(its);
        }
    }
    std::ranges::sort(words);
    return words;
}

bool is_in_toolkit(const TomlValue& fields, const Registry& registry) {
    const Strings roots = fields.texts_at("roots");
    return !roots.empty() && std::ranges::all_of(roots, [&](const std::string& root) {
        return toolkit_named_in(root, registry) != nullptr;
    });
}

LibraryCopy examine(const Resolver& resolver, const Provider& provider, LibraryLocation location, Observer& observer) {
    const TomlValue& fields = provider.fields;
    const Usage given = location.usage;
    LibraryCopy copy{.provider = fields.text_at("name"),
                     .origin = location.label,
                     .version = fields.text_at("version", location.version),
                     .flags = flags_of(given),
                     .needs = fields.texts_at("needs"),
                     .in_toolkit = is_in_toolkit(fields, resolver.registry),
                     .binds_to_host = given.undefined_symbols};
    copy.asked = !fields.items_at("ask").empty() && location.searches_system && !given.system_include_dirs.empty();
    copy.complete = !locate_files(resolver, provider, location, observer);
    copy.include_dirs = location.usage.system_include_dirs;
    copy.header_dirs = given.system_include_dirs;
    if (location.searches_system && provider.user.tool != nullptr) {
        append(copy.header_dirs, provider.user.tool->include_dirs);
    }
    // A provider that is only a compiler's flag, as for OpenMP, has that compiler's headers.
    if (!given.libs.empty() || !copy.include_dirs.empty() || given.flags.empty()) {
        copy.headers = split(fields.text_at("probe.header"), " ");
        append(copy.headers, provider.requirement.headers);
    }
    std::ranges::copy_if(location.usage.libs, std::back_inserter(copy.files), is_absolute);
    copy.bare = !copy.files.empty() && copy.include_dirs.empty() && copy.version.empty() && provider.profile == nullptr;
    return copy;
}

} // namespace

void each_copy(const Resolver& resolver, const std::vector<Provider>& providers, Observer& observer,
               const std::function<bool(const LibraryCopy&)>& take) {
    bool done = false;
    for (auto provider = providers.begin(); provider != providers.end() && !done; ++provider) {
        each_location(resolver, *provider, observer, [&](LibraryLocation location) {
            if (!location.problem.empty()) {
                return false;
            }
            const bool has_version = !location.version.empty();
            const LibraryCopy copy = examine(resolver, *provider, std::move(location), observer);
            done = (copy.complete || copy.asked || has_version) && take(copy);
            return done;
        });
    }
}

} // namespace kbuild
