#include "cache/bundle/library_match.hpp"

#include "cache/bundle/folders.hpp"
#include "cache/bundle/lookups.hpp"
#include "cache/bundle/packed_libraries.hpp"
#include "resolve/planner.hpp"
#include "support/serial.hpp"

namespace kbuild {
namespace {

std::string conflict_with(const std::string& library, const LibraryCopy& copy, const std::string& difference) {
    return "library " + in_quotes(library) + " is found here " + copy.origin + ", and " + difference;
}

std::string unlike_packed(const std::string& path) { return path + " is not what it was packed with"; }

/// Holds one packed Library against the node's copies of it.
class Comparison {
public:
    Comparison(const Resolver& resolver, const BundleEntry& entry, const PackedLibrary& library, Observer& observer)
        : resolver_(resolver), entry_(entry), library_(library), name_(LibraryName::parse(library.name, {})),
          observer_(observer) {}

    LibraryMatch run(const std::vector<Provider>& providers) {
        bool decided = false;
        if (library_.compared || !library_.found) {
            each_copy(resolver_, providers, observer_,
                      [&](const LibraryCopy& copy) { return decided = consider(copy); });
        }
        if (!decided && library_.optional) {
            for (const auto& [stem, file] : library_.copy.files) {
                if (is_shared_library(file.path) && !observer_.is_file(file.path)) {
                    result_.may_not_load =
                        "it uses the optional library " + in_quotes(name_.name) + ", and " + file.path + " is missing";
                }
            }
        }
        return result_;
    }

private:
    /// Returns whether a build here would take this copy.
    bool consider(const LibraryCopy& copy) {
        const bool out_of_bounds =
            !copy.version.empty() && copy.version != library_.copy.version && !name_.admits(copy.version);
        if (!copy.complete || out_of_bounds) {
            // A build cannot use it, but unless a better one follows, it is what the module will run with.
            if (const std::string difference = other_release(copy); library_.found && !difference.empty()) {
                result_.conflict = conflict_with(name_.name, copy, difference);
            }
            return false;
        }
        if (!library_.rejected.empty() && has(library_.rejected, identity_of(describe(copy, observer_)))) {
            return false;
        }
        result_.conflict.clear();
        if (const std::string difference = first_difference(copy); !difference.empty()) {
            result_.conflict = conflict_with(name_.name, copy, difference);
        } else if (flags_digest(copy) == library_.copy.flags) {
            result_.identical = {name_.name};
        }
        return true;
    }

    std::string first_difference(const LibraryCopy& copy) {
        const PackedCopy& packed = library_.copy;
        if (!library_.found) {
            return "it was packed without it";
        }
        const bool is_same_provider = copy.provider == packed.provider || (copy.bare && has_packed_files(copy));
        if (!copy.provider.empty() && !packed.provider.empty() && !is_same_provider) {
            return "that is " + copy.provider + ", but it was packed with " + packed.provider;
        }
        if (std::string difference = other_release(copy); !difference.empty()) {
            return difference;
        }
        if (const std::string header = other_header(copy); !header.empty()) {
            return unlike_packed(header);
        }
        if (flags_digest(copy) != packed.flags && (!copy.bare || !is_same_provider)) {
            return "its flags are not those that it was packed with";
        }
        for (const std::string& path : copy.files) {
            if (!agrees(path)) {
                return unlike_packed(path);
            }
        }
        return "";
    }

    /// Without pkg-config, a name such as libmpi.so may be taken for another provider's. The files tell.
    [[nodiscard]] bool has_packed_files(const LibraryCopy& copy) const {
        return !copy.files.empty() && std::ranges::all_of(copy.files, [&](const std::string& path) {
            const auto packed = library_.copy.files.find(library_stem(path));
            return packed != library_.copy.files.end() && real_path(packed->second.path) == real_path(path);
        });
    }

