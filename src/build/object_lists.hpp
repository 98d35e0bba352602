// A shortcut for modules with many sources. Their units are dealt into groups, and each group has one record, which
// lists its objects with the evidence of them all. So an edit costs one look-up for each group that it left alone.
#pragma once

#include "build/unit.hpp"

namespace kbuild {

class ObjectLists {
public:
    /// `stamps` has one for each compile. `objects` has a place for the result of each, and must outlast this object.
    ObjectLists(const Builder& builder, const Plan& plan, const Environments& environments,
                const std::vector<Stamp>& stamps, std::vector<BuildOutput>& objects);

    /// Fills in the objects of the groups whose records hold, and gives the indexes of all the other units.
    std::vector<std::size_t> reuse(Observer& observer);
    /// Takes the evidence of one of those other units. Only one thread at a time may call it.
    void note(std::size_t index, const Evidence& evidence);
    /// Writes the records that were missing, and marks the objects that were reused as recently used.
    /// All units must have been built. Nothing waits for the result, so it can run beside the link.
    void save();
    [[nodiscard]] bool is_in_use() const { return !groups_.empty(); }

private:
    struct ListedObject {
        BlobReceipt receipt{};
        std::string output{}; ///< The BuildOutput, packed.

        template <class Archive> void serialize(Archive& archive) { archive(receipt, output); }
    };
    struct Group {
        std::vector<std::size_t> members{}; ///< Sorted by name, so the order of the sources does not matter.
        ActionId id{};
        std::optional<Evidence> evidence{}; ///< That of its record, if one holds.
        std::vector<ListedObject> listed{};
        bool has_better_stamps = false;
        std::optional<Observer> seen{}; ///< What its units depend on, if no record holds.
    };

    void deal();
    [[nodiscard]] Digest digest_of_settings() const;
    [[nodiscard]] ActionId id_of(const Group& group, const Digest& settings) const;
    bool find(Group& group);
    void write(Group& group);

    const Builder& builder_;
    const Plan& plan_;
    const Environments& environments_;
    const std::vector<Stamp>& stamps_;
    std::vector<BuildOutput>& objects_;
    std::vector<Group> groups_;
    std::vector<Group*> group_of_; ///< It is null for a unit that is in no group.
};

} // namespace kbuild
