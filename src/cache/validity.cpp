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

class Checker {
public:
    Checker(const Evidence& evidence, const World& world) : evidence_(evidence), world_(world), again_(world) {}

    Validity run() {
        for (const auto& [fact, digest] : evidence_.values) {
            if (const Digest current = digest_of(world_.value(fact)); current != digest) {
                return {describe(fact) + " changed", {}, current};
            }
        }
        std::vector<const FileFact*> files;
        std::vector<const FolderFact*> folders;
        for (const FileFact& fact : evidence_.files) {
            if (!holds_by_stamp(fact)) {
                if (std::string change = look_again(fact); !change.empty()) {
                    return {std::move(change), {}, last_read_};
                }
                files.push_back(&fact);
            }
        }
        for (const FolderFact& fact : evidence_.folders) {
            if (!fact.settled || !has_stamp(fact.path, fact.stamp)) {
                if (std::string change = look_again(fact); !change.empty()) {
                    return {std::move(change)};
                }
                folders.push_back(&fact);
            }
        }
        return files.empty() && folders.empty() ? Validity{} : restamp(files, folders);
    }

private:
    /// A stamp that was taken earlier in this request serves, unless `is_good` rejects it.
    template <class Test> bool stamp_passes(const std::string& path, Test is_good) const {
        if (!world_.stamps) {
            return is_good(stamper_(path));
        }
        const std::lock_guard guard(world_.stamps->mutex);
        const auto [entry, added] = world_.stamps->by_path.try_emplace(path);
        if (added || !is_good(entry->second)) {
            entry->second = stamper_(path);
        }
        return is_good(entry->second);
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

    std::string look_again(const FileFact& fact) {
        FileFact current;
        if (fact.expect == Expect::content) {
            current = again_.file(fact.path, stamper_(fact.path), start_, fact.runnable.has_value());
        }
        if (current.stamp.exists() && current.digest == fact.digest && current.runnable == fact.runnable) {
            improved_ = improved_ || current.settled;
            return "";
        }
        last_read_ = current.digest;
        return world_.locate(fact.path) + (stamper_(fact.path).exists() ? " changed" : " is gone");
    }

    /// A folder changes for many reasons, such as an output written beside the sources, so this too must be quick.
    std::string look_again(const FolderFact& fact) {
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
                return world_.locate(path) + " now exists";
            }
        }
        // Writing the record again costs as much as many looks.
        improved_ = improved_ || (looks > 64 && kept.settled && (stamp != fact.stamp || !fact.settled) &&
                                  kept.absent.size() * 2 > fact.absent.size());
        again_.absorb({.folders = {std::move(kept)}});
        for (const auto& [question, answer] : fact.answers) {
            if (digest_of(again_.ask(fact.path, question)) != answer) {
                return describe_answer(world_.locate(fact.path), question) + " changed";
            }
            improved_ = improved_ || stamper_(fact.path).settled_by(start_);
        }
        return "";
    }

    /// The facts that were looked at again, with all the others as they stood.
    Validity restamp(const std::vector<const FileFact*>& files, const std::vector<const FolderFact*>& folders) {
        if (!improved_) {
            return {};
        }
        const auto others = [](const auto& all, const auto& redone, auto& kept) {
            auto next = redone.begin();
            for (const auto& fact : all) {
                if (next != redone.end() && *next == &fact) {
                    ++next;
                } else {
                    kept.push_back(fact);
                }
            }
        };
        Evidence kept{evidence_.values};
        others(evidence_.files, files, kept.files);
        others(evidence_.folders, folders, kept.folders);
        again_.absorb(kept);
        return {"", again_.evidence()};
    }

    const Evidence& evidence_;
    const World& world_;
    Observer again_;
    mutable Stamper stamper_{world_.root};
    Time start_ = now();
    bool improved_ = false;
    Digest last_read_;
};

} // namespace

Validity validity_of(const Evidence& evidence, const World& world) { return Checker(evidence, world).run(); }

} // namespace kbuild