    /// An interpreter that was installed without its headers still names their folder, and that name holds its ABI.
    [[nodiscard]] std::string other_release(const LibraryCopy& copy) const {
        const PackedCopy& packed = library_.copy;
        if (!copy.version.empty() && !packed.version.empty() && copy.version != packed.version) {
            return "that is version " + copy.version + ", but it was packed with " + packed.version;
        }
        if (copy.asked && !copy.complete && !packed.folder_names.empty()) {
            if (const std::string folder = name_of(copy.include_dirs.front()); !has(packed.folder_names, folder)) {
                return "that is " + folder + ", but it was packed with " + packed.folder_names.front();
            }
        }
        return "";
    }

    std::string other_header(const LibraryCopy& copy) {
        if (!library_.copy.headers.empty()) {
            const SearchPath search(copy.header_dirs, observer_);
            for (const auto& [name, digest] : library_.copy.headers) {
                if (const std::optional<FileFact> header = search.find(name);
                    header && header->digest.hex() != digest) {
                    return header->path;
                }
            }
        }
        return match_lookups(entry_, copy.include_dirs, observer_).other_file;
    }

    /// An archive is part of the module, so it must be the same. Of a shared library, the node's must be the one that
    /// is loaded.
    bool agrees(const std::string& path) {
        const auto found = library_.copy.files.find(library_stem(path));
        if (found == library_.copy.files.end()) {
            return true;
        }
        const PackedFile& packed = found->second;
        if (!is_shared_library(path) || !is_shared_library(packed.path)) {
            return observer_.file(path).digest.hex() == packed.digest;
        }
        if (path == packed.path) {
            return true;
        }
        if (const FileFact there = observer_.file(packed.path); there.stamp.exists()) {
            return there.digest == observer_.file(path).digest;
        }
        if (!is_system_folder(resolver_, parent_of(path), observer_)) {
            result_.moved.insert(result_.moved.begin(), path);
            if (!has(folders_in_variable("LD_LIBRARY_PATH", observer_), parent_of(path))) {
                result_.may_not_load = "it looks for " + packed.path + ", which here is " + path;
            }
        }
        return true;
    }

    const Resolver& resolver_;
    const BundleEntry& entry_;
    const PackedLibrary& library_;
    const LibraryName name_;
    Observer& observer_;
    LibraryMatch result_;
};

/// An earlier release recorded only the files that it read outside the system's folders.
std::string earlier_difference(const BundleEntry& entry, const LibraryRequest& wanted, const LibraryCopy& copy,
                               Observer& observer) {
    Strings folders = copy.include_dirs;
    for (const std::string& path : copy.files) {
        if (!is_shared_library(path)) {
            folders.push_back(parent_of(path));
        }
    }
    BundleEntry files_alone{.library_files = entry.library_files};
    if (const std::string other = match_lookups(files_alone, folders, observer).other_file; !other.empty()) {
        return unlike_packed(other);
    }
    if (!copy.binds_to_host || copy.headers.empty() || copy.include_dirs.empty()) {
        return "";
    }
    // No loader checks an interpreter's ABI, so the folder of its main header has to tell.
    for (const Digests* files : {&entry.library_files, &entry.headers}) {
        for (const auto& [path, digest] : *files) {
            if (name_of(path) != copy.headers.front()) {
                continue;
            }
            if (name_of(parent_of(path)) == name_of(copy.include_dirs.front())) {
                return "";
            }
            return "it was packed with " + path;
        }
    }
    const bool is_systems = FolderSet(entry.compiler_include_dirs).depth_of(copy.include_dirs.front()) > 0;
    if (is_systems || wanted.optional || !entry.device_compiler.empty()) {
        return "";
    }
    return "it was packed with the one in the system's folders";
}

/// Compares Libraries one at a time, and adds up the answers.
class Matcher {
public:
    Matcher(const Resolver& resolver, const BundleEntry& entry, const std::string& entry_id)
        : resolver_(resolver), entry_(entry), entry_id_(entry_id), setup_(resolver.builder.world),
          stand_in_(resolver, entry, setup_) {}

    void add(const LibraryRequest& wanted, const PackedLibrary& library) {
        add(wanted, [&](const std::vector<Provider>& providers, Observer& observer) {
            return Comparison(resolver_, entry_, library, observer).run(providers);
        });
    }

