#include "cache/bundle/index.hpp"

namespace kbuild {
namespace {

/// Of two modules that both run here, the one that uses more of the machine.
auto merit(const BundleEntry& entry) {
    long long cubin = 0;
    for (const GpuTarget& target : entry.gpus) {
        cubin = std::max(cubin, target.cubin && !target.ptx ? leading_number(target.arch) : 0);
    }
    return std::pair(entry.cpu_features.size(), cubin);
}

/// A `size` of 0 is unknown.
bool is_intact(const World& world, const std::string& file, std::uint64_t size, const std::string& digest) {
    return (size == 0 || stamp_of(file).size == size) && Observer(world).file(file).digest.hex() == digest;
}

} // namespace

/// Code is loaded from a file of its own, so such a bundle is unpacked, but as something that may be evicted.
std::string BundleIndex::unpack_tier(const std::string& file, bool mend) {
    const std::string checksum = bundle_checksum(file);
    const Store& store = context_.cache.writable();
    std::string folder = path_in(store.trees_folder(), checksum);
    if (mend || !stamp_of(folder).exists()) {
        const FileLock lock = store.lock(digest_of(checksum));
        context_.cache.take(lock);
        if (mend || !stamp_of(folder).exists()) {
            Bundle bundle = read_bundle(file);
            folder = path_in(store.trees_folder(), bundle.checksum);
            store.place(folder, "", unpacked(std::move(bundle)));
        }
    }
    touch(folder);
    return folder;
}

const Strings& BundleIndex::folders(bool mend) {
    if (folders_ && !mend) {
        return *folders_;
    }
    folders_.emplace();
    for (const Store* store : context_.cache.readable()) {
        Strings paths;
        for (const std::string& name : list_folder(store->bundles_folder())) {
            paths.push_back(path_in(store->bundles_folder(), name));
        }
        std::ranges::sort(paths, std::greater(), [](const std::string& path) { return stamp_of(path).modified; });
        append(*folders_, paths);
    }
    for (const std::string& file : context_.cache.bundle_files()) {
        try {
            folders_->push_back(unpack_tier(file, mend));
        } catch (const Error& error) {
            context_.check_cancel();
            context_.workshop.tell(Event::Type::note, "a read-only cache is not used: " + error.message());
        }
    }
    return *folders_;
}

std::optional<BuiltModule> BundleIndex::find(const Request& request, const Fields& fields, const Demand& demand,
                                             const std::map<std::string, std::string>& unloadable) {
    const std::string damaged = "its copy in the cache is damaged, and must be unpacked again";
    for (const bool mend : {false, true}) {
        if (mend && (!has(incompatibilities_, damaged) || context_.cache.bundle_files().empty())) {
            break;
        }
        incompatibilities_.clear();
        std::multimap<decltype(merit({})), std::pair<std::string, BundleEntry>, std::greater<>> ranked;
        for (const std::string& folder : folders(mend)) {
            for (const std::string& path : entries_for(folder, fields)) {
                if (std::optional<BundleEntry> entry = read_entry(path)) {
                    ranked.insert({merit(*entry), {path, *entry}});
                } else {
                    append_new(incompatibilities_, {damaged});
                }
            }
        }
        for (auto& [rank, found] : ranked) {
            auto& [path, entry] = found;
            const std::string file = file_of(path, entry);
            const std::string digest = entry.file.substr(0, entry.file.find('.'));
            if (unloadable.contains(digest)) {
                append_new(incompatibilities_, {unloadable.at(digest)});
                continue;
            }
            auto [reason, moved_libraries] = compatibility_of(context_, request, entry, name_of(path), demand);
            if (reason.empty() && !is_intact(context_.world, file, entry.file_size, digest)) {
                reason = damaged;
            }
            if (reason.empty()) {
                return BuiltModule{
                    .artifact = {request.name, entry.kind, file, digest, entry.compiler, true, {}, entry.warnings},
                    .kernels = std::move(entry.kernels),
                    .exclusive_symbols = std::move(entry.exclusive_symbols),
                    .from_bundle = true,
                    .moved_libraries = std::move(moved_libraries)};
            }
            append_new(incompatibilities_, {reason});
        }
    }
    return std::nullopt;
}

Strings BundleIndex::explain(const Request& request, const Fields& fields) {
    if (!incompatibilities_.empty() || folders().empty()) {
        return incompatibilities_;
    }
    Strings nearest;
    for (const std::string& folder : folders()) {
        for (const std::string& path : entries_named(folder, request.name)) {
            const Strings changes = differences(read_entry(path).value_or(BundleEntry{}).request, fields);
            nearest = nearest.empty() || changes.size() < nearest.size() ? changes : nearest;
        }
    }
    return {nearest.empty() ? "none holds a module of this name"
                            : "since it was packed, " + shorten(join(nearest, "; "), 300)};
}

bool BundleIndex::holds(const std::string& name) {
    return std::ranges::any_of(folders(),
                               [&](const std::string& folder) { return !entries_named(folder, name).empty(); });
}

} // namespace kbuild
