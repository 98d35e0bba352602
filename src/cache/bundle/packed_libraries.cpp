#include "cache/bundle/packed_libraries.hpp"

#include "cache/bundle/folders.hpp"
#include "cache/bundle/lookups.hpp"
#include "resolve/planner.hpp"

namespace kbuild {
namespace {

class LibraryRecorder {
public:
    LibraryRecorder(const Resolver& resolver, const Request& request, const Plan& plan, const Evidence& steps,
                    BundleEntry& entry)
        : resolver_(resolver), steps_(steps), entry_(entry), observer_(resolver.builder.world),
          stand_in_(resolver, entry, observer_), user_(library_user_of(request, plan)) {}

    /// Adds a Library and all that it needs. One that only a rejected copy needs matters only while it is missing.
    void add(const LibraryRequest& wanted, bool is_linked) {
        const std::string name = std::string(trim(wanted.name.name + " " + wanted.name.constraint()));
        if (!seen_.emplace(name, is_linked).second) {
            return;
        }
        const ResolvedLibrary resolved = resolve_library(resolver_, wanted.name, wanted.requirement, user_, observer_);
        if (resolved.found && !is_linked) {
            return;
        }
        PackedLibrary library{.name = name, .optional = wanted.optional, .found = resolved.found};
        std::vector<std::pair<std::string, bool>> needs;
        each_copy(resolver_, stand_in_.providers(wanted, observer_, user_), observer_, [&](const LibraryCopy& copy) {
            if (!copy.complete) {
                return false;
            }
            const bool chosen = resolved.found && copy.provider == resolved.provider && copy.origin == resolved.origin;
            for (const std::string& need : copy.needs) {
                needs.emplace_back(need, chosen);
            }
            if (chosen) {
                library.compared = !copy.in_toolkit;
                library.copy = describe_chosen(copy);
            } else {
                library.rejected.push_back(identity_of(describe(copy, observer_)));
            }
            return chosen;
        });
        entry_.libraries.push_back(std::move(library));
        for (const auto& [need, chosen] : needs) {
            add({.name = LibraryName::parse(need, {}), .optional = wanted.optional}, chosen);
        }
    }

private:
    /// With every header that the build read from the copy's own folders. The toolkit's are not compared.
    PackedCopy describe_chosen(LibraryCopy copy) {
        if (copy.in_toolkit) {
            copy.headers.clear();
            return describe(copy, observer_);
        }
        const FolderSet own(copy.include_dirs);
        for (const FileFact& fact : steps_.files) {
            if (fact.expect == FileFact::Expect::content) {
                append(copy.headers, own.names_of(fact.path));
            }
        }
        accept_lookups(copy.include_dirs, observer_, entry_);
        return describe(copy, observer_);
    }

    const Resolver& resolver_;
    const Evidence& steps_;
    BundleEntry& entry_;
    Observer observer_;
    StandIn stand_in_;
    LibraryUser user_;
    std::set<std::pair<std::string, bool>> seen_;
};

} // namespace

StandIn::StandIn(const Resolver& resolver, const BundleEntry& entry, Observer& observer) : resolver_(resolver) {
    if (entry.kind == Kind::device) {
        return;
    }
    const Compiler& compiler = compiler_of(resolver.registry, entry);
    Tool& tool = tool_.emplace(
        Tool{.compiler = &compiler, .os = entry.os, .arch = entry.arch, .family = compiler.traits().name});
    for (const std::string& variable : compiler.traits().path_variables) {
        append(tool.include_dirs, added_folders(entry, variable, observer));
    }
    tool.lib_dirs = tool.include_dirs;
    append(tool.include_dirs, entry.compiler_include_dirs);
    append(tool.lib_dirs, entry.compiler_lib_dirs);
}

std::vector<Provider> StandIn::providers(const LibraryRequest& wanted, Observer& observer,
                                         const LibraryUser& builder) const {
    LibraryUser user{.toolkit = builder.toolkit, .toolkit_backend = builder.toolkit_backend};
    if (tool_) {
        user.tool = &*tool_;
    }
    return bundle_providers(resolver_, wanted.name.name, wanted.requirement, user, observer);
}

std::string library_stem(const std::string& path) {
    const std::string name = name_of(path);
    return name.substr(0, name.find('.'));
}

bool is_shared_library(const std::string& path) {
    return contains(name_of(path), ".so.") || has(Strings{".so", ".dylib", ".tbd", ".dll"}, suffix_of(path));
}

std::string flags_digest(const LibraryCopy& copy) { return digest_of(join(copy.flags, "\n")).hex(); }

PackedCopy describe(const LibraryCopy& copy, Observer& observer) {
    PackedCopy packed{.provider = copy.provider, .version = copy.version, .flags = flags_digest(copy)};
    std::ranges::transform(copy.include_dirs, std::back_inserter(packed.folder_names), name_of);
    if (!copy.headers.empty()) {
        const SearchPath search(copy.header_dirs, observer);
        for (const std::string& name : copy.headers) {
            if (const std::optional<FileFact> header = search.find(name)) {
                packed.headers[name] = header->digest.hex();
            }
        }
    }
    for (const std::string& path : copy.files) {
        packed.files[library_stem(path)] = {real_path(path), observer.file(path).digest.hex()};
    }
    return packed;
}

std::string identity_of(const PackedCopy& copy) {
    Key key("copy");
    key.add(copy.provider).add(copy.version).add(copy.flags);
    for (const auto& [name, digest] : copy.headers) {
        key.add(name).add(digest);
    }
    for (const auto& [stem, file] : copy.files) {
        key.add(stem).add(file.digest);
    }
    return key.digest().hex();
}

void record_libraries(const Resolver& resolver, const Request& request, const Plan& plan, const Evidence& steps,
                      BundleEntry& entry) {
    LibraryRecorder recorder(resolver, request, plan, steps, entry);
    for (const LibraryRequest& wanted : libraries_of(request, nullptr)) {
        recorder.add(wanted, true);
    }
}

} // namespace kbuild