    /// For a bundle from an earlier release. The first copy stands for the one that a build would take.
    void add_undescribed(const LibraryRequest& wanted) {
        if (!seen_.insert(wanted.name.name).second) {
            return;
        }
        Strings needs;
        for (const Provider& provider : stand_in_.providers(wanted, setup_)) {
            append_new(needs, provider.fields.texts_at("needs"));
        }
        add(wanted, [&](const std::vector<Provider>& providers, Observer& observer) {
            LibraryMatch match;
            each_copy(resolver_, providers, observer, [&](const LibraryCopy& copy) {
                if (copy.in_toolkit || (!copy.version.empty() && !wanted.name.admits(copy.version))) {
                    return false;
                }
                if (const std::string difference = earlier_difference(entry_, wanted, copy, observer);
                    !difference.empty()) {
                    match.conflict = conflict_with(wanted.name.name, copy, difference);
                }
                return copy.complete;
            });
            return match;
        });
        for (const std::string& need : needs) {
            add_undescribed({.name = LibraryName::parse(need, {}), .optional = wanted.optional});
        }
    }

    LibraryMatch total;

private:
    using Compare = std::function<LibraryMatch(const std::vector<Provider>&, Observer&)>;

    void add(const LibraryRequest& wanted, const Compare& compare) {
        if (!total.conflict.empty()) {
            return;
        }
        const LibraryMatch match = remembered(wanted, compare);
        total.conflict = match.conflict;
        append(total.identical, match.identical);
        total.moved.insert(total.moved.begin(), match.moved.begin(), match.moved.end());
        if (!match.may_not_load.empty()) {
            total.may_not_load = match.may_not_load;
        }
    }

    /// This does without `Cache::remember`, whose lock needs a folder to write to. A node may have none.
    LibraryMatch remembered(const LibraryRequest& wanted, const Compare& compare) {
        const std::vector<Provider> providers = stand_in_.providers(wanted, setup_);
        Key key("packed library");
        key.add(entry_id_).add(wanted.name.name).add(wanted.name.constraint());
        for (const Provider& provider : providers) {
            key.add(provider.fields.str()).add(provider.fields.base);
        }
        if (const std::optional<CacheEntry> cached = resolver_.builder.cache.find(key.id(), resolver_.builder.world)) {
            return from_bytes<LibraryMatch>(cached->payload);
        }
        Observer observer(resolver_.builder.world);
        observer.absorb(setup_.evidence());
        observer.profile_table("variables");
        try {
            LibraryMatch match = compare(providers, observer);
            resolver_.builder.cache.keep(key.id(), resolver_.builder.world, {{to_bytes(match)}, observer.evidence()});
            return match;
        } catch (const Error& error) {
            resolver_.builder.cache.options().cancellation.throw_if_requested();
            if (error.fault() == Fault::usage) {
                return {}; // One profile serves many machines, and this one lacks a folder that it names.
            }
            return {"library " + in_quotes(wanted.name.name) + " cannot be compared: " + error.message()};
        }
    }

    const Resolver& resolver_;
    const BundleEntry& entry_;
    const std::string& entry_id_;
    Observer setup_;
    StandIn stand_in_;
    std::set<std::string> seen_;
};

} // namespace

LibraryMatch match_libraries(const Resolver& resolver, const Request& request, const BundleEntry& entry,
                             const std::string& entry_id) {
    const std::vector<LibraryRequest> named = libraries_of(request, nullptr);
    if (named.empty()) {
        return {};
    }
    Matcher matcher(resolver, entry, entry_id);
    if (!entry.describes_libraries()) {
        std::ranges::for_each(named, [&](const LibraryRequest& wanted) { matcher.add_undescribed(wanted); });
    }
    for (const PackedLibrary& library : entry.libraries) {
        LibraryRequest wanted{LibraryName::parse(library.name, {})};
        if (const auto required = request.spec.require.find(wanted.name.name); required != request.spec.require.end()) {
            wanted.requirement = required->second;
        }
        matcher.add(wanted, library);
    }
    return matcher.total;
}

} // namespace kbuild
