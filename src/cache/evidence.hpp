// What a piece of work saw of the world, and whether the world still looks that way.
#pragma once

#include "model/fact.hpp"
#include "platform/files.hpp"
#include "support/digest.hpp"

#include <cereal/cereal.hpp>

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <unordered_map>

namespace kbuild {

struct FileFact {
    enum class Expect : std::uint8_t { content, file, no_file, folder };

    std::string path;
    Expect expect = Expect::content;
    bool settled = false; ///< The stamp alone can vouch for the content.
    Stamp stamp{};
    Digest digest{};
    std::optional<bool> runnable{}; ///< Set where it mattered whether the file could be run.

    /// A warm load reads thousands of these, and cereal is quicker with a few large pieces than with many small ones.
    template <class Archive> void serialize(Archive& archive) {
        archive(path, expect, settled, runnable, cereal::binary_data(&stamp, sizeof stamp),
                cereal::binary_data(&digest, sizeof digest));
    }
};

/// Something about a folder whose answer can change only if the folder's stamp does.
struct Question {
    enum class Topic : std::uint8_t {
        matching_names, ///< Which names match the pattern in `subject`?
        all_names,
        link_target,    ///< Where does the link named `subject` lead?
        loader_entries, ///< The "folder" is the loader's index. What does it list for the names in `subject`?
    };
    Topic topic = Topic::all_names;
    std::string subject{};

    auto operator<=>(const Question&) const = default;
    template <class Archive> void serialize(Archive& archive) { archive(topic, subject); }
};

/// Failed look-ups, under the nearest folder that existed. One stamp vouches for them all.
struct FolderFact {
    std::string path;
    bool settled = false;
    Stamp stamp{};
    std::string absent{}; ///< Relative paths, each ending in a NUL.
    std::map<Question, Digest> answers{};

    template <class Archive> void serialize(Archive& archive) { archive(path, settled, stamp, absent, answers); }
};

/// A relative path starts at the module's folder, so that evidence holds for a copy of that folder too.
struct Evidence {
    std::map<Fact, Digest> values{}; ///< Digests, since a variable may hold a secret.
    std::vector<FileFact> files{};
    std::vector<FolderFact> folders{};

    std::string unrepeatable{}; ///< Why the result must not be reused. Never stored.
    bool disturbed = false;     ///< An input changed while it was being read. Never stored.

    /// Gives a digest of what was seen. The stamps do not affect it.
    [[nodiscard]] Digest identity() const;
    /// Afterwards every file is checked by its content, and every look-up is repeated.
    void forget_stamps();
    template <class Archive> void serialize(Archive& archive) { archive(values, files, folders); }
};

/// The world as one request sees it.
struct World {
    std::string root{};
    std::function<std::string(const Fact&)> value{};
    std::function<Digest(const std::string& path, const Stamp&)> digest{};

    /// Stamps taken during this request, so that 200 objects do not each look at the same headers.
    struct Stamps {
        std::mutex mutex;
        std::unordered_map<std::string, Stamp> by_path;
        /// Each answer holds for as long as its folder has the stamp that is kept with it.
        std::map<std::pair<std::string, Question>, std::pair<Stamp, std::string>> answers;
    };
    std::shared_ptr<Stamps> stamps{};

    [[nodiscard]] std::string locate(const std::string& path) const { return path_in(root, path); }
};

/// Looks at the world and remembers what it saw. Each thread needs its own.
class Observer {
public:
    explicit Observer(const World& world) : world_(world) {}

    [[nodiscard]] const World& world() const { return world_; }

    std::string value(const Fact& fact);
    [[nodiscard]] bool has_seen(const Fact& fact) const { return rest_.values.contains(fact); }
    std::string variable(const std::string& name) { return value({Fact::Topic::variable, name}); }
    void profile_table(const std::string& key) { value({Fact::Topic::profile_table, key}); }
    void modification_time(const std::string& path) { value({Fact::Topic::modification_time, path}); }
    std::string module_folder() { return value({Fact::Topic::module_folder}); }
    std::string working_folder() { return value({Fact::Topic::working_folder}); }

    /// Depends on the file's content. The stamp says `absent` if there is no such file.
    FileFact file(const std::string& path);
    /// Does the same, for a caller that took the file's `stamp` just after `moment`. With `to_run` it depends also on
    /// whether the file can be run.
    FileFact file(const std::string& path, const Stamp& stamp, Time moment, bool to_run);
    /// Gives the digest that was recorded for a file, or an empty one.
    [[nodiscard]] Digest digest_seen(const std::string& path) const;
    std::optional<std::string> text(const std::string& path);
    /// These two depend on existence alone.
    bool is_file(const std::string& path);
    bool is_folder(const std::string& path);
    /// Depends on whether the path, which has this stamp, is a file, a folder or absent.
    void type_of(const std::string& path, const Stamp& stamp);
    /// Gives the paths that match, the highest version first. Any part of `pattern` may hold `*` and `[0-9]`.
    Strings glob(const std::string& pattern);
    /// Gives the names in `folder` that match, in the same order.
    Strings list(const std::string& folder, const std::string& pattern);
    /// Depends on the answer, in which names are joined by slashes.
    std::string ask(const std::string& folder, const Question& question);
    /// Records a look-up that has just been seen to fail.
    void missing(const std::string& path);
    /// Records those of `names` that are not in `folder`, and returns the paths of the others.
    Strings missing_in(const std::string& folder, std::vector<std::string_view> names);

    void absorb(const Evidence& evidence);
    void unrepeatable(const std::string& why);
    void disturbed(const std::string& path);
    [[nodiscard]] const std::string& why_unrepeatable() const { return rest_.unrepeatable; }
    /// Drops all that was seen in this folder.
    void forget(const std::string& folder);

    [[nodiscard]] Evidence evidence() const;

private:
    struct Folder {
        Stamp stamp;
        bool settled = false;
        std::set<std::string> absent{}; ///< Runs of names, as in FolderFact.
        std::map<Question, Digest> answers{};
    };

    void add(const FileFact& fact);
    /// Takes the folder's stamp the first time that it is asked for.
    Folder& folder(const std::string& path);

    const World& world_;
    Evidence rest_; ///< All but the files and the folders, which are kept by path until `evidence` sorts them.
    std::unordered_map<std::string, FileFact> files_;
    std::unordered_map<std::string, Folder> folders_;
};

/// Calls `work` with a new Observer, and gives what that saw. If an input changed while it was being read, the work is
/// done again, in at most three attempts.
Evidence observe(const World& world, const std::function<void(Observer&)>& work);

/// The first difference that was found between some evidence and the world.
struct Change {
    enum class Type : std::uint8_t { value, file_changed, file_gone, path_appeared, answer };

    Type type = Type::value;
    Fact fact{};         ///< The value that changed.
    std::string path{};  ///< The file or the folder, as the evidence names it.
    Question question{}; ///< The question about that folder whose answer changed.
    Digest current{};    ///< What the changed value or file is now.

    template <class Archive> void serialize(Archive& archive) { archive(type, fact, path, question, current); }
};
/// Words a change for users, as in "/src/a.h is gone".
std::string describe(const Change& change, const World& world);

struct Validity {
    std::optional<Change> change{};      ///< There is none if the evidence holds.
    std::optional<Evidence> restamped{}; ///< The evidence holds, and would be quicker to check in this form.
};
Validity validity_of(const Evidence& evidence, const World& world);

} // namespace kbuild
