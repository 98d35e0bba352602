// The warm path: one stat for each file that was read, and one for each folder that was searched.
#include "cache/evidence.hpp"

namespace kbuild {
namespace {

using Expect = FileFact::Expect;

std::string describe_answer(const std::string& folder, const Question& question) {
    switch (question.topic) {
    case Question::Topic::matching_names:
        return "the files that match " + path_in(folder, question.subject);
    case Question::Topic::all_names:
        return "the files in " + folder;
    case Question::Topic::link_target:
        return "the link " + path_in(folder, question.subject);
    case Question::Topic::loader_entries:
        return "the libraries that " + folder + " lists";
    }
    return folder;
}

/// Copies those of `all` that are not among `excluded`, which points into it in the same order.
template <class SomeFact>
std::vector<SomeFact> all_but(const std::vector<SomeFact>& all, const std::vector<const SomeFact*>& excluded) {
    std::vector<SomeFact> kept;
    auto next = excluded.begin();
    for (const SomeFact& fact : all) {
        if (next != excluded.end() && *next == &fact) {
            ++next;
        } else {
            kept.push_back(fact);
        }
    }
    return kept;
}

class Checker {
public:
    Checker(const Evidence& evidence, const World& world) : evidence_(evidence), world_(world), again_(world) {}

    Validity run() {
        for (const auto& [fact, digest] : evidence_.values) {
            if (const Digest current = digest_of(world_.value(fact)); current != digest) {
                return {Change{.type = Change::Type::value, .fact = fact, .current = current}};
            }
        }
        std::vector<const FileFact*> files;
        std::vector<const FolderFact*> folders;
        for (const FileFact& fact : evidence_.files) {
            if (!holds_by_stamp(fact)) {
                if (std::optional<Change> change = look_again(fact)) {
                    return {std::move(change)};
                }
                files.push_back(&fact);
            }
        }
        for (const FolderFact& fact : evidence_.folders) {
            if (!fact.settled || !has_stamp(fact.path, fact.stamp)) {
                if (std::optional<Change> change = look_again(fact)) {
                    return {std::move(change)};
                }
                folders.push_back(&fact);
            }
        }
        if (!worth_restamping_) {
            return {};
        }
        return {.restamped = restamp(files, folders)};
    }

private:
    /// A stamp that was taken earlier in this request serves, unless `is_good` rejects it.
    template <class Test> bool stamp_passes(const std::string& path, Test is_good) const {
        if (!world_.stamps) {
            return is_good(stamper_(path));
        }
        const std::lock_guard guard(world_.stamps->mutex);
        const auto [slot, added] = world_.stamps->by_path.try_emplace(path);
        if (added || !is_good(slot->second)) {
            slot->second = stamper_(path);
        }
        return is_good(slot->second);
    }

    bool has_stamp(const std::string& path, const Stamp& stamp) const {
        return stamp_passes(path, [&](const Stamp& current) { return current == stamp; });
    }

    bool holds_by_stamp(const FileFact& fact) const {
        if (fact.expect == Expect::content) {
            return fact.settled && has_stamp(fact.path, fact.stamp);
        }
        return stamp_passes(fact.path, [&](const Stamp& stamp) {
            if (fact.expect == Expect::folder) {
                return stamp.is_folder();
            }
            return stamp.exists() && stamp.is_file() == (fact.expect == Expect::file);
        });
    }

    std::optional<Change> look_again(const FileFact& fact) {
        FileFact current;
        if (fact.expect == Expect::content) {
            current = again_.file(fact.path, stamper_(fact.path), start_, fact.runnable.has_value());
        }
        if (current.stamp.exists() && current.digest == fact.digest && current.runnable == fact.runnable) {
            worth_restamping_ = worth_restamping_ || current.settled;
            return std::nullopt;
        }
        const Change::Type type = stamper_(fact.path).exists() ? Change::Type::file_changed : Change::Type::file_gone;
        return Change{.type = type, .path = fact.path, .current = current.digest};
    }

    /// A folder changes for many reasons, such as an output written beside the sources, so this too must be quick.
    std::optional<Change> look_again(const FolderFact& fact) {
        // The stamp is taken first, so that it is older than the looks that it will vouch for.
        const Stamp stamp = stamper_(fact.path);
        FolderFact kept{fact.path, stamp.settled_by(start_), stamp};
        std::string_view first_part;
        bool first_part_exists = false;
        std::size_t looks = 0;
        for (std::string_view rest = fact.absent; !rest.empty();) {
            const std::string_view name = rest.substr(0, rest.find('\0'));
            rest.remove_prefix(name.size() + 1);
            // The names are sorted, and one missing folder answers for all that are in it.
            if (const std::string_view part = name.substr(0, name.find('/')); part != first_part) {
                first_part = part;
                first_part_exists = own_stamp_of(world_.locate(path_in(fact.path, part))).exists();
                ++looks;
            }
            if (!first_part_exists && stamp.is_folder()) {
                kept.absent.append(name).append(1, '\0');
                continue;
            }
            const std::string path = path_in(fact.path, name);
            again_.missing(path);
            ++looks;
            if (stamper_(path).exists()) {
                return Change{.type = Change::Type::path_appeared, .path = path};
            }
        }
        // Writing the record again costs about as much as this many looks.
        constexpr std::size_t looks_per_write = 64;
        const bool has_better_stamp = kept.settled && (stamp != fact.stamp || !fact.settled);
        const bool covers_most_names = kept.absent.size() * 2 > fact.absent.size();
        if (looks > looks_per_write && has_better_stamp && covers_most_names) {
            worth_restamping_ = true;
        }
        again_.absorb({.folders = {std::move(kept)}});
        for (const auto& [question, answer] : fact.answers) {
            if (digest_of(again_.ask(fact.path, question)) != answer) {
                return Change{.type = Change::Type::answer, .path = fact.path, .question = question};
            }
            worth_restamping_ = worth_restamping_ || stamper_(fact.path).settled_by(start_);
        }
        return std::nullopt;
    }

    /// Gives the new form of the facts that were looked at again, with all the others as they stood.
    Evidence restamp(const std::vector<const FileFact*>& files, const std::vector<const FolderFact*>& folders) {
        again_.absorb({.values = evidence_.values,
                       .files = all_but(evidence_.files, files),
                       .folders = all_but(evidence_.folders, folders)});
        return again_.evidence();
    }

    const Evidence& evidence_;
    const World& world_;
    Observer again_; ///< Records the facts that their stamps could not vouch for.
    mutable Stamper stamper_{world_.root};
    Time start_ = now();
    bool worth_restamping_ = false;
};

} // namespace

std::string describe(const Change& change, const World& world) {
    switch (change.type) {
    case Change::Type::value:
        return describe(change.fact) + " changed";
    case Change::Type::file_changed:
        return world.locate(change.path) + " changed";
    case Change::Type::file_gone:
        return world.locate(change.path) + " is gone";
    case Change::Type::path_appeared:
        return world.locate(change.path) + " now exists";
    case Change::Type::answer:
        return describe_answer(world.locate(change.path), change.question) + " changed";
    }
    return change.path;
}

Validity validity_of(const Evidence& evidence, const World& world) { return Checker(evidence, world).run(); }

} // namespace kbuild
