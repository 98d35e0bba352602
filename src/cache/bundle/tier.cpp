#include "cache/bundle/tier.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

/// Of two modules that both run here, the one with the higher merit uses more of the machine.
auto merit(const BundleEntry& entry) { return std::pair(entry.cpu_features.size(), newest_machine_code(entry.gpus)); }

/// A `size` of 0 is unknown.
bool is_intact(const World& world, const std::string& file, std::uint64_t size, const std::string& digest) {
    return (size == 0 || stamp_of(file).size == size) && Observer(world).file(file).digest.hex() == digest;
}

} // namespace

void BundleTier::note_damage() {
    found_damage_ = true;
    append_new(incompatibilities_, {"its copy in the cache is damaged, and must be unpacked again"});
}

std::vector<BundleTier::Candidate> BundleTier::ranked_candidates() {
    std::vector<Candidate> candidates;
    for (const std::string& folder : index_.folders()) {
        for (const std::string& path : entries_for(folder, stored_fields(fields_))) {
            if (std::optional<BundleEntry> entry = read_entry(path)) {
                candidates.push_back({path, std::move(*entry)});
            } else {
                note_damage();
            }
        }
    }
    std::ranges::stable_sort(candidates, std::greater(), [](const Candidate& one) { return merit(one.entry); });
    return candidates;
}

std::optional<BuiltModule> BundleTier::try_candidate(Candidate& candidate) {
    BundleEntry& entry = candidate.entry;
    const std::string file = file_of(candidate.path, entry);
    const std::string digest = entry.file.substr(0, entry.file.find('.'));
    if (unloadable_.contains(digest)) {
        append_new(incompatibilities_, {unloadable_.at(digest)});
        return std::nullopt;
    }
    Compatibility match = compatibility_of(resolver_, request_, entry, name_of(candidate.path), to_load_);
    if (!match.incompatibility.empty()) {
        append_new(incompatibilities_, {match.incompatibility});
        return std::nullopt;
    }
    if (!is_intact(resolver_.builder.world, file, entry.file_size, digest)) {
        note_damage();
        return std::nullopt;
    }
    BuiltModule module{.origin = BuiltModule::Origin::bundle,
                       .artifact = artifact_for(request_),
                       .kernels = std::move(entry.kernels),
                       .exclusive_symbols = std::move(entry.exclusive_symbols),
                       .moved_libraries = std::move(match.moved_libraries)};
    module.artifact.path = file;
    module.artifact.digest = digest;
    module.artifact.compiler = entry.compiler;
    module.artifact.warnings = entry.warnings;
    return module;
}

std::optional<BuiltModule> BundleTier::find_best() {
    incompatibilities_.clear();
    for (Candidate& candidate : ranked_candidates()) {
        if (std::optional<BuiltModule> module = try_candidate(candidate)) {
            return module;
        }
    }
    return std::nullopt;
}

std::optional<BuiltModule> BundleTier::find() {
    std::optional<BuiltModule> module = find_best();
    if (!module && found_damage_ && index_.repair()) {
        module = find_best();
    }
    return module;
}

Strings BundleTier::explain() {
    if (!incompatibilities_.empty() || index_.folders().empty()) {
        return incompatibilities_;
    }
    Strings fewest_changes;
    for (const std::string& folder : index_.folders()) {
        for (const std::string& path : entries_named(folder, request_.name)) {
            const Strings changes = differences(fields_from(read_entry(path).value_or(BundleEntry{}).request), fields_);
            if (fewest_changes.empty() || changes.size() < fewest_changes.size()) {
                fewest_changes = changes;
            }
        }
    }
    if (fewest_changes.empty()) {
        return {"none holds a module of this name"};
    }
    constexpr std::size_t longest_list = 300;
    return {"since it was packed, " + shorten(join(fewest_changes, "; "), longest_list)};
}

} // namespace kbuild
